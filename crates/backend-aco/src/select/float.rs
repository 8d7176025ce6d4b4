//! Float arithmetic and conversions, with the modifiers and mixed-precision forms that absorb others.

use ir_core::float::{self, Denormals};
use ir_core::{Op as Ir, Strictness, Type, Value};

use super::Selector;
use super::source::{Field, Source, Word};
use crate::float_modes;
use crate::isa::{Generation, Omod, Op, Part, Valu};
use crate::machine::{Opcode, V1};

/// The vector opcode for an op whose first operand is a `from` and whose result is a `to`.
pub(super) fn vector_float_op(op: Ir, from: Type, to: Type) -> Option<Op> {
    use Op::*;
    let all = |ops: [Op; 3]| ops.get(from.bits() as usize / 32).copied();
    let short = |ops: [Op; 2]| ops.get(from.bits() as usize / 32).copied();
    match op {
        Ir::FAdd => all([v_add_f16, v_add_f32, v_add_f64]),
        Ir::FSub => short([v_sub_f16, v_sub_f32]),
        Ir::FMul => all([v_mul_f16, v_mul_f32, v_mul_f64]),
        Ir::FFma => all([v_fma_f16, v_fma_f32, v_fma_f64]),
        Ir::FMin => all([v_min_f16, v_min_f32, v_min_f64]),
        Ir::FMax => all([v_max_f16, v_max_f32, v_max_f64]),
        Ir::FFloor => all([v_floor_f16, v_floor_f32, v_floor_f64]),
        Ir::FCeil => all([v_ceil_f16, v_ceil_f32, v_ceil_f64]),
        Ir::FTrunc => all([v_trunc_f16, v_trunc_f32, v_trunc_f64]),
        Ir::FRound => all([v_rndne_f16, v_rndne_f32, v_rndne_f64]),
        Ir::FFract => all([v_fract_f16, v_fract_f32, v_fract_f64]),
        Ir::FRcp => all([v_rcp_f16, v_rcp_f32, v_rcp_f64]),
        Ir::FRsqrt => all([v_rsq_f16, v_rsq_f32, v_rsq_f64]),
        Ir::FSqrt => short([v_sqrt_f16, v_sqrt_f32]),
        Ir::FExp2 => short([v_exp_f16, v_exp_f32]),
        Ir::FLog2 => short([v_log_f16, v_log_f32]),
        Ir::FSinTurns => short([v_sin_f16, v_sin_f32]),
        Ir::FCosTurns => short([v_cos_f16, v_cos_f32]),
        Ir::FMantissa => all([v_frexp_mant_f16, v_frexp_mant_f32, v_frexp_mant_f64]),
        _ => Some(match (op, from.bits(), to.bits()) {
            (Ir::FLdexp, 32, _) => v_ldexp_f32,
            (Ir::FLdexp, 64, _) => v_ldexp_f64,
            (Ir::FExponent, 32, _) => v_frexp_exp_i32_f32,
            (Ir::FExponent, 64, _) => v_frexp_exp_i32_f64,
            (Ir::FConvert, 16, 32) => v_cvt_f32_f16,
            (Ir::FConvert, 32, 16) => v_cvt_f16_f32,
            (Ir::FConvert, 32, 64) => v_cvt_f64_f32,
            (Ir::FConvert, 64, 32) => v_cvt_f32_f64,
            (Ir::FToS, 16, 16) => v_cvt_i16_f16,
            (Ir::FToS, 32, 32) => v_cvt_i32_f32,
            (Ir::FToS, 64, 32) => v_cvt_i32_f64,
            (Ir::FToU, 16, 16) => v_cvt_u16_f16,
            (Ir::FToU, 32, 32) => v_cvt_u32_f32,
            (Ir::FToU, 64, 32) => v_cvt_u32_f64,
            (Ir::SToF, 16, 16) => v_cvt_f16_i16,
            (Ir::SToF, 32, 32) => v_cvt_f32_i32,
            (Ir::SToF, 32, 64) => v_cvt_f64_i32,
            (Ir::UToF, 16, 16) => v_cvt_f16_u16,
            (Ir::UToF, 32, 32) => v_cvt_f32_u32,
            (Ir::UToF, 32, 64) => v_cvt_f64_u32,
            _ => return None,
        }),
    }
}

/// The same for the scalar unit, which has floats from gfx11.5.
pub(super) fn scalar_float_op(op: Ir, from: Type, to: Type) -> Option<Op> {
    use Op::*;
    let short = |ops: [Op; 2]| ops.get(from.bits() as usize / 32).copied();
    match op {
        Ir::FAdd => short([s_add_f16, s_add_f32]),
        Ir::FSub => short([s_sub_f16, s_sub_f32]),
        Ir::FMul => short([s_mul_f16, s_mul_f32]),
        Ir::FFma => short([s_fmac_f16, s_fmac_f32]),
        Ir::FMin => short([s_min_num_f16, s_min_num_f32]),
        Ir::FMax => short([s_max_num_f16, s_max_num_f32]),
        Ir::FFloor => short([s_floor_f16, s_floor_f32]),
        Ir::FCeil => short([s_ceil_f16, s_ceil_f32]),
        Ir::FTrunc => short([s_trunc_f16, s_trunc_f32]),
        Ir::FRound => short([s_rndne_f16, s_rndne_f32]),
        _ => Some(match (op, from.bits(), to.bits()) {
            (Ir::FConvert, 16, 32) => s_cvt_f32_f16,
            (Ir::FConvert, 32, 16) => s_cvt_f16_f32,
            (Ir::FToS, 32, 32) => s_cvt_i32_f32,
            (Ir::FToU, 32, 32) => s_cvt_u32_f32,
            (Ir::SToF, 32, 32) => s_cvt_f32_i32,
            (Ir::UToF, 32, 32) => s_cvt_f32_u32,
            _ => return None,
        }),
    }
}

/// The opcodes for `outer(inner(a, b), c)` in f16 and f32, where both are a minimum or maximum.
fn extreme_of_three(outer: Ir, inner: Ir) -> [Op; 2] {
    match (outer, inner) {
        (Ir::FMin, Ir::FMin) => [Op::v_min3_f16, Op::v_min3_f32],
        (Ir::FMin, _) => [Op::v_maxmin_f16, Op::v_maxmin_f32],
        (_, Ir::FMax) => [Op::v_max3_f16, Op::v_max3_f32],
        _ => [Op::v_minmax_f16, Op::v_minmax_f32],
    }
}

impl Selector<'_> {
    /// A float without the negations and absolute values around it, and with them as modifiers.
    pub(super) fn strip_signs(&self, mut value: Value) -> (Value, bool, bool) {
        let (mut neg, mut abs) = (false, false);
        loop {
            let inst = &self.ir[value];
            match inst.op {
                Ir::FNeg => neg ^= !abs,
                Ir::FAbs => abs = true,
                _ => return (value, neg, abs),
            }
            value = inst.args[0];
        }
    }

    /// An operand of a vector instruction that takes float modifiers.
    pub(super) fn float(&self, value: Value) -> Source {
        let (value, neg, abs) = self.strip_signs(value);
        Source {
            neg,
            abs,
            ..self.source(value)
        }
    }

    pub(super) fn float_op(&mut self, value: Value) -> Option<Source> {
        let inst = &self.ir[value];
        let (args, is_scalar) = (self.ir.args(value), self.survey.is_scalar(value));
        if inst.op == Ir::FNeg
            && inst.ty == Type::I32
            && let Some([condition, yes, no]) =
                self.absorbable(args[0], Ir::Select).filter(|_| !is_scalar)
        {
            return Some(self.choose_by_mask(
                self.mask(condition),
                self.float(yes).negated(),
                self.float(no).negated(),
            ));
        }
        if matches!(inst.op, Ir::FNeg | Ir::FAbs) {
            return Some(self.apply_signs(is_scalar, self.float(value), inst.ty));
        }
        if is_scalar
            && let Some(op) = scalar_float_op(inst.op, self.ir.ty(args[0]), inst.ty)
                .filter(|&op| self.isa.has(op))
            && args.iter().all(|&arg| self.survey.is_scalar(arg))
        {
            let sources: smallvec::SmallVec<[Source; 3]> =
                args.iter().map(|&arg| self.source(arg)).collect();
            return Some(self.salu(op, &sources));
        }
        let result = self.vector_float(value, Valu::PLAIN)?;
        if is_scalar {
            self.offer_in_sgpr(result.word);
        }
        Some(result)
    }

    fn apply_signs(&mut self, is_scalar: bool, source: Source, ty: Type) -> Source {
        let sign = 1 << ((ty.bits() - 1) % 32);
        let (op, mask) = match (source.neg, source.abs) {
            (false, false) => return source,
            (true, false) => (Ir::Xor, sign),
            (false, true) => (Ir::And, sign - 1),
            (true, true) => (Ir::Or, sign),
        };
        let top = source.high().map_or(
            Source {
                neg: false,
                abs: false,
                ..source
            },
            Source::from,
        );
        let signed = self.binary(is_scalar, op, top, mask.into());
        if source.high().is_some() {
            Source::wide(source.word, signed.word)
        } else {
            signed
        }
    }

    pub(super) fn flushes(&self, ty: Type) -> bool {
        float_modes::flushes(&self.ir.env.float_controls, ty)
    }

    /// Whether a value's instruction can be made again with `clamp` or `omod`, leaving it dead.
    fn takes_output_modifiers(&self, value: Value) -> bool {
        let op = self.ir[value].op;
        let is_arithmetic = matches!(
            op,
            Ir::FAdd
                | Ir::FSub
                | Ir::FMul
                | Ir::FFma
                | Ir::FRcp
                | Ir::FRsqrt
                | Ir::FSqrt
                | Ir::FExp2
                | Ir::FLog2
                | Ir::FMin
                | Ir::FMax
                | Ir::FFract
                | Ir::FSinTurns
                | Ir::FCosTurns
                | Ir::FConvert
        );
        is_arithmetic && self.is_private(value) && !self.survey.is_scalar(value)
    }

    /// `output` holds the modifiers of the result.
    pub(super) fn vector_float(&mut self, value: Value, output: Valu) -> Option<Source> {
        let inst = &self.ir[value];
        let args = self.ir.args(value);
        let (from, to) = (self.ir.ty(args[0]), inst.ty);
        let mut sources = [Source::from(0); 3];
        for (index, (source, &arg)) in sources.iter_mut().zip(args).enumerate() {
            let is_integer = matches!((inst.op, index), (Ir::SToF | Ir::UToF, _) | (Ir::FLdexp, 1));
            *source = if is_integer {
                self.source(arg)
            } else {
                self.float(arg)
            };
        }
        let [a, b, _] = sources;
        let clamped = Valu {
            clamp: true,
            ..output
        };
        let combined = match inst.op {
            Ir::FSaturate if self.takes_output_modifiers(args[0]) => {
                self.vector_float(args[0], clamped)
            }
            Ir::FSaturate if self.must_flush_extremes(to) => self.times_one(a, to, clamped),
            Ir::FSaturate => {
                Some(self.valu_with(vector_float_op(Ir::FMax, from, to)?, clamped, &[a, a]))
            }
            Ir::FSub if from == Type::I64 => {
                Some(self.valu_with(Op::v_add_f64, output, &[a, b.negated()]))
            }
            Ir::FMul => self
                .scaled(value, output)
                .or_else(|| self.mixed(value, false, output)),
            Ir::FAdd | Ir::FSub => self.mixed(value, false, output),
            Ir::FFma => self
                .mixed(value, false, output)
                .or_else(|| self.unfused(value, output, sources)),
            Ir::FMin | Ir::FMax => self.extreme(value, output),
            Ir::FConvert if to == Type::I16 && self.can_narrow(args[0]) => {
                self.mixed(args[0], true, output)
            }
            Ir::FConvertTowardZero if (from, to) == (Type::I32, Type::I16) => {
                Some(self.valu(Op::v_cvt_pk_rtz_f16_f32, &[a, a]))
            }
            Ir::UToF | Ir::SToF if to == Type::I32 => self.byte_to_float(a),
            // GCN reduces angles of up to 256 turns only.
            Ir::FSinTurns | Ir::FCosTurns if !self.isa.is_rdna() => {
                sources[0] = self.valu(vector_float_op(Ir::FFract, from, to)?, &[a]);
                None
            }
            _ => None,
        };
        if combined.is_some() {
            return combined;
        }
        let op = vector_float_op(inst.op, from, to)?;
        if matches!(inst.op, Ir::FMin | Ir::FMax) && self.must_flush_extremes(to) {
            let extreme = self.valu(op, &sources[..2]);
            return self.times_one(extreme, to, output);
        }
        Some(self.valu_with(op, output, &sources[..args.len()]))
    }

    /// Flushes a denormal, if the mode says so.
    pub(super) fn times_one(&mut self, source: Source, ty: Type, output: Valu) -> Option<Source> {
        let one = match float::encode(ty, 1.0) {
            bits if ty == Type::I64 => Source::wide_constant(bits),
            bits => (bits as u32).into(),
        };
        Some(self.valu_with(vector_float_op(Ir::FMul, ty, ty)?, output, &[one, source]))
    }

    /// On gfx8, minimum and maximum keep denormals whatever the mode says.
    pub(super) fn must_flush_extremes(&self, ty: Type) -> bool {
        self.isa.generation() == Generation::Gfx8
            && self.ir.env.float_controls[ty].denormals == Denormals::Flush
    }

    fn byte_to_float(&mut self, source: Source) -> Option<Source> {
        let Field {
            container,
            part,
            signed: false,
        } = source.field()?
        else {
            return None;
        };
        let op = match part {
            Part::Byte0 => Op::v_cvt_f32_ubyte0,
            Part::Byte1 => Op::v_cvt_f32_ubyte1,
            Part::Byte2 => Op::v_cvt_f32_ubyte2,
            Part::Byte3 => Op::v_cvt_f32_ubyte3,
            _ => return None,
        };
        Some(self.valu(op, &[container.into()]))
    }

    /// A product with 2, 4 or 0.5 as the other factor's output modifier, which loses the sign of zero.
    fn scaled(&mut self, value: Value, output: Valu) -> Option<Source> {
        let inst = &self.ir[value];
        let [factor, scale, _] = inst.args;
        let omod = match f32::from_bits(self.constant(scale)?) {
            2.0 => Omod::Mul2,
            4.0 => Omod::Mul4,
            0.5 => Omod::Div2,
            _ => return None,
        };
        let is_loose = inst.strictness.is_empty() && inst.ty == Type::I32 && self.flushes(inst.ty);
        (is_loose && output.omod == Omod::None && self.takes_output_modifiers(factor))
            .then(|| self.vector_float(factor, Valu { omod, ..output }))?
    }

    /// GCN's fused multiply-add has no short form, and on gfx8 is slow. Vulkan lets `fma` round twice.
    fn unfused(&mut self, value: Value, output: Valu, [a, b, c]: [Source; 3]) -> Option<Source> {
        let inst = &self.ir[value];
        if self.isa.is_rdna()
            || inst.ty != Type::I32
            || !self.flushes(inst.ty)
            || inst.strictness.contains(Strictness::EXACT)
        {
            return None;
        }
        // Only `v_madak` and `v_madmk` have room for a literal.
        let is_plain_vgpr = |source: Source| source.is_vgpr() && !source.neg && !source.abs;
        let is_literal =
            |source: Source| !source.neg && !source.abs && matches!(source.word, Word::Const(_));
        if output == Valu::PLAIN && !self.fits(Op::v_mad_f32, &[a, b, c]) && is_plain_vgpr(a) {
            let op = match (is_literal(b), is_literal(c)) {
                (true, false) if is_plain_vgpr(c) => Some(Op::v_madmk_f32),
                (false, true) if is_plain_vgpr(b) => Some(Op::v_madak_f32),
                _ => None,
            };
            if let Some(op) = op {
                let operands = [a, b, c].map(|source| self.operand(source.word));
                return Some(self.out.emit(Opcode::pure(op), V1, &operands).into());
            }
        }
        Some(self.valu_with(Op::v_mad_f32, output, &[a, b, c]))
    }

    fn extreme(&mut self, value: Value, output: Valu) -> Option<Source> {
        let inst = &self.ir[value];
        let (ty, [a, b, _]) = (inst.ty, inst.args);
        if self.must_flush_extremes(ty) {
            return None;
        }
        [[a, b], [b, a]].into_iter().find_map(|[inner, other]| {
            let inner_op = self.ir[inner].op;
            let [x, y, _] = self
                .absorbable(inner, inner_op)
                .filter(|_| matches!(inner_op, Ir::FMin | Ir::FMax))?;
            let bound = |value| self.ir.constant(value).map(|bits| float::decode(ty, bits));
            // The median of NaN and two bounds is the lower bound.
            let is_clamp = inner_op != inst.op
                && bound(y)
                    .zip(bound(other))
                    .is_some_and(|(first, second)| match inst.op {
                        Ir::FMin => first < second,
                        _ => first > second && !inst.strictness.contains(Strictness::SPECIALS),
                    });
            let ops = if is_clamp {
                [Op::v_med3_f16, Op::v_med3_f32]
            } else {
                extreme_of_three(inst.op, inner_op)
            };
            let (op, sources) = (
                *ops.get(ty.bits() as usize / 32)?,
                [x, y, other].map(|it| self.float(it)),
            );
            (self.fits(op, &sources) || is_clamp && self.isa.has(op))
                .then(|| self.valu_with(op, output, &sources))
        })
    }
}
