#version 460
layout(local_size_x = 4) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    uint first = data[i], second = data[i + 4];
    results[i] = second;
    if (second % 2 == 1) {
        results[i + 4] = first;
    }
    results[i + 8] = data[i] + 100;
}
