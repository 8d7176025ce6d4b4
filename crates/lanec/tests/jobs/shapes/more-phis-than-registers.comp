#version 450

layout(local_size_x = 40) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

#define FIVE(f, k) f((k)) f((k + 1)) f((k + 2)) f((k + 3)) f((k + 4))
#define TWENTY(f, k) FIVE(f, k) FIVE(f, k + 5) FIVE(f, k + 10) FIVE(f, k + 15)
#define SIXTY(f, k) TWENTY(f, k) TWENTY(f, k + 20) TWENTY(f, k + 40)
#define DIVERGENT(f) SIXTY(f, 0) SIXTY(f, 60) SIXTY(f, 120) SIXTY(f, 180) SIXTY(f, 240)
#define UNIFORM(f) SIXTY(f, 300) SIXTY(f, 360)

#define READ_DIVERGENT(k) v[k] = inputs[(id + k) % 40] + k;
#define READ_UNIFORM(k) v[k] = inputs[(k - 300) % 40] * 3 + k - 300;
#define TRIPLE(k) v[k] = v[k] * 3 + 1;
#define FLIP(k) v[k] ^= n;
#define ADD(k) v[k] += 7;
#define SCALE(k) v[k] *= 5;
#define HASH(k) hash = hash * 31 + v[k];

void main() {
    uint id = gl_LocalInvocationIndex, n = inputs[id], hash = 0, v[420];
    DIVERGENT(READ_DIVERGENT)
    UNIFORM(READ_UNIFORM)
    if ((n & 1) != 0) { DIVERGENT(TRIPLE) } else { DIVERGENT(FLIP) }
    if (inputs[0] > 1) { UNIFORM(ADD) } else { UNIFORM(SCALE) }
    DIVERGENT(HASH)
    UNIFORM(HASH)
    outputs[id] = hash;
}
