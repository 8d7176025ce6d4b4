#version 460

layout(binding = 0) uniform sampler2D images[6];
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;
layout(location = 4) out vec4 out4;
layout(location = 5) out vec4 out5;

void main() {
    out0 = texture(images[0], uv.xy);
    out1 = texture(images[1], uv.xy);
    out2 = texture(images[2], uv.xy);
    out3 = texture(images[3], uv.xy);
    out4 = texture(images[4], uv.xy);
    out5 = texture(images[5], uv.xy);
}
