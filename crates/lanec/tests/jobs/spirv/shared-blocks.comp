#version 460
#extension GL_EXT_shared_memory_block : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };
shared Words { uint words[64]; };
shared Halves { layout(offset = 16) u16vec2 halves[32]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    words[i] = data[i];
    words[i + 32] = data[i + 32];
    barrier();
    results[i] = halves[31 - i].y;
}
