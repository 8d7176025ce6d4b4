#version 460
#extension GL_EXT_nonuniform_qualifier : require

layout(binding = 0) uniform sampler2D images[2];
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    out0 = texture(images[nonuniformEXT(p.x / 2 % 2)], uv.xy);
}
