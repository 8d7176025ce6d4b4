#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require

layout(location = 0) in f16vec2 halves;
layout(location = 1) flat in i16vec2 shorts;
layout(location = 2) flat in dvec3 doubles;
layout(location = 4) flat in uint64_t wide;
layout(location = 0) out f16vec4 color;
layout(location = 1) out i16vec2 integers;

void main() {
    color = f16vec4(halves * 2.0hf, doubles.x + doubles.y, doubles.z);
    integers = shorts + i16vec2(wide >> 32, wide);
}
