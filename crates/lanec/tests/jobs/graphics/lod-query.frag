#version 460

layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform sampler2DArray layers;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;

void main() {
    out0 = vec4(textureQueryLod(image, uv.xy * 2.0), textureQueryLod(image, uv.xy * 64.0));
    out1 = vec4(textureQueryLod(image, uv.xy * 0.125), textureQueryLod(layers, uv.xy * 4.0));
}
