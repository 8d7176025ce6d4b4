#version 460
layout(local_size_x = 4, local_size_y = 4) in;

layout(binding = 0, rgba8) uniform image2D rgba8_image;
layout(binding = 1, rgba16f) uniform image2D rgba16f_image;
layout(binding = 2, rg16_snorm) uniform image2D rg16_snorm_image;
layout(binding = 3, rgb10_a2) uniform image2D rgb10_a2_image;
layout(binding = 4, r32f) uniform image2D r32f_image;

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    imageStore(rgba8_image, p, imageLoad(rgba8_image, p).xzyw * vec4(1.5, 0.7, -1, 1));
    imageStore(rgba16f_image, p, imageLoad(rgba16f_image, p).xzyw * vec4(1.5, 0.7, -1, 1));
    imageStore(rg16_snorm_image, p, imageLoad(rg16_snorm_image, p).xzyw * vec4(1.5, 0.7, -1, 1));
    imageStore(rgb10_a2_image, p, imageLoad(rgb10_a2_image, p).xzyw * vec4(1.5, 0.7, -1, 1));
    imageStore(r32f_image, p, imageLoad(r32f_image, p).xzyw * vec4(1.5, 0.7, -1, 1));
}
