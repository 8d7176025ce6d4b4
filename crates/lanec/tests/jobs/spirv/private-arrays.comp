#version 460
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint next = gl_LocalInvocationIndex;

void put(uint value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

struct Mixed { uint before; uvec2 indexed[5]; bool flags[3]; uvec3 after; };
const uint TABLE[7] = {3, 1, 4, 1, 5, 9, 2};
const ivec2 PAIRS[2][3] = {{{1, -2}, {3, -4}, {5, -6}}, {{7, -8}, {9, -10}, {11, -12}}};
uint history[4] = {10, 20, 30, 40};

void bump(inout uvec2 items[5], uint at) { items[at % 5].y += history[at % 4]++; }

Mixed make(uint seed) {
    Mixed mixed;
    mixed.before = seed;
    for (uint k = 0; k < 5; k++) mixed.indexed[k] = uvec2(seed >> k, k);
    mixed.flags = bool[3](true, seed > 1000, false);
    mixed.after = uvec3(1, 2, 3);
    return mixed;
}

void main() {
    uint i = gl_LocalInvocationIndex, x = data[i];
    Mixed mixed = make(x);
    bump(mixed.indexed, x); bump(mixed.indexed, i);
    mixed.after[x % 3] += 100;
    mixed.flags[i % 3] = !mixed.flags[x % 3];
    Mixed copy = mixed;
    put(copy.indexed[i % 5][x % 2] + copy.before); put(copy.after[i % 3] + copy.after.x);
    put(uint(copy.flags[0]) + 2 * uint(copy.flags[(i + 1) % 3]));
    put(TABLE[x % 7] + history[i % 4]); put(PAIRS[i % 2][x % 3][i / 2 % 2]);
    mat3 m = mat3(1, 2, 3, 4, 5, 6, 7, 8, 9);
    m[x % 3][i % 3] = 50;
    put(uint(m[i % 3].y + m[1][x % 3]));
    uint grid[3][4];
    for (uint k = 0; k < 12; k++) grid[k / 4][k % 4] = k * x;
    grid[2][i % 4] = 7;
    put(grid[x % 3][x % 4] + grid[2][1]);
}
