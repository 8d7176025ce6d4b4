#version 450
#extension GL_ARB_gpu_shader_int64 : require

layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

void main() {
    uint64_t value = packUint2x32(uvec2(inputs[0], inputs[1]));
    outputs[0] = value < 0x3ff0000000000000ul ? 1 : 2;
    outputs[1] = int64_t(value) > int64_t(0xc000000000000000ul) ? 3 : 4;
    outputs[2] = value > 0x3fc45f306dc9c882ul ? 5 : 6;
}
