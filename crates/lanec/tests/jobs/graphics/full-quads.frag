#version 460
#extension GL_EXT_shader_quad_control : require
#extension GL_KHR_shader_subgroup_vote : require
layout(full_quads) in;
layout(quad_derivatives) in;

layout(location = 0) out uvec2 votes;

void main() {
    votes = uvec2(subgroupQuadAny(gl_FragCoord.y > 1), subgroupQuadAll(gl_FragCoord.y < 1));
}
