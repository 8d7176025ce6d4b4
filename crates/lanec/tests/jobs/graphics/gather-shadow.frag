#version 460

layout(binding = 0) uniform sampler2DShadow image;
layout(binding = 1) uniform sampler2DArrayShadow layers;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;

void main() {
    out0 = textureGather(image, uv.xy, uv.z) * uv.w;
    out1 = textureGatherOffset(layers, vec3(uv.xy, 1.0), uv.z, ivec2(1, -1)) * uv.w;
}
