#version 460

layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;

void main() {
    out0 = textureOffset(image, uv.xy, ivec2(-8, 7));
    out1 = textureOffset(image, uv.xy, ivec2(1, 0), 1.0);
    out2 = textureLodOffset(image, uv.xy, 2.0, ivec2(-1, 1));
    out3 = texelFetchOffset(image, ivec2(gl_FragCoord.xy) / 2 + 1, 1, ivec2(2, -1));
}
