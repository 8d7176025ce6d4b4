#version 460
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture2D image;
layout(binding = 1) uniform texture1DArray rows;
layout(binding = 2) uniform texture3D volume;
layout(binding = 3) uniform itexture2DArray layers;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out uvec4 out3;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    out0 = texelFetch(image, p >> p.y % 3, p.y % 3);
    out1 = texelFetch(rows, ivec2(p.x % 4, p.y % 3), 1);
    out2 = texelFetch(volume, ivec3(p % 4, p.x / 4), 0);
    out3 = uvec4(texelFetch(layers, ivec3(p % 4, p.x / 4), 0));
}
