#version 460

layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform sampler1DArray rows;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform samplerCubeArray cubes;
layout(binding = 4) uniform samplerBuffer texels;
layout(binding = 5, rgba8) uniform readonly image2DArray layers;
layout(binding = 6, rgba8) uniform readonly imageCube cube;
layout(location = 0) in vec4 uv;
layout(location = 0) out uvec4 out0;
layout(location = 1) out uvec4 out1;
layout(location = 2) out uvec4 out2;
layout(location = 3) out uvec4 out3;
layout(location = 4) out uvec4 out4;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    out0 = uvec4(textureSize(image, p.x % 4), textureQueryLevels(image), textureSize(texels));
    out1 = uvec4(textureSize(rows, p.x % 2), textureQueryLevels(rows), textureQueryLevels(cubes));
    out2 = uvec4(textureSize(volume, p.y % 3), imageSize(cube).y);
    out3 = uvec4(textureSize(cubes, p.x % 3), 0);
    out4 = uvec4(imageSize(layers), p.x);
}
