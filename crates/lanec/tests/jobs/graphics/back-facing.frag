#version 460

in float gl_ClipDistance[2];
layout(push_constant) uniform Push { vec4 front, back; };
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;

void main() {
    out0 = (gl_FrontFacing ? front : back) * uv;
    out1 = vec4(gl_ClipDistance[0], gl_ClipDistance[1], gl_PrimitiveID, 1);
}
