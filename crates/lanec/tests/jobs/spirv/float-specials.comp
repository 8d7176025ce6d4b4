#version 460
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { float data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint next = gl_LocalInvocationIndex;

void put(uint value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

void main() {
    uint i = gl_LocalInvocationIndex;
    const uint specials[4] = {0x7fc00000u, 0x7f800000u, 0xff800000u, 0x80000000u};
    float x = i % 8 < 4 ? uintBitsToFloat(specials[i % 4]) : data[i], y = data[i + 32], z = data[i + 64];
    put(uint(isnan(x))); put(uint(isinf(x)));
    put(uint(x < y) | uint(x >= y) << 1 | uint(x == y) << 2 | uint(x != y) << 3);
    precise float product = y * z;
    precise float error = y * z - product;
    put(floatBitsToUint(error));
    precise float absorbed = (y + 16777216.0) - 16777216.0;
    put(uint(int(absorbed)));
}
