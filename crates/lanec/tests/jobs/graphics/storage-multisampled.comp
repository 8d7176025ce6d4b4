#version 460
layout(local_size_x = 4, local_size_y = 4) in;

layout(binding = 0, rgba32f) uniform readonly image2DMS source;
layout(binding = 1, rgba32f) uniform writeonly image2DMS target;

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    int which = p.x / 4 + p.y / 4 * 2;
    imageStore(target, p % 4, which, imageLoad(source, p.yx % 4, 3 - which) * imageSamples(source));
}
