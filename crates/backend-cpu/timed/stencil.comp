#version 450
// One step of heat flow on a square plate with clamped edges: a nine-point stencil, plus a source.

layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Plate { int side; float rate; };
layout(binding = 0) readonly buffer Before { float before[]; };
layout(binding = 1) writeonly buffer After { float after[]; };

float at(ivec2 point) {
    point = clamp(point, 0, side - 1);
    return before[point.y * side + point.x];
}

void main() {
    ivec2 here = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(here, ivec2(side)))) {
        return;
    }
    float flow = 0.0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            float weight = x == 0 && y == 0 ? -20.0 : x == 0 || y == 0 ? 4.0 : 1.0;
            flow += weight * at(here + ivec2(x, y));
        }
    }
    float source = 1.0 + float((here.x ^ here.y) & 15);
    after[here.y * side + here.x] = at(here) + rate * (flow / 6.0 + source);
}
