#version 460

layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;

void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    vec4 sum = vec4(0), other;
    for (int k = 0; k <= p.x / 2 % 3; k++) {
        if (p.y / 2 % 2 == 0) sum += texture(image, uv.xy * exp2(k));
        else sum -= texture(image, uv.yx + float(k) / 8.0);
    }
    if ((p.x + p.y) % 3 == 0) other = textureLod(image, uv.xy, 2.0);
    else other = textureGrad(image, uv.xy, vec2(0.125, 0), vec2(0));
    out0 = sum;
    out1 = other;
}
