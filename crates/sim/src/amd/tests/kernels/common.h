// Every kernel takes an output buffer with a row of ROW words for each case, and an input
// buffer with three 64-bit words for each case. The Rust tests list the same results in order.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define ROW 128
#define GROUP 128
#define KERNEL(name) \
    kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void name( \
        global uint *restrict out, global const ulong *restrict in)
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GROUP_ID __builtin_amdgcn_workgroup_id_x()
#define GLOBAL_ID (GROUP_ID * GROUP + LOCAL_ID)
#define INLINE static inline __attribute__((always_inline))
#define CAST(type, x) __builtin_astype((x), type)

#define PUT(x) (*out++ = (uint)(x))
#define PUT64(x) ({ ulong wide = (x); PUT(wide); PUT(wide >> 32); })
#define PUT_F16(x) PUT(CAST(ushort, (half)(x)))
#define PUT_F32(x) PUT(CAST(uint, (float)(x)))
#define PUT_F64(x) PUT64(CAST(ulong, (double)(x)))

// One case for each lane, which clang compiles to vector instructions.
#define VECTOR(body) KERNEL(body##_vector) { \
    uint i = GLOBAL_ID; \
    body(out + i * ROW, in[3 * i], in[3 * i + 1], in[3 * i + 2]); }
// One case for each workgroup, which clang compiles to scalar instructions where they exist.
#define SCALAR(body) KERNEL(body##_scalar) { \
    uint i = GROUP_ID; \
    body(out + i * ROW, in[3 * i], in[3 * i + 1], in[3 * i + 2]); }

#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define FMA __builtin_elementwise_fma
#define ABS __builtin_elementwise_abs
#define ADD_SAT __builtin_elementwise_add_sat
#define SUB_SAT __builtin_elementwise_sub_sat
// Keeps clang from merging the computation of x with its uses.
#define OPAQUE(x) ({ __typeof__(x) kept = (x); __asm("" : "+v"(kept)); kept; })

#if defined(__GFX8__)
#define GENERATION 8
#elif defined(__GFX9__)
#define GENERATION 9
#elif defined(__GFX10__)
#define GENERATION 10
#elif defined(__GFX11__)
#define GENERATION 11
#else
#define GENERATION 12
#endif
#if GENERATION >= 11 || defined(__gfx1030__)
#define HAS_DOT
#endif

#define BARRIER() ({ \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier(); \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); })
