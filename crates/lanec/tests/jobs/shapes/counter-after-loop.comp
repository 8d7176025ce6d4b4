#version 450

layout(local_size_x = 40) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

void main() {
    uint id = gl_LocalInvocationIndex, counter = 0;
    bool is_odd;
    for (;; counter++) {
        is_odd = (counter & 1) != 0;
        if (counter >= inputs[id]) break;
    }
    outputs[id] = counter * 100 + inputs[counter] + (is_odd ? 50 : 0);
}
