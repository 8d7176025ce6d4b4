//! Lays instructions out in their chosen blocks, in their old order but for the lazy ones.

use super::Placement;
use crate::{Block, Terminator, Value};

impl Placement<'_> {
    pub(super) fn schedule(&mut self) {
        let mut sorted = self.function.order.clone();
        sorted.sort_by_key(|&value| self.blocks[value]);
        let mut rest = sorted.as_slice();
        let mut order = Vec::with_capacity(sorted.len());
        let mut stack = Vec::new();
        for block in self.function.blocks() {
            let count = rest
                .iter()
                .take_while(|&&value| self.blocks[value] == block)
                .count();
            let members;
            (members, rest) = rest.split_at(count);
            let start = order.len() as u32;
            for &phi in self.function.phis(block) {
                self.blocks[phi] = Block::NONE;
                order.push(phi);
            }
            let condition = match self.function.terminator(block) {
                Terminator::If { condition, .. } => Some(condition),
                _ => None,
            };
            for lazy in [false, true] {
                for &value in members {
                    if self.is_lazy[value] == lazy && !(lazy && Some(value) == condition) {
                        self.emit(value, block, &mut stack, &mut order);
                    }
                }
            }
            condition
                .into_iter()
                .for_each(|last| self.emit(last, block, &mut stack, &mut order));
            self.function.blocks[block].insts = start..order.len() as u32;
        }
        self.function.order = order;
    }

    /// Appends an instruction that still waits in `block`, after its waiting operands.
    fn emit(&mut self, value: Value, block: Block, stack: &mut Vec<Value>, order: &mut Vec<Value>) {
        stack.extend((self.blocks[value] == block).then_some(value));
        while let Some(&top) = stack.last() {
            match self
                .function
                .args(top)
                .iter()
                .find(|&&arg| self.blocks[arg] == block)
            {
                Some(&waiting) => stack.push(waiting),
                None => {
                    self.blocks[top] = Block::NONE;
                    order.extend(stack.pop());
                }
            }
        }
    }
}
