#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
layout(local_size_x = 40) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) buffer Out { uint64_t totals[8]; int64_t extremes[2]; uint64_t mine[]; };
shared uint64_t local[4];

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint64_t x = pack64(uvec2(data[i], data[i + 200]));
    if (gl_LocalInvocationIndex < 4) local[gl_LocalInvocationIndex] = 0;
    barrier();
    atomicAdd(totals[0], x); atomicMin(totals[1], x | 64); atomicMax(totals[2], x >> 1);
    atomicAnd(totals[3], ~(uint64_t(1) << i % 29)); atomicOr(totals[4], uint64_t(1) << i % 13); atomicXor(totals[5], x);
    atomicMin(extremes[0], int64_t(x)); atomicMax(extremes[1], int64_t(x));
    atomicAdd(local[i % 2], x); atomicMax(local[2], x); atomicXor(local[3], x);
    uint64_t old = atomicExchange(mine[i], x);
    uint64_t missed = atomicCompSwap(mine[i], x + 1, 5), hit = atomicCompSwap(mine[i], x, old + missed);
    atomicAdd(mine[i], hit);
    barrier();
    if (gl_LocalInvocationIndex < 4) atomicAdd(totals[6 + i % 2], local[gl_LocalInvocationIndex]);
}
