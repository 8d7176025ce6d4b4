#version 460

layout(binding = 0) uniform sampler2DShadow images[4];
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;

void main() {
    out0 = vec4(texture(images[0], vec3(uv.xy * 0.3, uv.z)), texture(images[1], vec3(uv.xy * 0.3, uv.z)), texture(images[2], vec3(uv.xy * 0.3, uv.z)), texture(images[3], vec3(uv.xy * 0.3, uv.z)));
    out1 = vec4(textureLod(images[0], uv.xyz, 1.0), textureProj(images[1], uv * vec4(0.3, 0.3, 1, 1)),
        textureGrad(images[2], uv.xyz, vec2(0.25, 0), vec2(0)), textureOffset(images[3], vec3(uv.xy * 0.3, uv.z), ivec2(2, -3)));
}
