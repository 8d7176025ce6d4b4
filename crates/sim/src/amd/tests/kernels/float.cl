#include "common.h"

#define COMPARISONS(a, b) \
    ((a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | !(a > b) << 4 | !(a >= b) << 5 \
     | __builtin_isunordered(a, b) << 6 | __builtin_islessgreater(a, b) << 7)
#define ROUNDINGS(put, a) \
    put(__builtin_elementwise_floor(a)); put(__builtin_elementwise_ceil(a)); \
    put(__builtin_elementwise_trunc(a)); put(__builtin_elementwise_rint(a))
// Operations that all three widths have.
#define ARITHMETIC(put, type, a, b, c) \
    put(a + b); put(a - c); put(a * b); put(FMA(a, b, c)); put(FMA(-b, ABS(c), a)); \
    put(FMA(a, (type)3.5, c)); put(FMA(a, c, (type)-7.25)); put(b * (type)0.5 + (type)-4.0); \
    put(a / b); put(MIN(a, b)); put(MAX(a, -c)); put(MAX(MAX(b, c), a + (type)1)); \
    put(MIN(MAX(b + c, (type)0), (type)1)); put(a < c ? -b : ABS(c)); \
    ROUNDINGS(put, a); PUT(COMPARISONS(a, b))

INLINE void float32(global uint *restrict out, uint wa, uint wb, uint wc) {
    float a = CAST(float, wa), b = CAST(float, wb), c = CAST(float, wc);
    ARITHMETIC(PUT_F32, float, a, b, c);
    PUT_F32(__builtin_sqrtf(a)); PUT_F32(__builtin_amdgcn_fmed3f(a, b, c));
    PUT_F32(__builtin_amdgcn_fractf(a)); PUT_F32(__builtin_amdgcn_ldexpf(a, (char)wb));
    PUT_F32(__builtin_amdgcn_frexp_mantf(a)); PUT(__builtin_amdgcn_frexp_expf(a));
    PUT(__builtin_amdgcn_classf(a, wb & 0x3fc));
    PUT_F32((int)wa); PUT_F32(wa); PUT_F32(wa >> 8 & 0xff);
    PUT((int)MIN(MAX(a, -1e9f), 1e9f)); PUT((uint)MIN(ABS(b), 4e9f));
    PUT_F16(a); PUT_F32(CAST(half2, wa).y); PUT_F64(a);
    PUT(CAST(uint, __builtin_amdgcn_cvt_pkrtz(a, b)));
    PUT(CAST(uint, __builtin_amdgcn_cvt_pknorm_i16(a, b)));
    PUT(CAST(uint, __builtin_amdgcn_cvt_pknorm_u16(a, b)));
    PUT_F32(FMA((float)CAST(half2, wb).x, (float)CAST(half2, wc).y, a));
    float x = (wa & 0xffff) * 0x1p-12f + 0.125f;
    PUT_F32(__builtin_amdgcn_rcpf(x)); PUT_F32(__builtin_amdgcn_rsqf(x));
    PUT_F32(__builtin_amdgcn_exp2f(x)); PUT_F32(__builtin_amdgcn_logf(x));
    PUT_F32(__builtin_sinf(x)); PUT_F32(__builtin_cosf(x));
}
VECTOR(float32)
SCALAR(float32)

INLINE void halves(global uint *restrict out, uint wa, uint wb, uint wc) {
    half2 pa = CAST(half2, wa), pb = CAST(half2, wb), pc = CAST(half2, wc);
    half a = pa.x, b = pb.y, c = pc.x;
    ARITHMETIC(PUT_F16, half, a, b, c);
    PUT_F16(__builtin_amdgcn_fracth(a)); PUT_F16(__builtin_amdgcn_ldexph(a, (int)wb >> 27));
    PUT_F16(__builtin_amdgcn_frexp_manth(a)); PUT(__builtin_amdgcn_frexp_exph(a));
    PUT_F16((short)wa); PUT_F16((ushort)wb);
    PUT((short)MIN(MAX(a, -999.0h), 999.0h)); PUT((ushort)MIN(ABS(b), 60000.0h));
    PUT_F16(__builtin_amdgcn_sqrth(a)); PUT_F16(__builtin_amdgcn_rcph(a));
    PUT(CAST(uint, pa + pb)); PUT(CAST(uint, pa * -pc.yx)); PUT(CAST(uint, FMA(pa, pb.xx, pc)));
    PUT(CAST(uint, MIN(pa, pb))); PUT(CAST(uint, pa * 2.0h)); PUT(CAST(uint, pb + (half2)(3, 5)));
    PUT(CAST(uint, (half2)(pb.x + c, pa.y * c)));
}
VECTOR(halves)
SCALAR(halves)

INLINE void float64(global uint *restrict out, ulong wa, ulong wb, ulong wc) {
    double a = CAST(double, wa), b = CAST(double, wb), c = CAST(double, wc);
    ARITHMETIC(PUT_F64, double, a, b, c);
    PUT_F64(__builtin_sqrt(a)); PUT_F64(__builtin_amdgcn_fract(a));
    PUT_F64(__builtin_amdgcn_ldexp(a, (char)wb));
    PUT_F64(__builtin_amdgcn_frexp_mant(a)); PUT(__builtin_amdgcn_frexp_exp(a));
    PUT(__builtin_amdgcn_class(a, wb & 0x3fc));
    PUT_F64((int)wa); PUT_F64((uint)wa); PUT_F32(a);
    PUT((int)MIN(MAX(a, -1e9), 1e9)); PUT((uint)MIN(ABS(b), 4e9));
}
VECTOR(float64)
