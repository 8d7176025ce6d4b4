#version 450

layout(location = 0) flat in dvec3 wide;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(wide, wide.x * wide.z);
}
