#version 460
#extension GL_EXT_terminate_invocation : require

layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    vec4 sum = uv;
    for (int k = 0; k < p.x; k++) {
        if (k * p.y == 6) terminateInvocation;
        sum += sum.yzwx * 0.125;
    }
    out0 = sum;
}
