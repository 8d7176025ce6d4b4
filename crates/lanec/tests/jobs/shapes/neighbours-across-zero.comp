#version 450
// Neighbouring accesses of which the first are out of bounds, below the start of the buffer.
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) buffer Stencil { uint stencil[]; };
layout(binding = 2) buffer Filled { uint filled[]; };
layout(binding = 3) buffer Window { uint window; };
layout(push_constant) uniform Push { int start; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    stencil[i] = source[i - 1] + 10 * source[i] + 100 * source[i + 1];
    for (int k = 0; k < 4; k++)
        filled[4 * i + start + k] = k + 1;
    if (i == 0)
        window = source[start] + 10 * source[start + 1] + 100 * source[start + 2] + 1000 * source[start + 3];
}
