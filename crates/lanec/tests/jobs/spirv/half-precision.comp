#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { float data[]; };
layout(binding = 1) writeonly buffer Out { float results[]; };

uint next = gl_LocalInvocationIndex;

void put(float value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

void main() {
    uint i = gl_LocalInvocationIndex;
    f16vec2 v = f16vec2(round(vec2(data[i], data[i + 32]) * 16.0) / 16.0), w = v.yx * 0.5hf + 0.25hf;
    put((v + w).x); put((v * w).y); put(v.x / (abs(w.x) + 1.0hf)); put(floor(v.y)); put(fract(v.x));
    put(min(v.x, w.x)); put(clamp(v.y, 0.0hf, 1.0hf)); put(sign(v.x)); put(dot(v, v)); put(length(v));
    put(sqrt(abs(v.x))); put(exp2(v.y)); put(log2(abs(v.x) + 2.0hf)); put(sin(v.x)); put(atan(v.y, w.y + 8.0hf));
    put(float16_t(int16_t(v.x * 8.0hf))); put(ldexp(v.x, 3)); put(v.x < w.y ? 1 : 0);
}
