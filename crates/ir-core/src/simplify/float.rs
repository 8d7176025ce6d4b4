//! Rules for floats. Those that may change a result in the last place, or the sign of a zero, apply
//! only to loose instructions; so do the few that Vulkan allows because they fail only for infinity or NaN.

use crate::float::{decode, encode};
use crate::{Builder, Inst, Op, Type, Value};

rules! {
    fn apply(b, inst, ty);

    FAdd {
        [x (float 0.0)] if b.is_loose(inst) => x;
        [x (float -0.0)] if b.is_loose(inst) => x;
        [(FNeg x) y] if b.support.has(Op::FSub, ty) => (fsub y x);
        [(FAdd x {c}) {d}] if b.reassociates(inst) => (fadd x {decode(ty, c) + decode(ty, d)});
    }
    FSub {
        [x {c}] => (fadd x {c ^ ty.sign_bit()});
        [x y] if x == y && b.is_loose(inst) => 0;
        [(float 0.0) x] if b.is_loose(inst) => (fneg x);
        [x (FNeg y)] => (fadd x y);
        [x (FFloor y)] if x == y && b.is_loose(inst) && b.support.has(Op::FFract, ty) => (ffract x);
    }
    FMul {
        [_ (float 0.0)] if b.is_loose(inst) => 0;
        [x (float 1.0)] if b.is_loose(inst) => x;
        [x (float -1.0)] if b.is_loose(inst) => (fneg x);
        [(FNeg x) (FNeg y)] => (fmul x y);
        [(FNeg x) {c}] => (fmul x {c ^ ty.sign_bit()});
        [(FAbs x) (FAbs y)] if x == y => (fmul x x);
        [(FMul x {c}) {d}] if b.reassociates(inst) && is_normal(ty, decode(ty, c) * decode(ty, d)) => (fmul x {decode(ty, c) * decode(ty, d)});
    }
    FFma {
        [_ (float 0.0) y] if b.is_loose(inst) => y;
        [x (float 1.0) y] => (fadd x y);
        [x (float -1.0) y] => (fsub y x);
        [x y (float 0.0)] if b.is_loose(inst) => (fmul x y);
        [(FNeg x) (FNeg y) z] => (ffma x y z);
        [{c} {d} z] if b.is_loose(inst) && is_normal(ty, decode(ty, c) * decode(ty, d)) => (fadd z {decode(ty, c) * decode(ty, d)});
    }
    FDiv {
        [x {c}] if divides_by_product(b, inst, decode(ty, c)) => (fmul x {decode(ty, c).recip()});
        [(float 1.0) x] if ty != Type::I64 && b.support.has(Op::FRcp, ty) => (frcp x);
    }
    FRcp {
        [(FSqrt x)] if ty != Type::I64 && b.is_loose(inst) && b.support.has(Op::FRsqrt, ty) => (frsqrt x);
        [(FRcp x)] if b.reassociates(inst) => x;
    }
    FNeg {
        [(FNeg x)] => x;
    }
    FAbs {
        [(FNeg x)] => (fabs x);
        [x] if matches!(b.function()[x].op, Op::FAbs | Op::FSaturate | Op::UToF) => x;
    }
    FMin {
        [x y] if x == y && b.is_loose(inst) => x;
        [(FMax x (float 0.0)) (float 1.0)] if b.is_loose(inst) && b.support.has(Op::FSaturate, ty) => (fsaturate x);
        [x (float f64::INFINITY)] if b.is_loose(inst) => x;
    }
    FMax {
        [x y] if x == y && b.is_loose(inst) => x;
        [(FMin x (float 1.0)) (float 0.0)] if b.is_loose(inst) && b.support.has(Op::FSaturate, ty) => (fsaturate x);
        [x (float f64::NEG_INFINITY)] if b.is_loose(inst) => x;
    }
    FSaturate {
        [(FSaturate x)] => (fsaturate x);
    }
    FFloor | FCeil | FTrunc | FRound {
        [x] if matches!(b.function()[x].op, Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRound | Op::SToF | Op::UToF) => x;
    }
    FPow {
        [x (float 1.0)] => (fmul x 1.0);
        [x (float 2.0)] => (fmul x x);
        [x (float 0.5)] => (fsqrt x);
        [x (float -1.0)] => (frcp x);
        [x (float 3.0)] => (fmul (fmul x x) x);
        [x (float 4.0)] => (fmul (fmul x x) (fmul x x));
        [(float 2.0) x] => (fexp2 x);
    }
    FLdexp {
        [x 0] if b.is_loose(inst) => x;
    }
    FEq | FNe | FLt | FLe {
        [(FNeg x) (FNeg y)] => (compare {inst.op} y x);
        [(FNeg x) {c}] => (compare {inst.op} {c ^ b.ty(x).sign_bit()} x);
        [{c} (FNeg x)] => (compare {inst.op} x {c ^ b.ty(x).sign_bit()});
    }
}

fn is_normal(ty: Type, value: f64) -> bool {
    let exponent = encode(ty, value) & crate::float::exponent_mask(ty);
    exponent != 0 && exponent != crate::float::exponent_mask(ty)
}

/// A product by the reciprocal is exact for a power of two. Otherwise it is within Vulkan's bound,
/// and a target with no division would compute it anyway.
fn divides_by_product(b: &Builder, inst: &Inst, divisor: f64) -> bool {
    let is_power_of_two = divisor.to_bits() << 12 == 0;
    is_normal(inst.ty, divisor.recip())
        && (is_power_of_two || inst.ty != Type::I64 && !b.support.has(Op::FDiv, inst.ty))
}
