#version 460
layout(local_size_x = 6) in;
layout(binding = 0) readonly buffer In { int numbers[]; };
layout(binding = 1) buffer Out { uint results[]; };
layout(binding = 2) uniform usampler2D numbered;

void main() {
  uint id = gl_LocalInvocationIndex;
  results[id] = textureGatherOffset(numbered, vec2(0.4), ivec2(numbers[id], 9)).w;
  results[6] = textureGatherOffset(numbered, vec2(0.4), ivec2(-21, 13)).w;
}
