#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint next = gl_LocalInvocationIndex;

void put(uint value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

void wide(uint64_t value) { put(uint(value)); put(uint(value >> 32)); }

#define EXERCISE(U, S, BITS) { \
    U a = U(x), b = U(y); S c = S(x), d = S(y); uint n = i % BITS; \
    wide(uint64_t(U(a * b + a - b))); wide(uint64_t(U(a / (b | U(1))))); wide(uint64_t(U(a % (b | U(1))))); \
    wide(uint64_t(S(S(c >> 1) / S(d | S(1))))); wide(uint64_t(U(U(a << n) ^ U(b >> n)))); \
    wide(uint64_t(S(c >> n))); wide(uint64_t(min(a, b)) + uint64_t(max(c, d)) + uint64_t(abs(c))); \
    wide(uint64_t(a < b) + 2 * uint64_t(c <= d)); }

void main() {
    uint i = gl_LocalInvocationIndex;
    uint64_t x = pack64(uvec2(data[i], data[(i * 5) % 32])), y = pack64(uvec2(data[31 - i], data[i + 9]));
    EXERCISE(uint8_t, int8_t, 8)
    EXERCISE(uint16_t, int16_t, 16)
    EXERCISE(uint64_t, int64_t, 64)
    put(pack32(unpack8(uint(x)).wzxy)); wide(pack64(unpack16(y).ywxz));
    put(floatBitsToUint(float(int64_t(x)))); wide(uint64_t(float(uint(y) >> 8) * 65536.0));
}
