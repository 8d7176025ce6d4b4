#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 8) in;

struct Inner { vec3 v; float f; mat2x3 m; };
layout(binding = 0, std140) uniform Padded {
    float a[3]; layout(row_major) mat3x4 rows; mat3 columns; layout(row_major) Inner inner[2];
} padded;
layout(binding = 1, scalar) readonly buffer Tight { float first; Inner inner[3]; vec3 tail[]; } tight;
layout(binding = 2, scalar) readonly buffer Small { uint8_t a; u8vec3 b; i16vec3 c[4]; int8_t d[]; } narrow;
struct Result { vec4 sums; mat3x2 m; Inner copy; uint words[2]; };
layout(binding = 3, std430, row_major) buffer Out { Result results[]; };
layout(push_constant) uniform Push { uint words[62]; u16vec2 halves; uint last; } push;

void main() {
    uint i = gl_LocalInvocationIndex;
    results[i].sums = vec4(padded.a[i % 3], padded.rows[i % 3][i % 4], padded.columns[i % 3].y, tight.tail[i].z);
    results[i].m = mat3x2(padded.rows);
    results[i].m[i % 3] = padded.inner[i % 2].m[1].yz;
    results[i].m[2][i % 2] = tight.first;
    results[i].copy = i % 2 == 0 ? padded.inner[1] : tight.inner[i % 3];
    results[i].words[0] = push.words[i * 8 + 5] ^ push.last ^ push.halves.y;
    results[i].words[1] = narrow.a + narrow.b[i % 3] * 256 + narrow.c[i % 4].z * narrow.d[i];
}
