#version 460

layout(binding = 0) uniform sampler2D image;
const ivec2 CORNERS[4] = {{-3, 1}, {2, 2}, {0, -5}, {7, 0}};
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;

void main() {
    out0 = textureGatherOffset(image, uv.xy, ivec2(-2, 3), 1);
    out1 = textureGatherOffset(image, uv.xy, ivec2(gl_FragCoord.yx) - 4);
    out2 = textureGatherOffsets(image, uv.xy, CORNERS, 2);
}
