#version 460
#extension GL_ARB_shader_stencil_export : require

layout(location = 0, index = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 factor;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    if (p == ivec2(1, 0))
        discard;
    color = vec4(p, 10 + p.x, 20 + p.y);
    factor = vec4(30 + p.x, 40 + p.y, -p);
    gl_FragStencilRefARB = 7 + p.x + 3 * p.y;
}
