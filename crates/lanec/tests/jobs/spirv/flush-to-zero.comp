#version 460
#extension GL_EXT_spirv_intrinsics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;

// DenormFlushToZero
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4465], 4460, 32);

layout(binding = 0) readonly buffer In { float data[]; };
layout(binding = 1) writeonly buffer Out { float results[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    float tiny = data[i], least_normal = data[i + 1], one = data[i + 2];
    float all[] = {
        -tiny, abs(tiny), min(tiny, one), max(tiny, -one), clamp(tiny, 0, 1), clamp(tiny, -one, one),
        tiny + tiny, least_normal * 0.5, mix(tiny, tiny, one), faceforward(tiny, one, -one),
        // These keep their bits.
        tiny, one > 0 ? tiny : one,
    };
    for (int k = 0; k < all.length(); k++) {
        results[k] = all[k];
    }
}
