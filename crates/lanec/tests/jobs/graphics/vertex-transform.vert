#version 460

layout(binding = 0) uniform Camera { mat4 projection; mat3 normal_matrix; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 lit;

void main() {
    gl_Position = projection * vec4(position, 1);
    lit = normalize(normal_matrix * normal);
}
