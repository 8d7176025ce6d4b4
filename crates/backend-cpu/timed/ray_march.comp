#version 450
// Marches a ray for each pixel through rings and balls over a rippled floor, and a second one
// toward the light. Neighbouring rays end after different numbers of steps.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Picture { float brightness[]; };

const vec3 LIGHT = vec3(0.48, 0.8, -0.36);
const float FAR = 40.0;

float scene(vec3 p) {
    float ground = p.y + 1.0 + 0.05 * sin(2.0 * p.x) * cos(2.0 * p.z);
    vec3 cell = vec3(mod(p.x, 4.0) - 2.0, p.y, mod(p.z, 4.0) - 2.0);
    float ball = length(cell) - 0.6;
    float ring = length(vec2(length(cell.xz) - 1.2, cell.y)) - 0.15;
    return min(ground, min(ball, ring));
}

// How far a ray gets, and the narrowest cone around it that touches the scene.
vec2 march(vec3 origin, vec3 direction) {
    float travelled = 0.05, cone = 1.0;
    for (int i = 0; i < 96; i++) {
        float room = scene(origin + travelled * direction);
        cone = min(cone, 8.0 * room / travelled);
        travelled += room;
        if (room < 1e-4 || travelled > FAR) {
            break;
        }
    }
    return vec2(min(travelled, FAR), max(cone, 0.0));
}

void main() {
    uvec2 size = gl_NumWorkGroups.xy * gl_WorkGroupSize.xy, pixel = gl_GlobalInvocationID.xy;
    vec3 eye = vec3(0.3, 2.5, 0.0);
    vec3 direction = normalize(vec3(vec2(pixel) / vec2(size) - vec2(0.5, 0.85), 0.7));
    float depth = march(eye, direction).x, light = 1.0;
    if (depth < FAR) {
        light = march(eye + (depth - 0.05) * direction, LIGHT).y;
    }
    brightness[pixel.y * size.x + pixel.x] = 1.0 + mix(1.0, light, exp(-0.3 * depth));
}
