#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 2) in;

layout(binding = 0) readonly buffer In { uvec4 vectors[2]; uint64_t wide[2]; uint words[]; } source;
layout(binding = 1) uniform Bias { uvec4 bias; };
layout(binding = 2) buffer Out { uvec4 vectors[2]; uint64_t wide[2]; uint total; uint8_t bytes[4]; uint count; } target;

void main() {
    uint i = gl_LocalInvocationIndex;
    target.vectors[i] = source.vectors[i] + bias;
    target.wide[i] = source.wide[i] * 3;
    atomicAdd(target.total, source.words[0] + i);
    target.bytes[i] = uint8_t(source.words[i]);
    target.count = source.words.length();
}
