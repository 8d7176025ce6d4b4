#version 460

layout(binding = 0) uniform sampler1D row;
layout(binding = 1) uniform sampler1DArray rows;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;

void main() {
    out0 = texture(row, uv.x * 0.25);
    out1 = textureLod(row, uv.x, uv.z * 3.0);
    out2 = texture(rows, vec2(uv.x * 0.25, uv.y * 3.0));
    out3 = textureLodOffset(rows, uv.xy * 2.0, 1.0, -3);
}
