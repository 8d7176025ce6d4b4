//! Float ops from plainer ones, to Vulkan's precision.

use std::f64::consts::{LN_2, LOG2_E, TAU};

use crate::float::{Rounding, exponent_bias, exponent_mask, fraction_bits};
use crate::{Builder, Inst, Op, Signature, Strictness, Type, Value};

const WORD: Type = Type::I32;

pub(super) fn expand(b: &mut Builder, inst: &Inst, ty: Type) -> Option<Value> {
    let [x, y, z] = inst.args;
    let has = |op| b.support.has(op, ty);
    Some(match inst.op {
        Op::FNeg => b.xor(x, ty.sign_bit()),
        Op::FAbs => b.and(x, !ty.sign_bit()),
        Op::FSub if has(Op::FAdd) => build!(b, (fadd x (fneg y))),
        Op::FDiv if ty == Type::I64 => divide_precisely(b, x, y),
        Op::FDiv if has(Op::FRcp) => build!(b, (fmul x (frcp y))),
        Op::FSaturate if has(Op::FMin) => build!(b, (fmin (fmax x 0.0) 1.0)),
        Op::FExp if has(Op::FExp2) && ty == WORD => build!(b, (fexp2 (fmul x LOG2_E))),
        Op::FLog if has(Op::FLog2) => build!(b, (fmul (flog2 x) LN_2)),
        _ if ty == Type::I16 => through_f32(b, inst),
        Op::FFma => build!(b, (fadd (fmul x y) z)),
        Op::FSaturate => build!(b, (fmin (fmax x 0.0) 1.0)),

        Op::FFract => build!(b, (fsub x (ffloor x))),
        Op::FRcp => b.fdiv(1.0, x),
        Op::FSqrt if ty == Type::I64 => precise_square_root(b, x),
        // Unlike `x * rsqrt(x)`, this is right at zero and infinity.
        Op::FSqrt => build!(b, (frcp (frsqrt x))),
        Op::FRsqrt => build!(b, (fdiv 1.0 (fsqrt x))),
        Op::FPow => build!(b, (fexp2 (fmul (flog2 x) y))),
        Op::FSin => build!(b, (fsin_turns (fmul x {TAU.recip()}))),
        Op::FCos => build!(b, (fcos_turns (fmul x {TAU.recip()}))),
        Op::FTanh => build!(b, (ffma (frcp (fadd (fexp2 (fmul x {2.0 * LOG2_E})) 1.0)) {-2.0} 1.0)),
        Op::FLdexp => scale(b, x, y),
        Op::FMantissa => split_exponent(b, x)[0],
        Op::FExponent => split_exponent(b, x)[1],
        _ => return None,
    })
}

/// f32 has over twice the digits of f16, so rounding twice gives the same sums and products.
fn through_f32(b: &mut Builder, inst: &Inst) -> Value {
    let args = inst.args.map(|arg| match b.function().get(arg) {
        Some(operand) if operand.ty == Type::I16 => b.fconvert(arg, WORD),
        _ => arg,
    });
    match inst.op.signature() {
        Signature::Compare | Signature::Count => b.like(inst, inst.ty, &args),
        _ => {
            let wide = match inst.op {
                Op::FAdd | Op::FSub | Op::FFma if truncates_only_halves(b) => {
                    sum_toward_zero(b, inst.op, args)
                }
                _ => b.like(inst, WORD, &args),
            };
            b.fconvert(wide, Type::I16)
        }
    }
}

fn truncates_only_halves(b: &Builder) -> bool {
    let rounding = [Type::I16, WORD].map(|ty| b.env().float_controls[ty].rounding);
    rounding == [Rounding::TowardZero, Rounding::Nearest]
}

/// A sum of widened halves, rounded toward zero. The nearest f32 will not do: it may lie on an f16
/// that the exact sum falls short of. Knuth's two-sum tells which way the rounding went.
fn sum_toward_zero(b: &mut Builder, op: Op, [x, y, z]: [Value; 3]) -> Value {
    let outer = std::mem::replace(&mut b.strictness, Strictness::all());
    let [p, q] = match op {
        Op::FAdd => [x, y],
        Op::FSub => [x, b.fneg(y)],
        _ => [b.fmul(x, y), z],
    };
    let sum = b.fadd(p, q);
    let q_part = b.fsub(sum, p);
    let lost = build!(b, (fadd (fsub p (fsub sum q_part)) (fsub q q_part)));
    let went_outward = build!(b, (flt (fmul lost sum) 0.0));
    b.strictness = outer;
    build!(b, (isub sum (zext went_outward WORD)))
}

/// A GPU's f64 reciprocal is only an estimate. Two Newton steps finish it, and a third the quotient.
fn divide_precisely(b: &mut Builder, x: Value, y: Value) -> Value {
    let (estimate, minus_y) = (b.frcp(y), b.fneg(y));
    let mut inverse = estimate;
    for _ in 0..2 {
        inverse = build!(b, (ffma (ffma minus_y inverse 1.0) inverse inverse));
    }
    let rough = b.fmul(x, inverse);
    let quotient = build!(b, (ffma (ffma minus_y rough x) inverse rough));
    // Zeros and infinities turn the steps into NaN, and need none.
    build!(b, (select (flt 0.0 (fabs quotient)) quotient (fmul x estimate)))
}

/// Goldschmidt's iteration from a GPU's estimate of the reciprocal root.
fn precise_square_root(b: &mut Builder, x: Value) -> Value {
    let estimate = b.frsqrt(x);
    let (mut root, mut half_inverse) = (b.fmul(x, estimate), b.fmul(estimate, 0.5));
    let error = build!(b, (ffma (fneg root) half_inverse 0.5));
    root = b.ffma(root, error, root);
    half_inverse = b.ffma(half_inverse, error, half_inverse);
    for _ in 0..2 {
        root = build!(b, (ffma (ffma (fneg root) root x) half_inverse root));
    }
    build!(b, (select (or (feq x 0.0) (feq x {f64::INFINITY})) x root))
}

/// No one float spans the whole range of exponents, so this multiplies by three.
fn scale(b: &mut Builder, mut x: Value, exponent: Value) -> Value {
    let ty = b.ty(x);
    let bias = exponent_bias(ty);
    let range = b.function().facts(exponent);
    let steps = if range.max <= bias as u32 { 1 } else { 3 };
    let mut left = exponent;
    for _ in 0..steps {
        let step = build!(b, (smin (smax left {1 - bias}) bias));
        left = b.isub(left, step);
        x = build!(b, (fmul x (shl (resize (iadd step bias) ty false) {fraction_bits(ty)})));
    }
    x
}

/// The mantissa and the exponent.
fn split_exponent(b: &mut Builder, x: Value) -> [Value; 2] {
    let ty = b.ty(x);
    let (mask, fraction) = (exponent_mask(ty), fraction_bits(ty));
    let is_denormal = build!(b, (ieq (and x mask) 0));
    let normal = build!(b, (select is_denormal (fmul x {f64::from(fraction).exp2()}) x));
    let field = b.and(normal, mask);
    let is_special = build!(b, (or (ieq field 0) (ieq field mask)));
    let half = exponent_bias(ty) - 1;
    let mantissa = build!(b, (or (and normal {!mask}) {(half as u64) << fraction}));
    let bias = b.select(is_denormal, half + fraction as i32, half);
    let exponent = build!(b, (isub (resize (ushr field fraction) WORD false) bias));
    [
        b.select(is_special, x, mantissa),
        b.select(is_special, 0, exponent),
    ]
}
