#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 4, local_size_y = 4) in;

layout(binding = 0, r32ui) uniform uimage2D images[3];
layout(binding = 1) uniform sampler2D sources[2];

uint brightness(sampler2D source, vec2 at) {
    return uint(textureLod(source, at, 0.0).g * 1024.0);
}

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    vec2 at = (vec2(p) + 0.25) / 8.0;
    uint value = p.x < p.y ? brightness(sources[0], at) : brightness(sources[1], at);
    imageStore(images[nonuniformEXT(p.x % 3)], p, uvec4(value));
    imageAtomicAdd(images[nonuniformEXT((p.x + 1) % 3)], p, value + 1);
}
