#version 460
#extension GL_ARB_shader_stencil_export : require

void main() {
    gl_FragStencilRefARB = int(gl_FragCoord.x) * 100 + 7;
    gl_FragDepth = gl_FragCoord.x * 0.25;
}
