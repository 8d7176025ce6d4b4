#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) buffer Out { uint outputs[]; };

// Numbers with few digits, so that no result depends on where it is rounded.
f16vec2 pair(uint index) {
    return unpackFloat2x16(inputs[index] & 0x87008700u | 0x40004000u) * 0.25hf;
}

void main() {
    uint id = gl_LocalInvocationIndex, at = 10 * id;
    f16vec2 a = pair(id), b = pair(id + 8), c = pair(15);
    vec2 wide = vec2(a);
    outputs[at + 0] = packFloat2x16(a * b.yx + 1.0hf);
    outputs[at + 1] = packFloat2x16(a.xx - f16vec2(-b.x, b.y));
    outputs[at + 2] = packFloat2x16(a * f16vec2(2.0, 0.0) + f16vec2(3.0, -5.0));
    outputs[at + 3] = packFloat2x16(max(a, -c.yy) + min(abs(b), 0.5hf));
    outputs[at + 4] = packFloat2x16(f16vec2(wide.x * 3.0 - float(b.y), float(-c.x) * wide.y + 0.375));
    outputs[at + 5] = packFloat2x16(f16vec2(floor(a.y), clamp(b.x * c.y, 0.0hf, 1.0hf)));
    outputs[at + 6] = floatBitsToUint(-abs(float(b.y)) * 70000.0 + float(c.y));
    outputs[at + 7] = floatBitsToUint(float(c.x) - float(-b.x));
    outputs[at + 8] = packFloat2x16(f16vec2(float(inputs[id] >> 8 & 0xff), float(int(inputs[id]) >> 24)));
    outputs[at + 9] = packFloat2x16(a + f16vec2(0.0, 1.0));
}
