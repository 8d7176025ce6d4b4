#version 460

layout(location = 1) noperspective in vec4 linear;
layout(location = 2) flat in vec4 constant;
layout(location = 3) flat in ivec2 numbers;
layout(location = 5) centroid in vec3 inside;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out uvec4 out3;
layout(location = 4) out vec4 out4;

void main() {
    out0 = uv;
    out1 = linear;
    out2 = constant + vec4(inside, 0);
    out3 = uvec4(numbers, gl_FragCoord.xy);
    out4 = gl_FragCoord;
}
