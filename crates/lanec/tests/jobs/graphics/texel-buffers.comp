#version 460
#extension GL_EXT_samplerless_texture_functions : require
layout(local_size_x = 4, local_size_y = 4) in;

layout(binding = 0) uniform samplerBuffer colours;
layout(binding = 1) uniform utextureBuffer numbers;
layout(binding = 2, rgba16f) uniform writeonly imageBuffer results;
layout(binding = 3, r32ui) uniform uimageBuffer counts;

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    int n = p.y * 8 + p.x;
    imageStore(results, n, round(texelFetch(colours, n) * 255.0));
    imageAtomicAdd(counts, n % 5, texelFetch(numbers, 63 - n).y + imageSize(results));
}
