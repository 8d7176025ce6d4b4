#version 460

layout(binding = 0) uniform sampler2DArray layers;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;

void main() {
    out0 = texture(layers, vec3(uv.xy, uv.x * 4.0));
    out1 = textureLod(layers, vec3(uv.yx, uv.z * 3.0), uv.z * 2.0);
    out2 = textureOffset(layers, vec3(uv.xy, 1.5), ivec2(1, -2));
    out3 = texture(layers, vec3(uv.xy, 2.5));
}
