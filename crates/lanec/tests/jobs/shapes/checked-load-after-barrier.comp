#version 460
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { int numbers[]; };
layout(binding = 1) buffer Out { uint results[]; };

void main() {
  uint id = gl_LocalInvocationIndex;
  results[id] = id + 1;
  barrier();
  results[id] += results[id + numbers[0]];
}
