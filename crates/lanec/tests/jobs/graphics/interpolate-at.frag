#version 460

layout(location = 1) noperspective in vec4 linear;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    out0 = interpolateAtOffset(uv, vec2(0.25, -0.375));
    out1 = interpolateAtOffset(linear, vec2(p % 4) / 8.0 - 0.25);
    out2 = interpolateAtSample(linear, p.x % 4);
    out3 = vec4(interpolateAtCentroid(uv.y), interpolateAtSample(uv, 2).xyz);
}
