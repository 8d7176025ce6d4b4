#version 460

layout(binding = 0) uniform usampler2D images[5];
layout(location = 0) in vec4 uv;
layout(location = 0) out uvec4 out0;
layout(location = 1) out uvec4 out1;
layout(location = 2) out uvec4 out2;
layout(location = 3) out uvec4 out3;
layout(location = 4) out uvec4 out4;

void main() {
    out0 = uvec4(texture(images[0], uv.xy));
    out1 = uvec4(texture(images[1], uv.xy));
    out2 = uvec4(texture(images[2], uv.xy));
    out3 = uvec4(texture(images[3], uv.xy));
    out4 = uvec4(texture(images[4], uv.xy));
}
