#version 460

layout(binding = 0) uniform samplerCubeArray cubes;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;

void main() {
    vec3 direction = vec3(sin(uv.x * 7.0), cos(uv.y * 5.0), sin(uv.x * 3.0 + uv.y * 4.0));
    out0 = textureLod(cubes, vec4(direction, uv.x * 2.0), 0.0);
    out1 = textureGrad(cubes, vec4(uv.x * 0.2, 1.0, uv.y * 0.2, 1.0), vec3(1, 0, 0), vec3(0, 0, 0.5));
    out2 = texture(cubes, vec4(-1.0, uv.xy * 0.5, 7.0));
}
