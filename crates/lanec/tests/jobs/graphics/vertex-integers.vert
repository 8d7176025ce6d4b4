#version 460

layout(location = 0) in uvec4 bytes;
layout(location = 2) in ivec4 halves;
layout(location = 9) in uint word;
layout(location = 1) flat out uvec4 mixed;
layout(location = 4) flat out ivec2 signs;

void main() {
    gl_Position = vec4(bytes);
    mixed = bytes * word + uvec4(halves);
    signs = halves.xw >> 1;
}
