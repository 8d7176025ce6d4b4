#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(location = 0) in f16vec2 smooth_halves;
layout(location = 1) flat in i16vec2 shorts;
layout(location = 1, component = 2) flat in uint16_t unsigned_short;
layout(location = 2) flat in u64vec3 longs;
layout(location = 4, component = 2) flat in uint64_t last;
layout(location = 0) out f16vec2 halves_out;
layout(location = 1) out i16vec2 shorts_out;
layout(location = 2) out uvec4 words;

void main() {
    halves_out = smooth_halves * 2.0hf;
    shorts_out = shorts - 1s;
    words = uvec4(unpack32(longs.x + longs.y + longs.z + last), unsigned_short, 0);
}
