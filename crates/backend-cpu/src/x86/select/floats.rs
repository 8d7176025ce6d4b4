//! Arithmetic on f32 and on parts of f64, and conversions to and from f16.

use iced_x86::Code::{self, *};
use ir_core::float::{self, Denormals, Rounding};
use ir_core::{Op, Space, Strictness, Traits, Type, Value, identity};
use machine_ir::Operand;

use super::Selector;
use super::operands::{low, register};
use super::words::{Form, Word};
use crate::x86::inst::{Inst, Role, VECTOR, byte};

const HALF_EXPONENT: u32 = float::exponent_mask(Type::I16) as u32;
const HALF_FRACTION: u32 = (1 << float::fraction_bits(Type::I16)) - 1;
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

impl Selector<'_> {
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

    pub(super) fn flushes(&self, ty: Type) -> bool {
        self.function.env.float_controls[ty].denormals == Denormals::Flush
    }

    fn flush_halves(&mut self, halves: Operand) -> Operand {
        let exponent = self.integer_with(Op::And, halves, HALF_EXPONENT);
        let is_denormal = self.integer_with(Op::IEq, exponent, 0);
        let dropped = self.integer_with(Op::And, is_denormal, HALF_FRACTION);
        self.and_not(halves, dropped)
    }

    /// The word whose high half a value is.
    fn word_below(&mut self, half: Value) -> Option<Word> {
        let function = self.function;
        let (inst, source) = (&function[half], function[half].args[0]);
        if inst.op == Op::Extract {
            let is_loaded_in_words = function[source].access()?.space != Space::Private
                && function.ty(source).bytes().is_multiple_of(4);
            return (is_loaded_in_words && inst.index() % 2 == 1)
                .then(|| self.words_of(source)[inst.index() - 1]);
        }
        let [shifted, ..] = function.matches(half, Op::Trunc)?;
        let [whole, count, _] = function.matches(shifted, Op::UShr)?;
        (function.constant(count) == Some(16)).then(|| self.word(whole))
    }

    pub(super) fn widen_half(&mut self, half: Value) -> Operand {
        let word = self.word(half);
        self.form(word, Form::Widened, |s| {
            let packed = if s.flushes(Type::I16) {
                let halves = s.word_vector(word);
                let halves = s.flush_halves(halves);
                s.pack_lanes(halves, 2)
            } else if let Some(whole) = s.word_below(half) {
                let both = s.packed(whole);
                s.upper_half(both)
            } else {
                s.packed(word)
            };
            s.plain(VEX_Vcvtph2ps_ymm_xmmm128, VECTOR, &[low(packed)])
        })
    }

    pub(super) fn narrow_to_half(&mut self, value: Value, wide: Operand) {
        let inst = self.function[value];
        let rounding = self.function.env.float_controls[Type::I16].rounding;
        let toward_zero = inst.op == Op::FConvertTowardZero || rounding == Rounding::TowardZero;
        let operands = [
            register(wide),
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
}
