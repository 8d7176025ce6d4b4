//! Numbers values once more, now that they have moved, and lets nearby branches share one copy.
//!
//! If neither of two equal instructions dominates the other, the first moves up to the block that
//! dominates both. It then lives across what lies between them, so they must be close.

use super::{Placement, variable_args};
use crate::{Block, EntityVec, MaskId, Op, Terminator, Type, Value, ValueTable};

/// How many instructions a shared value may have to live across.
const NEARBY: usize = 96;

impl Placement<'_> {
    pub(super) fn share(&mut self) {
        let count = self.function.values().len();
        let mut table = ValueTable::<Value, Value>::with_capacity(count);
        let mut renamed: EntityVec<Value, Value> =
            (0..self.function.value_count()).map(Value::new).collect();
        let mut last_wanted = EntityVec::filled(0, self.function.value_count());
        for position in 0..count {
            let value = self.function.order[position];
            if self.function[value].op == Op::Phi {
                continue;
            }
            self.function
                .args_mut(value)
                .iter_mut()
                .for_each(|arg| *arg = renamed[*arg]);
            if !self.is_movable(value) {
                continue;
            }
            let (function, here) = (&*self.function, self.blocks[value]);
            let mut place = Block::NONE;
            let same = |other| function.are_equal(&function[value], &function[other]);
            let can_share = |other: Value| {
                let is_near =
                    position - last_wanted[other] <= NEARBY && function.ty(value) != Type::BOOL;
                self.shared_place(other, here, is_near)
                    .inspect(|&block| place = block)
                    .is_some()
            };
            if let Some(other) = table.find_or_insert(
                function.hash(&function[value]),
                (value, value, MaskId::ANY),
                same,
                can_share,
            ) {
                (self.blocks[other], self.blocks[value]) = (place, Block::NONE);
                renamed[value] = other;
                let strictness = self.function[value].strictness;
                self.function.add_strictness(other, strictness);
            }
            last_wanted[renamed[value]] = position;
        }
        self.rename_on_edges(&renamed);
    }

    /// A block from which `earlier` can serve both its own users and those in `here`.
    fn shared_place(&self, earlier: Value, here: Block, is_near: bool) -> Option<Block> {
        let there = self.blocks[earlier];
        let common = self.dominators.common(there, here);
        // A value may not leave a loop, and hoisting has already judged whether it should.
        let stays_in_loops = self.loops.stays_within(here, there);
        let has_operands = variable_args(self.function, earlier)
            .all(|arg| self.dominators.dominates(self.blocks[arg], common));
        let may_move = has_operands
            && (is_near || common == here)
            && self.loops.innermost(common) == self.loops.innermost(there);
        (stays_in_loops && (common == there || may_move)).then_some(common)
    }

    /// Phis come last, because a back edge brings a value that is numbered after its phi.
    fn rename_on_edges(&mut self, renamed: &EntityVec<Value, Value>) {
        for block in self.function.blocks() {
            for index in 0..self.function.phis(block).len() {
                let phi = self.function.phis(block)[index];
                self.function
                    .args_mut(phi)
                    .iter_mut()
                    .for_each(|arg| *arg = renamed[*arg]);
            }
            if let Terminator::If { condition, .. } = &mut self.function.blocks[block].terminator {
                *condition = renamed[*condition];
            }
        }
    }
}
