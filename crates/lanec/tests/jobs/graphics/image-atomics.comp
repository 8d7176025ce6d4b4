#version 460
layout(local_size_x = 4, local_size_y = 4) in;

layout(binding = 0, r32ui) uniform uimage2D totals;
layout(binding = 1, r32i) uniform iimage2DArray extremes;
layout(binding = 2, r32ui) uniform uimage3D own;

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    uint x = (p.x * 7919 + p.y * 104729) * 2654435761u;
    int row = p.y % 2;
    imageAtomicAdd(totals, ivec2(0, row), x); imageAtomicMin(totals, ivec2(1, row), x | 256);
    imageAtomicMax(totals, ivec2(2, row), x); imageAtomicAnd(totals, ivec2(3, row), ~(1u << p.x));
    imageAtomicOr(totals, ivec2(4, row), 1u << p.x); imageAtomicXor(totals, ivec2(5, row), x);
    imageAtomicMin(extremes, ivec3(0, row, 1), int(x)); imageAtomicMax(extremes, ivec3(1, row, 0), int(x));
    ivec3 place = ivec3(p % 4, p.x / 4 + p.y / 4 * 2);
    uint old = imageAtomicExchange(own, place, x);
    uint missed = imageAtomicCompSwap(own, place, x + 1, 5), hit = imageAtomicCompSwap(own, place, x, old + missed);
    imageAtomicAdd(own, place, hit);
}
