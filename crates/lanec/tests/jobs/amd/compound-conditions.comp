#version 450
layout(local_size_x = 40) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) buffer Out { uint outputs[]; };

void main() {
    uint id = gl_LocalInvocationIndex, x = inputs[id], total = 0;
    bool odd = (x & 1) != 0, high = x > 0x80000000u, uniform_ = inputs[0] % 3 != 1;
    outputs[id] = 0;
    if (id == 7 || x % 11 == 3 || (x & 0xf0) == 0x10) return;
    for (uint trip = 0; trip < 9; trip++) {
        uint y = x >> trip;
        bool a = y % 3 == 0, b = y % 5 < 2, c = (y & 6) != 2;
        if (a && !b && uniform_ && c) atomicAdd(outputs[id], 1u << trip);
        if (!(a || odd) || !c) {
            if (b && high && trip > 2) break;
            atomicAdd(outputs[id], 0x1000);
            odd = odd != b;
        } else if (y % 7 == 0 || y % 13 == 1) {
            high = a;
            break;
        }
        total += y & 0xf;
    }
    atomicAdd(outputs[id], total << 20 | uint(odd) << 30 | uint(high) << 31);
}
