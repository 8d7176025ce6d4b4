#version 460
layout(local_size_x = 4, local_size_y = 4) in;

layout(binding = 0, rgba32f) uniform readonly image2D source;
layout(binding = 1, rgba32f) uniform writeonly image2D whole;
layout(binding = 2) uniform writeonly image2D small;
layout(binding = 3) uniform sampler2D sampled;

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    imageStore(whole, p, imageLoad(source, p - 1) + texelFetch(sampled, p * 3 - 4, 0));
    imageStore(small, p - 2, vec4(p, 1, 2));
}
