#version 460

layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform usampler2DArray layers;
layout(binding = 2) uniform samplerCube cube;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out uvec4 out3;
layout(location = 4) out vec4 out4;

void main() {
    out0 = textureGather(image, uv.xy);
    out1 = textureGather(image, uv.xy, 1);
    out2 = textureGather(image, uv.xy, 3);
    out3 = uvec4(textureGather(layers, vec3(uv.xy, uv.z * 2.0), 2));
    out4 = textureGather(cube, vec3(uv.z - 0.5, -2.0, uv.x), 1);
}
