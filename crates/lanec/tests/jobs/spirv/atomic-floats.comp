#version 460
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 40) in;

layout(binding = 0) readonly buffer In { float data[]; };
layout(binding = 1) buffer Out { float totals[6]; float mine[]; };
shared float local[3];

void main() {
    uint i = gl_GlobalInvocationID.x;
    float x = round(data[i] * 8.0) + 0.5;
    if (gl_LocalInvocationIndex < 3) local[gl_LocalInvocationIndex] = 0.0;
    barrier();
    atomicAdd(totals[0], x); atomicMin(totals[1], x); atomicMax(totals[2], x);
    atomicAdd(local[0], x); atomicMin(local[1], x); atomicMax(local[2], x);
    atomicStore(mine[i], x, gl_ScopeDevice, 0, 0);
    float old = atomicExchange(mine[i], 3.0);
    atomicAdd(mine[i], old + atomicLoad(mine[i], gl_ScopeDevice, 0, 0));
    barrier();
    if (gl_LocalInvocationIndex < 3) atomicAdd(totals[3 + gl_LocalInvocationIndex], local[gl_LocalInvocationIndex]);
}
