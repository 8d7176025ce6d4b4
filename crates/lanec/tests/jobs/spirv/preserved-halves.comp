#version 460
#extension GL_EXT_spirv_intrinsics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;

// DenormPreserve
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 16);

layout(binding = 0) readonly buffer In { float16_t data[]; };
layout(binding = 1) writeonly buffer Out { float16_t results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    float16_t tiny = data[i], one = data[i + 1];
    results[0] = tiny + tiny;
    results[1] = tiny * 0.5hf;
    results[2] = min(tiny, one);
    results[3] = sign(tiny);
    results[4] = float16_t(float(tiny) * 3);
    results[5] = fma(tiny, one, tiny);
}
