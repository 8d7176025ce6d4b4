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
    float x = data[i], y = data[i + 32], unit = x * 0.25;
    put(asin(unit)); put(acos(unit)); put(atan(x)); put(atan(x * 1024.0)); put(atan(x, y));
    put(sinh(x)); put(cosh(x)); put(asinh(x)); put(asinh(x * 1267650600228229401496703205376.0));
    put(acosh(1.0 + abs(x))); put(atanh(unit));
}
