#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require

// A divergent loop, threadgroup memory, atomics, conversions, subgroup operations and the stack.
// mixed.s and mixed.preamble.s are what Mesa 26.2 made of it, with literals kept in the code.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint total; uint words[]; };
shared uint steps[64];

void main() {
    uint id = gl_LocalInvocationIndex, n = words[id], count = 0;
    uint trail[128];
    for (; n != 1; count++) {
        trail[count] = n;
        n = (n & 1) == 0 ? n >> 1 : 3 * n + 1;
    }
    steps[id] = count;
    barrier();
    atomicAdd(total, steps[63 - id] * id);
    uint root = uint(sqrt(float(trail[count / 2])) * 1.25 + 0.1);
    words[id] = root + 1000 * subgroupExclusiveAdd(count) + subgroupShuffle(count, (id * 7) & 31);
}
