#version 460
#extension GL_ARB_sparse_texture_clamp : require

layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;

void main() {
    out0 = textureClampARB(image, uv.xy, floor(gl_FragCoord.y / 2.0));
    out1 = textureGradClampARB(image, uv.xy, vec2(0.125, 0), vec2(0), floor(gl_FragCoord.x / 4.0) * 1.25);
}
