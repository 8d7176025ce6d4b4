#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require

layout(location = 0) in f16vec2 given;
layout(location = 0) out f16vec2 halves;
layout(location = 1) out i16vec2 shorts;
layout(location = 2) out dvec3 doubles;

void main() {
    halves = given * 2.0hf;
    shorts = i16vec2(given);
    doubles = dvec3(given, gl_VertexIndex);
}
