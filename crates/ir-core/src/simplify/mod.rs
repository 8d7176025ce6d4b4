//! Algebraic rules, applied to each instruction as it is built.

#[macro_use]
mod rules;

mod choice;
mod conversion;
mod float;
mod integer;
mod slices;
mod special;

use crate::float::{Denormals, encode};
use crate::{Builder, Inst, Op, Operand, Traits, Type, Value};

impl Builder {
    /// A cheaper or more canonical form of `inst`, if a rule gives one.
    pub(crate) fn simplify(&mut self, inst: &Inst) -> Option<Value> {
        if !inst.op.is(Traits::ALU) {
            return special::apply(self, inst);
        }
        let [a, b, c] = inst.args;
        let has_second_order = inst.op.is(Traits::COMMUTES) && self.as_constant(b).is_none();
        [[a, b, c], [b, a, c]][..=usize::from(has_second_order)]
            .iter()
            .find_map(|&args| {
                integer::apply(self, inst, args)
                    .or_else(|| float::apply(self, inst, args))
                    .or_else(|| choice::apply(self, inst, args))
                    .or_else(|| conversion::apply(self, inst, args))
            })
    }

    /// Builds any op with the [`Shift`](crate::Signature::Shift) signature.
    pub(crate) fn shift(&mut self, op: Op, value: Value, count: impl Operand) -> Value {
        let count = count.build(self, Type::I32);
        self.op(op, self.ty(value), &[value, count])
    }

    /// Builds any comparison.
    pub(crate) fn compare(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let args = self.pair(a, b);
        self.op(op, Type::BOOL, &args)
    }

    /// Builds any op with the [`Binary`](crate::Signature::Binary) signature.
    pub(crate) fn binary(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let args = self.pair(a, b);
        self.op(op, self.ty(args[0]), &args)
    }

    /// The comparison that holds exactly where this one does not.
    fn opposite(&self, comparison: Value) -> Option<(Op, [Value; 2])> {
        let (op, [a, b, _]) = self.function.parts(comparison);
        Some(match op {
            Op::IEq => (Op::INe, [a, b]),
            Op::INe => (Op::IEq, [a, b]),
            Op::FEq => (Op::FNe, [a, b]),
            Op::FNe => (Op::FEq, [a, b]),
            Op::ULt => (Op::ULe, [b, a]),
            Op::ULe => (Op::ULt, [b, a]),
            Op::SLt => (Op::SLe, [b, a]),
            Op::SLe => (Op::SLt, [b, a]),
            _ => return None,
        })
    }

    fn are_opposite(&self, a: Value, b: Value) -> bool {
        self.are_opposite_within(a, b, 3)
    }

    fn are_opposite_within(&self, a: Value, b: Value, depth: u32) -> bool {
        let (p, q) = (&self.function[a], &self.function[b]);
        let sides = |order: [usize; 2]| {
            (0..2)
                .all(|side| self.are_opposite_within(p.args[side], q.args[order[side]], depth - 1))
        };
        match (p.op, q.op) {
            (Op::Not, _) => p.args[0] == b,
            (_, Op::Not) => q.args[0] == a,
            (Op::And, Op::Or) | (Op::Or, Op::And) => depth > 0 && (sides([0, 1]) || sides([1, 0])),
            // A comparison with a constant is always made strict.
            (Op::ULt, Op::ULt) => [(p, q), (q, p)].iter().any(|(below, above)| {
                let [limit, floor] =
                    [below.args[1], above.args[0]].map(|bound| self.as_constant(bound));
                below.args[0] == above.args[1]
                    && floor.is_some()
                    && limit.and_then(|limit| limit.checked_sub(1)) == floor
            }),
            _ => self.opposite(a) == Some((q.op, [q.args[0], q.args[1]])),
        }
    }

    fn negate_if(&mut self, negate: bool, condition: Value) -> Value {
        if negate {
            self.not(condition)
        } else {
            condition
        }
    }

    /// Whether to combine instructions into `op`. Combined ops hide their parts from other rules,
    /// so they wait for the last pass.
    fn forms(&self, op: Op, ty: Type) -> bool {
        self.is_final && ty == Type::I32 && self.support.has(op, ty)
    }

    /// Whether the target computes with a narrow value's type in whole words.
    fn widens(&self, value: Value) -> bool {
        self.ty(value).is_narrow() && !self.support.has(Op::IAdd, self.ty(value))
    }

    pub(crate) fn possible_bits(&self, value: Value) -> u64 {
        match (self.ty(value), self.function[value].op) {
            (Type::I64, Op::Const) => self.as_constant(value).unwrap_or(u64::MAX),
            (Type::I64, Op::ZExt) => self.possible_bits(self.function[value].args[0]),
            (Type::I64, _) => u64::MAX,
            _ => self.function.facts(value).bits.into(),
        }
    }

    /// Whether adding `value` cannot change the bits under `mask`.
    fn is_above_mask(&self, value: Value, mask: u64) -> bool {
        self.possible_bits(value).trailing_zeros() >= 64 - mask.leading_zeros()
    }

    pub(crate) fn is_non_negative(&self, value: Value) -> bool {
        self.possible_bits(value) < self.ty(value).sign_bit()
    }

    fn is_below(&self, a: Value, b: Value) -> bool {
        self.ty(a) != Type::I64 && self.function.facts(a).max < self.function.facts(b).min
    }

    fn is_at_most(&self, a: Value, b: Value) -> bool {
        self.ty(a) != Type::I64 && self.function.facts(a).max <= self.function.facts(b).min
    }

    fn is_float(&self, value: Value, number: f64) -> bool {
        self.as_constant(value)
            .is_some_and(|bits| bits == encode(self.ty(value), number))
    }

    /// Whether a float instruction may be replaced by one that is equal over the reals.
    fn is_loose(&self, inst: &Inst) -> bool {
        inst.strictness.is_empty()
            && self.env().float_controls[inst.ty].denormals != Denormals::Flush
    }

    /// Whether an instruction may be regrouped with the one that makes its first operand.
    fn reassociates(&self, inst: &Inst) -> bool {
        self.is_loose(inst) && self.is_loose(&self.function[inst.args[0]])
    }
}
