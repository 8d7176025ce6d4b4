//! What each arithmetic op means. Constant folding and the interpreter both ask here.

use std::f64::consts::TAU;

use crate::float::{self, Denormals, FloatControls, Rounding};
use crate::{Op, Traits, Type};

/// The result of an op with [`Traits::ALU`], whose result is a `to` and first operand a `from`.
///
/// Operands and result hold their bits zero-extended. Where the op's result is "some value", this
/// picks one, and targets may pick another.
#[inline]
pub fn eval(op: Op, to: Type, from: Type, args: [u64; 3], controls: &FloatControls) -> u64 {
    let bits = match op {
        Op::SToF => int_to_float(to, from.signed(args[0]).into(), controls),
        Op::UToF => int_to_float(to, args[0].into(), controls),
        _ if let Some(single) = op.on_each_half() => {
            let half = |shift: u32| {
                eval_float(
                    single,
                    Type::I16,
                    Type::I16,
                    args.map(|word| word >> shift & 0xffff),
                    controls,
                )
            };
            half(0) | half(16) << 16
        }
        _ if op.is(Traits::FLOAT) => eval_float(op, to, from, args, controls),
        _ => eval_int(op, from, args),
    };
    bits & to.mask()
}

/// The value that leaves the other operand of a reduction's op unchanged.
pub fn identity(op: Op, ty: Type) -> Option<u64> {
    Some(match op {
        Op::IAdd | Op::Or | Op::Xor | Op::UMax | Op::FAdd => 0,
        Op::IMul => 1,
        Op::And | Op::UMin => ty.mask(),
        Op::SMin => ty.mask() >> 1,
        Op::SMax => ty.sign_bit(),
        Op::FMul => float::encode(ty, 1.0),
        Op::FMin => float::exponent_mask(ty),
        Op::FMax => float::exponent_mask(ty) | ty.sign_bit(),
        _ => return None,
    })
}

#[inline]
fn eval_int(op: Op, ty: Type, [a, b, c]: [u64; 3]) -> u64 {
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let shift = b as u32 & (ty.bits() - 1);
    match op {
        Op::Select => [c, b][a as usize & 1],
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UMulHigh => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        Op::SMulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> ty.bits()) as u64,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem if b == 0 => 0,
        Op::UDiv => a / b,
        Op::SDiv => signed_a.wrapping_div(signed_b) as u64,
        Op::URem => a % b,
        Op::SRem => signed_a.wrapping_rem(signed_b) as u64,
        Op::IAbs => signed_a.unsigned_abs(),
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed_a.min(signed_b) as u64,
        Op::SMax => signed_a.max(signed_b) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a << shift,
        Op::UShr => a >> shift,
        Op::SShr => (signed_a >> shift) as u64,
        Op::UBitField => a >> shift & ((1 << (c % 32)) - 1),
        Op::SBitField => {
            let field = Type::int(c as u32 % 32);
            field.signed((signed_a >> shift) as u64 & field.mask()) as u64
        }
        Op::BitSelect => a & b | !a & c,
        Op::BitReverse => a.reverse_bits() >> (64 - ty.bits()),
        Op::BitCount => a.count_ones().into(),
        Op::FindLsb | Op::FindMsb if a == 0 => u64::MAX,
        Op::FindLsb => a.trailing_zeros().into(),
        Op::FindMsb => a.ilog2().into(),
        Op::UDot4 => dot4([a, b, c], false, false),
        Op::SDot4 => dot4([a, b, c], true, true),
        Op::SUDot4 => dot4([a, b, c], true, false),
        Op::IEq => (a == b).into(),
        Op::INe => (a != b).into(),
        Op::ULt => (a < b).into(),
        Op::ULe => (a <= b).into(),
        Op::SLt => (signed_a < signed_b).into(),
        Op::SLe => (signed_a <= signed_b).into(),
        Op::Trunc | Op::ZExt | Op::AnyExt => a,
        Op::SExt => signed_a as u64,
        Op::High => a >> (ty.bits() / 2),
        Op::Pack => a | b << ty.bits(),
        _ => unreachable!("{op:?} is not integer arithmetic"),
    }
}

fn dot4([a, b, sum]: [u64; 3], a_signed: bool, b_signed: bool) -> u64 {
    let byte = |word: u64, index: u32, signed: bool| {
        let byte = word >> (8 * index) & 0xff;
        if signed {
            Type::I8.signed(byte)
        } else {
            byte as i64
        }
    };
    let products: i64 = (0..4)
        .map(|i| byte(a, i, a_signed) * byte(b, i, b_signed))
        .sum();
    sum.wrapping_add_signed(products)
}

#[inline]
fn eval_float(op: Op, to: Type, from: Type, args: [u64; 3], controls: &FloatControls) -> u64 {
    let flushed = |ty: Type, bits: u64| match controls[ty].denormals {
        Denormals::Flush => float::flush(ty, bits),
        _ => bits,
    };
    let [a, b, c] = args.map(|bits| float::decode(from, flushed(from, bits)));
    let exact = |value: f64| (value, 0.0);
    let (value, error) = match op {
        Op::FNeg => return args[0] ^ from.sign_bit(),
        Op::FAbs => return args[0] & !from.sign_bit(),
        Op::FEq => return (a == b).into(),
        Op::FNe => return (a != b).into(),
        Op::FLt => return (a < b).into(),
        Op::FLe => return (a <= b).into(),
        Op::FToU => return (a as u64).min(to.mask()),
        Op::FToS => {
            return (a as i64).clamp(to.signed(to.sign_bit()), to.signed(to.mask() >> 1)) as u64;
        }
        Op::FExponent => return split_exponent(a).1 as u64,
        Op::FAdd => sum(a, b),
        Op::FSub => sum(a, -b),
        Op::FMul => product(a, b),
        Op::FFma => fused(from, a, b, c),
        Op::FLdexp => exact(scale(a, args[1] as i32)),
        _ => exact(float_function(op, a, b)),
    };
    let toward_zero = op == Op::FConvertTowardZero || controls[to].rounding == Rounding::TowardZero;
    let bits = match toward_zero {
        true => float::encode_toward_zero(to, value, error),
        false => float::encode(to, keep_inexactness(to, value, error)),
    };
    flushed(to, bits)
}

#[inline]
fn float_function(op: Op, a: f64, b: f64) -> f64 {
    match op {
        Op::FConvert | Op::FConvertTowardZero => a,
        Op::FDiv => a / b,
        Op::FMin if a == b => [a, b][usize::from(b.is_sign_negative())],
        Op::FMax if a == b => [b, a][usize::from(b.is_sign_negative())],
        Op::FMin => a.min(b),
        Op::FMax => a.max(b),
        Op::FSaturate if a > 0.0 => a.min(1.0),
        Op::FSaturate => 0.0,
        Op::FFloor => a.floor(),
        Op::FCeil => a.ceil(),
        Op::FTrunc => a.trunc(),
        Op::FRound => a.round_ties_even(),
        Op::FFract => a - a.floor(),
        Op::FRcp => a.recip(),
        Op::FSqrt => a.sqrt(),
        Op::FRsqrt => a.sqrt().recip(),
        Op::FExp2 => a.exp2(),
        Op::FLog2 => a.log2(),
        Op::FExp => a.exp(),
        Op::FLog => a.ln(),
        Op::FPow => a.powf(b),
        Op::FSin => a.sin(),
        Op::FCos => a.cos(),
        Op::FSinTurns => (a.fract() * TAU).sin(),
        Op::FCosTurns => (a.fract() * TAU).cos(),
        Op::FTanh => a.tanh(),
        Op::FMantissa => split_exponent(a).0,
        _ => unreachable!("{op:?} is not float arithmetic"),
    }
}

/// A sum, and what its rounding lost (Knuth's two-sum).
#[inline]
fn sum(a: f64, b: f64) -> (f64, f64) {
    let total = a + b;
    let b_part = total - a;
    (total, (a - (total - b_part)) + (b - b_part))
}

/// A product, and a number with the sign of what its rounding lost.
#[inline]
fn product(a: f64, b: f64) -> (f64, f64) {
    let value = a * b;
    // What a tiny product loses is too small for an f64, unless both are scaled up.
    let boost = if value.abs() < 1e-250 {
        2f64.powi(200)
    } else {
        1.0
    };
    let (small, large) = if a.abs() < b.abs() { (a, b) } else { (b, a) };
    (value, (small * boost).mul_add(large, -(value * boost)))
}

#[inline]
fn fused(ty: Type, a: f64, b: f64, c: f64) -> (f64, f64) {
    let (total, error) = sum(a * b, c);
    if ty != Type::I64 {
        // The product of narrower floats is exact.
        return (total, error);
    }
    let value = a.mul_add(b, c);
    (value, total - value + error + a.mul_add(b, -(a * b)))
}

/// Nudges an inexact f64 off any tie of the narrower type, so that rounding twice does no harm.
#[inline]
fn keep_inexactness(to: Type, value: f64, error: f64) -> f64 {
    match error {
        _ if to == Type::I64 || value.to_bits() & 1 == 1 => value,
        _ if error > 0.0 => value.next_up(),
        _ if error < 0.0 => value.next_down(),
        _ => value,
    }
}

fn int_to_float(to: Type, int: i128, controls: &FloatControls) -> u64 {
    let value = int as f64;
    let error = (int - value as i128) as f64;
    match controls[to].rounding {
        Rounding::Nearest => float::encode(to, keep_inexactness(to, value, error)),
        Rounding::TowardZero => float::encode_toward_zero(to, value, error),
    }
}

fn scale(value: f64, exponent: i32) -> f64 {
    // No one f64 spans the range from the least denormal to the greatest float.
    let exponent = exponent.clamp(-2200, 2200);
    let third = 2f64.powi(exponent / 3);
    value * 2f64.powi(exponent % 3) * third * third * third
}

fn split_exponent(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.is_normal() { 0 } else { 64 };
    let stored = (scale(value, boost).abs().to_bits() >> 52) as i32;
    let exponent = stored - 1022 - boost;
    (scale(value, -exponent), exponent)
}
