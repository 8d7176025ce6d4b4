#version 460

layout(binding = 0) uniform sampler1DShadow row;
layout(binding = 1) uniform sampler2DArrayShadow layers;
layout(binding = 2) uniform samplerCubeShadow cube;
layout(binding = 3) uniform samplerCubeArrayShadow cubes;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    vec3 direction = vec3(sin(uv.x * 7.0), cos(uv.y * 5.0), sin(uv.x * 3.0 + uv.y * 4.0));
    out0 = vec4(texture(row, uv.xyz), texture(layers, vec4(uv.xy, uv.x * 2.0, uv.z)),
        texture(cube, vec4(direction, uv.z)), texture(cubes, vec4(direction, uv.y), uv.z));
}
