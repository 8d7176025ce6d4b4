//! What each chip has, in the terms of the shared optimiser and lowerings.

use ir_core::{
    AtomicOp, Builder, Imm, Inst, MemoryShape, Op, Space, Stage, Support, Traits, Tuning, Type,
    Value,
};

use crate::isa::{self, Generation, Isa};

const NARROW: [Type; 2] = [Type::I8, Type::I16];
const NOT_A_WORD: [Type; 4] = [Type::BOOL, Type::I8, Type::I16, Type::I64];

/// What every chip has.
const COMMON: Support = {
    use Op::*;
    let integer = &[
        IAdd, ISub, IMul, UMulHigh, SMulHigh, IAbs, UMin, UMax, SMin, SMax, And, Or, Xor, Not, Shl,
        UShr, SShr, BitSelect, BitReverse, BitCount, FindLsb, FindMsb,
    ];
    let conversions = &[FConvert, FConvertTowardZero, FToS, FToU, SToF, UToF];
    let across_lanes = &[
        ReadFirst,
        ReadLane,
        Shuffle,
        ShuffleXor,
        ShuffleUp,
        ShuffleDown,
        QuadBroadcast,
        Reduce,
        InclusiveScan,
        ExclusiveScan,
    ];
    let float_atomics = &[AtomicOp::FAdd, AtomicOp::FMin, AtomicOp::FMax];
    let mut support = Support::ALL
        .without(
            &[
                UDiv, SDiv, URem, SRem, FDiv, FExp, FLog, FPow, FSin, FCos, FTanh,
            ],
            &Type::SCALARS,
        )
        .without(&[GlobalId, LocalIndex, SubgroupId], &Type::SCALARS)
        .without(&[DdxFine, DdyFine, DdxCoarse, DdyCoarse], &NOT_A_WORD)
        .without(integer, &[Type::I8, Type::I16, Type::I64])
        .with(&[IAdd, ISub, Shl, UShr, SShr], &[Type::I64])
        .without(
            &[Phi, Select, Load, Store, ZExt, SExt, AnyExt, FSqrt],
            &[Type::I64],
        )
        .without(&[IEq, INe, ULt, ULe, SLt, SLe], &[Type::I8])
        .without(&[FLdexp, FExponent], &NARROW)
        .without(conversions, &Type::SCALARS)
        .without(across_lanes, &NOT_A_WORD)
        .without_atomics(float_atomics, false, Type::I16)
        .without_atomics(float_atomics, true, Type::I16)
        .without_atomics(&[AtomicOp::FAdd], false, Type::I64)
        .without_atomics(&[AtomicOp::FAdd], true, Type::I64)
        .with_conversion(FConvertTowardZero, Type::I32, Type::I16)
        .lowered_by(lower);
    let (half, word, double) = (Type::I16, Type::I32, Type::I64);
    let mut native: &[(Op, Type, Type)] = &[
        (FConvert, half, word),
        (FConvert, word, half),
        (FConvert, word, double),
        (FConvert, double, word),
        (FToS, half, half),
        (FToS, word, word),
        (FToS, double, word),
        (FToU, half, half),
        (FToU, word, word),
        (FToU, double, word),
        (SToF, half, half),
        (SToF, word, word),
        (SToF, word, double),
        (UToF, half, half),
        (UToF, word, word),
        (UToF, word, double),
    ];
    while let [(op, from, to), rest @ ..] = native {
        support = support.with_conversion(*op, *from, *to);
        native = rest;
    }
    support
};

fn support(isa: Isa) -> Support {
    let mut support = COMMON;
    let has_signed_dot = isa.has(isa::Op::v_dot4_i32_i8) || isa.has(isa::Op::v_dot4_i32_iu8);
    let dots = [
        (Op::UDot4, isa.has(isa::Op::v_dot4_u32_u8)),
        (Op::SDot4, has_signed_dot),
        (Op::SUDot4, isa.has(isa::Op::v_dot4_i32_iu8)),
    ];
    for (op, _) in dots.into_iter().filter(|(_, is_native)| !is_native) {
        support = support.without(&[op], &Type::SCALARS);
    }
    let atomics: [(&[AtomicOp], Type, isa::Op); 3] = [
        (&[AtomicOp::FAdd], Type::I32, isa::Op::buffer_atomic_add_f32),
        (
            &[AtomicOp::FMin, AtomicOp::FMax],
            Type::I32,
            isa::Op::buffer_atomic_min_f32,
        ),
        (
            &[AtomicOp::FMin, AtomicOp::FMax],
            Type::I64,
            isa::Op::buffer_atomic_fmin_x2,
        ),
    ];
    for (ops, ty, _) in atomics.into_iter().filter(|(.., op)| !isa.has(*op)) {
        support = support.without_atomics(ops, false, ty);
    }
    // Texel buffers count as images, and gfx12 alone has these for both.
    if !isa.has(isa::Op::image_atomic_add_flt) {
        support = support.without_image_atomics(&[AtomicOp::FAdd, AtomicOp::FMin, AtomicOp::FMax]);
    }
    support
}

/// Reductions of f16 go through f32, where they are native.
fn lower(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let is_half_reduction =
        matches!(inst.imm, Imm::Reduction(it) if it.op.is(Traits::FLOAT)) && inst.ty == Type::I16;
    is_half_reduction.then(|| {
        let wide = b.fconvert(inst.args[0], Type::I32);
        let combined = b.op_with(inst.op, Type::I32, &[wide], inst.imm);
        b.fconvert(combined, Type::I16)
    })
}

/// `HAS_SCRATCH` is whether `scratch_*` instructions are used, and `ALIGN` what dwords in device
/// memory need. Selection splits whatever offset is still too large for a generation.
fn memory<const HAS_SCRATCH: bool, const ALIGN: u8>(space: Space, is_uniform: bool) -> MemoryShape {
    match space {
        Space::Shared => MemoryShape {
            aligns: [4, 8, 16],
            ..MemoryShape::quads(0xffff)
        },
        Space::Private if !HAS_SCRATCH => MemoryShape {
            max_offset: 0xfff,
            ..MemoryShape::WORDS
        },
        Space::Private => MemoryShape::quads(0xfff),
        Space::Device if is_uniform => MemoryShape {
            word_counts: 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8 | 1 << 16,
            ..MemoryShape::quads(0xf_ffff)
        },
        _ if is_uniform => MemoryShape {
            word_counts: (1 << 17) - 2,
            ..MemoryShape::quads(0xf_ffff)
        },
        _ => MemoryShape {
            aligns: [ALIGN; 3],
            ..MemoryShape::quads(0xfff)
        },
    }
}

pub(crate) fn tuning(isa: Isa, unchecked: bool, stage: Stage) -> Tuning {
    Tuning {
        support: support(isa),
        // Bounds are checked for each dword, so one that straddles elements is for unchecked code.
        memory: match (isa.generation(), unchecked) {
            (Generation::Gfx11 | Generation::Gfx12, true) => memory::<true, 1>,
            (Generation::Gfx11 | Generation::Gfx12, false) => memory::<true, 4>,
            (Generation::Gfx8, _) | (_, false) => memory::<false, 4>,
            (_, true) => memory::<false, 1>,
        },
        bounds_checked: !unchecked,
        loads_never_fault: true,
        uniform_slots: true,
        unroll_limit: 128,
        // GCN loses its first wave at 25 VGPRs, and RDNA at 49 or later.
        hoist_limits: [16, if isa.is_rdna() { 8 } else { 2 }],
        unscales_offsets: false,
        guards_helpers: stage == Stage::Fragment,
        pairs_halves: isa.has(isa::Op::v_pk_fma_f16),
        ..Tuning::GENERIC
    }
}
