#include "common.h"

#define DPP(old, x, control, rows, banks, zero) \
    __builtin_amdgcn_update_dpp(old, x, control, rows, banks, zero)

KERNEL(lanes) {
    uint i = GLOBAL_ID, a = in[3 * i], b = in[3 * i + 1];
    out += i * ROW;
    uint lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
    PUT(lane); PUT64(__builtin_amdgcn_ballot_w64(a & 1));
    PUT(__builtin_amdgcn_readlane(a, 19));
    PUT(__builtin_amdgcn_readlane(a, __builtin_amdgcn_readfirstlane(b) & 31));
    PUT(__builtin_amdgcn_ds_bpermute((lane & 32 | b & 31) * 4, a));
    PUT(__builtin_amdgcn_ds_permute((lane ^ 5) * 4, a));
    PUT(__builtin_amdgcn_ds_swizzle(a, 0x1f | 9 << 10)); PUT(__builtin_amdgcn_ds_swizzle(a, 0x801b));
    PUT(DPP(b, a, 0x4e, 15, 15, false)); PUT(DPP(b, a, 0x103, 15, 15, false));
    PUT(DPP(b, a, 0x112, 15, 15, true)); PUT(DPP(b, a, 0x125, 5, 6, false));
    PUT(DPP(b, a, 0x140, 15, 15, false)); PUT(DPP(b, a, 0x141, 15, 15, false));
    PUT(b + DPP(0, a, 0x111, 15, 15, true));
    // clang turns these into scans across the wave, with every lane switched on meanwhile.
    local uint totals[4], maxima[4];
    uint wave = LOCAL_ID / __builtin_amdgcn_wavefrontsize();
    wave = __builtin_amdgcn_readfirstlane(wave);
    totals[wave] = maxima[wave] = 0;
    BARRIER();
    uint first = 0, sum = 0, most = 0;
    if (b & 2) {
        first = __builtin_amdgcn_readfirstlane(a);
        sum = __atomic_fetch_add(&totals[wave], a, __ATOMIC_RELAXED);
        most = __atomic_fetch_max(&maxima[wave], a, __ATOMIC_RELAXED);
    }
    PUT(first); PUT(sum); PUT(most);
#if GENERATION >= 10
    PUT(DPP(b, a, 0x153, 15, 15, false)); PUT(DPP(b, a, 0x166, 15, 15, false));
    PUT(__builtin_amdgcn_mov_dpp8(a, 001234567));
    PUT(__builtin_amdgcn_permlane16(b, a, 0x89abcdef, 0x01234567, false, false));
    PUT(__builtin_amdgcn_permlanex16(b, a, 0x76543210, 0xfedcba98, false, false));
#else
    PUT(DPP(b, a, 0x138, 15, 15, false)); PUT(DPP(b, a, 0x134, 15, 15, false));
    PUT(DPP(b, a, 0x142, 10, 15, false)); PUT(DPP(b, a, 0x143, 12, 15, false));
#endif
}

INLINE void flow(global uint *restrict out, uint a, uint b, uint c) {
    uint steps = 0, state = c;
    for (uint n = a % 97 + 1; n != 1; steps++) {
        n = n & 1 ? 3 * n + 1 : n / 2;
        switch ((n + b) % 5) {
        case 0: state += n; out[2] = n; break;
        case 1: state ^= b;
        case 2: state *= 3; continue;
        case 3:
#pragma nounroll
            for (uint k = 0; k < n % 4; k++) state = state * 5 + k;
        }
        if (state % 61 == 0) break;
    }
    PUT(steps); PUT(state);
}
VECTOR(flow)
SCALAR(flow)

// Run with workgroups of 5 x 3 x 7, so the last wave is partial.
kernel void ids(global uint *out) {
    constant ushort *packet = (constant ushort *)__builtin_amdgcn_dispatch_ptr();
    uint x = __builtin_amdgcn_workgroup_id_x() * packet[2] + __builtin_amdgcn_workitem_id_x();
    uint y = __builtin_amdgcn_workgroup_id_y() * packet[3] + __builtin_amdgcn_workitem_id_y();
    uint z = __builtin_amdgcn_workgroup_id_z() * packet[4] + __builtin_amdgcn_workitem_id_z();
    constant uint *grid = (constant uint *)packet + 3;
    out[(z * grid[1] + y) * grid[0] + x] += x | y << 8 | z << 16;
}
