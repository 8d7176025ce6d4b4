#version 460

out gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[3]; float gl_CullDistance[1]; };
layout(location = 0, component = 0) out float first;
layout(location = 0, component = 1) out vec3 rest;
layout(location = 2) out Block { vec2 a; mat2 m; } block;

void main() {
    float x = gl_VertexIndex;
    gl_Position = vec4(x, -x, 0.5, 1);
    gl_PointSize = x + 1.0;
    for (int k = 0; k < 3; k++) gl_ClipDistance[(gl_VertexIndex + k) % 3] = x * k;
    gl_CullDistance[0] = 9.0 - x;
    first = x * 2.0;
    rest = vec3(3, x, 4);
    block.a = vec2(x, 7);
    block.m = mat2(1, x, x * x, 2);
}
