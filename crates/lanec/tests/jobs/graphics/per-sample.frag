#version 460

layout(location = 1) sample in vec4 fine;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;

void main() {
    out0 = fine;
    out1 = vec4(gl_SamplePosition, gl_SampleID, gl_SampleMaskIn[0]);
    out2 = vec4(gl_FragCoord.xy, 0, 1);
}
