#version 450
#extension GL_EXT_null_initializer : require

layout(local_size_x = 160) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) writeonly buffer Out { uint outputs[]; };

shared uint cells[1000] = {};

void main() {
    uint id = gl_LocalInvocationIndex, sum = id;
    for (uint at = 999 - id; at < 1000; at -= 160) sum += cells[at];
    barrier();
    cells[id * inputs[0]] = sum;
    barrier();
    outputs[id] = cells[(159 - id) * inputs[0]] + cells[id * inputs[0] + 1];
}
