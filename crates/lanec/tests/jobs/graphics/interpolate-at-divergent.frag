#version 460

layout(location = 0) in vec2 uv;
layout(location = 1) noperspective in vec2 linear;
layout(location = 0) out vec4 color;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    color = vec4(0);
    // The lanes of a quad leave on different trips.
    for (int trip = 0; trip <= p.x % 2 + 2 * (p.y % 2); trip++) {
        vec2 offset = vec2(trip, -trip) / 8.0;
        color = vec4(interpolateAtOffset(uv, offset), interpolateAtOffset(linear, offset));
    }
}
