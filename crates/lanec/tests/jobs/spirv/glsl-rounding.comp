#version 460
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
    float x = data[i], y = data[i + 32], z = data[i + 64];
    put(roundEven(x)); put(round(y)); put(trunc(x)); put(floor(x)); put(ceil(x)); put(fract(x));
    put(abs(x)); put(sign(x)); put(radians(x)); put(degrees(x));
    put(min(x, y)); put(max(x, y)); put(clamp(x, -1.0, abs(y))); put(clamp(x, 0.0, 1.0));
    put(mix(x, y, z)); put(mix(2.0, y, z)); put(step(y, x)); put(smoothstep(-5.0, abs(y), x));
    put(fma(x, y, z)); put(mod(x, y)); put(ldexp(x, int(y * 8.0)));
    float whole;
    put(modf(x, whole)); put(whole);
    int exponent;
    put(frexp(x * 100.0, exponent)); put(float(exponent));
}
