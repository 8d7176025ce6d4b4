#version 460
#extension GL_ARB_shader_stencil_export : require

void main() {
  if (gl_FragCoord.x < 1) discard;
  gl_FragStencilRefARB = 200;
}
