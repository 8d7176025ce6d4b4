#version 450
#extension GL_ARB_gpu_shader_int64 : require

layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

void main() {
    for (uint row = 0; row < inputs.length(); row += 3) {
        bool is_large = inputs[row] > 3;
        uint64_t sum = uint64_t(inputs[row + 1]) + inputs[row + 2];
        uvec2 chosen = is_large ? unpackUint2x32(sum) : uvec2(7, 8);
        outputs[row] = chosen.x;
        outputs[row + 1] = chosen.y;
        if (is_large) outputs[row + 2] = 1;
    }
}
