#version 460

layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;
layout(location = 4) out vec4 out4;

void main() {
    out0 = texture(image, uv.xy * 0.5);
    out1 = texture(image, uv.xy * 2.0);
    out2 = texture(image, uv.xy * 4.0);
    out3 = texture(image, uv.xy * vec2(1.0, 8.0));
    out4 = texture(image, uv.xy * 64.0);
}
