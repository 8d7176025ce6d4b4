#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int OFFSET = 1;
layout(constant_id = 2) const bool FLIP = false;
layout(constant_id = 3) const float SCALE = 1.0;
layout(constant_id = 4) const uint UNTOUCHED = 77;
const uint COUNT = gl_WorkGroupSize.x * 2;
const ivec3 MIXED = ivec3(OFFSET % 3, -OFFSET / 2, OFFSET >> 1).zxy;
const uint CHOSEN = FLIP && OFFSET < 0 ? COUNT << 2 : ~COUNT;
const int64_t WIDE = int64_t(OFFSET) * 0x100000001l;

layout(binding = 0) writeonly buffer Out { uvec4 results[]; };
shared uint exchange[COUNT];

void main() {
    uint i = gl_LocalInvocationIndex;
    exchange[FLIP ? COUNT - 1 - i : i] = i;
    barrier();
    results[i] = uvec4(exchange[i] + UNTOUCHED, MIXED[i % 3], CHOSEN + uint(WIDE >> 32), uint(SCALE * i));
}
