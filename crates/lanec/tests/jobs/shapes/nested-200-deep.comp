#version 450

layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

#define LEVEL(inner) if (depth < n) { total += ++depth; inner total = total * 3 + 1; } else { total ^= 0x5555; }
#define FIVE(inner) LEVEL(LEVEL(LEVEL(LEVEL(LEVEL(inner)))))
#define TWENTY_FIVE(inner) FIVE(FIVE(FIVE(FIVE(FIVE(inner)))))
#define HUNDRED(inner) TWENTY_FIVE(TWENTY_FIVE(TWENTY_FIVE(TWENTY_FIVE(inner))))

void main() {
    uint n = inputs[gl_LocalInvocationIndex], depth = 0, total = 0;
    HUNDRED(HUNDRED(;))
    outputs[gl_LocalInvocationIndex] = total;
}
