#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { float data[]; };
layout(binding = 1) writeonly buffer Out { double results[]; };

uint next = gl_LocalInvocationIndex;

void put(double value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

void main() {
    uint i = gl_LocalInvocationIndex;
    double x = double(data[i]) * 1.0000000001lf, y = double(data[i + 32]) * 3.0lf;
    put(x + y); put(x * y); put(x / y); put(fma(x, y, x)); put(sqrt(abs(y))); put(inversesqrt(abs(y)));
    put(floor(x)); put(ceil(x)); put(trunc(y)); put(roundEven(y)); put(fract(y)); put(sign(x));
    put(min(x, y)); put(clamp(x, 0.0lf, 1.0lf)); put(mix(x, y, 0.25lf)); put(length(dvec2(x, y)));
    int exponent;
    put(frexp(y * 1e200lf, exponent)); put(exponent); put(ldexp(x, int(i) * 20 - 300));
    put(double(int(y * 1000.0lf))); put(double(int64_t(y * 1e15lf))); put(double(float(x)));
    put(packDouble2x32(unpackDouble2x32(y) ^ uvec2(0xff00, 0x80000000u)));
    put(determinant(dmat2(x, y, y, 2.0lf)));
}
