#version 460
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint next = gl_LocalInvocationIndex;

void put(uint value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

void main() {
    uint i = gl_LocalInvocationIndex, x = data[i], y = data[(i * 7 + 3) % 32];
    int count = i == 31 ? 32 : int(i), offset = int(y % uint(33 - count)), s = int(x);
    put(bitfieldExtract(x, offset, count)); put(bitfieldExtract(s, offset, count));
    put(bitfieldInsert(x, y, offset, count)); put(bitfieldExtract(x, 0, 32)); put(bitfieldInsert(x, y, 4, 9));
    put(bitfieldReverse(x)); put(bitCount(x)); put(findLSB(x)); put(findMSB(x)); put(findMSB(s));
    put(abs(s)); put(sign(s)); put(clamp(s, -1000, int(y >> 1))); put(clamp(x, 5u, y | 8u));
    uint low, high;
    put(uaddCarry(x, y, high)); put(high); put(usubBorrow(x, y, high)); put(high);
    umulExtended(x, y, high, low);
    put(high); put(low);
    int signed_low, signed_high;
    imulExtended(s, int(y), signed_high, signed_low);
    put(signed_high); put(signed_low);
    put(s % 7); put(s % 16); put(s % (int(y) >> 3 & ~1 | 2)); put((s >> 1) / (int(y) >> 20 | 1));
}
