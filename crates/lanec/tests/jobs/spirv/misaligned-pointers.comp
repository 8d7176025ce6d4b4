#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer In { int numbers[]; };
layout(binding = 1) buffer Out { uint results[]; };
layout(buffer_reference, buffer_reference_align = 1) buffer AnyByte { uint word; };
layout(buffer_reference, buffer_reference_align = 2) buffer EvenByte { uint word; };

void main() {
  uint id = gl_LocalInvocationIndex;
  uint64_t bytes = uint64_t(numbers[0]);
  results[id] = AnyByte(bytes + id).word;
  results[4 + id] = EvenByte(bytes + 2 * id).word;
  AnyByte(bytes + 17 + 5 * id).word = (id + 1) * 0x01020304;
}
