#version 460

layout(location = 0) in vec4 attributes[7];
layout(location = 0) out vec4 copies[7];

void main() {
    gl_Position = vec4(0);
    copies = attributes;
}
