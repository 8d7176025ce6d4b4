#version 460

layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 colours[6];
layout(location = 7) out ivec2 numbers;

void main() {
    for (int k = 0; k < 6; k++) colours[k] = vec4(uv.xyz, float(int(gl_FragCoord.x) % 4) / 3.0);
    numbers = ivec2(gl_FragCoord.xy) * 9 - 50;
}
