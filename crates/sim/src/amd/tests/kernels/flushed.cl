// Compiled with denormals flushed, which lets clang use the unfused multiply-add and output modifiers.
#include "common.h"

INLINE void flushed(global uint *restrict out, uint wa, uint wb, uint wc) {
    float a = CAST(float, wa), b = CAST(float, wb), c = CAST(float, wc);
    PUT_F32(a + b); PUT_F32(a * c); PUT_F32(a * b + c); PUT_F32(b * c + 9.5f);
    PUT_F32(b * 9.5f + a); PUT_F32(FMA(a, b, c));
    // The division switches denormals on and off again.
    PUT_F32((float)(ushort)wa / ((wb & 0xff) + 1.0f)); PUT_F32(b - c);
}
VECTOR(flushed)
