//! Changes of a number's width, and the roundings that they may ask for.

use ir_core::float::{self, Rounding};
use ir_core::{Builder, Type, Value};
use spirv::FPRoundingMode;

use super::Translator;
use super::arithmetic::{Build, Form, copy_sign, flushed, strictly};
use crate::binary::Instruction;
use crate::error::{Result, unsupported};
use crate::types::Class::{self, Float};

pub(super) fn float_resize(b: &mut Builder, x: Value, to: Type) -> Value {
    if b.ty(x) == to { x } else { b.fconvert(x, to) }
}

/// Changes the width of a float or an integer.
pub(super) fn resize_number(
    b: &mut Builder,
    x: Value,
    class: Class,
    signed: bool,
    to: Type,
) -> Value {
    if class == Float {
        float_resize(b, x, to)
    } else {
        b.resize(x, to, signed)
    }
}

/// The least magnitude that is past a float's greatest exponent.
fn overflow(ty: Type) -> f64 {
    2f64.powi(float::exponent_bias(ty) + 1)
}

fn toward_zero(b: &mut Builder, [x, ..]: [Value; 3], to: Type) -> Value {
    match b.ty(x).bits() > to.bits() {
        true => b.fconvert_toward_zero(x, to),
        false => float_resize(b, x, to),
    }
}

/// Rounds to nearest even, whichever way the shader rounds by default.
fn to_nearest(b: &mut Builder, [x, ..]: [Value; 3], to: Type) -> Value {
    let (from, converted) = (b.ty(x), float_resize(b, x, to));
    if from.bits() <= to.bits() || b.env().float_controls[to].rounding == Rounding::Nearest {
        return converted;
    }
    let next = strictly(b).iadd(converted, 1);
    let [below, above] = [converted, next].map(|neighbour| {
        let wide = b.fconvert(neighbour, from);
        b.fabs(wide)
    });
    let above = b.fmin(above, overflow(to));
    let sum = b.fadd(below, above);
    let (middle, magnitude) = (b.fmul(sum, 0.5), b.fabs(x));
    let (parity, is_tie) = (b.and(converted, 1), b.feq(middle, magnitude));
    let (is_odd, is_past) = (b.ine(parity, 0), b.flt(middle, magnitude));
    let breaks_tie = b.and(is_tie, is_odd);
    let rounds_away = b.or(is_past, breaks_tie);
    flushed(b, |b| b.select(rounds_away, next, converted))
}

pub(super) fn quantize(b: &mut Builder, [x, ..]: [Value; 3], ty: Type) -> Value {
    let half = float_resize(strictly(b), x, Type::I16);
    let (mut rounded, magnitude) = (float_resize(b, half, ty), b.fabs(x));
    if b.env().float_controls[Type::I16].rounding == Rounding::TowardZero {
        let infinity = b.float(ty, f64::INFINITY);
        let infinity = copy_sign(b, infinity, x);
        let overflows = b.fle(overflow(Type::I16), magnitude);
        rounded = b.select(overflows, infinity, rounded);
    }
    let least_normal = 2f64.powi(1 - float::exponent_bias(Type::I16));
    let (is_denormal, zero) = (b.flt(magnitude, least_normal), b.and(x, ty.sign_bit()));
    b.select(is_denormal, zero, rounded)
}

impl Translator<'_> {
    pub(super) fn float_convert(&mut self, inst: Instruction<'_>) -> Result<()> {
        let build: Build = match self.module.decorations.result_flags(inst.id(1)?).rounding {
            None => |b, [x, ..], ty| float_resize(b, x, ty),
            Some(FPRoundingMode::RTE) => to_nearest,
            Some(FPRoundingMode::RTZ) => toward_zero,
            Some(mode) => return Err(unsupported!("a conversion that rounds {mode:?}")),
        };
        self.componentwise(inst, 2, (Form::Convert(Float, Float), build))
    }
}
