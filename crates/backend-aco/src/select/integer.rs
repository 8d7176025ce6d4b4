//! Integer arithmetic of 32 and 64 bits.

use ir_core::{Op as Ir, Type, Value};

use super::Selector;
use super::source::{Source, Word};
use crate::isa::{Op, SCALAR_FIELD_WIDTH, Valu};
use crate::machine::{S1, SGPR};

/// The scalar and vector opcodes of an op that is one instruction on both units.
fn plain_ops(op: Ir) -> Option<[Op; 2]> {
    Some(match op {
        Ir::IMul => [Op::s_mul_i32, Op::v_mul_lo_u32],
        Ir::UMulHigh => [Op::s_mul_hi_u32, Op::v_mul_hi_u32],
        Ir::SMulHigh => [Op::s_mul_hi_i32, Op::v_mul_hi_i32],
        Ir::UMin => [Op::s_min_u32, Op::v_min_u32],
        Ir::UMax => [Op::s_max_u32, Op::v_max_u32],
        Ir::SMin => [Op::s_min_i32, Op::v_min_i32],
        Ir::SMax => [Op::s_max_i32, Op::v_max_i32],
        Ir::And => [Op::s_and_b32, Op::v_and_b32],
        Ir::Or => [Op::s_or_b32, Op::v_or_b32],
        Ir::Xor => [Op::s_xor_b32, Op::v_xor_b32],
        Ir::Not => [Op::s_not_b32, Op::v_not_b32],
        Ir::Shl => [Op::s_lshl_b32, Op::v_lshlrev_b32],
        Ir::UShr => [Op::s_lshr_b32, Op::v_lshrrev_b32],
        Ir::SShr => [Op::s_ashr_i32, Op::v_ashrrev_i32],
        Ir::BitReverse => [Op::s_brev_b32, Op::v_bfrev_b32],
        Ir::FindLsb => [Op::s_ctz_i32_b32, Op::v_ctz_i32_b32],
        _ => return None,
    })
}

/// The vector opcode that a subgroup reduction combines integers with.
pub(super) fn vector_op(op: Ir) -> Option<Op> {
    plain_ops(op).map(|[_, vector]| vector)
}

impl Selector<'_> {
    pub(super) fn integer_op(&mut self, value: Value) -> Option<Source> {
        let inst = &self.ir[value];
        let is_scalar = self.survey.is_scalar(value);
        if inst.ty == Type::I64 {
            return self.wide_op(inst.op, is_scalar, [inst.args[0], inst.args[1]]);
        }
        if self.ir.ty(inst.args[0]) != Type::I32 {
            return None;
        }
        if let Some((container, offset, count, signed)) = self.as_bit_field(value) {
            return Some(self.bit_field(is_scalar, self.source(container), offset, count, signed));
        }
        let combined = if is_scalar {
            self.combine_scalar(value)
        } else {
            self.combine_vector(value)
        };
        if combined.is_some() {
            return combined;
        }
        let mut sources = [Source::from(0); 3];
        let args = self.ir.args(value);
        for (source, &arg) in sources.iter_mut().zip(args) {
            *source = self.source(arg);
        }
        let [a, b, c] = sources;
        Some(match (inst.op, is_scalar) {
            (Ir::IAdd, true) => self.salu(Op::s_add_u32, &[a, b]),
            (Ir::IAdd, false) => self.valu(self.vector_add(), &[a, b]),
            (Ir::ISub, true) => self.salu(Op::s_sub_u32, &[a, b]),
            (Ir::ISub, false) => self.valu(self.vector_subtract(), &[a, b]),
            (Ir::IAbs, true) => self.salu(Op::s_abs_i32, &[a]),
            (Ir::IAbs, false) => {
                let negated = self.valu(self.vector_subtract(), &[0.into(), a]);
                self.valu(Op::v_max_i32, &[a, negated])
            }
            (Ir::BitCount, true) => self.salu(Op::s_bcnt1_i32_b32, &[a]),
            (Ir::BitCount, false) => self.valu(Op::v_bcnt_u32_b32, &[a, 0.into()]),
            (Ir::FindMsb, _) => self.find_msb(is_scalar, args[0]),
            (Ir::BitSelect, true) => {
                let differences = self.binary(true, Ir::Xor, b, c);
                let taken = self.binary(true, Ir::And, differences, a);
                self.binary(true, Ir::Xor, taken, c)
            }
            (Ir::BitSelect, false) => self.valu(Op::v_bfi_b32, &sources),
            (Ir::UBitField, true) => self.scalar_bit_field(Op::s_bfe_u32, sources),
            (Ir::SBitField, true) => self.scalar_bit_field(Op::s_bfe_i32, sources),
            (Ir::UBitField, false) => self.valu(Op::v_bfe_u32, &sources),
            (Ir::SBitField, false) => self.valu(Op::v_bfe_i32, &sources),
            (Ir::UDot4 | Ir::SDot4 | Ir::SUDot4, _) => self.dot(inst.op, sources),
            (op, _) if args.len() == 1 => self.either(is_scalar, plain_ops(op)?, &[a]),
            (op, _) => plain_ops(op).map(|_| self.binary(is_scalar, op, a, b))?,
        })
    }

    fn find_msb(&mut self, is_scalar: bool, value: Value) -> Source {
        let ops = [Op::s_clz_i32_u32, Op::v_clz_i32_u32];
        let zeros = self.either(is_scalar, ops, &[self.source(value)]);
        let position = self.binary(is_scalar, Ir::Xor, zeros, 31.into());
        if self.ir.facts(value).min > 0 {
            return position;
        }
        // "None" is all ones, which the `xor` spoils and the `or` with the sign restores.
        let sign = self.binary(is_scalar, Ir::SShr, zeros, 31.into());
        self.binary(is_scalar, Ir::Or, position, sign)
    }

    /// The scalar unit takes a field's offset and width in one operand.
    fn scalar_bit_field(&mut self, op: Op, [container, offset, width]: [Source; 3]) -> Source {
        let [offset, width] = [offset, width].map(|it| self.scalar_and(it, 31));
        let width = match width.word {
            Word::Const(width) => SCALAR_FIELD_WIDTH.place(width).into(),
            _ => self.binary(true, Ir::Shl, width, SCALAR_FIELD_WIDTH.shift().into()),
        };
        let control = self.binary(true, Ir::Or, offset, width);
        self.salu(op, &[container, control])
    }

    pub(super) fn dot(&mut self, op: Ir, sources: [Source; 3]) -> Source {
        // In `v_dot4_i32_iu8`, `neg` marks the signed operands.
        let (op, neg) = match op {
            Ir::UDot4 => (Op::v_dot4_u32_u8, 0),
            Ir::SDot4 if self.isa.has(Op::v_dot4_i32_i8) => (Op::v_dot4_i32_i8, 0),
            Ir::SDot4 => (Op::v_dot4_i32_iu8, 0b11),
            _ => (Op::v_dot4_i32_iu8, 0b01),
        };
        self.valu_with(
            op,
            Valu {
                neg,
                ..Valu::PACKED
            },
            &sources,
        )
    }

    fn scalar_and(&mut self, source: Source, mask: u32) -> Source {
        match source.word {
            Word::Const(bits) => (bits & mask).into(),
            _ => self.binary(true, Ir::And, source, mask.into()),
        }
    }

    pub(super) fn either(
        &mut self,
        is_scalar: bool,
        [scalar, vector]: [Op; 2],
        sources: &[Source],
    ) -> Source {
        if is_scalar {
            self.salu(scalar, sources)
        } else {
            self.valu(vector, sources)
        }
    }

    /// A multiplication, minimum, maximum, shift or bitwise op.
    pub(super) fn binary(&mut self, is_scalar: bool, op: Ir, a: Source, b: Source) -> Source {
        let is_reversed = !is_scalar && matches!(op, Ir::Shl | Ir::UShr | Ir::SShr);
        let ops = plain_ops(op).expect("the op is one instruction");
        self.either(is_scalar, ops, &if is_reversed { [b, a] } else { [a, b] })
    }

    /// gfx8 has no vector addition without a carry.
    pub(super) fn vector_add(&self) -> Op {
        if self.isa.has(Op::v_add_nc_u32) {
            Op::v_add_nc_u32
        } else {
            Op::v_add_co_u32
        }
    }

    pub(super) fn vector_subtract(&self) -> Op {
        if self.isa.has(Op::v_sub_nc_u32) {
            Op::v_sub_nc_u32
        } else {
            Op::v_sub_co_u32
        }
    }

    /// A sum of 32 or 64 bits, on the scalar unit if neither operand is in a VGPR.
    pub(super) fn add(&mut self, a: Source, b: Source) -> Source {
        let is_scalar = !a.is_vgpr() && !b.is_vgpr();
        match a.high() {
            Some(_) => self.wide_sum(Ir::IAdd, is_scalar, a, b),
            None => self.either(is_scalar, [Op::s_add_u32, self.vector_add()], &[a, b]),
        }
    }

    /// The value as `(container, offset, count, signed)`, if it is a field at a constant place.
    fn as_bit_field(&self, value: Value) -> Option<(Value, u32, u32, bool)> {
        let inst = &self.ir[value];
        let [a, b, c] = inst.args;
        let (container, offset, count) = match inst.op {
            Ir::UBitField | Ir::SBitField => (a, self.constant(b)? % 32, self.constant(c)? % 32),
            Ir::UShr | Ir::SShr => (a, self.constant(b)? % 32, 32),
            Ir::And => {
                let count = self
                    .constant(b)
                    .filter(|mask| mask.wrapping_add(1).is_power_of_two())?
                    .count_ones();
                let shifted = self
                    .absorbable(a, Ir::UShr)
                    .and_then(|[x, by, _]| Some((x, self.constant(by)? % 32)));
                let (container, offset) = shifted.unwrap_or((a, 0));
                (container, offset, count)
            }
            _ => return None,
        };
        let signed = matches!(inst.op, Ir::SBitField | Ir::SShr);
        (count > 0).then_some((container, offset, count.min(32 - offset), signed))
    }

    fn wide_op(&mut self, op: Ir, is_scalar: bool, args: [Value; 2]) -> Option<Source> {
        let shifts = match op {
            Ir::IAdd | Ir::ISub => {
                return Some(self.wide_sum(
                    op,
                    is_scalar,
                    self.source(args[0]),
                    self.source(args[1]),
                ));
            }
            Ir::Shl => [Op::s_lshl_b64, Op::v_lshlrev_b64],
            Ir::UShr => [Op::s_lshr_b64, Op::v_lshrrev_b64],
            Ir::SShr => [Op::s_ashr_i64, Op::v_ashrrev_i64],
            _ => return None,
        };
        let [a, count] = args.map(|arg| self.source(arg));
        Some(self.either(
            is_scalar,
            shifts,
            &if is_scalar { [a, count] } else { [count, a] },
        ))
    }

    fn wide_sum(&mut self, op: Ir, is_scalar: bool, a: Source, b: Source) -> Source {
        let ops = match (op, is_scalar) {
            (Ir::IAdd, true) => [Op::s_add_u32, Op::s_addc_u32],
            (Ir::IAdd, false) => [Op::v_add_co_u32, Op::v_add_co_ci_u32],
            (_, true) => [Op::s_sub_u32, Op::s_subb_u32],
            (_, false) => [Op::v_sub_co_u32, Op::v_sub_co_ci_u32],
        };
        let ([a_low, a_high], [b_low, b_high]) = (a.halves(), b.halves());
        if is_scalar {
            let highs = [a_high, b_high].map(|high| self.move_to(SGPR, high.word).into());
            let (low, carry) = self.salu_with_scc(ops[0], S1, &[a_low, b_low]);
            return Source::wide(low, self.salu_reading(ops[1], &highs, Some(carry)).word);
        }
        let (low, carry) = self.valu_with_carry(ops[0], Valu::PLAIN, &[a_low, b_low]);
        Source::wide(
            low.word,
            self.valu(ops[1], &[a_high, b_high, carry.into()]).word,
        )
    }
}
