#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_ARB_shader_stencil_export : require

layout(location = 0) in f16vec2 smooth_halves;
layout(location = 1) flat in i16vec2 shorts;
layout(location = 0, index = 0) out f16vec2 first;
layout(location = 0, index = 1) out f16vec2 second;

void main() {
    first = smooth_halves;
    second = f16vec2(shorts);
    gl_FragStencilRefARB = 0x1234 + int(gl_FragCoord.x);
}
