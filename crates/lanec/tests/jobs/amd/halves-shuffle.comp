#version 460
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x = 64) in;
layout(binding = 0) buffer Out { uint values[]; };

void main() {
    uint lane = gl_SubgroupInvocationID;
    // Every lane but each fourth reads one that does the same, in either half of the wave.
    if (lane % 4 != 0)
        values[lane] = subgroupShuffle(lane + 100, (lane * 5 + 8) % 64);
}
