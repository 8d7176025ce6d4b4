#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 32) in;

layout(set = 1, binding = 2) readonly buffer In { uint head; uvec2 pairs[]; } inputs[3];
layout(set = 0, binding = 0) buffer Out { uint words[]; } outputs[2];
layout(set = 0, binding = 0) readonly buffer OutAsVectors { uvec4 vectors[]; } views[2];
layout(push_constant) uniform Push { uint which; };

void main() {
    uint i = gl_LocalInvocationIndex, pick = i % 3;
    outputs[which].words[i * 4] = inputs[nonuniformEXT(pick)].pairs[i / 4].y;
    outputs[which].words[i * 4 + 1] = inputs[which].pairs.length() * 1000 + inputs[2].pairs.length();
    outputs[nonuniformEXT(i % 2)].words[i * 4 + 2] = inputs[nonuniformEXT(pick)].head;
    outputs[0].words[i * 4 + 3] = views[1].vectors[i].x + 1;
}
