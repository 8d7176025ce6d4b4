#version 460
#extension GL_EXT_demote_to_helper_invocation : require

layout(binding = 0) buffer Counts { uint total; uint marks[]; };
layout(binding = 1, r32ui) uniform uimage2D image;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    atomicAdd(total, 1);
    imageStore(image, p, uvec4(p.x + 1));
    if (p.x % 3 == 1) demote;
    atomicAdd(total, 1000);
    imageAtomicAdd(image, p, 100);
    marks[min(p.y * 11 + p.x, 76)] = p.x + p.y + 1;
    out0 = dFdxFine(uv * uv);
}
