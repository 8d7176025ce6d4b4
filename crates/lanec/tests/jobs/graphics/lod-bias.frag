#version 460

layout(binding = 0) uniform sampler2D plain;
layout(binding = 1) uniform sampler2D biased;
layout(binding = 2) uniform sampler2D clamped;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;
layout(location = 4) out vec4 out4;

void main() {
    out0 = texture(plain, uv.xy, 1.5);
    out1 = texture(plain, uv.xy, floor(gl_FragCoord.x / 2.0) - 2.0);
    out2 = texture(biased, uv.xy, -0.25);
    out3 = texture(clamped, uv.xy * 0.25);
    out4 = texture(clamped, uv.xy * 8.0);
}
