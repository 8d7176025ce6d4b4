#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(location = 0) in f16vec2 halves;
layout(location = 1) flat in u64vec3 longs;
layout(location = 3) flat in i16vec2 shorts;
layout(location = 0) out f16vec2 doubled;
layout(location = 1) out uvec4 words;
layout(location = 2) out i16vec2 lowered;

void main() {
  doubled = halves * 2.0hf;
  words = uvec4(unpack32(longs.x + longs.y), unpack32(longs.z));
  lowered = shorts - 9s;
}
