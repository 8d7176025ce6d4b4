#version 460
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint next = gl_LocalInvocationIndex;

void put(uint value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

uint fold(uvec4 mask) { return mask.x ^ mask.y * 3 ^ mask.z ^ mask.w; }
uint fold(uint64_t value) { return uint(value) ^ uint(value >> 32); }

void main() {
    uint lane = gl_SubgroupInvocationID, x = data[gl_LocalInvocationIndex + 16];
    bool odd = x % 2 == 1;
    uint64_t wide = pack64(uvec2(x, x * 7));
    put(fold(gl_SubgroupEqMask) + 3 * fold(gl_SubgroupLtMask) + 5 * fold(gl_SubgroupLeMask));
    put(fold(gl_SubgroupGtMask) + 3 * fold(gl_SubgroupGeMask));
    put(subgroupRotate(x, 3)); put(subgroupClusteredRotate(x, 1, 4));
    put(subgroupQuadSwapHorizontal(x) + 3 * subgroupQuadSwapVertical(x) + 5 * subgroupQuadSwapDiagonal(x));
    put(uint(subgroupShuffleXor(odd, 5)) + 2 * uint(subgroupQuadBroadcast(odd, 2)));
    put(fold(subgroupShuffle(wide, x % gl_SubgroupSize)));
    if (x % 5 == 0) return;
    uvec4 odds = subgroupBallot(odd);
    put(subgroupBallotBitCount(uvec4(~0u)) + 256 * subgroupBallotFindMSB(uvec4(~0u)));
    put(subgroupBallotInclusiveBitCount(odds) + 256 * subgroupBallotExclusiveBitCount(odds));
    put(uint(subgroupInverseBallot(odds)) + 2 * uint(subgroupBallotBitExtract(odds, lane ^ 1)));
    put(uint(subgroupXor(odd)) + 2 * uint(subgroupExclusiveOr(odd)) + 4 * uint(subgroupInclusiveAnd(odd)));
    put(uint(subgroupClusteredAnd(odd, 4)) + 2 * uint(subgroupClusteredXor(odd, 8)));
    put(uint(subgroupAllEqual(vec2(1.0, lane / 16))) + 2 * uint(subgroupAllEqual(odd)));
    put(fold(subgroupInclusiveAdd(wide))); put(fold(subgroupMax(wide))); put(subgroupExclusiveMul(uint8_t(x | 1)));
    put(int(subgroupExclusiveMin(int8_t(x)))); put(uint(subgroupAdd(float16_t(x % 8))));
    put(uint(subgroupClusteredMax(float(x % 100), 2)));
}
