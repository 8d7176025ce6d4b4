#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

void main() {
    uint id = gl_LocalInvocationIndex;
    uint8_t bytes[64];
    uint16_t halves[64];
    for (uint at = 0; at < inputs[0]; at++) {
        bytes[at] = uint8_t(at);
        halves[at] = uint16_t(at);
    }
    bytes[3] = uint8_t(100);
    bytes[4] = uint8_t(101);
    halves[1] = uint16_t(300);
    halves[2] = uint16_t(301);
    outputs[2 * id] = uint(bytes[id]) + uint(bytes[7]) + uint(bytes[8]);
    outputs[2 * id + 1] = uint(halves[id]) + uint(halves[3]) + uint(halves[4]);
}
