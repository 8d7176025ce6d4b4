#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

#define SELECTS(type, first) { \
    type a = type(int(inputs[2 * id])), b = type(int(inputs[2 * id + 1])); \
    outputs[first] = int(abs(a) < b ? a : b); \
    outputs[first + 1] = int(-a < b ? -a : b); \
    outputs[first + 2] = int(abs(a) >= -b ? abs(a) : -b); \
    outputs[first + 3] = int(-abs(a) > -abs(b) ? -abs(b) : abs(a)); \
    outputs[first + 4] = int(-a == b ? a : -b); }

void main() {
    uint id = gl_LocalInvocationIndex;
    SELECTS(float, 10 * id)
    SELECTS(float16_t, 10 * id + 5)
}
