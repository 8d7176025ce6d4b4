#version 460
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer In { vec4 directions[]; };
layout(binding = 1) buffer Out { ivec4 results[]; };
layout(binding = 2) uniform usamplerCube unsignedBytes;
layout(binding = 3) uniform isamplerCube signedBytes;
layout(binding = 4) uniform usamplerCubeArray cubes;

void main() {
  uint id = gl_LocalInvocationIndex;
  vec4 direction = directions[id];
  results[id] = ivec4(textureGather(unsignedBytes, direction.xyz, 1));
  results[4 + id] = textureGather(signedBytes, direction.xyz, 1);
  results[8 + id] = ivec4(textureGather(cubes, direction));
}
