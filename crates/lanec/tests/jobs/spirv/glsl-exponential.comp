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
    float x = data[i], positive = abs(data[i + 32]) + 0.5;
    put(sin(x)); put(cos(x)); put(tan(x * 0.25)); put(tanh(x));
    put(exp(x)); put(exp2(x)); put(log(positive)); put(log2(positive)); put(pow(positive, x));
    put(sqrt(positive)); put(inversesqrt(positive));
}
