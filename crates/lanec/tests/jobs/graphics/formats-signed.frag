#version 460

layout(binding = 0) uniform isampler2D images[3];
layout(location = 0) in vec4 uv;
layout(location = 0) out uvec4 out0;
layout(location = 1) out uvec4 out1;
layout(location = 2) out uvec4 out2;

void main() {
    out0 = uvec4(texture(images[0], uv.xy));
    out1 = uvec4(texture(images[1], uv.xy));
    out2 = uvec4(texture(images[2], uv.xy));
}
