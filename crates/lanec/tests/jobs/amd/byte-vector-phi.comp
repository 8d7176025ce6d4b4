#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) buffer Out { uint outputs[]; };

void main() {
    uint id = gl_LocalInvocationIndex;
    u8vec2 own = unpack8(inputs[id]).xy, other = own.yx;
    [[dont_unroll]] for (uint trip = 0; trip < inputs[8] % 4 + 2; trip++) {
        u8vec2 first = subgroupBroadcastFirst(own);
        if ((id + trip) % 3 == 0) {
            own = other + subgroupBroadcastFirst(own.yx);
            other = first;
        } else {
            other = subgroupBroadcastFirst(other).yx;
        }
    }
    outputs[id] = pack32(u8vec4(own, other));
}
