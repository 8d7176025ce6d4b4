#include "common.h"

// After its addresses, an image intrinsic takes its descriptors and three or two zeros.
#define INTRINSIC(name) __asm("llvm.amdgcn." name)
#define SAMPLED uint8, uint4, bool, uint, uint
#define LOADED uint8, uint, uint
float4 load_mip(uint, uint, uint, uint, uint, LOADED) INTRINSIC("image.load.mip.2darray.v4f32.i32.v8i32");
float2 sample_l(uint, float, float, float, float, SAMPLED)
    INTRINSIC("image.sample.l.2darray.v2f32.f32.v8i32.v4i32");
float4 sample_d_o(uint, uint, float, float, float, float, float, float, float, SAMPLED)
    INTRINSIC("image.sample.d.o.2darray.v4f32.f32.f32.v8i32.v4i32");
float sample_c_lz_o(uint, uint, float, float, float, float, SAMPLED)
    INTRINSIC("image.sample.c.lz.o.2darray.f32.f32.v8i32.v4i32");
float sample_b_cl(uint, float, float, float, float, float, SAMPLED)
    INTRINSIC("image.sample.b.cl.2darray.f32.f32.f32.v8i32.v4i32");
float4 gather_lz(uint, float, float, float, SAMPLED) INTRINSIC("image.gather4.lz.2darray.v4f32.f32.v8i32.v4i32");
float2 get_lod(uint, float, float, SAMPLED) INTRINSIC("image.getlod.2d.v2f32.f32.v8i32.v4i32");
float4 get_size(uint, uint, LOADED) INTRINSIC("image.getresinfo.2darray.v4f32.i32.v8i32");
float4 sample_3d(uint, float, float, float, SAMPLED) INTRINSIC("image.sample.lz.3d.v4f32.f32.v8i32.v4i32");
float4 sample_cube(uint, float, float, float, SAMPLED) INTRINSIC("image.sample.lz.cube.v4f32.f32.v8i32.v4i32");
void store(float, uint, uint, uint, LOADED) INTRINSIC("image.store.2d.f32.i32.v8i32");
uint add(uint, uint, uint, LOADED) INTRINSIC("image.atomic.add.2d.i32.i32.v8i32");
uint swap_if(uint, uint, uint, uint, LOADED) INTRINSIC("image.atomic.cmpswap.2d.i32.i32.v8i32");
float4 fetch(uint4, uint, uint, uint, uint) INTRINSIC("struct.buffer.load.format.v4f32");

#define PUT2(x) ({ float2 pair = (x); PUT_F32(pair.s0); PUT_F32(pair.s1); })
#define PUT4(x) ({ float4 four = (x); PUT2(four.lo); PUT2(four.hi); })

// The input holds descriptors. Each four lanes are a quad, and each 32 cover 8 x 4 texels.
KERNEL(images) {
    global const uint8 *descriptors = (global const uint8 *)in;
    uint8 array = descriptors[0], volume = descriptors[1], cubes = descriptors[2], words = descriptors[3];
    uint4 sampler = descriptors[4].lo, texels = descriptors[4].hi;
    uint i = GLOBAL_ID, x = i & 1 | i >> 1 & 6, y = i >> 1 & 1 | i >> 3 & 2, layer = i / 32 % 3;
    float s = (x + 0.75f) / 8, t = (y + 0.75f) / 4, level = i % 3;
    out += i * ROW;
    PUT4(load_mip(15, x, y, layer, 1, array, 0, 0));
    PUT2(sample_l(9, s, t, layer, level, array, sampler, 0, 0, 0));
    PUT4(sample_d_o(15, 1 | 63 << 8, 0, 0.51f, 0.13f, 0, s, t, layer, array, sampler, 0, 0, 0));
    PUT_F32(sample_c_lz_o(1, 62, 2.5f, s, t, layer, array, sampler, 0, 0, 0));
    PUT_F32(sample_b_cl(8, level, s, t, layer, layer, array, sampler, 0, 0, 0));
    PUT4(gather_lz(2, s, t, layer, array, sampler, 0, 0, 0));
    PUT2(get_lod(3, 8 * s, t, array, sampler, 0, 0, 0));
    PUT4(get_size(15, 1, array, 0, 0));
    PUT4(sample_3d(15, s, t, (layer + 0.5f) / 3, volume, sampler, 0, 0, 0));
    // A direction toward one of the six faces, and off its centre.
    float major = i & 1 ? -1 : 1, axis = i % 6 / 2;
    float a = axis == 0 ? major : 0.5f, b = axis == 1 ? major : 0.5f, c = axis == 2 ? major : -0.5f;
    float scale = 1 / ABS(__builtin_amdgcn_cubema(a, b, c));
    PUT4(sample_cube(15, __builtin_amdgcn_cubesc(a, b, c) * scale + 1.5f,
        __builtin_amdgcn_cubetc(a, b, c) * scale + 1.5f, __builtin_amdgcn_cubeid(a, b, c) + 8 * (y & 1),
        cubes, sampler, 0, 0, 0));
    store(CAST(float, i), 1, i % 16, i / 16, words, 0, 0);
    PUT(add(5, i % 16, i / 16, words, 0, 0));
    PUT(swap_if(77, i + 5 & ~1, i % 16, i / 16, words, 0, 0));
    PUT(add(0, i % 16, i / 16, words, 0, 0));
    PUT4(fetch(texels, i, 0, 0, 0));
}
