#version 450

layout(local_size_x = 2) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

void main() {
    uint trips = inputs[gl_LocalInvocationIndex], state = 1;
    for (uint trip = 0; trip < trips; trip++) state = state * 5 + trip;
    outputs[gl_LocalInvocationIndex] = state;
}
