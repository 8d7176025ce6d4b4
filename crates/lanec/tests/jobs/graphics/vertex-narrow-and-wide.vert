#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(location = 0) in f16vec2 halves;
layout(location = 1) in i16vec2 shorts;
layout(location = 2) in u64vec3 longs;
layout(location = 0) out f16vec2 halves_out;
layout(location = 1) out i16vec2 shorts_out;
layout(location = 2) out u64vec3 longs_out;
invariant gl_Position;

void main() {
    gl_Position = vec4(halves * halves + halves, 0, 1);
    halves_out = halves.yx;
    shorts_out = -shorts;
    longs_out = longs.zxy + 1;
}
