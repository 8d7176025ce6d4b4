#version 460

layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    if (uv.x > 1.0) discard;
    gl_FragDepth = gl_FragCoord.z * uv.z;
    out0 = uv;
}
