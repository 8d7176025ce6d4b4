//! Integer instructions that absorb the instruction of an operand, or are cheaper for small ones.

use ir_core::{Op as Ir, Type, Value};

use super::Selector;
use super::source::{Source, Word};
use crate::isa::Op;

/// The opcodes that compute `outer(inner(a, b), c)`, best first, with their inner ops.
fn fused_ops(outer: Ir) -> &'static [(Ir, Op)] {
    match outer {
        Ir::IAdd => &[
            (Ir::Shl, Op::v_lshl_add_u32),
            (Ir::Xor, Op::v_xad_u32),
            (Ir::IAdd, Op::v_add3_u32),
        ],
        Ir::Or => &[
            (Ir::Shl, Op::v_lshl_or_b32),
            (Ir::And, Op::v_and_or_b32),
            (Ir::Or, Op::v_or3_b32),
        ],
        Ir::Xor => &[(Ir::Xor, Op::v_xor3_b32)],
        Ir::Shl => &[(Ir::IAdd, Op::v_add_lshl_u32)],
        Ir::UMin => &[(Ir::UMin, Op::v_min3_u32), (Ir::UMax, Op::v_maxmin_u32)],
        Ir::UMax => &[(Ir::UMax, Op::v_max3_u32), (Ir::UMin, Op::v_minmax_u32)],
        Ir::SMin => &[(Ir::SMin, Op::v_min3_i32), (Ir::SMax, Op::v_maxmin_i32)],
        Ir::SMax => &[(Ir::SMax, Op::v_max3_i32), (Ir::SMin, Op::v_minmax_i32)],
        _ => &[],
    }
}

impl Selector<'_> {
    /// The two ways round of a commutative op's operands.
    fn orders(&self, value: Value) -> [[Value; 2]; 2] {
        let [a, b, _] = self.ir[value].args;
        [[a, b], [b, a]]
    }

    pub(super) fn combine_scalar(&mut self, value: Value) -> Option<Source> {
        const SHIFTED_ADDS: [Op; 4] = [
            Op::s_lshl1_add_u32,
            Op::s_lshl2_add_u32,
            Op::s_lshl3_add_u32,
            Op::s_lshl4_add_u32,
        ];
        let outer = self.ir[value].op;
        if !matches!(outer, Ir::IAdd | Ir::And | Ir::Or) {
            return None;
        }
        self.orders(value).into_iter().find_map(|[inner, other]| {
            let (op, operands) = if outer == Ir::IAdd {
                let [x, count, _] = self.absorbable(inner, Ir::Shl)?;
                (
                    *SHIFTED_ADDS.get(self.constant(count)?.checked_sub(1)? as usize)?,
                    [x, other],
                )
            } else {
                let op = if outer == Ir::And {
                    Op::s_and_not1_b32
                } else {
                    Op::s_or_not1_b32
                };
                (op, [other, self.absorbable(inner, Ir::Not)?[0]])
            };
            self.isa
                .has(op)
                .then(|| self.salu(op, &operands.map(|operand| self.source(operand))))
        })
    }

    pub(super) fn combine_vector(&mut self, value: Value) -> Option<Source> {
        let outer = self.ir[value].op;
        let orders = self.orders(value);
        let special = match outer {
            Ir::IMul => return self.cheap_product(orders[0]),
            Ir::UMulHigh if orders[0].iter().all(|&it| self.ir.facts(it).max < 1 << 24) => {
                return Some(self.valu(Op::v_mul_hi_u32_u24, &orders[0].map(|it| self.source(it))));
            }
            Ir::IAdd => orders
                .into_iter()
                .find_map(|[inner, other]| self.accumulate(inner, other)),
            Ir::ISub => self.with_carry(Op::v_sub_co_ci_u32, orders[0][0], orders[0][1]),
            Ir::And | Ir::Or => orders.into_iter().find_map(|[inner, other]| {
                let [mask, other] =
                    [self.absorbable(inner, Ir::Not)?[0], other].map(|it| self.source(it));
                let arms = if outer == Ir::And {
                    [0.into(), other]
                } else {
                    [other, u32::MAX.into()]
                };
                self.try_valu(Op::v_bfi_b32, &[mask, arms[0], arms[1]])
            }),
            Ir::UMin | Ir::UMax | Ir::SMin | Ir::SMax => self.clamp(outer, orders[0]),
            _ => None,
        };
        let orders = &orders[..if outer == Ir::Shl { 1 } else { 2 }];
        let mut candidates = fused_ops(outer)
            .iter()
            .flat_map(|fused| orders.iter().map(move |order| (*fused, *order)));
        special.or_else(|| {
            candidates.find_map(|((inner_op, op), [inner, other])| {
                let [a, b, _] = self.absorbable(inner, inner_op)?;
                self.try_valu(op, &[a, b, other].map(|it| self.source(it)))
            })
        })
    }

    /// `min(max(x, low), high)` or `max(min(x, high), low)`, with constant bounds.
    fn clamp(&mut self, outer: Ir, [inner, outer_bound]: [Value; 2]) -> Option<Source> {
        let (inner_op, op, sign) = match outer {
            // A number that is not negative has one minimum either way.
            Ir::UMin
                if self.ir[inner].op == Ir::SMax
                    && self.ir.facts(inner).is_non_negative(Type::I32) =>
            {
                (Ir::SMax, Op::v_med3_i32, 1 << 31)
            }
            Ir::UMin => (Ir::UMax, Op::v_med3_u32, 0),
            Ir::UMax => (Ir::UMin, Op::v_med3_u32, 0),
            Ir::SMin => (Ir::SMax, Op::v_med3_i32, 1 << 31),
            _ => (Ir::SMin, Op::v_med3_i32, 1 << 31),
        };
        let [x, inner_bound, _] = self.absorbable(inner, inner_op)?;
        let is_rising = self.constant(inner_bound)? ^ sign < self.constant(outer_bound)? ^ sign;
        (is_rising == matches!(outer, Ir::UMin | Ir::SMin))
            .then(|| self.valu(op, &[x, inner_bound, outer_bound].map(|it| self.source(it))))
    }

    /// Whether a 24-bit multiplication can read both factors: as signed, or else as unsigned.
    fn as_24_bits(&self, factors: [Value; 2]) -> Option<bool> {
        let is_unsigned =
            |value: &Value| self.ir.facts(*value).max < 1 << 24 || self.ir[*value].op == Ir::AnyExt;
        let is_signed = |value: &Value| {
            let (inst, facts) = (&self.ir[*value], self.ir.facts(*value));
            match inst.op {
                Ir::SExt | Ir::AnyExt => true,
                Ir::SBitField => self.constant(inst.args[2]).is_some_and(|count| count <= 24),
                Ir::SShr => self
                    .constant(inst.args[1])
                    .is_some_and(|count| count % 32 >= 8),
                _ => facts.max < 1 << 23 || facts.min >= u32::MAX << 23,
            }
        };
        if factors.iter().all(is_unsigned) {
            Some(false)
        } else {
            factors.iter().all(is_signed).then_some(true)
        }
    }

    /// A product that avoids the slow `v_mul_lo_u32`.
    fn cheap_product(&mut self, factors: [Value; 2]) -> Option<Source> {
        let [a, b] = factors.map(|it| self.source(it));
        if let Some(signed) = self.as_24_bits(factors) {
            return Some(self.valu(
                if signed {
                    Op::v_mul_i32_i24
                } else {
                    Op::v_mul_u32_u24
                },
                &[a, b],
            ));
        }
        let step = self.constant(factors[1])?.wrapping_sub(1);
        self.try_valu(
            Op::v_lshl_add_u32,
            &[
                a,
                step.checked_ilog2()
                    .filter(|_| step.is_power_of_two())?
                    .into(),
                a,
            ],
        )
    }

    /// `inner + other`, where the instruction for `inner` can add.
    fn accumulate(&mut self, inner: Value, other: Value) -> Option<Source> {
        let op = self.ir[inner].op;
        let [a, b, _] = self.absorbable(inner, op)?;
        let addend = self.source(other);
        match op {
            Ir::ZExt => self.with_carry(Op::v_add_co_ci_u32, other, inner),
            Ir::UDot4 | Ir::SDot4 | Ir::SUDot4
                if self.constant(self.ir[inner].args[2]) == Some(0) =>
            {
                Some(self.dot(op, [self.source(a), self.source(b), addend]))
            }
            Ir::BitCount => self.try_valu(Op::v_bcnt_u32_b32, &[self.source(a), addend]),
            Ir::Shl if !self.isa.has(Op::v_lshl_add_u32) && self.ir.facts(a).max < 1 << 24 => {
                let factor = 1 << self.constant(b).filter(|&count| count < 24)?;
                self.try_valu(Op::v_mad_u32_u24, &[self.source(a), factor.into(), addend])
            }
            Ir::IMul => {
                let [x, y] = [a, b].map(|it| self.source(it));
                if let Some(signed) = self.as_24_bits([a, b]) {
                    return self.try_valu(
                        if signed {
                            Op::v_mad_i32_i24
                        } else {
                            Op::v_mad_u32_u24
                        },
                        &[x, y, addend],
                    );
                }
                // This is as slow as `v_mul_lo_u32`, so it serves a product that has no other use.
                let is_worth_it = self.is_private(inner) && !self.survey.is_scalar(inner);
                let addend = match addend.word {
                    Word::Const(bits) => Source::wide_constant(bits as i32 as u64),
                    word => Source::wide(word, Word::Undefined),
                };
                let product =
                    is_worth_it.then(|| self.try_valu(Op::v_mad_u64_u32, &[x, y, addend]))??;
                Some(product.word.into())
            }
            _ => None,
        }
    }

    /// Adds or subtracts a divergent boolean as a carry.
    fn with_carry(&mut self, op: Op, number: Value, bit: Value) -> Option<Source> {
        let [condition, ..] = self.absorbable(bit, Ir::ZExt)?;
        let (mask, number) = (self.mask(condition), self.source(number));
        (self.ir.ty(condition) == Type::BOOL
            && !mask.inverted
            && number.is_vgpr()
            && !self.survey.is_scalar(bit))
        .then(|| self.valu(op, &[number, 0.into(), mask.word.into()]))
    }
}
