#version 460
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture2DMS image;
layout(binding = 1) uniform texture2DMSArray layers;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out uvec4 out2;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    out0 = texelFetch(image, p % 4, p.x % 4);
    out1 = texelFetch(layers, ivec3(p % 2, p.y % 3), p.x / 3);
    out2 = uvec4(textureSize(image) + p, textureSamples(image), textureSize(layers).z);
}
