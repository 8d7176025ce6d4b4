//! What the shared optimiser may leave for selection, and the lowerings that only this target wants.

use std::f64::consts::TAU;

use ir_core::{
    AtomicOp, Builder, Imm, Inst, MemoryShape, Op, Stage, Support, Tuning, Type, Value, build,
    float,
};

const I8: Type = Type::I8;
const I16: Type = Type::I16;
const I32: Type = Type::I32;
const I64: Type = Type::I64;

const FLOAT_ATOMICS: &[AtomicOp] = &[AtomicOp::FAdd, AtomicOp::FMin, AtomicOp::FMax];

/// f64 and 64-bit atomics are left in, so that selection can name them in its error.
const SUPPORT: Support = {
    use Op::*;
    let integer = &[
        IMul,
        UMin,
        UMax,
        SMin,
        SMax,
        And,
        Or,
        Xor,
        Not,
        Shl,
        UShr,
        SShr,
        BitCount,
        FindMsb,
        IEq,
        INe,
        ULt,
        ULe,
        SLt,
        SLe,
        Reduce,
        ExclusiveScan,
    ];
    let missing = &[
        UDiv,
        SDiv,
        URem,
        SRem,
        IAbs,
        BitSelect,
        FindLsb,
        UDot4,
        SDot4,
        SUDot4,
        FDiv,
        FFract,
        FExp,
        FLog,
        FPow,
        FSin,
        FCos,
        FCosTurns,
        FTanh,
        FLdexp,
        FMantissa,
        FExponent,
        FConvertTowardZero,
        Any,
        InclusiveScan,
    ];
    Support::ALL
        .without(missing, &Type::SCALARS)
        .without(integer, &[I8, I64])
        .without(&[IAdd, ISub, Pack, High], &[I8])
        .without(&[UMulHigh, SMulHigh, BitReverse], &[I8, I16, I64])
        .without(
            &[
                Phi, Select, Load, Store, ZExt, SExt, AnyExt, SToF, UToF, FToS, FToU,
            ],
            &[I64],
        )
        .without(&[Reduce, ExclusiveScan], &[Type::BOOL])
        .without_reductions(&[IMul, FMin, FMax])
        .without_atomics(FLOAT_ATOMICS, false, I32)
        .without_atomics(FLOAT_ATOMICS, true, I32)
        .without_atomics(FLOAT_ATOMICS, false, I16)
        .without_atomics(FLOAT_ATOMICS, true, I16)
        .without_image_atomics(FLOAT_ATOMICS)
        .lowered_by(lower)
};

pub(crate) fn tuning(stage: Stage, bounds_checked: bool) -> Tuning {
    Tuning {
        bounds_checked,
        support: SUPPORT,
        guards_helpers: stage == Stage::Fragment,
        unscales_offsets: !bounds_checked,
        // A constant offset joins the base in the preamble, or the add that scales the index.
        memory: |_, _| MemoryShape::quads(u32::MAX),
        // What is uniform over the dispatch goes to the preamble anyway, and all else takes registers.
        hoist_limits: [2, 4],
        ..Tuning::GENERIC
    }
}

fn lower(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let x = inst.args[0];
    let turns = match (inst.op, inst.imm) {
        (Op::FCos, _) if inst.ty == I32 => b.ffma(x, TAU.recip(), 0.25),
        (Op::FCosTurns, _) => b.fadd(x, 0.25),
        (Op::InclusiveScan, Imm::Reduction(reduction)) if matches!(inst.ty, I16 | I32) => {
            let below = b.exclusive_scan(reduction.op, x);
            return Some(b.op(reduction.op, inst.ty, &[below, x]));
        }
        (_, Imm::Reduction(reduction))
            if matches!(reduction.op, Op::FMin | Op::FMax) && inst.ty != I64 =>
        {
            return Some(float_extreme(b, inst, reduction));
        }
        _ => return None,
    };
    Some(b.fsin_turns(turns))
}

/// How the hardware's float minimum and maximum reductions treat NaN is not established, so this
/// reduces integers that sort as the floats do.
fn float_extreme(b: &mut Builder, inst: &Inst, reduction: ir_core::Reduction) -> Value {
    let (x, ty) = (inst.args[0], inst.ty);
    let flip_negatives = |b: &mut Builder, bits| {
        let sign = b.sshr(bits, ty.bits() - 1);
        let magnitude = b.ushr(sign, 1);
        b.xor(bits, magnitude)
    };
    let (op, infinity) = match reduction.op {
        Op::FMin => (Op::SMin, f64::INFINITY),
        _ => (Op::SMax, f64::NEG_INFINITY),
    };
    let infinity = b.constant(ty, float::encode(ty, infinity));
    let mut number = build!(b, (select (feq x x) x infinity));
    if b.env().float_controls[ty].denormals == float::Denormals::Flush {
        let is_tiny = build!(b, (ieq (and number {float::exponent_mask(ty)}) 0));
        number = build!(b, (select is_tiny (and number {ty.sign_bit()}) number));
    }
    let key = flip_negatives(b, number);
    let mut extreme = b.op_with(
        inst.op,
        ty,
        &[key],
        Imm::Reduction(ir_core::Reduction { op, ..reduction }),
    );
    if inst.op == Op::ExclusiveScan {
        let identity = flip_negatives(b, infinity);
        extreme = b.op(op, ty, &[extreme, identity]);
    }
    flip_negatives(b, extreme)
}
