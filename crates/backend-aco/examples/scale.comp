#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Numbers { float numbers[]; };
layout(push_constant) uniform Push { float factor; };

void main() {
    numbers[gl_GlobalInvocationID.x] *= factor;
}
