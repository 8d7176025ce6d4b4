#version 460
layout(local_size_x = 6) in;
layout(binding = 0) readonly buffer In { int numbers[]; };
layout(binding = 1) buffer Out { uint results[]; };
layout(push_constant) uniform Push { uint pushed[4]; };

void main() {
  uint id = gl_LocalInvocationIndex;
  results[id] = pushed[numbers[id]];
}
