#version 460

layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform sampler1D row;
layout(binding = 2) uniform sampler3D volume;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;
layout(location = 4) out vec4 out4;

void main() {
    out0 = textureProj(image, uv.xyw);
    out1 = textureProjLod(image, uv, 0.0);
    out2 = textureProjGradOffset(image, uv, vec2(0), vec2(0), ivec2(1, 2));
    out3 = textureProj(row, uv.xw);
    out4 = textureProj(volume, uv);
}
