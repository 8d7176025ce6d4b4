#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;

layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Node { Node next; uint value; };
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
layout(buffer_reference, buffer_reference_align = 16) buffer Vectors { uvec4 items[]; };
layout(push_constant) uniform Push { Word words; Node list; uvec2 results; };

void main() {
    int i = int(gl_LocalInvocationIndex);
    uint sum = 0;
    for (Node node = list + i % 8; uint64_t(node) != 0; node = node.next) sum += node.value;
    Word middle = words + 100;
    uint distance = uint(uint64_t(words + i) - uint64_t(words));
    Vectors(results).items[i] = uvec4(sum, middle[-i].value, Vectors(words).items[i].z, distance);
    atomicAdd(Word(results)[128].value, i);
}
