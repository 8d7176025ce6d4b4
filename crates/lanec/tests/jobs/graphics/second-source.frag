#version 460

layout(location = 0, index = 0) out vec4 colour;
layout(location = 0, index = 1) out vec4 weight;

void main() {
    colour = vec4(gl_FragCoord.x, 2, 3, 4);
    weight = vec4(5, gl_FragCoord.x * 2, 7, 8);
}
