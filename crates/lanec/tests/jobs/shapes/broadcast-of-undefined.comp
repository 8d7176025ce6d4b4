#version 450
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require

layout(local_size_x = 40) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

void main() {
    uint word;
    u8vec2 bytes;
    bool flag;
    if (gl_SubgroupInvocationID == 0) {
        word = inputs[0] + gl_SubgroupInvocationID;
        bytes = u8vec2(inputs[1], inputs[2] + gl_SubgroupInvocationID);
        flag = inputs[3] > gl_SubgroupInvocationID;
    }
    uvec2 wide = uvec2(subgroupBroadcast(bytes, 0));
    uint sum = subgroupBroadcast(word, 0) + 100 * wide.x + 10000 * wide.y;
    outputs[gl_LocalInvocationIndex] = sum + (subgroupBroadcast(flag, 0) ? gl_LocalInvocationIndex : 0);
}
