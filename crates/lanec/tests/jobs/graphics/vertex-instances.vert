#version 460

layout(location = 0) in vec2 corner;
layout(location = 1) in vec4 placement;
layout(location = 0) flat out ivec4 indices;

void main() {
    gl_Position = vec4(corner * placement.zw + placement.xy, gl_DrawID, 1);
    indices = ivec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex, gl_BaseInstance);
}
