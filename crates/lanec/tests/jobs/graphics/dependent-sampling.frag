#version 460

layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform sampler2D ramp;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;

void main() {
    out0 = texture(image, texture(ramp, uv.xy).xy);
    out1 = dFdxFine(texture(image, uv.xy));
}
