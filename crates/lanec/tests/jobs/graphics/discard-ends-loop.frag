#version 460

layout(binding = 0) buffer Counts { uint total; uint marks[]; };

void give_up(int trips) {
    if (trips > 5) discard;
}
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    int trips = 0;
    for (int n = p.x + p.y; n != 12; n += 2) give_up(++trips);
    atomicAdd(total, trips);
    marks[p.y * 11 + p.x] = trips + 1;
    out0 = vec4(trips, uv.xyz);
}
