#version 460
#extension GL_EXT_demote_to_helper_invocation : require

layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    bool was_helper = helperInvocationEXT();
    float before = dFdxFine(float(was_helper));
    if ((p.x + p.y * 2) % 3 == 0) demote;
    vec4 curved = vec4(uv.x * uv.y, sin(uv.x * 3.0), uv.z * uv.z, uv.w);
    out0 = dFdxFine(curved) + dFdyFine(curved);
    out1 = texture(image, uv.xy * 2.0);
    out2 = vec4(was_helper, dFdxFine(float(helperInvocationEXT())), before, 1);
}
