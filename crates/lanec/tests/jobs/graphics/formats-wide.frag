#version 460

layout(binding = 0) uniform sampler2D images[8];
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;
layout(location = 4) out vec4 out4;
layout(location = 5) out vec4 out5;
layout(location = 6) out vec4 out6;
layout(location = 7) out vec4 out7;

void main() {
    out0 = texture(images[0], uv.xy);
    out1 = texture(images[1], uv.xy);
    out2 = texture(images[2], uv.xy);
    out3 = texture(images[3], uv.xy);
    out4 = texture(images[4], uv.xy);
    out5 = texture(images[5], uv.xy);
    out6 = texture(images[6], uv.xy);
    out7 = texture(images[7], uv.xy);
}
