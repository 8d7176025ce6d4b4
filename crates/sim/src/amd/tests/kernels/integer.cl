#include "common.h"

INLINE void int32(global uint *restrict out, uint a, uint b, uint c) {
    int sa = a, sb = b, sc = c;
    PUT(a + b); PUT(a - b); PUT(77 - a); PUT(a * b); PUT(b * c + a);
    PUT((ulong)a * c >> 32); PUT((long)sa * sc >> 32);
    PUT(a / (b | 1)); PUT(sa % (sb & 0xffff | 1));
    PUT(a & b); PUT(a | c); PUT(a ^ b); PUT(~a); PUT(a & ~c); PUT(b | ~c); PUT(~(b ^ c));
    PUT(~(b & c)); PUT(~(b | c));
    PUT(a << b); PUT(a >> b); PUT(sa >> b);
    PUT(MIN(a, b)); PUT(MAX(a, b)); PUT(MIN(sa, sb)); PUT(MAX(sa, sb)); PUT(ABS(sa));
    PUT(MIN(MIN(a, c), b + 1)); PUT(MAX(MAX(sa, sc), (int)(b + 1))); PUT(MIN(MAX(sa, -5), 40));
    PUT(MAX(MIN(b, c), a + 1));
    PUT(a + c + 12345); PUT((a << 3) + b); PUT(b + c << 5); PUT(a << 7 | c); PUT(a & 0xff0 | b);
    PUT((a ^ c) + b); PUT(a + 2 | b | c + 3); PUT(a + 4 ^ b ^ c + 5);
    PUT(a >> 5 & 0x7ff); PUT(sa << 9 >> 20); PUT((char)a); PUT((short)b);
    PUT(__builtin_amdgcn_ubfe(a, b, c)); PUT(__builtin_amdgcn_sbfe(a, b, c));
    PUT((1u << b) - 1 << c); PUT(c & a + 6 | ~c & b + 7);
    PUT(__builtin_rotateright32(a, b)); PUT(__builtin_amdgcn_alignbyte(a, b, c & 3));
    PUT(__builtin_bswap32(a)); PUT(__builtin_amdgcn_perm(a, b, c & 0x0f0f0f0f));
    PUT(__builtin_bitreverse32(a)); PUT(__builtin_popcount(a) + b);
    PUT(a ? __builtin_clz(a) : -1); PUT(a ? __builtin_ctz(a) : -1);
    PUT((a & 0xffffff) * (b & 0xffffff)); PUT((uint)(sa << 8 >> 8) * (sc << 8 >> 8) + b);
    PUT((ulong)(b & 0xffffff) * (c & 0xffffff) >> 32);
    PUT(ADD_SAT(a, b)); PUT(SUB_SAT(a, b)); PUT(ADD_SAT(sa, sb)); PUT(SUB_SAT(sa, sb));
    PUT(a < b ? c : 3); PUT(sa <= sb ? c : 4); PUT(a == c ? b : 5); PUT(sb > sc != a >= c);
    PUT(c + (b > c)); PUT(c - (a != b)); PUT(a & 0xffff | b << 16); PUT(a >> 16 | c & 0xffff0000);
    PUT((a >> 8 & 0xff) + (b >> 16)); PUT(a | 1u << c); PUT(b & 64 ? a : c);
}
VECTOR(int32)
SCALAR(int32)

INLINE void int64(global uint *restrict out, ulong a, ulong b, ulong c) {
    long sa = a, sb = b;
    PUT64(a + b); PUT64(a - b); PUT64(a * b); PUT64((ulong)(uint)a * (uint)c + b);
    PUT64((long)(int)b * (int)c + sa);
    PUT64(a & b); PUT64(a | c); PUT64(a ^ b); PUT64(~c); PUT64(b & ~c);
    PUT64(a << c); PUT64(a >> c); PUT64(sa >> c); PUT64((long)(short)a); PUT64(a - 16);
    PUT64(MIN(a, b)); PUT64(MAX(sa, sb)); PUT(a == c); PUT(b != 0);
    PUT(__builtin_popcountl(a)); PUT(a ? __builtin_clzl(a) : 64); PUT(a ? __builtin_ctzl(a) : 64);
    PUT64(__builtin_bitreverse64(a));
}
VECTOR(int64)
SCALAR(int64)

#define PUT16(x) PUT((ushort)OPAQUE((ushort)(x)))
INLINE void narrow(global uint *restrict out, uint wa, uint wb, uint wc) {
    ushort a = wa, b = wb, c = wc >> 16;
    short sa = a, sb = b, sc = c;
    PUT16(a + b); PUT16(a - c); PUT16((uint)a * b); PUT16((uint)b * c + a);
    PUT16(a << (b & 15)); PUT16(a >> (c & 15)); PUT16(sa >> (b & 15));
    PUT16(MIN(a, b)); PUT16(MAX(a, c)); PUT16(MIN(sa, sb)); PUT16(MAX(sa, sc));
    PUT16(MAX(MAX(sb, sc), (short)(a + 1))); PUT16(ADD_SAT(a, b)); PUT16(SUB_SAT(sa, sb));
    PUT16(a < b ? c : a); PUT16(sa >= sc ? b : c); PUT16(a ^ c); PUT((uint)a * c + wb);
    ushort2 pa = CAST(ushort2, wa), pb = CAST(ushort2, wb), pc = CAST(ushort2, wc);
    short2 qa = CAST(short2, wa), qb = CAST(short2, wb);
    PUT(CAST(uint, pa + pb)); PUT(CAST(uint, pa - pc.yx)); PUT(CAST(uint, pa * pb.xx));
    PUT(CAST(uint, pb * pc + pa)); PUT(CAST(uint, pa << pb)); PUT(CAST(uint, pa >> pc));
    PUT(CAST(uint, qa >> qb)); PUT(CAST(uint, MIN(pa, pb))); PUT(CAST(uint, MAX(qa, qb)));
    PUT(CAST(uint, ADD_SAT(qa, qb))); PUT(CAST(uint, SUB_SAT(pa, pb)));
    PUT(CAST(uint, pa + (ushort)7)); PUT(CAST(uint, pa + (ushort2)(9, 0)));
    PUT(CAST(uint, pc + (ushort2)(1000, 2000))); PUT(CAST(uint, pb + (ushort)-3));
    PUT(CAST(uint, CAST(uchar4, wa) + CAST(uchar4, wb)));
    PUT(CAST(uint, __builtin_amdgcn_cvt_pk_u16(wa, wb)));
    PUT(CAST(uint, __builtin_amdgcn_cvt_pk_i16(wa, wb)));
    PUT(__builtin_amdgcn_sad_u8(wa, wb, wc));
    uchar4 ua = CAST(uchar4, wa), ub = CAST(uchar4, wb);
    char4 ia = CAST(char4, wa), ib = CAST(char4, wb);
#ifdef HAS_DOT
    PUT(__builtin_amdgcn_udot4(wa, wb, wc, false));
#else
    PUT(ua.x * ub.x + ua.y * ub.y + ua.z * ub.z + ua.w * ub.w + wc);
#endif
    int signed_dot = ia.x * ib.x + ia.y * ib.y + ia.z * ib.z + ia.w * ib.w;
#if GENERATION >= 11
    PUT(__builtin_amdgcn_sudot4(true, wa, true, wb, wc, true));
    PUT(__builtin_amdgcn_sudot4(true, wa, false, wb, wc, false));
#else
#ifdef HAS_DOT
    PUT(__builtin_amdgcn_sdot4(wa, wb, wc, true));
#else
    PUT(ADD_SAT(signed_dot, (int)wc));
#endif
    PUT(ia.x * ub.x + ia.y * ub.y + ia.z * ub.z + ia.w * ub.w + wc);
#endif
}
VECTOR(narrow)
