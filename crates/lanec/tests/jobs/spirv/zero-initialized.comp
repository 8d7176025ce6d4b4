#version 460
#extension GL_EXT_null_initializer : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 130) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };
shared uint large[3000] = {};
shared uint8_t odd[7] = {};
struct Padded { uint head; uint body[300]; uint tail; };

void main() {
    uint i = gl_LocalInvocationIndex, sum = large[2999 - i * 23] + odd[i % 7];
    barrier();
    large[i * 23] = i + 1;
    odd[3] = uint8_t(9);
    barrier();
    for (uint trip = 0; trip < 2; trip++) {
        Padded own = {};
        sum += own.body[data[i] % 300] + own.tail;
        own.body[data[i] % 300] = 5;
        own.tail = 1;
        sum += own.body[data[i + trip] % 300] + own.body[299];
    }
    results[gl_GlobalInvocationID.x] = sum + large[(i + 70) % 130 * 23] * 100 + odd[i % 7];
}
