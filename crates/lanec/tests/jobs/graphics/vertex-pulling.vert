#version 460

layout(binding = 0) readonly buffer Points { vec4 points[]; };
layout(binding = 1) uniform sampler2D heights;
layout(push_constant) uniform Push { int stride; };

void main() {
    gl_Position = points[gl_VertexIndex];
    if (gl_VertexIndex % 4 == 3) return;
    for (int k = 0; k < gl_VertexIndex % stride; k++) gl_Position.y += textureLod(heights, points[k].zw, k).r;
}
