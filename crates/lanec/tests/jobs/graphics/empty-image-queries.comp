#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 2) in;
layout(binding = 0) buffer Out { ivec4 results[]; };
layout(binding = 1) uniform usampler2D textures[2];
layout(binding = 2) uniform usampler2DMS multisampled[2];

void main() {
  uint slot = gl_LocalInvocationIndex;
  results[slot].xy = textureSize(textures[nonuniformEXT(slot)], 0);
  results[slot].z = textureQueryLevels(textures[nonuniformEXT(slot)]);
  results[slot].w = textureSamples(multisampled[nonuniformEXT(slot)]);
}
