//! Compares, which exist only fused into a select, a ballot or an exec-stack instruction.

use ir_core::{Inst, Op, Type, Value};

use super::bits::Extension;
use super::{Selector, part_size};
use crate::isa::{FloatCondition, INVERTED, IntCondition, Modifier, Opcode, Operation, Size};
use crate::machine::Source;

/// How many links of a chain of `and` or `or` one condition absorbs.
const CHAIN_DEPTH: u32 = 3;

#[derive(Clone, Copy)]
pub(super) struct Condition {
    pub(super) is_float: bool,
    /// An [`IntCondition`] or a [`FloatCondition`].
    pub(super) code: u32,
    pub(super) sources: [Source; 2],
}

impl Condition {
    pub(super) fn int(code: IntCondition, a: Source, b: Source) -> Self {
        Self {
            is_float: false,
            code: code.into(),
            sources: [a, b],
        }
    }

    pub(super) fn float(code: FloatCondition, a: Source, b: Source) -> Self {
        Self {
            is_float: true,
            code: code.into(),
            sources: [a, b],
        }
    }

    pub(super) fn nonzero(source: Source) -> Self {
        Self::int(
            IntCondition::NotEqual,
            source.as_integer(),
            Source::immediate(0),
        )
    }

    pub(super) fn inverted(self) -> Self {
        Self {
            code: self.code ^ INVERTED,
            ..self
        }
    }

    /// Whichever of two opcodes takes this kind of condition, with `code` as that.
    fn operation(self, int: Opcode, float: Opcode, code: u32) -> Operation {
        match self.is_float {
            true => float.with(Modifier::FloatCondition, code),
            false => int.with(Modifier::IntCondition, code),
        }
    }

    pub(super) fn opening_if(self) -> Operation {
        self.operation(Opcode::IfInt, Opcode::IfFloat, self.code)
            .with(Modifier::Nest, 1u32)
    }

    /// For an integer condition, its outcome when both sources are the same.
    fn holds_for_equals(self) -> bool {
        let is_equality = self.code & !INVERTED == IntCondition::Equal as u32;
        is_equality == (self.code & INVERTED == 0)
    }
}

impl Selector<'_> {
    /// A condition that holds where the bool `value` does.
    pub(super) fn condition(&mut self, value: Value) -> Condition {
        self.chained_condition(value, CHAIN_DEPTH)
    }

    fn chained_condition(&mut self, value: Value, depth: u32) -> Condition {
        let inst = &self.ir[value];
        let fused = match inst.op {
            Op::Not if depth > 0 => {
                Some(self.chained_condition(inst.args[0], depth - 1).inverted())
            }
            Op::And | Op::Or if depth > 0 && self.is_absorbable(value) => {
                self.short_circuit(inst, depth - 1)
            }
            Op::Elect => Some(Condition::nonzero(self.part(value, 1)).inverted()),
            _ => self.compare(inst),
        };
        fused.unwrap_or_else(|| Condition::nonzero(self.part(value, 0)))
    }

    fn compare(&self, inst: &Inst) -> Option<Condition> {
        let [a, b, _] = inst.args;
        let int = |code, extension| {
            Condition::int(code, self.integer(a, extension), self.integer(b, extension))
        };
        let float = |code| Condition::float(code, self.float(a, true), self.float(b, true));
        Some(match inst.op {
            Op::IEq => int(IntCondition::Equal, Extension::Zero),
            Op::INe => int(IntCondition::NotEqual, Extension::Zero),
            Op::ULt => int(IntCondition::UnsignedLess, Extension::Zero),
            Op::ULe => int(IntCondition::UnsignedNotGreater, Extension::Zero),
            Op::SLt => int(IntCondition::SignedLess, Extension::Sign),
            Op::SLe => int(IntCondition::SignedNotGreater, Extension::Sign),
            Op::FEq => float(FloatCondition::Equal),
            Op::FNe => float(FloatCondition::NotEqual),
            Op::FLt => float(FloatCondition::Less),
            Op::FLe => float(FloatCondition::LessEqual),
            _ => return None,
        })
    }

    /// `p && x < y` is `(p ? x : y) < y`, and `p || x <= y` is `(p ? y : x) <= y`: one select
    /// in place of two.
    fn short_circuit(&mut self, inst: &Inst, depth: u32) -> Option<Condition> {
        let is_or = inst.op == Op::Or;
        let [a, b, _] = inst.args;
        let (first, last, mut condition) =
            [(a, b), (b, a)].into_iter().find_map(|(first, last)| {
                let condition = self
                    .compare(&self.ir[last])
                    .filter(|_| self.use_counts[last] == 1)?;
                (!condition.is_float && condition.holds_for_equals() == is_or)
                    .then_some((first, last, condition))
            })?;
        let [x, y] = [0, 1].map(|index| self.part(self.ir[last].args[index], 0));
        let decided = self.chained_condition(first, depth);
        condition.sources[0] = self.choose(if is_or { decided.inverted() } else { decided }, x, y);
        Some(condition)
    }

    /// `if condition { then } else { otherwise }`, for two sources of one size.
    pub(super) fn choose(
        &mut self,
        condition: Condition,
        then: Source,
        otherwise: Source,
    ) -> Source {
        debug_assert_eq!(then.size, otherwise.size);
        let operation = condition.operation(
            Opcode::IntSelect,
            Opcode::FloatSelect,
            condition.code & !INVERTED,
        );
        let [a, b] = condition.sources;
        let [x, y] = if condition.code & INVERTED == 0 {
            [then, otherwise]
        } else {
            [otherwise, then]
        };
        self.emit(
            operation,
            then.size,
            [a, b, x.or_immediate(), y.or_immediate()],
        )
    }

    pub(super) fn truth(&mut self, condition: Condition, size: Size) -> Source {
        self.choose(
            condition,
            Source::literal(1, size),
            Source::literal(0, size),
        )
    }

    /// A compare, or its complement, as a bool.
    pub(super) fn select_truth(&mut self, value: Value) -> Source {
        let condition = self.condition(value);
        self.truth(condition, Size::Half)
    }

    pub(super) fn select_logic(&mut self, value: Value, inst: &Inst) -> Source {
        if inst.op == Op::Not {
            return self.select_truth(value);
        }
        let [tested, other] = self.best_tested_first(inst);
        let (condition, other) = (self.condition(tested), self.part(other, 0));
        match inst.op {
            Op::And => self.choose(condition, other, Source::literal(0, Size::Half)),
            _ => self.choose(condition, Source::literal(1, Size::Half), other),
        }
    }

    /// The operands of a logical op, led by the one that gains more from becoming a condition.
    fn best_tested_first(&self, inst: &Inst) -> [Value; 2] {
        let gain = |value: Value| {
            let op = self.ir[value].op;
            (
                op == Op::Not || op.signature() == ir_core::Signature::Compare,
                self.use_counts[value] == 1,
            )
        };
        let [a, b, _] = inst.args;
        if gain(a) > gain(b) { [a, b] } else { [b, a] }
    }

    pub(super) fn select_choice(&mut self, inst: &Inst) -> Source {
        let [mut tested, then, otherwise] = inst.args;
        let (mut then, mut otherwise) = (self.part(then, 0), self.part(otherwise, 0));
        let logic = &self.ir[tested];
        if matches!(logic.op, Op::And | Op::Or) && self.is_absorbable(tested) {
            // Two selects cost less than making the bool.
            let inner = self.condition(logic.args[1]);
            let inner = self.choose(inner, then, otherwise);
            *(if logic.op == Op::And {
                &mut then
            } else {
                &mut otherwise
            }) = inner;
            tested = logic.args[0];
        }
        let condition = self.condition(tested);
        self.choose(condition, then, otherwise)
    }

    pub(super) fn select_extreme(&mut self, inst: &Inst) -> Source {
        let [a, b] = [0, 1].map(|index| self.part(inst.args[index], 0));
        self.extreme(inst.op, a, b)
    }

    /// An integer minimum or maximum.
    pub(super) fn extreme(&mut self, op: Op, a: Source, b: Source) -> Source {
        let code = match op {
            Op::UMin => IntCondition::UnsignedLess,
            Op::UMax => IntCondition::UnsignedGreater,
            Op::SMin => IntCondition::SignedLess,
            _ => IntCondition::SignedGreater,
        };
        self.choose(
            Condition::int(code, a.or_immediate(), b.or_immediate()),
            a,
            b,
        )
    }

    /// A bool as the integer 0 or 1.
    pub(super) fn select_widened_truth(&mut self, value: Value, to: Type) -> Source {
        let condition = self.condition(value);
        self.truth(condition, part_size(to))
    }
}
