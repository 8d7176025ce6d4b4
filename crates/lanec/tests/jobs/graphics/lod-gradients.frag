#version 460

layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform sampler1D row;
layout(binding = 2) uniform sampler3D volume;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;

void main() {
    float step = exp2(floor(gl_FragCoord.x / 2.0)) / 32.0;
    out0 = textureGrad(image, uv.xy, vec2(step, 0), vec2(0, 0.01));
    out1 = textureGradOffset(image, uv.xy, vec2(0.01, 0), vec2(0, step), ivec2(-8, 7));
    out2 = textureGrad(row, uv.x, step, 0.0);
    out3 = textureGrad(volume, uv.xyz, vec3(0), vec3(0, 0, step * 2.0));
}
