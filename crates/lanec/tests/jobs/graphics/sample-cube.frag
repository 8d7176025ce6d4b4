#version 460

layout(binding = 0) uniform samplerCube smooth_cube;
layout(binding = 1) uniform samplerCube blocky_cube;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;

void main() {
    vec3 direction = vec3(sin(uv.x * 7.0), cos(uv.y * 5.0), sin(uv.x * 3.0 + uv.y * 4.0));
    out0 = textureLod(smooth_cube, direction, 0.0);
    out1 = textureLod(blocky_cube, direction, 1.0);
    out2 = texture(blocky_cube, vec3(uv.xy * 0.5, -1.0));
}
