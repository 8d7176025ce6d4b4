#version 450
// Built with `glslangValidator -V -g unwritten.comp -o unwritten.spv`.

layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint tile[4];

void main() {
    uint i = gl_LocalInvocationIndex;
    if (i < 3)
        tile[i] = i;
    barrier();
    data[i] = tile[i];
}
