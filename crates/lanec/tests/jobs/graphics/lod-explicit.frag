#version 460

layout(binding = 0) uniform sampler2D images[3];
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;

void main() {
    out0 = textureLod(images[0], uv.xy, uv.z * 6.0 - 1.5);
    out1 = textureLod(images[1], uv.xy, uv.z * 6.0 - 1.5);
    out2 = textureLod(images[2], uv.xy, uv.z * 6.0 - 1.5);
}
