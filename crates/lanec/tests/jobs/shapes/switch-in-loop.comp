#version 450

layout(local_size_x = 40) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

uint run(uint left) {
    uint total = 0, state = left % 4;
    while (true) {
        switch (state) {
        case 0:
            total += 1;
            if (left == 0) return total;
            state = 2;
            break;
        case 1:
            total *= 3;
        case 2:
            total += 10;
            state = (left & 1) != 0 ? 3 : 0;
            if (left > 5) {
                left -= 2;
                continue;
            }
            break;
        default:
            total ^= 5;
            state = left > 2 ? 1 : 0;
        }
        left = max(left, 1) - 1;
    }
}

void main() {
    outputs[gl_LocalInvocationIndex] = run(inputs[gl_LocalInvocationIndex]);
}
