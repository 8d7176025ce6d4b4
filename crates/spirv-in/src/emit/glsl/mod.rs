//! The GLSL.std.450 instructions.

mod geometry;
mod packing;
mod trigonometry;

use std::f64::consts::PI;

use ir_core::{Builder, Strictness, Type, Value, float};
use spirv::GlslStd450Op as Glsl;

use self::trigonometry as trig;
use super::Translator;
use super::arithmetic::{Form, Rule, copy_sign, flushed, strictly};
use super::linear::dot;
use super::values::Components;
use crate::binary::Instruction;
use crate::error::{Result, ensure, unsupported};
use crate::types::Class::{Float, Int};

/// The word of the first operand.
const FIRST: usize = 4;

/// The rule for a function of one float that is evaluated in f32.
macro_rules! in_f32 {
    ($function:path) => {
        (Form::Transcendental(1), |b, [x, ..], _| {
            trig::in_f32(b, x, $function)
        })
    };
}

fn rule(op: Glsl) -> Option<Rule> {
    use Form::{Convert, Same, Scaled, Transcendental};
    let rule: Rule = match op {
        Glsl::Round | Glsl::RoundEven => (Same(Float, 1), |b, [x, ..], _| b.fround(x)),
        Glsl::Trunc => (Same(Float, 1), |b, [x, ..], _| b.ftrunc(x)),
        Glsl::Floor => (Same(Float, 1), |b, [x, ..], _| b.ffloor(x)),
        Glsl::Ceil => (Same(Float, 1), |b, [x, ..], _| b.fceil(x)),
        Glsl::Fract => (Same(Float, 1), fract),
        Glsl::FAbs => (Same(Float, 1), |b, [x, ..], _| flushed(b, |b| b.fabs(x))),
        Glsl::FSign => (Same(Float, 1), sign),
        Glsl::Radians => (Same(Float, 1), |b, [x, ..], _| b.fmul(x, PI / 180.0)),
        Glsl::Degrees => (Same(Float, 1), |b, [x, ..], _| b.fmul(x, 180.0 / PI)),
        Glsl::Sqrt => (Same(Float, 1), |b, [x, ..], _| b.fsqrt(x)),
        Glsl::InverseSqrt => (Same(Float, 1), |b, [x, ..], _| inverse_sqrt(b, x)),
        Glsl::FMin => (Same(Float, 2), |b, [x, y, _], _| {
            flushed(b, |b| b.fmin(x, y))
        }),
        Glsl::FMax => (Same(Float, 2), |b, [x, y, _], _| {
            flushed(b, |b| b.fmax(x, y))
        }),
        Glsl::FClamp => (Same(Float, 3), clamp),
        Glsl::NMin => (Same(Float, 2), |b, [x, y, _], _| {
            flushed(strictly(b), |b| b.fmin(x, y))
        }),
        Glsl::NMax => (Same(Float, 2), |b, [x, y, _], _| {
            flushed(strictly(b), |b| b.fmax(x, y))
        }),
        Glsl::NClamp => (Same(Float, 3), |b, operands, ty| {
            clamp(strictly(b), operands, ty)
        }),
        Glsl::FMix => (Same(Float, 3), mix),
        Glsl::Step => (Same(Float, 2), |b, [edge, x, _], ty| {
            let (is_below, zero) = (b.flt(x, edge), b.float(ty, 0.0));
            b.select(is_below, zero, 1.0)
        }),
        Glsl::SmoothStep => (Same(Float, 3), smooth_step),
        Glsl::Fma => (Same(Float, 3), |b, [x, y, z], _| b.ffma(x, y, z)),
        Glsl::Ldexp => (Scaled(Float), |b, [x, y, _], _| b.fldexp(x, y)),

        Glsl::Exp => (Transcendental(1), |b, [x, ..], _| b.fexp(x)),
        Glsl::Exp2 => (Transcendental(1), |b, [x, ..], _| b.fexp2(x)),
        Glsl::Log => (Transcendental(1), |b, [x, ..], _| b.flog(x)),
        Glsl::Log2 => (Transcendental(1), |b, [x, ..], _| b.flog2(x)),
        Glsl::Pow => (Transcendental(2), |b, [x, y, _], _| b.fpow(x, y)),
        Glsl::Sin => (Transcendental(1), |b, [x, ..], _| b.fsin(x)),
        Glsl::Cos => (Transcendental(1), |b, [x, ..], _| b.fcos(x)),
        Glsl::Tanh => (Transcendental(1), |b, [x, ..], _| b.ftanh(x)),
        Glsl::Tan => in_f32!(trig::tan),
        Glsl::Asin => in_f32!(trig::asin),
        Glsl::Acos => in_f32!(trig::acos),
        Glsl::Atan => in_f32!(trig::atan),
        Glsl::Sinh => in_f32!(trig::sinh),
        Glsl::Cosh => in_f32!(trig::cosh),
        Glsl::Asinh => in_f32!(trig::asinh),
        Glsl::Acosh => in_f32!(trig::acosh),
        Glsl::Atanh => in_f32!(trig::atanh),
        Glsl::Atan2 => (Transcendental(2), |b, [y, x, _], _| trig::atan2(b, y, x)),

        Glsl::SAbs => (Same(Int, 1), |b, [x, ..], _| b.iabs(x)),
        Glsl::SSign => (Same(Int, 1), |b, [x, ..], _| {
            let raised = b.smax(x, -1);
            b.smin(raised, 1)
        }),
        Glsl::UMin => (Same(Int, 2), |b, [x, y, _], _| b.umin(x, y)),
        Glsl::UMax => (Same(Int, 2), |b, [x, y, _], _| b.umax(x, y)),
        Glsl::SMin => (Same(Int, 2), |b, [x, y, _], _| b.smin(x, y)),
        Glsl::SMax => (Same(Int, 2), |b, [x, y, _], _| b.smax(x, y)),
        Glsl::UClamp => (Same(Int, 3), |b, [x, low, high], _| {
            let raised = b.umax(x, low);
            b.umin(raised, high)
        }),
        Glsl::SClamp => (Same(Int, 3), |b, [x, low, high], _| {
            let raised = b.smax(x, low);
            b.smin(raised, high)
        }),
        Glsl::FindILsb => (Convert(Int, Int), |b, [x, ..], ty| {
            let position = b.find_lsb(x);
            b.resize(position, ty, true)
        }),
        Glsl::FindUMsb => (Convert(Int, Int), |b, [x, ..], ty| highest_bit(b, x, ty)),
        Glsl::FindSMsb => (Convert(Int, Int), |b, [x, ..], ty| {
            let sign = b.sshr(x, b.ty(x).bits() - 1);
            let differing = b.xor(x, sign);
            highest_bit(b, differing, ty)
        }),
        _ => return None,
    };
    Some(rule)
}

/// For f64, the IR's own op is only an estimate.
fn inverse_sqrt(b: &mut Builder, x: Value) -> Value {
    if b.ty(x) != Type::I64 {
        return b.frsqrt(x);
    }
    let root = b.fsqrt(x);
    b.fdiv(1.0, root)
}

/// The IR's own op may ignore the rounding mode.
fn fract(b: &mut Builder, [x, ..]: [Value; 3], ty: Type) -> Value {
    if b.env().float_controls[ty].rounding == float::Rounding::Nearest {
        return b.ffract(x);
    }
    let whole = strictly(b).ffloor(x);
    b.fsub(x, whole)
}

fn highest_bit(b: &mut Builder, x: Value, ty: Type) -> Value {
    let position = b.find_msb(x);
    b.resize(position, ty, true)
}

fn sign(b: &mut Builder, [x, ..]: [Value; 3], ty: Type) -> Value {
    let one = b.float(ty, 1.0);
    let (unit, is_zero) = (copy_sign(b, one, x), b.feq(x, 0.0));
    b.select(is_zero, 0.0, unit)
}

fn clamp(b: &mut Builder, [x, low, high]: [Value; 3], ty: Type) -> Value {
    if (b.as_constant(low), b.as_constant(high)) == (Some(0), Some(float::encode(ty, 1.0))) {
        return flushed(b, |b| b.fsaturate(x));
    }
    let raised = b.fmax(x, low);
    flushed(b, |b| b.fmin(raised, high))
}

fn mix(b: &mut Builder, [x, y, weight]: [Value; 3], _: Type) -> Value {
    let folds = [x, y, weight]
        .iter()
        .any(|&operand| b.as_constant(operand).is_some());
    if folds || b.strictness != Strictness::empty() {
        let rest = b.fsub(1.0, weight);
        return dot(b, [(x, rest), (y, weight)]);
    }
    // Two operations, and still exact at weights of 0 and 1.
    let negated = b.fneg(weight);
    let share = b.ffma(x, negated, x);
    b.ffma(y, weight, share)
}

fn smooth_step(b: &mut Builder, [low, high, x]: [Value; 3], _: Type) -> Value {
    let (distance, width) = (b.fsub(x, low), b.fsub(high, low));
    let t = b.fdiv(distance, width);
    let t = b.fsaturate(t);
    let (square, ease) = (b.fmul(t, t), b.ffma(t, -2.0, 3.0));
    b.fmul(square, ease)
}

impl Translator<'_> {
    pub(super) fn glsl(&mut self, inst: Instruction<'_>) -> Result<()> {
        let op = inst.enumerant(3, Glsl::from_u32)?;
        if let Some(rule) = rule(op) {
            return self.componentwise(inst, FIRST, rule);
        }
        let operand = inst.id(FIRST)?;
        let result = match op {
            Glsl::Determinant => {
                let matrix = self.square_matrix(operand)?;
                Components::from_slice(&[matrix.determinant(&mut self.b)])
            }
            Glsl::MatrixInverse => self.square_matrix(operand)?.inverse(&mut self.b),
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => {
                self.split_float(inst, op)?
            }
            _ if (Glsl::Length..=Glsl::Refract).contains(&op) => self.geometry(inst, op)?,
            _ if (Glsl::PackSnorm4x8..=Glsl::UnpackDouble2x32).contains(&op) => {
                self.packing(inst, op)?
            }
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                self.interpolate_at(inst, op)?
            }
            _ => return Err(unsupported!("the GLSL.std.450 instruction {op:?}")),
        };
        self.define_components(inst, &result)
    }

    /// Modf and frexp, whose second result is a member or goes through a pointer.
    fn split_float(&mut self, inst: Instruction<'_>, op: Glsl) -> Result<Components> {
        let (shape, x) = self.components(inst.id(FIRST)?, Float)?;
        let pointer = match op {
            Glsl::Modf | Glsl::Frexp => Some(self.pointer(inst.id(FIRST + 1)?)?),
            _ => None,
        };
        let second_type = match pointer {
            Some(pointer) => pointer.pointee,
            None => self.types.member(self.result_type(inst)?, 1)?.ty,
        };
        let second = self.types.shape(second_type)?;
        let is_modf = matches!(op, Glsl::Modf | Glsl::ModfStruct);
        let is_exponent = second.scalar.class == Int && second.count == shape.count;
        ensure!(
            if is_modf {
                second == shape
            } else {
                is_exponent
            },
            "{shape} does not split into {second}"
        );
        let b = strictly(&mut self.b);
        let split = |x| {
            if !is_modf {
                let exponent = b.fexponent(x);
                return (b.fmantissa(x), b.resize(exponent, second.scalar.ir(), true));
            }
            // Both parts have the sign of `x`, and an infinity has no fraction.
            let whole = b.ftrunc(x);
            let (difference, is_whole) = (b.fsub(x, whole), b.feq(x, whole));
            let zero = b.and(x, shape.scalar.ir().sign_bit());
            (b.select(is_whole, zero, difference), whole)
        };
        let (mut first, second): (Components, Components) = x.into_iter().map(split).unzip();
        match pointer {
            Some(pointer) => {
                let run = self.values.add(&second);
                self.store(pointer, run)?;
            }
            None => first.extend(second),
        }
        Ok(first)
    }
}
