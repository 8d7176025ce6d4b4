#version 450
// Counts the steps that the Collatz rule takes from each number to 1.

layout(local_size_x = 64) in;
layout(set = 0, binding = 0) readonly buffer Numbers { uint numbers[]; };
layout(set = 0, binding = 1) writeonly buffer Steps { uint steps[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= numbers.length())
        return;

    uint n = numbers[index];
    uint count = 0;
    while (n > 1) {
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        count++;
    }
    steps[index] = count;
}
