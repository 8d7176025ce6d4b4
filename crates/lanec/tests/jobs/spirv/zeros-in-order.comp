#version 460
#extension GL_EXT_spirv_intrinsics : require
// SignedZeroInfNanPreserve, for 32 bits.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer In { int numbers[]; };
layout(binding = 1) buffer Out { uint results[]; };

void main() {
  uint id = gl_LocalInvocationIndex;
  float x = intBitsToFloat(numbers[id / 2]), y = intBitsToFloat(numbers[id % 2]);
  results[id] = floatBitsToUint(min(x, y));
  results[4 + id] = floatBitsToUint(max(x, y));
}
