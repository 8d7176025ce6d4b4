#include "common.h"

// Reads `from`, which points at four words, in every width.
#define PUT_WIDTHS(space, from) \
    PUT(((volatile space uchar *)(from))[5]); PUT(((volatile space char *)(from))[6]); \
    PUT(((volatile space ushort *)(from))[1]); PUT(((volatile space short *)(from))[5]); \
    PUT64(((volatile space ulong *)(from))[1]); \
    PUT(CAST(uint, (ushort2)(a, ((space ushort *)(from))[OPAQUE(3)])))
// Leaves a, b, c and a mix of narrow stores in the four words at `to`.
#define FILL(space, to) ({ \
    *(volatile space uint4 *)(to) = (uint4)(a, b, c, 0); \
    ((volatile space uchar *)(to))[12] = a; ((volatile space uchar *)(to))[13] = b >> 16; \
    ((volatile space ushort *)(to))[7] = c >> 16; })
#define INPUTS uint i = GLOBAL_ID, a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2]

KERNEL(shared_widths) {
    INPUTS;
    local uint4 cells[GROUP];
    local uint words[4 * GROUP];
    out += i * ROW;
    FILL(local, &cells[LOCAL_ID]);
    words[LOCAL_ID] = a; words[LOCAL_ID + GROUP] = b;
    words[2 * GROUP + 2 * LOCAL_ID] = c; words[2 * GROUP + 2 * LOCAL_ID + 1] = ~c;
    BARRIER();
    uint other = GROUP - 1 - LOCAL_ID;
    PUT_WIDTHS(local, &cells[other]);
    uint apart = words[other] - words[other + GROUP];
    uint near = words[2 * GROUP + other] - words[2 * GROUP + other + 3];
    PUT(apart); PUT(near);
}

// Each invocation reads what one in another wave wrote before the barrier.
KERNEL(global_widths) {
    INPUTS;
    FILL(global, out + i * ROW + 16);
    BARRIER();
    global uint *from = out + (i ^ GROUP - 1) * ROW + 16;
    out += i * ROW;
    PUT_WIDTHS(global, from);
}

KERNEL(scratch_widths) {
    INPUTS;
    uint4 cells[40];
    out += i * ROW;
    FILL(private, &cells[a % 40]);
    BARRIER();
    PUT_WIDTHS(private, &cells[OPAQUE(a) % 40]);
}

// A generic pointer, which reaches each of the three spaces in some lanes.
KERNEL(flat_widths) {
    INPUTS;
    local uint4 cells[GROUP];
    uint4 own;
    out += i * ROW;
    generic uint4 *cell = (generic uint4 *)(out + 16);
    if (a & 1) cell = &cells[LOCAL_ID];
    if (b & 1) cell = &own;
    cell = OPAQUE(cell);
    FILL(generic, cell);
    PUT_WIDTHS(generic, cell);
}

// Constant data in the code object, found relative to the program counter.
INLINE void table(global uint *restrict out, uint a, uint b, uint c) {
    static constant uint primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
    PUT(primes[a & 7]);
}
VECTOR(table)
SCALAR(table)

#define ATOMIC(op, cell, value) \
    __scoped_atomic_##op(cell, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define PUT_ATOMICS(put, space, type, signed_type, cell) ({ \
    space type *u = (space type *)(cell); \
    space signed_type *s = (space signed_type *)(cell); \
    type x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2]; \
    *u = x; \
    put(ATOMIC(fetch_add, u, y)); put(ATOMIC(fetch_sub, u, z)); put(ATOMIC(fetch_min, u, x)); \
    put(ATOMIC(fetch_max, s, (signed_type)y)); put(ATOMIC(fetch_xor, u, z)); \
    put(ATOMIC(fetch_min, s, (signed_type)x)); put(ATOMIC(fetch_or, u, y)); \
    put(ATOMIC(fetch_and, u, z)); put(ATOMIC(fetch_max, u, y)); put(ATOMIC(exchange_n, u, x)); \
    type expected = x ^ y & 1; \
    __scoped_atomic_compare_exchange_n( \
        u, &expected, z, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE); \
    put(expected); ATOMIC(fetch_add, u, 1); put(ATOMIC(fetch_add, u, y)); })
#define PUT_FLOAT_ATOMICS(space, cell) ({ \
    space float *f = (space float *)(cell); \
    *f = (uchar)a; \
    PUT_F32(ATOMIC(fetch_add, f, (float)(char)b)); PUT_F32(ATOMIC(fetch_max, f, (float)(char)c)); \
    PUT_F32(ATOMIC(fetch_min, f, (float)(uchar)b)); PUT_F32(ATOMIC(fetch_add, f, 1.0f)); })

KERNEL(atomics) {
    INPUTS;
    local ulong cells[GROUP];
    out += i * ROW;
    global uint *cell = out + ROW - 2;
    PUT_ATOMICS(PUT, global, uint, int, cell); PUT_ATOMICS(PUT64, global, ulong, long, cell);
    PUT_FLOAT_ATOMICS(global, cell);
    PUT_ATOMICS(PUT, local, uint, int, &cells[LOCAL_ID]);
    PUT_ATOMICS(PUT64, local, ulong, long, &cells[LOCAL_ID]);
    PUT_FLOAT_ATOMICS(local, &cells[LOCAL_ID]);
}

// The last wave of the first workgroup hands a value to the first wave of each, which spins for it.
KERNEL(handoff) {
    INPUTS;
    global uint *flag = out + 8;
    if (i == GROUP - 1) {
        flag[1] = a;
        __scoped_atomic_fetch_add(flag, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
    }
    if (LOCAL_ID == 0) {
        while (!__scoped_atomic_load_n(flag, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE)) {}
        out[i * ROW] = flag[1];
    }
}

#if GENERATION < 10
#define RAW_BUFFER 0x00027fac
#elif GENERATION == 10
#define RAW_BUFFER 0x31016fac
#else
#define RAW_BUFFER 0x30016fac
#endif
uint scalar_buffer_load(uint4, uint, uint) __asm("llvm.amdgcn.s.buffer.load.i32");
uint buffer_swap_if(uint, uint, __amdgpu_buffer_rsrc_t, uint, uint, uint)
    __asm("llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32");

// The input's descriptor covers 1,000 bytes, and the output's ends within the last row.
KERNEL(buffers) {
    INPUTS;
    __amdgpu_buffer_rsrc_t from = __builtin_amdgcn_make_buffer_rsrc((void *)in, 0, 1000, RAW_BUFFER);
    __amdgpu_buffer_rsrc_t to =
        __builtin_amdgcn_make_buffer_rsrc(out, 0, (2 * GROUP - 1) * ROW * 4 + 72, RAW_BUFFER);
    uint row = i * ROW * 4;
    out += i * ROW;
    PUT(__builtin_amdgcn_raw_buffer_load_b32(from, i * 4 + 8, 0, 0));
    PUT((char)__builtin_amdgcn_raw_buffer_load_b8(from, i * 5, 0, 0));
    PUT(__builtin_amdgcn_raw_buffer_load_b16(from, i * 6, 0, 0));
    PUT(__builtin_amdgcn_raw_buffer_load_b32(from, i % 64 * 4, 256, 0));
    uint4 four = __builtin_amdgcn_raw_buffer_load_b128(from, i * 16, 0, 0);
    PUT(four.x); PUT(four.y); PUT(four.z); PUT(four.w);
    uint4 words = (uint4)(CAST(uint2, in), 1000, RAW_BUFFER);
    PUT(scalar_buffer_load(words, GROUP_ID * 600 + 500, 0));
    __builtin_amdgcn_raw_buffer_store_b32(a, to, row + 44, 0, 0);
    PUT(__builtin_amdgcn_raw_ptr_buffer_atomic_add_i32(b, to, row + 44, 0, 0));
    PUT(buffer_swap_if(c, a + b & ~1, to, row + 44, 0, 0));
    __builtin_amdgcn_raw_buffer_store_b8(a, to, row + 49, 0, 0);
    __builtin_amdgcn_raw_buffer_store_b16(b, to, row + 50, 0, 0);
    __builtin_amdgcn_raw_buffer_store_b96((uint3)(c, b, a), to, row + 52, 0, 0);
    __builtin_amdgcn_raw_buffer_store_b128((uint4)(a, b, c, a), to, row + 64, 0, 0);
}
