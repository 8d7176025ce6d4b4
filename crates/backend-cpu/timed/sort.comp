#version 450
// Sorts each block of 1024 keys with a bitonic network in shared memory. A hash of the position is
// mixed into each key, so that a buffer of zeros is a fair input.

layout(local_size_x = 256) in;
layout(binding = 0) buffer Keys { uint keys[]; };

const uint BLOCK = 1024;
shared uint block[BLOCK];

uint hash(uint x) {
    x = (x ^ x >> 15) * 0x9e3779b1u;
    return (x ^ x >> 13) * 0x9e3779b1u;
}

void main() {
    uint first = gl_WorkGroupID.x * BLOCK;
    for (uint i = gl_LocalInvocationID.x; i < BLOCK; i += gl_WorkGroupSize.x) {
        block[i] = keys[first + i] ^ hash(first + i);
    }
    for (uint run = 2; run <= BLOCK; run *= 2) {
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            barrier();
            for (uint pair = gl_LocalInvocationID.x; pair < BLOCK / 2; pair += gl_WorkGroupSize.x) {
                uint low = 2 * pair - (pair & (gap - 1));
                uint a = block[low], b = block[low + gap];
                if ((a > b) == ((low & run) == 0)) {
                    block[low] = b;
                    block[low + gap] = a;
                }
            }
        }
    }
    barrier();
    for (uint i = gl_LocalInvocationID.x; i < BLOCK; i += gl_WorkGroupSize.x) {
        keys[first + i] = block[i];
    }
}
