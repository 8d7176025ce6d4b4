//! Float arithmetic, with its source modifiers, saturation and conversions.

use ir_core::{Inst, Op, Strictness, Type, Value, float};

use super::bits::Extension;
use super::condition::Condition;
use super::{Derived, Selector, part_size};
use crate::error::Unsupported;
use crate::isa::{self, Flags, FloatCondition, Modifier, Opcode, Rounding, Size};
use crate::machine::{self, Source};

/// Where and how a float instruction delivers its result.
#[derive(Clone, Copy)]
struct Delivery {
    size: Size,
    saturate: bool,
}

/// A float constant as an f16, if that loses nothing.
fn exact_half(ty: Type, bits: u64) -> Option<Source> {
    let value = float::decode(ty, bits);
    let half = float::encode(Type::I16, value);
    (float::decode(Type::I16, half) == value).then_some(Source::literal(half as u32, Size::Half))
}

/// The cheapest source for a float constant. Only the 32-bit instructions `widen` a half.
fn constant(ty: Type, bits: u64, widen: bool) -> Source {
    match isa::Operand::minifloat(float::decode(ty, bits) as f32) {
        Some(immediate) => immediate.into(),
        None => exact_half(ty, bits)
            .filter(|_| widen)
            .unwrap_or(Source::literal(bits as u32, part_size(ty))),
    }
}

pub(super) fn number(value: f64) -> Source {
    constant(Type::I32, float::encode(Type::I32, value), true)
}

fn unary_opcode(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::FFloor => Opcode::Floor,
        Op::FCeil => Opcode::Ceil,
        Op::FTrunc => Opcode::Trunc,
        Op::FRound => Opcode::RoundEven,
        Op::FRcp => Opcode::Rcp,
        Op::FRsqrt => Opcode::Rsqrt,
        Op::FExp2 => Opcode::Exp2,
        Op::FLog2 => Opcode::Log2,
        _ => return None,
    })
}

/// Whether [`Selector::arithmetic`] selects the op.
fn is_arithmetic(op: Op) -> bool {
    matches!(
        op,
        Op::FAdd | Op::FSub | Op::FMul | Op::FFma | Op::FSqrt | Op::FSinTurns
    ) || unary_opcode(op).is_some()
}

impl Selector<'_> {
    /// A float source that absorbs negations, absolute values and, for an instruction that can
    /// `widen` a half, conversions from f16.
    pub(super) fn float(&self, value: Value, widen: bool) -> Source {
        self.signed_float(value, Flags::empty(), widen)
    }

    fn signed_float(&self, mut value: Value, mut flags: Flags, widen: bool) -> Source {
        loop {
            let inst = &self.ir[value];
            match inst.op {
                Op::FNeg if flags.contains(Flags::ABS) => {}
                Op::FNeg => flags.toggle(Flags::NEG),
                Op::FAbs => flags.insert(Flags::ABS),
                Op::FConvert if widen && inst.ty == Type::I32 => {}
                Op::Phi if widen && let Some(half) = self.derived.get(&(value, Derived::Half)) => {
                    return half.with(flags);
                }
                Op::Const => {
                    let sign_if = |flag| u64::from(flags.contains(flag)) * inst.ty.sign_bit();
                    let bits =
                        inst.bits().unwrap_or(0) & !sign_if(Flags::ABS) ^ sign_if(Flags::NEG);
                    return constant(inst.ty, bits, widen);
                }
                _ => return self.part(value, 0).with(flags),
            }
            value = inst.args[0];
        }
    }

    /// The f16 that an f32 is exactly, if it is a widened one or such a constant.
    pub(super) fn float_half(&self, value: Value) -> Option<Source> {
        let inst = &self.ir[value];
        match inst.bits() {
            Some(bits) => exact_half(Type::I32, bits),
            None => (inst.op == Op::FConvert).then(|| self.part(inst.args[0], 0)),
        }
    }

    /// Whether a phi merges only widened f16s and constants. It then merges the f16s, which take
    /// half the registers, and most of its users widen them for free.
    pub(super) fn is_widened_phi(&self, phi: Value) -> bool {
        let is_widened = |&input: &Value| {
            self.ir
                .matches(input, Op::FConvert)
                .is_some_and(|[half, ..]| self.ir.ty(half) == Type::I16)
        };
        let is_constant = |&input: &Value| {
            self.ir
                .constant(input)
                .is_some_and(|bits| exact_half(Type::I32, bits).is_some())
        };
        let inputs = self.ir.args(phi);
        inputs
            .iter()
            .all(|input| is_widened(input) || is_constant(input))
            && inputs.iter().any(is_widened)
            && !self.ir.is_repeating_header(self.blocks[phi])
    }

    /// Makes the f32 of such a phi, for the users that need it.
    pub(super) fn widen_phi(&mut self, phi: Value) {
        let half = self.part(phi, 0);
        if half.size < part_size(self.ir.ty(phi)) {
            self.derived.insert((phi, Derived::Half), half);
            self.parts[self.first_part[phi] as usize] =
                self.emit(Opcode::Fadd, Size::Word, [half, number(-0.0)]);
        }
    }

    pub(super) fn select_float(
        &mut self,
        value: Value,
        inst: &Inst,
    ) -> Result<Source, Unsupported> {
        let (x, size) = (inst.args[0], part_size(inst.ty));
        if inst.ty == Type::I64 || self.ir.ty(x) == Type::I64 {
            return Err(Unsupported::F64);
        }
        let sign = inst.ty.sign_bit() as u32;
        Ok(match inst.op {
            Op::FEq | Op::FNe | Op::FLt | Op::FLe => self.select_truth(value),
            // These keep every other bit, which arithmetic would not.
            Op::FNeg => self.emit(
                Opcode::Xor,
                size,
                [self.part(x, 0), Source::literal(sign, size)],
            ),
            Op::FAbs => self.emit(
                Opcode::And,
                size,
                [self.part(x, 0), Source::literal(sign - 1, size)],
            ),
            Op::FMin | Op::FMax => self.select_float_extreme(inst),
            Op::FToS | Op::FToU => self.select_float_to_integer(inst),
            Op::FSaturate | Op::FConvert => self.select_delivery(inst),
            op if is_arithmetic(op) => self.arithmetic(
                inst,
                Delivery {
                    size,
                    saturate: false,
                },
            ),
            op => return Err(Unsupported::Op(op.name())),
        })
    }

    /// Saturation and narrowing are free in the instruction that makes their operand.
    fn select_delivery(&mut self, inst: &Inst) -> Source {
        let mut delivery = Delivery {
            size: part_size(inst.ty),
            saturate: inst.op == Op::FSaturate,
        };
        let mut x = inst.args[0];
        if let Some([unclamped, ..]) = self
            .ir
            .matches(x, Op::FSaturate)
            .filter(|_| self.is_absorbable(x))
        {
            (x, delivery.saturate) = (unclamped, true);
        }
        let maker = &self.ir[x];
        if is_arithmetic(maker.op) && self.is_absorbable(x) && delivery.size <= part_size(maker.ty)
        {
            return self.arithmetic(maker, delivery);
        }
        self.deliver(Opcode::Fadd, delivery, [self.float(x, true), number(-0.0)])
    }

    fn deliver<const N: usize>(
        &mut self,
        opcode: Opcode,
        delivery: Delivery,
        sources: [Source; N],
    ) -> Source {
        self.emit(
            opcode.with(Modifier::Saturate, delivery.saturate),
            delivery.size,
            sources,
        )
    }

    /// `fmul` and `hmul` add +0, which loses the sign of a zero product. Adding -0 keeps it.
    fn product(&mut self, fma: Opcode, delivery: Delivery, a: Source, b: Source) -> Source {
        self.deliver(fma, delivery, [a, b, number(-0.0)])
    }

    fn arithmetic(&mut self, inst: &Inst, delivery: Delivery) -> Source {
        let [x, y, z] = inst.args;
        let wide = inst.ty == Type::I32;
        let sized = |word, half| if wide { word } else { half };
        let source = |value| self.float(value, wide);
        match inst.op {
            Op::FAdd => self.deliver(
                sized(Opcode::Fadd, Opcode::Hadd),
                delivery,
                [x, y].map(source),
            ),
            Op::FMul => self.product(
                sized(Opcode::Ffma, Opcode::Hfma),
                delivery,
                source(x),
                source(y),
            ),
            Op::FFma => self.deliver(
                sized(Opcode::Ffma, Opcode::Hfma),
                delivery,
                [x, y, z].map(source),
            ),
            Op::FSub => {
                let sources = [source(x), self.signed_float(y, Flags::NEG, wide)];
                self.deliver(sized(Opcode::Fadd, Opcode::Hadd), delivery, sources)
            }
            Op::FSqrt => {
                let x = source(x);
                let reciprocal = self.emit(Opcode::RsqrtForSqrt, Size::Word, [x]);
                self.product(Opcode::Ffma, delivery, x, reciprocal)
            }
            Op::FSinTurns => {
                let turns = source(x);
                let whole = self.emit(Opcode::Floor, Size::Word, [turns]);
                let fraction = self.emit(Opcode::Fadd, Size::Word, [turns, whole.with(Flags::NEG)]);
                let quarters = self.emit(Opcode::Fmul, Size::Word, [fraction, number(4.0)]);
                let folded = self.emit(Opcode::SineFold, Size::Word, [quarters]);
                let ratio = self.emit(Opcode::SineRatio, Size::Word, [folded]);
                self.product(Opcode::Ffma, delivery, ratio, folded)
            }
            op => self.deliver(
                unary_opcode(op).expect("an arithmetic op"),
                delivery,
                [source(x)],
            ),
        }
    }

    pub(super) fn select_derivative(&mut self, inst: &Inst) -> Source {
        // Vulkan lets a coarse derivative be a fine one.
        let opcode = if matches!(inst.op, Op::DdxFine | Op::DdxCoarse) {
            Opcode::DerivativeX
        } else {
            Opcode::DerivativeY
        };
        self.emit(
            machine::Op::InQuads(opcode.into()),
            part_size(inst.ty),
            [self.float(inst.args[0], false)],
        )
    }

    /// Picks one of `choices` by the minimum or maximum of `compared`.
    pub(super) fn float_extreme(
        &mut self,
        op: Op,
        compared: [Source; 2],
        choices: [Source; 2],
    ) -> Source {
        let code = if op == Op::FMin {
            FloatCondition::LessOrNanSecond
        } else {
            FloatCondition::GreaterOrNanSecond
        };
        self.choose(
            Condition::float(code, compared[0], compared[1]),
            choices[0],
            choices[1],
        )
    }

    fn select_float_extreme(&mut self, inst: &Inst) -> Source {
        let operands = [inst.args[0], inst.args[1]];
        let choices = operands.map(|value| self.part(value, 0));
        let compared = operands.map(|value| match self.ir[value].is_leaf() {
            true => self.float(value, false),
            false => self.part(value, 0),
        });
        let mut chosen = self.float_extreme(inst.op, compared, choices);
        // The hardware takes the two zeros as equal, but -0 is the lesser, as it is for integers.
        let may_be_zero = |&value: &Value| {
            (self.ir.constant(value)).is_none_or(|bits| bits & !inst.ty.sign_bit() == 0)
        };
        if inst.strictness.contains(Strictness::SPECIALS) && operands.iter().all(may_be_zero) {
            let op = if inst.op == Op::FMin {
                Op::SMin
            } else {
                Op::SMax
            };
            let by_sign = self.extreme(op, choices[0], choices[1]);
            let are_equal = Condition::float(FloatCondition::Equal, compared[0], compared[1]);
            chosen = self.choose(are_equal, by_sign, chosen);
        }
        // A select passes a denormal on, where arithmetic would flush it.
        let must_flush = self.ir.env.float_controls[Type::I32].denormals == float::Denormals::Flush;
        match must_flush && chosen.size == Size::Word {
            true => self.emit(Opcode::Fadd, Size::Word, [chosen, number(-0.0)]),
            false => chosen,
        }
    }

    fn select_float_to_integer(&mut self, inst: &Inst) -> Source {
        let size = part_size(inst.ty);
        let opcode = match (inst.op, size) {
            (Op::FToS, Size::Half) => Opcode::FloatToS16,
            (Op::FToS, _) => Opcode::FloatToS32,
            (_, Size::Half) => Opcode::FloatToU16,
            _ => Opcode::FloatToU32,
        };
        let (x, rounding) = match self.ir[inst.args[0]] {
            Inst {
                op: Op::FRound,
                args: [x, ..],
                ..
            } => (x, Rounding::NearestEven),
            Inst {
                op: Op::FTrunc,
                args: [x, ..],
                ..
            } => (x, Rounding::TowardZero),
            _ => (inst.args[0], Rounding::TowardZero),
        };
        let x = self
            .ir
            .matches(x, Op::FConvert)
            .filter(|_| self.ir.ty(x) == Type::I32)
            .map_or(x, |[half, ..]| half);
        self.emit(
            opcode.with(Modifier::Rounding, rounding),
            size,
            [self.part(x, 0)],
        )
    }

    pub(super) fn select_integer_to_float(&mut self, inst: &Inst) -> Result<Source, Unsupported> {
        if inst.ty == Type::I64 {
            return Err(Unsupported::F64);
        }
        let (x, signed) = (inst.args[0], inst.op == Op::SToF);
        let maker = &self.ir[x];
        let (opcode, source) = match (maker.op, maker.ty) {
            (_, Type::I8) => (
                if signed {
                    Opcode::S8ToFloat
                } else {
                    Opcode::U8ToFloat
                },
                self.clean_byte(x, Size::Half),
            ),
            (Op::SExt, _) if signed && self.ir.ty(maker.args[0]) == Type::I8 => (
                Opcode::S8ToFloat,
                self.clean_byte(maker.args[0], Size::Half),
            ),
            (Op::SBitField, _) if signed && self.is_absorbable(x) && self.is_inner_byte(maker) => (
                Opcode::S8ToFloat,
                self.field(maker.args[0], maker.args[1], 8, Size::Half),
            ),
            _ => {
                let source = match self.integer(
                    x,
                    if signed {
                        Extension::Either
                    } else {
                        Extension::Zero
                    },
                ) {
                    source if source.constant().is_some() => self.part(x, 0),
                    source => source,
                };
                let is_signed = source.flags.contains(Flags::SIGN_EXTEND)
                    || signed && source.size == part_size(maker.ty);
                let opcode = match (source.size, is_signed) {
                    (Size::Half, false) => Opcode::U16ToFloat,
                    (Size::Half, true) => Opcode::S16ToFloat,
                    (_, false) => Opcode::U32ToFloat,
                    (_, true) => Opcode::S32ToFloat,
                };
                (opcode, source.without_flags())
            }
        };
        Ok(self.emit(
            opcode.with(Modifier::Rounding, Rounding::NearestEven),
            part_size(inst.ty),
            [source],
        ))
    }

    /// Whether a bit field is eight bits that lie within their word.
    fn is_inner_byte(&self, field: &Inst) -> bool {
        self.constant_operand(field, 2) == Some(8) && self.ir.facts(field.args[1]).max <= 24
    }
}
