#version 460

layout(location = 0, component = 0) in float first;
layout(location = 0, component = 2) in vec2 last;
layout(location = 1) in mat2 matrix;
layout(location = 3) in vec2 items[3];
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    out0 = vec4(first, last, 0);
    out1 = vec4(matrix * last, items[p.x % 3]);
    out2 = vec4(items[p.y % 3][p.x % 2], matrix[p.x % 2], 1);
}
