//! Arithmetic that works on each component by itself.

use ir_core::float::Denormals;
use ir_core::{Builder, Strictness, Type, Value};
use spirv::Op;

use super::Translator;
use super::conversions::quantize;
use super::values::Components;
use crate::binary::Instruction;
use crate::error::{Result, ensure};
use crate::types::Class::{self, Bool, Float, Int};
use crate::types::Shape;

/// The types that an operation takes and gives.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// This many operands, of the result's type.
    Same(Class, usize),
    /// As `Same`, for 16- and 32-bit floats only.
    Transcendental(usize),
    /// This many operands of one type, and a boolean result.
    Test(Class, usize),
    /// One operand of the result's type, and an integer of any width.
    Scaled(Class),
    /// One operand of the first class, and a result of the second. Their widths are free.
    Convert(Class, Class),
}

/// Builds one component from the same component of each operand, and the result's type.
pub(super) type Build = fn(&mut Builder, [Value; 3], Type) -> Value;

pub(super) type Rule = (Form, Build);

pub(super) fn rule(op: Op) -> Option<Rule> {
    use Form::{Convert, Same, Scaled, Test};
    let rule: Rule = match op {
        Op::IAdd => (Same(Int, 2), |b, [x, y, _], _| b.iadd(x, y)),
        Op::ISub => (Same(Int, 2), |b, [x, y, _], _| b.isub(x, y)),
        Op::IMul => (Same(Int, 2), |b, [x, y, _], _| b.imul(x, y)),
        Op::UDiv => (Same(Int, 2), |b, [x, y, _], _| b.udiv(x, y)),
        Op::SDiv => (Same(Int, 2), |b, [x, y, _], _| b.sdiv(x, y)),
        Op::UMod => (Same(Int, 2), |b, [x, y, _], _| b.urem(x, y)),
        Op::SRem => (Same(Int, 2), |b, [x, y, _], _| b.srem(x, y)),
        Op::SMod => (Same(Int, 2), signed_modulo),
        Op::SNegate => (Same(Int, 1), |b, [x, ..], _| b.ineg(x)),
        Op::BitwiseAnd => (Same(Int, 2), |b, [x, y, _], _| b.and(x, y)),
        Op::BitwiseOr => (Same(Int, 2), |b, [x, y, _], _| b.or(x, y)),
        Op::BitwiseXor => (Same(Int, 2), |b, [x, y, _], _| b.xor(x, y)),
        Op::Not => (Same(Int, 1), |b, [x, ..], _| b.not(x)),
        Op::BitReverse => (Same(Int, 1), |b, [x, ..], _| b.bit_reverse(x)),
        Op::BitCount => (Convert(Int, Int), |b, [x, ..], ty| {
            let count = b.bit_count(x);
            b.resize(count, ty, false)
        }),
        Op::ShiftLeftLogical => (Scaled(Int), |b, [x, y, _], _| b.shl(x, y)),
        Op::ShiftRightLogical => (Scaled(Int), |b, [x, y, _], _| b.ushr(x, y)),
        Op::ShiftRightArithmetic => (Scaled(Int), |b, [x, y, _], _| b.sshr(x, y)),

        Op::IEqual => (Test(Int, 2), |b, [x, y, _], _| b.ieq(x, y)),
        Op::INotEqual => (Test(Int, 2), |b, [x, y, _], _| b.ine(x, y)),
        Op::ULessThan => (Test(Int, 2), |b, [x, y, _], _| b.ult(x, y)),
        Op::ULessThanEqual => (Test(Int, 2), |b, [x, y, _], _| b.ule(x, y)),
        Op::UGreaterThan => (Test(Int, 2), |b, [x, y, _], _| b.ult(y, x)),
        Op::UGreaterThanEqual => (Test(Int, 2), |b, [x, y, _], _| b.ule(y, x)),
        Op::SLessThan => (Test(Int, 2), |b, [x, y, _], _| b.slt(x, y)),
        Op::SLessThanEqual => (Test(Int, 2), |b, [x, y, _], _| b.sle(x, y)),
        Op::SGreaterThan => (Test(Int, 2), |b, [x, y, _], _| b.slt(y, x)),
        Op::SGreaterThanEqual => (Test(Int, 2), |b, [x, y, _], _| b.sle(y, x)),

        Op::LogicalAnd => (Same(Bool, 2), |b, [x, y, _], _| b.and(x, y)),
        Op::LogicalOr => (Same(Bool, 2), |b, [x, y, _], _| b.or(x, y)),
        Op::LogicalNotEqual => (Same(Bool, 2), |b, [x, y, _], _| b.xor(x, y)),
        Op::LogicalEqual => (Same(Bool, 2), |b, [x, y, _], _| negated(b, |b| b.xor(x, y))),
        Op::LogicalNot => (Same(Bool, 1), |b, [x, ..], _| b.not(x)),

        Op::FAdd => (Same(Float, 2), |b, [x, y, _], _| b.fadd(x, y)),
        Op::FSub => (Same(Float, 2), |b, [x, y, _], _| b.fsub(x, y)),
        Op::FMul => (Same(Float, 2), |b, [x, y, _], _| b.fmul(x, y)),
        Op::FDiv => (Same(Float, 2), |b, [x, y, _], _| b.fdiv(x, y)),
        Op::FMod => (Same(Float, 2), |b, [x, y, _], _| {
            remainder(b, x, y, Builder::ffloor)
        }),
        Op::FRem => (Same(Float, 2), |b, [x, y, _], _| {
            remainder(b, x, y, Builder::ftrunc)
        }),
        Op::FNegate => (Same(Float, 1), |b, [x, ..], _| flushed(b, |b| b.fneg(x))),
        Op::FmaKHR => (Same(Float, 3), |b, [x, y, z], _| strictly(b).ffma(x, y, z)),
        Op::QuantizeToF16 => (Same(Float, 1), quantize),

        Op::FOrdEqual => (Test(Float, 2), |b, [x, y, _], _| b.feq(x, y)),
        Op::FOrdNotEqual => (Test(Float, 2), |b, [x, y, _], _| less_or_greater(b, x, y)),
        Op::FOrdLessThan => (Test(Float, 2), |b, [x, y, _], _| b.flt(x, y)),
        Op::FOrdLessThanEqual => (Test(Float, 2), |b, [x, y, _], _| b.fle(x, y)),
        Op::FOrdGreaterThan => (Test(Float, 2), |b, [x, y, _], _| b.flt(y, x)),
        Op::FOrdGreaterThanEqual => (Test(Float, 2), |b, [x, y, _], _| b.fle(y, x)),
        Op::FUnordNotEqual => (Test(Float, 2), |b, [x, y, _], _| b.fne(x, y)),
        Op::FUnordEqual => (Test(Float, 2), |b, [x, y, _], _| {
            negated(b, |b| less_or_greater(b, x, y))
        }),
        Op::FUnordLessThan => (Test(Float, 2), |b, [x, y, _], _| {
            negated(b, |b| b.fle(y, x))
        }),
        Op::FUnordLessThanEqual => (Test(Float, 2), |b, [x, y, _], _| {
            negated(b, |b| b.flt(y, x))
        }),
        Op::FUnordGreaterThan => (Test(Float, 2), |b, [x, y, _], _| {
            negated(b, |b| b.fle(x, y))
        }),
        Op::FUnordGreaterThanEqual => (Test(Float, 2), |b, [x, y, _], _| {
            negated(b, |b| b.flt(x, y))
        }),
        Op::IsNan => (Test(Float, 1), |b, [x, ..], _| strictly(b).fne(x, x)),
        Op::IsInf => (Test(Float, 1), |b, [x, ..], _| {
            let magnitude = strictly(b).fabs(x);
            b.feq(magnitude, f64::INFINITY)
        }),

        Op::UConvert => (Convert(Int, Int), |b, [x, ..], ty| b.resize(x, ty, false)),
        Op::SConvert => (Convert(Int, Int), |b, [x, ..], ty| b.resize(x, ty, true)),
        Op::ConvertFToU => (Convert(Float, Int), |b, [x, ..], ty| b.f_to_u(x, ty)),
        Op::ConvertFToS => (Convert(Float, Int), |b, [x, ..], ty| b.f_to_s(x, ty)),
        Op::ConvertUToF => (Convert(Int, Float), |b, [x, ..], ty| b.u_to_f(x, ty)),
        Op::ConvertSToF => (Convert(Int, Float), |b, [x, ..], ty| b.s_to_f(x, ty)),
        _ => return None,
    };
    Some(rule)
}

/// For the rest of the instruction, whose whole point is a NaN, an infinity or a rounding.
pub(super) fn strictly(b: &mut Builder) -> &mut Builder {
    b.strictness = Strictness::all();
    b
}

/// Builds a result that only picks or copies bits, and flushes it if the shader asks for that.
pub(super) fn flushed(b: &mut Builder, build: impl FnOnce(&mut Builder) -> Value) -> Value {
    let result = build(b);
    match b.env().float_controls[b.ty(result)].denormals {
        Denormals::Flush => b.fmul(result, 1.0),
        _ => result,
    }
}

fn negated(b: &mut Builder, test: impl FnOnce(&mut Builder) -> Value) -> Value {
    let holds = test(strictly(b));
    b.not(holds)
}

fn less_or_greater(b: &mut Builder, x: Value, y: Value) -> Value {
    let (less, greater) = (b.flt(x, y), b.flt(y, x));
    b.or(less, greater)
}

/// The remainder with the divisor's sign.
fn signed_modulo(b: &mut Builder, [x, y, _]: [Value; 3], ty: Type) -> Value {
    let positive = b.as_constant(y).filter(|&bits| ty.signed(bits) > 0);
    if let Some(power) = positive.filter(|bits| bits.is_power_of_two()) {
        return b.and(x, power - 1);
    }
    let remainder = b.srem(x, y);
    let has_wrong_sign = if positive.is_some() {
        b.slt(remainder, 0)
    } else {
        let signs = b.xor(x, y);
        let (differ, is_inexact) = (b.slt(signs, 0), b.ine(remainder, 0));
        b.and(differ, is_inexact)
    };
    let adjusted = b.iadd(remainder, y);
    b.select(has_wrong_sign, adjusted, remainder)
}

fn remainder(
    b: &mut Builder,
    x: Value,
    y: Value,
    round: fn(&mut Builder, Value) -> Value,
) -> Value {
    let quotient = b.fdiv(x, y);
    let whole = round(b, quotient);
    let multiple = b.fmul(y, whole);
    b.fsub(x, multiple)
}

/// The magnitude of `x` with the sign of `sign`.
pub(super) fn copy_sign(b: &mut Builder, x: Value, sign: Value) -> Value {
    b.bit_select(b.ty(x).mask() >> 1, x, sign)
}

/// The count of a shift, or the signed exponent of a float, as 32 bits.
fn scale_word(b: &mut Builder, mut scale: Value, class: Class) -> Value {
    if class == Float && b.ty(scale) == Type::I64 {
        let raised = b.smax(scale, i64::from(i32::MIN) as u64);
        scale = b.smin(raised, i32::MAX);
    }
    b.resize(scale, Type::I32, class == Float)
}

/// `base, offset, count`. The count may be anything from zero to the full width.
fn extract_field(b: &mut Builder, [base, offset, count]: [Value; 3], signed: bool) -> Value {
    let width = b.ty(base).bits();
    if width == 32 {
        let field = match signed {
            true => b.sbit_field(base, offset, count),
            false => b.ubit_field(base, offset, count),
        };
        let is_partial = b.ult(count, width);
        return b.select(is_partial, field, base);
    }
    let unused = b.isub(width, count);
    let above = b.isub(unused, offset);
    let at_top = b.shl(base, above);
    let field = if signed {
        b.sshr(at_top, unused)
    } else {
        b.ushr(at_top, unused)
    };
    let is_empty = b.ieq(count, 0);
    b.select(is_empty, 0, field)
}

fn insert_field(b: &mut Builder, base: Value, field: Value, offset: Value, count: Value) -> Value {
    let ty = b.ty(base);
    let one = b.constant(ty, 1);
    let limit = b.shl(one, count);
    let ones = b.isub(limit, one);
    let (mask, moved) = (b.shl(ones, offset), b.shl(field, offset));
    let (merged, is_partial) = (b.bit_select(mask, moved, base), b.ult(count, ty.bits()));
    b.select(is_partial, merged, field)
}

impl Translator<'_> {
    /// Applies a rule to the operands that start at word `first`.
    pub(super) fn componentwise(
        &mut self,
        inst: Instruction<'_>,
        first: usize,
        (form, build): Rule,
    ) -> Result<()> {
        let ty = self.result_type(inst)?;
        let result = self.types.shape(ty)?;
        let (shape, run) = self.shaped(inst.id(first)?)?;
        let of_class = |class| shape.scalar.class == class && shape.count == result.count;
        let (fits, operands) = match form {
            Form::Same(class, operands) => (of_class(class) && shape == result, operands),
            Form::Transcendental(operands) => (
                of_class(Float) && shape == result && shape.scalar.bits <= 32,
                operands,
            ),
            Form::Test(class, operands) => {
                (of_class(class) && result.scalar.class == Bool, operands)
            }
            Form::Scaled(class) => (of_class(class) && shape == result, 2),
            Form::Convert(from, to) => (of_class(from) && result.scalar.class == to, 1),
        };
        ensure!(fits, "an operand of type {shape} cannot give {result}");
        let mut starts = [run.range().start; 3];
        for (index, start) in starts.iter_mut().enumerate().take(operands).skip(1) {
            let (other, run) = self.shaped(inst.id(first + index)?)?;
            let fits = match form {
                Form::Scaled(_) => other.scalar.class == Int && other.count == shape.count,
                _ => other == shape,
            };
            ensure!(
                fits,
                "operands of types {shape} and {other} do not go together"
            );
            *start = run.range().start;
        }
        let mark = self.values.mark();
        for component in 0..result.count as usize {
            let mut operands = starts.map(|start| self.values.scalars[start + component]);
            if let Form::Scaled(_) = form {
                operands[1] = scale_word(&mut self.b, operands[1], shape.scalar.class);
            }
            self.values
                .scalars
                .push(build(&mut self.b, operands, result.scalar.ir()));
        }
        self.define(inst, ty, self.values.since(mark))
    }

    /// Translates `inst` if it is arithmetic that no rule describes.
    pub(super) fn irregular_arithmetic(&mut self, inst: Instruction<'_>) -> Option<Result<()>> {
        Some(match inst.op {
            Op::FConvert => self.float_convert(inst),
            Op::Any | Op::All => self.any_or_all(inst),
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                self.bit_field(inst)
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.double_width(inst)
            }
            _ => return None,
        })
    }

    fn any_or_all(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (_, vector) = self.components(inst.id(2)?, Bool)?;
        let op = if inst.op == Op::Any {
            ir_core::Op::Or
        } else {
            ir_core::Op::And
        };
        let result = vector[1..]
            .iter()
            .fold(vector[0], |x, &y| self.b.op(op, Type::BOOL, &[x, y]));
        self.define_components(inst, &[result])
    }

    fn bit_field(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (shape, mut results) = self.components(inst.id(2)?, Int)?;
        let inserts = inst.op == Op::BitFieldInsert;
        let fields = if inserts {
            self.components_of(inst.id(3)?, shape)?
        } else {
            results.clone()
        };
        let first = 3 + usize::from(inserts);
        let (offset, count) = (self.word(inst.id(first)?)?, self.word(inst.id(first + 1)?)?);
        for (base, field) in results.iter_mut().zip(fields) {
            *base = match inst.op {
                Op::BitFieldInsert => insert_field(&mut self.b, *base, field, offset, count),
                op => extract_field(
                    &mut self.b,
                    [*base, offset, count],
                    op == Op::BitFieldSExtract,
                ),
            };
        }
        self.define_components(inst, &results)
    }

    /// Gives a structure of the low parts and the high parts.
    fn double_width(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (shape @ Shape { scalar, .. }, left) = self.components(inst.id(2)?, Int)?;
        let right = self.components_of(inst.id(3)?, shape)?;
        let b = &mut self.b;
        let parts = left.into_iter().zip(right).map(|(x, y)| match inst.op {
            Op::UMulExtended => (b.imul(x, y), b.umul_high(x, y)),
            Op::SMulExtended => (b.imul(x, y), b.smul_high(x, y)),
            Op::IAddCarry => {
                let sum = b.iadd(x, y);
                let carry = b.ult(sum, x);
                (sum, b.zext(carry, scalar.ir()))
            }
            _ => {
                let borrow = b.ult(x, y);
                (b.isub(x, y), b.zext(borrow, scalar.ir()))
            }
        });
        let (mut low, high): (Components, Components) = parts.unzip();
        low.extend(high);
        self.define_components(inst, &low)
    }
}
