#version 460

layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    vec4 value = uv;
    for (int k = 0; k < int(gl_FragCoord.x) / 4 + 1; k++) value = value * value.yzwx * 0.5 + dFdxFine(value) - dFdyFine(value);
    out0 = value;
}
