//! Conditions, and the nesting counter that decides which lanes run.

use backend_agx::isa::{FloatCondition, INVERTED, IntCondition, Modifier, Operand, Size};

use super::Fault;
use super::registers::mask_where;
use super::simd_group::Step;

const COUNTER: Operand = Operand::register(0, Size::Half);
const SIGNED: u32 = 4;

impl Step<'_, '_> {
    /// The lanes, active or not, where the first two sources satisfy the instruction's condition.
    pub(super) fn condition(&self) -> u32 {
        let [a, b, ..] = self.instruction.sources;
        let is_float = self.instruction.operation.has(Modifier::FloatCondition);
        let code = self.get(if is_float {
            Modifier::FloatCondition
        } else {
            Modifier::IntCondition
        });
        let holds = if is_float {
            let (a, b) = (self.read_float(a), self.read_float(b));
            let second_is_nan = || mask_where(|i| b[i].is_nan() && !a[i].is_nan());
            match FloatCondition::from_bits(code & !INVERTED) {
                Some(FloatCondition::Less) => mask_where(|i| a[i] < b[i]),
                Some(FloatCondition::Greater) => mask_where(|i| a[i] > b[i]),
                Some(FloatCondition::LessEqual) => mask_where(|i| a[i] <= b[i]),
                Some(FloatCondition::GreaterEqual) => mask_where(|i| a[i] >= b[i]),
                Some(FloatCondition::LessOrNanSecond) => {
                    mask_where(|i| a[i] < b[i]) | second_is_nan()
                }
                Some(FloatCondition::GreaterOrNanSecond) => {
                    mask_where(|i| a[i] > b[i]) | second_is_nan()
                }
                _ => mask_where(|i| a[i] == b[i]),
            }
        } else {
            let [a, b] = [a, b].map(|source| self.read_wide(source, code & SIGNED != 0));
            match IntCondition::from_bits(code & !(INVERTED | SIGNED)) {
                Some(IntCondition::UnsignedLess) => mask_where(|i| a[i] < b[i]),
                Some(IntCondition::UnsignedGreater) => mask_where(|i| a[i] > b[i]),
                _ => mask_where(|i| a[i] == b[i]),
            }
        };
        if code & INVERTED == 0 { holds } else { !holds }
    }

    /// Runs `if`, `else`, `while` or `pop_exec`, which act on inactive lanes too.
    pub(super) fn update_exec_stack(&mut self) -> Result<(), Fault> {
        if !self.group.registers.is_written(0) {
            return Err(Fault::CounterUnset);
        }
        self.group.registers.check_no_load()?;
        self.group.registers.acquire(COUNTER, self.group.launched)?;
        let (opcode, nest) = (self.instruction.opcode(), self.get(Modifier::Nest));
        let (holds, old) = (self.condition(), self.read(COUNTER));
        let new = std::array::from_fn(|lane| {
            opcode
                .next_depth(old[lane] as u16, nest as u16, holds >> lane & 1 == 1)
                .into()
        });
        self.group.registers.write(COUNTER, &new, u32::MAX);
        self.group.active = self.group.launched & mask_where(|lane| new[lane] == 0);
        Ok(())
    }
}
