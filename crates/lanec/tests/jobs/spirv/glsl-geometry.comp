#version 460
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { float data[]; };
layout(binding = 1) writeonly buffer Out { float results[]; };

uint next = gl_LocalInvocationIndex;

void put(float value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

uint cursor = gl_LocalInvocationIndex + 12;

vec4 take() {
    cursor += 4;
    return vec4(data[cursor], data[cursor + 1], data[cursor + 2], data[cursor + 3]);
}

void fold(vec4 v) { put(dot(v, vec4(1, 3, 5, 7))); }

void main() {
    vec4 a = take(), b = take(), c = take(), d = take();
    put(length(a)); put(length(a.x)); put(distance(a.xyz, b.xyz));
    fold(vec4(cross(a.xyz, b.xyz), 0)); fold(normalize(a)); fold(faceforward(a, b, c));
    fold(reflect(a, normalize(b))); fold(refract(normalize(a), normalize(b), 1.25));
    mat4 m = mat4(a, b, c, d) + mat4(20);
    mat3x2 wide = mat3x2(a.xy, b.xy, c.xy);
    put(determinant(m)); put(determinant(mat3(m))); put(determinant(mat2(m)));
    fold(inverse(m) * a); fold(vec4(inverse(mat3(m)) * b.xyz, 0)); fold(vec4(c.xy * inverse(mat2(m)), 0, 0));
    fold(vec4(wide * d.xyz, 0, 0)); fold(vec4(d.xy * wide, 0)); fold(vec4(wide * transpose(wide)));
    fold(outerProduct(a, b.xy)[1]); fold((matrixCompMult(m, m) * 0.5)[2]);
}
