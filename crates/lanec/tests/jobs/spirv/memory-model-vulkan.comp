#version 460
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 96) in;
#pragma use_vulkan_memory_model

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) buffer Out { uint arrived; uint totals[96]; nonprivate uint parts[]; };
shared bool is_last;

const int RELEASE = gl_SemanticsRelease | gl_SemanticsMakeAvailable;
const int ACQUIRE = gl_SemanticsAcquire | gl_SemanticsMakeVisible;
const int BOTH = gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible;

void main() {
    uint i = gl_LocalInvocationIndex, groups = gl_NumWorkGroups.x;
    parts[gl_GlobalInvocationID.x] = data[gl_GlobalInvocationID.x] * 3;
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, RELEASE);
    if (i == 0) is_last = atomicAdd(arrived, 1, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, BOTH) == groups - 1;
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared | gl_StorageSemanticsBuffer, BOTH);
    if (is_last) {
        memoryBarrier(gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, ACQUIRE);
        uint sum = 0;
        for (uint group = 0; group < groups; group++) sum += parts[group * 96 + 95 - i];
        totals[i] = sum;
    }
}
