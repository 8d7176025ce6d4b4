#version 460
layout(local_size_x = 3) in;
layout(binding = 0) readonly buffer In { uvec4 vectors[]; };
layout(binding = 1) buffer Out { uvec4 results[]; };

void main() {
  results[gl_LocalInvocationIndex] = vectors[gl_LocalInvocationIndex];
}
