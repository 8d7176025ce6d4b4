#version 460

layout(binding = 0) buffer Counts { uint total; uint marks[]; };

float tested(float alpha) {
    if (alpha < 0.3) discard;
    return alpha * 2.0;
}
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    marks[p.y * 11 + p.x] = 1;
    if (p.x == 2 * p.y) discard;
    float alpha = tested(uv.z);
    atomicAdd(total, 1);
    marks[p.y * 11 + p.x] = 2 + p.x;
    out0 = vec4(uv.xy, alpha, 1);
}
