#version 460
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { int numbers[]; };
layout(binding = 1) buffer Out { uint results[]; };
shared uint words[64];

void main() {
  uint id = gl_LocalInvocationIndex;
  words[id] = 0;
  barrier();
  for (int trip = 0; trip < numbers[1]; trip++) {
    if (id >= 32) {
      if (numbers[0] == trip) break;
      barrier();
    }
    results[id] += 1;
  }
  if (id >= 32) words[id] = id;
  barrier();
  results[id] = words[63 - id];
}
