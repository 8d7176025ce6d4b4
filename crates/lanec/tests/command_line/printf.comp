#version 450
#extension GL_EXT_debug_printf : require
// Built with `glslangValidator -V printf.comp -o printf.spv`.

layout(local_size_x = 3) in;

void main() {
    uint index = gl_LocalInvocationIndex;
    if (index != 1)
        debugPrintfEXT("lane %u has %.1v2f\n", index, vec2(index, -0.5));
}
