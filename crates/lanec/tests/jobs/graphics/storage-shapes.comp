#version 460
layout(local_size_x = 4, local_size_y = 4) in;

layout(binding = 0, rgba8ui) uniform readonly uimage3D volume;
layout(binding = 1, r32ui) uniform writeonly uimage1D row;
layout(binding = 2, rg16ui) uniform writeonly uimage1DArray rows;
layout(binding = 3, rgba16ui) uniform writeonly uimage2DArray layers;
layout(binding = 4, r8ui) uniform uimageCubeArray cubes;
layout(binding = 5, rgba8i) uniform writeonly iimage3D copy;

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    int n = p.y * 8 + p.x;
    uvec4 texel = imageLoad(volume, ivec3(n % 4, n / 4 % 4, n / 16));
    imageStore(row, 63 - n, texel.wwww);
    imageStore(rows, p, texel * 200);
    imageStore(layers, ivec3(p % 4, p.x / 4 + p.y / 4 * 2), texel.zyxw);
    if (n < 48) imageStore(cubes, ivec3(n % 2, n / 2 % 2, n / 4), imageLoad(cubes, ivec3(n % 2, n / 2 % 2, n / 4)) / 2 + texel / 2);
    imageStore(copy, ivec3(n / 16, n % 4, n / 4 % 4), ivec4(texel) - 128);
}
