#version 460

layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    gl_SampleMask[0] = p.x + p.y * 5;
    out0 = uv + float(gl_SampleMaskIn[0]);
}
