#version 460

layout(binding = 0, input_attachment_index = 0) uniform subpassInput colour;
layout(binding = 1, input_attachment_index = 1) uniform usubpassInput ids;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out uvec4 out1;

void main() {
    out0 = subpassLoad(colour) * uv;
    out1 = uvec4(subpassLoad(ids));
}
