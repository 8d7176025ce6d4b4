#version 460
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint next = gl_LocalInvocationIndex;

void put(uint value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

void show(vec4 v) { put(uint(int(dot(round(v * 1000.0), vec4(1, 3, 5, 7))))); }

void main() {
    uint word = data[gl_LocalInvocationIndex];
    vec4 v = vec4(ivec4(word, word >> 8, word >> 16, word >> 24) & 255) / 64.0 - 1.75;
    put(packUnorm4x8(v)); put(packSnorm4x8(v)); put(packUnorm2x16(v.xy)); put(packSnorm2x16(v.zw));
    put(packHalf2x16(floor(v.xy * 256.0) / 64.0));
    show(unpackUnorm4x8(word)); show(unpackSnorm4x8(word));
    show(vec4(unpackUnorm2x16(word), unpackSnorm2x16(word)));
    put(floatBitsToUint(unpackHalf2x16(word & 0xbfffbfffu | 0x04000400u).y));
}
