#version 460
#extension GL_EXT_nonuniform_qualifier : require

layout(binding = 0) uniform sampler2D combined[3];
layout(binding = 1) uniform texture2D images[];
layout(binding = 2) uniform sampler samplers[2];
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out uvec4 out2;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    out0 = textureLod(combined[nonuniformEXT(p.x % 3)], uv.xy, 0.0);
    out1 = textureLod(nonuniformEXT(sampler2D(images[(p.x + p.y) % 3], samplers[p.y % 2])), uv.xy, 0.0);
    out2 = uvec4(textureSize(combined[nonuniformEXT(p.y % 3)], 0), p);
}
