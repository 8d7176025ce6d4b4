#version 460
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_KHR_shader_subgroup_quad : require

layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    uint before = subgroupQuadSwapHorizontal(uint(helperInvocationEXT()));
    if (p.x % 4 == 1) demote;
    uint after = subgroupQuadSwapHorizontal(uint(helperInvocationEXT())) + 2 * subgroupQuadSwapDiagonal(p.x);
    out0 = vec4(before, after, uv.xy);
}
