#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(location = 0) in f16vec2 halves;
layout(location = 1) in u64vec2 longs;
layout(location = 0) out f16vec2 doubled;
layout(location = 1) out u64vec3 withSum;
layout(location = 3) out int16_t negated;

void main() {
  doubled = halves * 2.0hf;
  withSum = u64vec3(longs, longs.x + longs.y);
  negated = int16_t(-1 - gl_VertexIndex);
  gl_Position = vec4(0);
}
