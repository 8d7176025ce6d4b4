#version 450
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

void main() {
    uint id = gl_LocalInvocationIndex, value = inputs[id];
    bool flag = value > 100;
    if (value < 50) value <<= id & 3;
    else flag = subgroupElect();
    outputs[id] = flag ? 1000 : value;
}
