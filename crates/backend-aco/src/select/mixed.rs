//! f16 arithmetic that packed and mixed-precision instructions do: two halves at once, conversions
//! inside a multiply-add, and results written straight to a register's upper half.

use ir_core::float::{self, Rounding};
use ir_core::{Op as Ir, Signature, Strictness, Traits, Type, Value};

use super::Selector;
use super::source::{Source, Word};
use crate::isa::{self, Omod, Op, Valu};

/// One half of a packed operand.
#[derive(Clone, Copy)]
struct Half {
    word: Word,
    is_high: bool,
    neg: bool,
}

/// An operand of `v_fma_mix`, which takes each as an f32, or as an f16 from either half.
struct MixedOperand {
    word: Word,
    is_f16: bool,
    is_high: bool,
    neg: bool,
    abs: bool,
}

/// The normal f16 that equals an f32, if there is one.
fn as_normal_half(bits: u32) -> Option<u32> {
    let value = f32::from_bits(bits).into();
    let half = float::encode(Type::I16, value);
    let is_normal = half & float::exponent_mask(Type::I16) != 0;
    (is_normal && float::decode(Type::I16, half) == value).then_some(half as u32)
}

impl Selector<'_> {
    fn half(&self, value: Value) -> Half {
        // Packed instructions have no absolute value.
        let source = Some(self.float(value))
            .filter(|it| !it.abs)
            .unwrap_or_else(|| self.source(value));
        let word = source.as_high_half().map_or(source.word, Word::Temp);
        Half {
            word,
            is_high: source.as_high_half().is_some(),
            neg: source.neg,
        }
    }

    /// The halves of a packed operand, both from one register or one constant.
    fn halves(&self, value: Value) -> [Half; 2] {
        let joined = self
            .ir
            .matches(value, Ir::Pack)
            .map(|[low, high, _]| [self.half(low), self.half(high)]);
        joined
            .filter(|[low, high]| low.word == high.word && low.word.file().is_some())
            .unwrap_or_else(|| {
                let (word, is_splat) = match self.source(value).word {
                    // An inline constant has only a low half.
                    Word::Const(bits) if bits >> 16 == bits & 0xffff => {
                        (Word::Const(bits >> 16), true)
                    }
                    word => (word, false),
                };
                [false, !is_splat].map(|is_high| Half {
                    word,
                    is_high,
                    neg: false,
                })
            })
    }

    /// Selects an op on two f16 at once.
    pub(super) fn packed(&mut self, value: Value, op: Op) -> Source {
        let mut mods = Valu::PLAIN;
        let mut sources = [Source::from(0); 3];
        let args = self.ir.args(value);
        for (index, &arg) in args.iter().enumerate() {
            let [low, high] = self.halves(arg);
            let subtracts = self.ir[value].op == Ir::FSubPair && index == 1;
            sources[index] = low.word.into();
            // Generations disagree on the upper half of an inline constant.
            if high.is_high
                && sources[index]
                    .constant()
                    .is_some_and(|bits| isa::Operand::inline(bits, isa::Type::PackedF16).is_some())
            {
                sources[index] = self.in_sgpr(low.word).into();
            }
            mods.opsel |= u8::from(low.is_high) << index;
            mods.opsel_hi |= u8::from(high.is_high) << index;
            mods.neg |= u8::from(low.neg != subtracts) << index;
            mods.abs |= u8::from(high.neg != subtracts) << index;
        }
        mods.opsel_hi |= Valu::PACKED.opsel_hi >> args.len() << args.len();
        self.valu_with(op, mods, &sources[..args.len()])
    }

    /// Whether an f32 sum or product may be rounded straight to f16 by its one user.
    pub(super) fn can_narrow(&self, value: Value) -> bool {
        let inst = &self.ir[value];
        let rounds_alike = [Type::I16, Type::I32].map(|ty| self.ir.env.float_controls[ty].rounding)
            == [Rounding::Nearest; 2];
        matches!(inst.op, Ir::FFma | Ir::FMul | Ir::FAdd | Ir::FSub)
            && self.is_private(value)
            && !self.survey.is_scalar(value)
            && !inst.strictness.contains(Strictness::EXACT)
            && rounds_alike
    }

    /// Computes the f16 `high` into the upper half of `low`'s register, if its instruction can.
    pub(super) fn join_in_place(&mut self, low: Source, high: Value) -> Option<Source> {
        let inst = &self.ir[high];
        let is_float = inst.op.is(Traits::FLOAT)
            && !matches!(inst.op, Ir::FNeg | Ir::FAbs | Ir::FConvertTowardZero);
        if !is_float
            || !self.is_private(high)
            || !low.is_vgpr()
            || low.field().is_some()
            || !self.source(high).is_vgpr()
        {
            return None;
        }
        let op = super::float::vector_float_op(inst.op, self.ir.ty(inst.args[0]), Type::I16);
        let mixes = inst.op == Ir::FConvert
            && self.can_narrow(inst.args[0])
            && self.isa.has(Op::v_fma_mixhi_f16);
        let is_single = self.isa.is_rdna()
            || matches!(
                inst.op,
                Ir::FConvert | Ir::FAdd | Ir::FSub | Ir::FMul | Ir::FFma
            );
        let has_opsel = self.isa.generation() >= isa::Generation::Gfx11;
        let has_sdwa = op.is_some_and(|op| self.isa.has_sdwa(op))
            && self
                .ir
                .args(high)
                .iter()
                .all(|&arg| self.float(arg).is_vgpr());
        if !(mixes
            || is_single && (has_opsel || has_sdwa && !matches!(inst.op, Ir::FMin | Ir::FMax)))
        {
            return None;
        }
        self.low_half = Some(low.word);
        let joined = self.vector_float(high, Valu::PLAIN);
        self.low_half.take().is_none().then_some(joined?)
    }

    /// Joins two f16 and applies their signs, if they have any to apply.
    pub(super) fn join_signed(&mut self, halves: [Value; 2]) -> Option<Source> {
        let sources = halves.map(|half| self.float(half));
        // The instruction quiets NaNs, so it is not for bits that may be an integer's.
        let are_floats = halves.iter().all(|&half| {
            self.ir[half].op.is(Traits::FLOAT) && self.ir[half].op.signature() != Signature::Convert
                || self.ir[half].op == Ir::FConvert
        });
        (are_floats && !self.flushes(Type::I16) && sources.iter().any(|it| it.neg || it.abs))
            .then(|| self.try_valu(Op::v_pack_b32_f16, &sources))?
    }

    /// The f16 that an f32 operand is converted from, if absorbing the conversion leaves it dead.
    fn unconverted(&self, value: Value) -> Option<Source> {
        let [half, ..] = self.absorbable(value, Ir::FConvert)?;
        (self.ir.ty(half) == Type::I16).then(|| self.float(half))
    }

    fn mixed_operand(&mut self, value: Value, may_be_literal: bool) -> MixedOperand {
        let (inner, neg, abs) = self.strip_signs(value);
        if let Some(half) = self.unconverted(inner) {
            return MixedOperand {
                word: half.as_high_half().map_or(half.word, Word::Temp),
                is_f16: true,
                is_high: half.as_high_half().is_some(),
                neg: neg != (half.neg && !abs),
                abs: abs || half.abs,
            };
        }
        let (word, is_f16) = match self.source(inner).word {
            // Assemblers take the literal of this instruction to be an f16.
            word @ Word::Const(bits)
                if isa::Operand::inline(bits.into(), isa::Type::F32).is_none() =>
            {
                match as_normal_half(bits)
                    .filter(|_| may_be_literal && self.isa.has_long_literals())
                {
                    Some(half) => (Word::Const(half), true),
                    None => (self.in_sgpr(word), false),
                }
            }
            word => (word, false),
        };
        MixedOperand {
            word,
            is_f16,
            is_high: false,
            neg,
            abs,
        }
    }

    /// An f32 sum or product as a multiply-add that converts its f16 operands itself, and if
    /// `narrows`, its result.
    pub(super) fn mixed(&mut self, value: Value, narrows: bool, output: Valu) -> Option<Source> {
        let inst = &self.ir[value];
        let op = if narrows {
            Op::v_fma_mixlo_f16
        } else {
            Op::v_fma_mix_f32
        };
        let args = self.ir.args(value);
        if inst.ty != Type::I32 || !self.isa.has(op) || output.omod != Omod::None {
            return None;
        }
        if !narrows
            && args
                .iter()
                .all(|&arg| self.unconverted(self.strip_signs(arg).0).is_none())
        {
            return None;
        }
        let mut mods = output;
        // Adding -0 changes no product, not even a zero.
        let mut sources = [0.into(), Source::from(1f32.to_bits()), 0.into()];
        let places: &[usize] = match inst.op {
            Ir::FFma => &[0, 1, 2],
            Ir::FMul => &[0, 1],
            _ => &[0, 2],
        };
        mods.neg |= u8::from(matches!(inst.op, Ir::FMul | Ir::FSub)) << 2;
        let mut has_half_literal = false;
        for (&index, &arg) in places.iter().zip(args) {
            let operand = self.mixed_operand(arg, !has_half_literal);
            mods.opsel_hi |= u8::from(operand.is_f16) << index;
            mods.opsel |= u8::from(operand.is_high) << index;
            mods.neg ^= u8::from(operand.neg) << index;
            mods.abs |= u8::from(operand.abs) << index;
            sources[index] = operand.word.into();
            has_half_literal |= operand.is_f16 && sources[index].constant().is_some();
        }
        let op = if narrows && self.low_half.is_some() {
            Op::v_fma_mixhi_f16
        } else {
            op
        };
        Some(self.valu_with(op, mods, &sources))
    }
}
