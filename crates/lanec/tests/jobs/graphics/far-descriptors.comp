#version 460
layout(local_size_x = 1) in;
layout(binding = 0) buffer Out { uint results[]; };
layout(binding = 1) uniform usampler2D textures[30000];

void main() {
  results[0] = textureLod(textures[29999], vec2(0.75), 0).x;
  results[1] = textureGather(textures[29999], vec2(0.5)).x;
}
