#version 460

layout(binding = 0) uniform sampler2D images[4];
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;

void main() {
    out0 = texture(images[0], uv.xy);
    out1 = texture(images[1], uv.xy);
    out2 = texture(images[2], uv.xy);
    out3 = textureLod(images[3], uv.xy * 8.0, 0.0);
}
