//! Integer arithmetic on lane 0.

use iced_x86::Code::{self, *};
use ir_core::{Op, Type, Value};
use machine_ir::Operand;

use super::Selector;
use super::operands::{Address, anywhere, register};
use crate::x86::inst::{Condition, Inst, Role, SCALAR, Test, as_immediate, byte, immediate};
use crate::x86::registers::{ACCUMULATOR, REMAINDER};

/// A test, and its operands.
type Question = (Test, [Operand; 2]);

fn condition_of(op: Op) -> Option<Condition> {
    Some(match op {
        Op::IEq => Condition::Equal,
        Op::INe => Condition::NotEqual,
        Op::ULt | Op::UMin => Condition::Below,
        Op::ULe => Condition::NotAbove,
        Op::SLt | Op::SMin => Condition::Less,
        Op::SLe => Condition::NotGreater,
        Op::UMax => Condition::Above,
        Op::SMax => Condition::Greater,
        _ => return None,
    })
}

fn compare(condition: Condition, a: Operand, b: Operand) -> Question {
    if as_immediate(a).is_some() && as_immediate(b).is_none() {
        return compare(condition.mirrored(), b, a);
    }
    let (code, operands) = match as_immediate(b) {
        Some(_) => (Cmp_rm32_imm32, [anywhere(a), b]),
        None => (Cmp_r32_rm32, [register(a), anywhere(b)]),
    };
    (Test { code, condition }, operands)
}

impl Selector<'_> {
    /// The test of a uniform bool. A comparison is repeated rather than kept in a register.
    pub(super) fn condition(&mut self, value: Value) -> Question {
        let opposite = self.function.matches(value, Op::Not).map(|args| args[0]);
        let value = opposite.unwrap_or(value);
        let inst = &self.function[value];
        let (mut test, operands) = match condition_of(inst.op) {
            Some(condition)
                if self.usage[value].rate == self.rate && self.shapes.is_scalar(value) =>
            {
                compare(
                    condition,
                    self.scalar(inst.args[0]),
                    self.scalar(inst.args[1]),
                )
            }
            _ => compare(Condition::NotEqual, self.scalar(value), immediate(0)),
        };
        if opposite.is_some() {
            test.condition = test.condition.negated();
        }
        (test, operands)
    }

    fn choose(&mut self, (test, [a, b]): Question, then: Operand, otherwise: Operand) -> Operand {
        let operands = [a, b, anywhere(then), register(otherwise)];
        self.emit_as(
            Inst::Choose(test),
            SCALAR,
            |result| result.tied(3),
            &operands,
        )
    }

    /// A minimum or maximum.
    pub(super) fn scalar_extreme(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        if let (Op::UMin, Some(a), Some(b)) = (op, as_immediate(a), as_immediate(b)) {
            return immediate(a.min(b));
        }
        let condition = condition_of(op).expect("the op compares");
        self.choose(compare(condition, a, b), a, b)
    }

    /// An instruction that overwrites its first operand.
    fn update(&mut self, code: Code, operands: &[Operand]) -> Operand {
        let displacement = 0;
        self.emit_as(
            Inst::Plain { code, displacement },
            SCALAR,
            |result| result.tied(0),
            operands,
        )
    }

    /// `codes` are the forms with a register or memory, and with an immediate.
    fn scalar_binary(&mut self, codes: [Code; 2], a: Operand, b: Operand) -> Operand {
        match as_immediate(b) {
            Some(_) => self.update(codes[1], &[register(a), b]),
            None => self.update(codes[0], &[register(a), anywhere(b)]),
        }
    }

    pub(super) fn scalar_and(&mut self, a: Operand, b: Operand) -> Operand {
        match as_immediate(a).zip(as_immediate(b)) {
            Some((a, b)) => immediate(a & b),
            None => self.scalar_binary([And_r32_rm32, And_rm32_imm32], a, b),
        }
    }

    pub(super) fn scalar_plus(&mut self, a: Operand, addend: u32) -> Operand {
        match as_immediate(a) {
            Some(a) => immediate(a.wrapping_add(addend)),
            None if addend == 0 => a,
            None => self.read(Lea_r32_m, SCALAR, Address::new(Role::empty(), a, addend)),
        }
    }

    pub(super) fn scalar_add(&mut self, a: Operand, b: Operand) -> Operand {
        match (a.value(), b.value(), as_immediate(b)) {
            (_, _, Some(addend)) => self.scalar_plus(a, addend),
            (Some(_), Some(_), _) => {
                self.plain(Lea_r32_m, SCALAR, &[Role::ADDRESS.on(a), Role::INDEX.on(b)])
            }
            _ => self.scalar_binary([Add_r32_rm32, Add_rm32_imm32], a, b),
        }
    }

    pub(super) fn scalar_times(&mut self, a: Operand, factor: u32) -> Operand {
        match as_immediate(a) {
            Some(a) => immediate(a.wrapping_mul(factor)),
            None if factor.is_power_of_two() => {
                self.scalar_shift(Op::Shl, a, immediate(factor.ilog2()))
            }
            None => self.plain(
                Imul_r32_rm32_imm32,
                SCALAR,
                &[anywhere(a), immediate(factor)],
            ),
        }
    }

    pub(super) fn scalar_shift(&mut self, op: Op, a: Operand, count: Operand) -> Operand {
        let (by_register, by_immediate) = match op {
            Op::Shl => (VEX_Shlx_r32_rm32_r32, Shl_rm32_imm8),
            Op::UShr => (VEX_Shrx_r32_rm32_r32, Shr_rm32_imm8),
            _ => (VEX_Sarx_r32_rm32_r32, Sar_rm32_imm8),
        };
        match as_immediate(count) {
            Some(count) => self.update(by_immediate, &[register(a), byte(count as u8 % 32)]),
            None => self.plain(by_register, SCALAR, &[anywhere(a), register(count)]),
        }
    }

    /// The moves clear the upper halves.
    fn scalar_high_product(&mut self, a: Operand, b: Operand) -> Operand {
        let factors = [a, b]
            .map(|factor| Role::WIDE.on(self.plain(Mov_r32_rm32, SCALAR, &[anywhere(factor)])));
        let product = self.update(Imul_r64_rm64, &factors);
        self.update(Shr_rm64_imm8, &[Role::WIDE.on(product), byte(32)])
    }

    fn scalar_divide(&mut self, a: Operand, b: Operand) -> Operand {
        let quotient = self.b.value(SCALAR).operand();
        let results = [
            quotient.fixed(ACCUMULATOR),
            self.b.temporary(SCALAR).fixed(REMAINDER),
        ];
        self.b.push(
            Inst::Divide,
            &results,
            &[register(a).fixed(ACCUMULATOR), anywhere(b)],
        );
        quotient
    }

    /// Gives nothing for an op that only vectors have.
    pub(super) fn scalar_op(&mut self, value: Value) -> Option<Operand> {
        let inst = self.function[value];
        if inst.op == Op::Select {
            let [then, otherwise] = [1, 2].map(|index| self.scalar(inst.args[index]));
            let question = self.condition(inst.args[0]);
            return Some(self.choose(question, then, otherwise));
        }
        let a = self.scalar(inst.args[0]);
        let b = self
            .function
            .args(value)
            .get(1)
            .map_or(a, |&b| self.scalar(b));
        // The first operand is overwritten, so a constant is better second.
        let (first, second) = if a.value().is_none() && b.value().is_some() {
            (b, a)
        } else {
            (a, b)
        };
        Some(match inst.op {
            Op::IAdd => self.scalar_add(first, second),
            Op::ISub => self.scalar_binary([Sub_r32_rm32, Sub_rm32_imm32], a, b),
            Op::IMul => match as_immediate(second) {
                Some(factor) => self.scalar_times(first, factor),
                None => self.update(Imul_r32_rm32, &[register(first), anywhere(second)]),
            },
            Op::UMulHigh => self.scalar_high_product(a, b),
            Op::UDiv => self.scalar_divide(a, b),
            Op::And => self.scalar_and(first, second),
            Op::Or => self.scalar_binary([Or_r32_rm32, Or_rm32_imm32], first, second),
            Op::Xor => self.scalar_binary([Xor_r32_rm32, Xor_rm32_imm32], first, second),
            Op::Not => self.update(Not_rm32, &[register(a)]),
            Op::Shl | Op::UShr | Op::SShr => self.scalar_shift(inst.op, a, b),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => self.scalar_extreme(inst.op, a, b),
            Op::ZExt | Op::AnyExt => self.scalar_and(a, immediate(1)),
            op if inst.ty == Type::BOOL => {
                let question = compare(condition_of(op)?, a, b);
                self.choose(question, immediate(u32::MAX), immediate(0))
            }
            _ => return None,
        })
    }
}
