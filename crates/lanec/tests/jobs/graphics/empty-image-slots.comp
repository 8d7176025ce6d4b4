#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 3) in;
layout(binding = 0) readonly buffer In { int numbers[]; };
layout(binding = 1) buffer Out { uint results[]; };
layout(binding = 2) uniform usampler2D textures[2];
layout(binding = 3, r32ui) uniform uimage2D images[2];

void main() {
  uint id = gl_LocalInvocationIndex;
  int slot = numbers[id];
  results[id] = texelFetch(textures[nonuniformEXT(slot)], ivec2(1, 0), 0).x;
  results[3 + id] = textureLod(textures[nonuniformEXT(slot)], vec2(0.25), 0).x;
  results[6 + id] = imageAtomicAdd(images[nonuniformEXT(slot)], ivec2(0), 1);
  imageStore(images[nonuniformEXT(slot)], ivec2(1, 0), uvec4(20 + id));
}
