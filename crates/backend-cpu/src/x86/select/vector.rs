//! Arithmetic on all lanes, in 32 bits.

use iced_x86::Code::{self, *};
use ir_core::float::{self, Denormals, Rounding};
use ir_core::{Op, Strictness, Traits, Type, Value, identity};
use machine_ir::Operand;

use super::Selector;
use super::operands::{anywhere, low, register};
use super::words::Form;
use crate::x86::inst::{Inst, Role, VECTOR, byte};
use crate::{LANES, Lanes};

const SIGN: u32 = 1 << 31;
/// Predicates of `vcmpps`.
const EQUAL: u8 = 0x00;
const UNORDERED: u8 = 0x03;
const NOT_EQUAL: u8 = 0x04;
const LESS: u8 = 0x11;
const LESS_OR_EQUAL: u8 = 0x12;
/// Rounding directions of `vroundps` and `vcvtps2ph`.
const NEAREST: u8 = 0;
const DOWN: u8 = 1;
const UP: u8 = 2;
const TOWARD_ZERO: u8 = 3;

/// How an op on floats is encoded.
enum FloatForm {
    Binary,
    /// Gives the second operand if either is NaN, or both are zero.
    Extreme,
    Unary,
    Round(u8),
    Compare(u8),
}

/// What a minimum or maximum must do about NaN and the signs of zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nans {
    /// The second operand is a number, and will do if the two are equal.
    NotSecond,
    /// One NaN gives the other operand, and two give anything.
    Loose,
    /// Two NaNs give NaN, and -0 is less than +0.
    Exact,
}

const COMPARE: [Code; 2] = [
    VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
    VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
];
const ROUND: [Code; 2] = [VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8];

/// The form of an op, and its instructions for f32 and f64.
#[rustfmt::skip]
fn float_op(op: Op) -> Option<(FloatForm, [Code; 2])> {
    use FloatForm::*;
    Some(match op {
        Op::FAdd => (Binary, [VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256]),
        Op::FSub => (Binary, [VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256]),
        Op::FMul => (Binary, [VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256]),
        Op::FDiv => (Binary, [VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256]),
        Op::FMin => (Extreme, [VEX_Vminps_ymm_ymm_ymmm256, VEX_Vminpd_ymm_ymm_ymmm256]),
        Op::FMax => (Extreme, [VEX_Vmaxps_ymm_ymm_ymmm256, VEX_Vmaxpd_ymm_ymm_ymmm256]),
        Op::FSqrt => (Unary, [VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256]),
        Op::FRound => (Round(NEAREST), ROUND),
        Op::FFloor => (Round(DOWN), ROUND),
        Op::FCeil => (Round(UP), ROUND),
        Op::FTrunc => (Round(TOWARD_ZERO), ROUND),
        Op::FEq => (Compare(EQUAL), COMPARE),
        Op::FNe => (Compare(NOT_EQUAL), COMPARE),
        Op::FLt => (Compare(LESS), COMPARE),
        Op::FLe => (Compare(LESS_OR_EQUAL), COMPARE),
        _ => return None,
    })
}

fn integer_op(op: Op) -> Option<Code> {
    Some(match op {
        Op::IAdd => VEX_Vpaddd_ymm_ymm_ymmm256,
        Op::ISub => VEX_Vpsubd_ymm_ymm_ymmm256,
        Op::IMul => VEX_Vpmulld_ymm_ymm_ymmm256,
        Op::UMin => VEX_Vpminud_ymm_ymm_ymmm256,
        Op::UMax => VEX_Vpmaxud_ymm_ymm_ymmm256,
        Op::SMin => VEX_Vpminsd_ymm_ymm_ymmm256,
        Op::SMax => VEX_Vpmaxsd_ymm_ymm_ymmm256,
        Op::And => VEX_Vpand_ymm_ymm_ymmm256,
        Op::Or => VEX_Vpor_ymm_ymm_ymmm256,
        Op::Xor => VEX_Vpxor_ymm_ymm_ymmm256,
        Op::IEq => VEX_Vpcmpeqd_ymm_ymm_ymmm256,
        _ => return None,
    })
}

/// The instructions that shift by each lane's own count, and by an immediate.
fn shift_op(op: Op) -> [Code; 2] {
    match op {
        Op::Shl => [VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpslld_ymm_ymm_imm8],
        Op::UShr => [VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrld_ymm_ymm_imm8],
        _ => [VEX_Vpsravd_ymm_ymm_ymmm256, VEX_Vpsrad_ymm_ymm_imm8],
    }
}

impl Selector<'_> {
    fn unary(&mut self, code: Code, a: Operand) -> Operand {
        self.plain(code, VECTOR, &[anywhere(a)])
    }

    pub(super) fn unary_with(&mut self, code: Code, a: Operand, control: u8) -> Operand {
        self.plain(code, VECTOR, &[anywhere(a), byte(control)])
    }

    pub(super) fn binary(&mut self, code: Code, a: Operand, b: Operand) -> Operand {
        self.plain(code, VECTOR, &[register(a), anywhere(b)])
    }

    pub(super) fn binary_with(
        &mut self,
        code: Code,
        a: Operand,
        b: Operand,
        control: u8,
    ) -> Operand {
        self.plain(code, VECTOR, &[register(a), anywhere(b), byte(control)])
    }

    fn commuting(&mut self, code: Code, a: Operand, b: Operand) -> Operand {
        match (a.value(), b.value()) {
            (Some(_), Some(_)) => {
                self.plain(code, VECTOR, &[Role::COMMUTES.on(a.or_slot()), b.or_slot()])
            }
            (None, _) => self.binary(code, b, a),
            _ => self.binary(code, a, b),
        }
    }

    /// An op of [`integer_op`] or [`float_op`] on two vectors.
    pub(super) fn combine(&mut self, op: Op, a: Operand, b: Operand) -> Option<Operand> {
        match integer_op(op) {
            Some(code) if op.is(Traits::COMMUTES) => Some(self.commuting(code, a, b)),
            Some(code) => Some(self.binary(code, a, b)),
            None => self.float(op, false, [a, b], Nans::Exact),
        }
    }

    pub(super) fn integer(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        self.combine(op, a, b).expect("the op is one instruction")
    }

    pub(super) fn integer_with(&mut self, op: Op, a: Operand, bits: u32) -> Operand {
        let b = self.splat(bits);
        self.integer(op, a, b)
    }

    pub(super) fn and(&mut self, a: Operand, b: Operand) -> Operand {
        self.integer(Op::And, a, b)
    }

    /// `a & !b`
    pub(super) fn and_not(&mut self, a: Operand, b: Operand) -> Operand {
        self.binary(VEX_Vpandn_ymm_ymm_ymmm256, b, a)
    }

    pub(super) fn add_lanes(&mut self, a: Operand, addends: Lanes) -> Operand {
        if addends == [0; LANES] {
            return a;
        }
        let addends = self.lanes(addends);
        self.integer(Op::IAdd, a, addends)
    }

    pub(super) fn shift_by(&mut self, op: Op, a: Operand, count: u32) -> Operand {
        match count % 32 {
            0 => a,
            count => self.plain(shift_op(op)[1], VECTOR, &[register(a), byte(count as u8)]),
        }
    }

    pub(super) fn blend(&mut self, mask: Operand, then: Operand, otherwise: Operand) -> Operand {
        let operands = [register(otherwise), anywhere(then), register(mask)];
        self.plain(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, VECTOR, &operands)
    }

    fn unless_nan(&mut self, double: bool, x: Operand, otherwise: Operand) -> Operand {
        let is_nan = self.binary_with(COMPARE[usize::from(double)], x, x, UNORDERED);
        self.blend(is_nan, otherwise, x)
    }

    pub(super) fn float(
        &mut self,
        op: Op,
        double: bool,
        [a, b]: [Operand; 2],
        nans: Nans,
    ) -> Option<Operand> {
        let (form, codes) = float_op(op)?;
        let code = codes[usize::from(double)];
        Some(match form {
            FloatForm::Binary if op.is(Traits::COMMUTES) => self.commuting(code, a, b),
            FloatForm::Extreme if nans == Nans::Loose && !double => {
                // The older operand takes the extra step, so that the newer need not wait for it.
                let neutral = self.splat(identity(op, Type::I32)? as u32);
                let number = self.binary(code, a, neutral);
                self.binary(code, b, number)
            }
            FloatForm::Extreme if nans == Nans::Loose => {
                let number = self.unless_nan(double, b, a);
                self.binary(code, a, number)
            }
            FloatForm::Extreme if nans == Nans::Exact => {
                let a = self.unless_nan(double, a, b);
                let b = self.unless_nan(double, b, a);
                // The two orders differ only in the sign of zero.
                let (first, second) = (self.binary(code, b, a), self.binary(code, a, b));
                self.integer(if op == Op::FMin { Op::Or } else { Op::And }, first, second)
            }
            FloatForm::Binary | FloatForm::Extreme => self.binary(code, a, b),
            FloatForm::Unary => self.unary(code, a),
            FloatForm::Round(direction) => self.unary_with(code, a, direction),
            FloatForm::Compare(predicate) => self.binary_with(code, a, b, predicate),
        })
    }

    /// `negated` tells which of the three operands to negate.
    pub(super) fn fma(
        &mut self,
        double: bool,
        mut operands: [Operand; 3],
        negated: [bool; 3],
    ) -> Operand {
        let constant = operands
            .iter()
            .rposition(|operand| operand.value().is_none());
        for (index, operand) in operands.iter_mut().enumerate() {
            if constant.is_none() {
                *operand = operand.or_slot();
            } else if constant != Some(index) {
                *operand = register(*operand);
            }
        }
        let inst = Inst::Fma {
            double,
            negate_product: negated[0] != negated[1],
            negate_addend: negated[2],
        };
        let overwritten = if constant == Some(2) { 0 } else { 2 };
        self.emit_as(
            inst,
            VECTOR,
            |result| result.prefer_tied(overwritten),
            &operands,
        )
    }

    /// An FMA, with the negations of its operands folded in. `fetch` gives each operand.
    pub(super) fn fused(
        &mut self,
        value: Value,
        mut fetch: impl FnMut(&mut Self, Value) -> Operand,
    ) -> Operand {
        let inst = self.function[value];
        let inner = inst
            .args
            .map(|arg| self.function.matches(arg, Op::FNeg).map(|args| args[0]));
        let operands = [0, 1, 2].map(|index| fetch(self, inner[index].unwrap_or(inst.args[index])));
        self.fma(
            inst.ty == Type::I64,
            operands,
            inner.map(|inner| inner.is_some()),
        )
    }

    pub(super) fn nans(&self, value: Value) -> Nans {
        let inst = &self.function[value];
        let second = self
            .function
            .args(value)
            .get(1)
            .and_then(|&second| self.function.constant(second));
        let losing_zero = if inst.op == Op::FMin {
            0
        } else {
            inst.ty.sign_bit()
        };
        match second {
            Some(bits) if bits == losing_zero && inst.strictness.contains(Strictness::SPECIALS) => {
                Nans::Exact
            }
            Some(bits) if !float::decode(inst.ty, bits).is_nan() => Nans::NotSecond,
            _ if inst.strictness.contains(Strictness::SPECIALS) => Nans::Exact,
            _ => Nans::Loose,
        }
    }

    /// `code` multiplies the even lanes into 64 bits.
    fn high_product(&mut self, code: Code, a: Operand, b: Operand, b_is_uniform: bool) -> Operand {
        const ODD: Lanes = [1, 1, 3, 3, 5, 5, 7, 7];
        let even = self.commuting(code, a, b);
        let (a_odd, b_odd) = (
            self.permute(a, ODD),
            if b_is_uniform {
                b
            } else {
                self.permute(b, ODD)
            },
        );
        let (even, odd) = (self.permute(even, ODD), self.commuting(code, a_odd, b_odd));
        self.blend_lanes(0b1010_1010, odd, even)
    }

    /// Gives a mask, and whether it holds the opposite of the comparison.
    fn compare(&mut self, op: Op, [x, y]: [Value; 2]) -> (Operand, bool) {
        let (a, b) = (self.vector(x), self.vector(y));
        let is_small = |value| self.function.facts(value).is_non_negative(Type::I32);
        let as_signed = matches!(op, Op::SLt | Op::SLe) || is_small(x) && is_small(y);
        // `a <= b` is the opposite of `b < a`.
        let or_equal = matches!(op, Op::ULe | Op::SLe);
        let (less, greater) = if or_equal { (b, a) } else { (a, b) };
        match op {
            Op::IEq | Op::INe => (self.integer(Op::IEq, a, b), op == Op::INe),
            _ if as_signed => (
                self.binary(VEX_Vpcmpgtd_ymm_ymm_ymmm256, greater, less),
                or_equal,
            ),
            _ => {
                let greatest = self.integer(Op::UMax, less, greater);
                (self.integer(Op::IEq, greatest, less), !or_equal)
            }
        }
    }

    fn logic(&mut self, op: Op, [x, y]: [Value; 2]) -> (Operand, bool) {
        let ((a, a_inverted), (b, b_inverted)) = (self.mask(x), self.mask(y));
        // An `or` is the opposite of the `and` of opposites.
        let is_or = op == Op::Or;
        match (op, a_inverted != is_or, b_inverted != is_or) {
            (Op::Xor | Op::INe | Op::IEq, ..) => (
                self.integer(Op::Xor, a, b),
                a_inverted ^ b_inverted ^ (op == Op::IEq),
            ),
            (_, false, false) => (self.and(a, b), is_or),
            (_, false, true) => (self.and_not(a, b), is_or),
            (_, true, false) => (self.and_not(b, a), is_or),
            (_, true, true) => (self.integer(Op::Or, a, b), !is_or),
        }
    }

    fn vector_select(&mut self, [condition, x, y]: [Value; 3]) -> Operand {
        let (then, otherwise) = (self.vector(x), self.vector(y));
        // These two instructions are exactly such selects, NaN and signed zeros included, but a
        // select never flushes.
        match self.function.matches(condition, Op::FLt) {
            _ if self.flushes(Type::I32) => {}
            Some([a, b, _]) if [a, b] == [x, y] => {
                return self.binary(VEX_Vminps_ymm_ymm_ymmm256, then, otherwise);
            }
            Some([a, b, _]) if [a, b] == [y, x] => {
                return self.binary(VEX_Vmaxps_ymm_ymm_ymmm256, then, otherwise);
            }
            _ => {}
        }
        // A blend reads only the sign of its mask.
        if let Some([signed, zero, _]) = self.function.matches(condition, Op::SLt)
            && self.function.constant(zero) == Some(0)
        {
            let signed = self.vector(signed);
            return self.blend(signed, then, otherwise);
        }
        let (mask, inverted) = self.mask(condition);
        let is_zero = |value| self.function.constant(value) == Some(0);
        let mut arms = [(then, is_zero(x)), (otherwise, is_zero(y))];
        arms.rotate_left(inverted.into());
        match arms {
            [(then, _), (_, true)] => self.and(mask, then),
            [(_, true), (otherwise, _)] => self.and_not(otherwise, mask),
            [(then, _), (otherwise, _)] => self.blend(mask, then, otherwise),
        }
    }

    fn flushes(&self, ty: Type) -> bool {
        self.function.env.float_controls[ty].denormals == Denormals::Flush
    }

    fn flush_halves(&mut self, halves: Operand) -> Operand {
        let exponent = self.integer_with(Op::And, halves, 0x7c00);
        let is_denormal = self.integer_with(Op::IEq, exponent, 0);
        let dropped = self.integer_with(Op::And, is_denormal, 0x03ff);
        self.and_not(halves, dropped)
    }

    fn widen_half(&mut self, half: Value) -> Operand {
        let word = self.word(half);
        let packed = if self.flushes(Type::I16) {
            let halves = self.word_vector(word);
            let halves = self.flush_halves(halves);
            self.pack_lanes(halves, 2)
        } else {
            self.packed(word)
        };
        self.plain(VEX_Vcvtph2ps_ymm_xmmm128, VECTOR, &[low(packed)])
    }

    fn narrow_to_half(&mut self, value: Value) {
        let inst = self.function[value];
        let rounding = self.function.env.float_controls[Type::I16].rounding;
        let toward_zero = inst.op == Op::FConvertTowardZero || rounding == Rounding::TowardZero;
        let operands = [
            register(self.vector(inst.args[0])),
            byte(if toward_zero { TOWARD_ZERO } else { NEAREST }),
        ];
        let packed = self.plain_as(VEX_Vcvtps2ph_xmmm128_ymm_imm8, VECTOR, Role::LOW, &operands);
        let halves = self.plain(VEX_Vpmovzxwd_ymm_xmmm128, VECTOR, &[low(packed)]);
        if self.flushes(Type::I16) {
            let flushed = self.flush_halves(halves);
            return self.define(value, flushed);
        }
        self.define(value, halves);
        self.add_form(value, Form::Packed, packed);
    }

    pub(super) fn vector_op(&mut self, value: Value) -> Option<()> {
        let inst = self.function[value];
        let (op, [x, y, _]) = (inst.op, inst.args);
        let on_bools = self.function.ty(x) == Type::BOOL;
        let (result, inverted) = match op {
            Op::Select => (self.vector_select(inst.args), false),
            Op::Not if on_bools => {
                let (mask, inverted) = self.mask(x);
                (mask, !inverted)
            }
            Op::And | Op::Or | Op::Xor | Op::IEq | Op::INe if on_bools => self.logic(op, [x, y]),
            Op::IEq | Op::INe | Op::ULt | Op::ULe | Op::SLt | Op::SLe => self.compare(op, [x, y]),
            Op::FConvert if inst.ty == Type::I32 => (self.widen_half(x), false),
            Op::FConvert | Op::FConvertTowardZero => {
                self.narrow_to_half(value);
                return Some(());
            }
            Op::FFma => (self.fused(value, Self::vector), false),
            Op::UDiv => (self.vector_divide(x, y), false),
            _ => (self.simple_op(value)?, false),
        };
        self.define_mask(value, result, inverted);
        Some(())
    }

    fn simple_op(&mut self, value: Value) -> Option<Operand> {
        let (op, args) = (self.function[value].op, self.function.args(value));
        let (a, y) = (self.vector(args[0]), args[args.len() - 1]);
        let is_shift = matches!(op, Op::Shl | Op::UShr | Op::SShr);
        if let Some(count) = self.function.constant(y).filter(|_| is_shift) {
            return Some(self.shift_by(op, a, count as u32));
        }
        let b = self.vector(y);
        Some(match op {
            _ if is_shift => {
                let is_short = self.function.facts(y).max < 32;
                let counts = if is_short {
                    b
                } else {
                    self.integer_with(Op::And, b, 31)
                };
                self.binary(shift_op(op)[0], a, counts)
            }
            Op::UMulHigh => self.high_product(
                VEX_Vpmuludq_ymm_ymm_ymmm256,
                a,
                b,
                self.shapes[y].is_uniform(),
            ),
            Op::SMulHigh => self.high_product(
                VEX_Vpmuldq_ymm_ymm_ymmm256,
                a,
                b,
                self.shapes[y].is_uniform(),
            ),
            Op::IAbs => self.unary(VEX_Vpabsd_ymm_ymmm256, a),
            Op::Not => self.integer_with(Op::Xor, a, u32::MAX),
            Op::ZExt | Op::AnyExt => self.shift_by(Op::UShr, a, 31),
            Op::FNeg => self.integer_with(Op::Xor, a, SIGN),
            Op::FAbs => self.integer_with(Op::And, a, !SIGN),
            Op::SToF => self.unary(VEX_Vcvtdq2ps_ymm_ymmm256, a),
            Op::FToS => self.unary(VEX_Vcvttps2dq_ymm_ymmm256, a),
            Op::FMin | Op::FMax => self.float(op, false, [a, b], self.nans(value))?,
            _ => self.combine(op, a, b)?,
        })
    }
}
