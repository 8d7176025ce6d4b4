#version 460
#extension GL_KHR_compute_shader_derivatives : require
layout(local_size_x = 6, local_size_y = 2, local_size_z = 2, derivative_group_quadsKHR) in;

layout(binding = 0) uniform sampler2D image;
layout(binding = 1) writeonly buffer Out { float results[][5]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    float square = float(i * i);
    // Neighbours are two texels apart.
    vec2 uv = vec2(gl_LocalInvocationID.xy) * 0.5;
    float id = dot(vec3(gl_GlobalInvocationID), vec3(1, 10, 100));
    results[i] = float[](dFdxFine(square), dFdyFine(square), id, texture(image, uv).r, textureQueryLod(image, uv).y);
}
