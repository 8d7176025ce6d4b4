#version 450
#extension GL_ARB_gpu_shader_int64 : require

layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

void apply(uint count, uint first) {
    uint x = inputs[8], low = count & 31;
    int width = int(min(count, 32));
    uint64_t wide = packUint2x32(uvec2(5, x));
    outputs[first] = x << low;
    outputs[first + 1] = x >> low;
    outputs[first + 2] = int(x) >> low;
    outputs[first + 3] = x << (count & 15);
    outputs[first + 4] = bitfieldExtract(x, 0, width);
    outputs[first + 5] = bitfieldExtract(int(x), 0, width);
    outputs[first + 6] = bitfieldExtract(x, 32 - width, width);
    outputs[first + 7] = bitfieldInsert(x, 0x5a5a5a5au, 0, width);
    outputs[first + 8] = x & ((1u << low) - 1);
    outputs[first + 9] = bitfieldExtract(x, 4, int(count & 15));
    outputs[first + 10] = uint(wide >> (count & 63));
    outputs[first + 11] = uint(wide << low >> 32);
}

void main() {
    uint id = gl_LocalInvocationIndex;
    apply(inputs[id], 12 * id);
    for (uint row = 0; row < 8 && id == 0; row++) apply(inputs[row], 12 * (8 + row));
}
