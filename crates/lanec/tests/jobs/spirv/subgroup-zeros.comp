#version 460
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
// DenormFlushToZero, for 32 bits.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4465], 4460, 32);
layout(local_size_x = 2) in;
layout(binding = 0) readonly buffer In { int numbers[]; };
layout(binding = 1) buffer Out { uint results[]; };

void main() {
  uint id = gl_LocalInvocationIndex;
  results[id] = floatBitsToUint(subgroupMin(intBitsToFloat(numbers[id])));
  results[2 + id] = floatBitsToUint(subgroupExclusiveAdd(intBitsToFloat(numbers[1 - id])));
}
