#version 460

layout(binding = 0) uniform texture2D image;
layout(binding = 1) uniform sampler modes[5];
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;
layout(location = 4) out vec4 out4;

void main() {
    out0 = texture(sampler2D(image, modes[0]), uv.xy * 2.0 - 0.5);
    out1 = texture(sampler2D(image, modes[1]), uv.xy * 2.0 - 0.5);
    out2 = texture(sampler2D(image, modes[2]), uv.xy * 2.0 - 0.5);
    out3 = texture(sampler2D(image, modes[3]), uv.xy * 2.0 - 0.5);
    out4 = texture(sampler2D(image, modes[4]), uv.xy * 2.0 - 0.5);
}
