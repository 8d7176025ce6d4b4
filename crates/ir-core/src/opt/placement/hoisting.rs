//! Takes invariants out of loops, until a loop has gained its share of live values.

use super::{Placement, variable_args};
use crate::{EntityVec, LoopId, Op, Type, Value};

/// Counts of live values: the uniform, then the divergent.
type Live = [i32; 2];

impl Placement<'_> {
    pub(super) fn hoist(&mut self) {
        if self.loops.all().is_empty() {
            return;
        }
        let mut uses_left = self.function.use_counts();
        let mut gained = EntityVec::<LoopId, Live>::filled([0; 2], self.loops.all().len());
        for &value in self.function.values() {
            // A comparison is worth more by the branch or select that can absorb it.
            if self.invariant_in(value).is_none()
                || !self.is_movable(value)
                || self.function.ty(value) == Type::BOOL
            {
                continue;
            }
            let (home, kind) = (self.blocks[value], self.kind(value));
            let change = self.change_by_hoisting(value, &uses_left);
            while let Some(id) = self.invariant_in(value) {
                let after = [0, 1].map(|kind| gained[id][kind] + change[kind]);
                if change[kind] > 0 && after[kind] > self.tuning.hoist_limits[kind] as i32 {
                    break;
                }
                gained[id] = after;
                self.blocks[value] = self.loops[id].header.previous();
            }
            if self.blocks[value] != home {
                variable_args(self.function, value).for_each(|arg| uses_left[arg] -= 1);
            }
        }
    }

    /// Which count of [`Live`] a value belongs to.
    fn kind(&self, value: Value) -> usize {
        self.divergence.is_divergent(value).into()
    }

    /// The innermost loop around a value, if all its operands are made before that loop.
    fn invariant_in(&self, value: Value) -> Option<LoopId> {
        let id = self.loops.innermost(self.blocks[value])?;
        let is_outside = |arg| self.blocks[arg] < self.loops[id].header;
        variable_args(self.function, value)
            .all(is_outside)
            .then_some(id)
    }

    /// The value then lives through the loop, but the operands that only it uses no longer do.
    fn change_by_hoisting(&self, value: Value, uses_left: &EntityVec<Value, u32>) -> Live {
        let size = |value| self.function.ty(value).count() as i32;
        let mut change = [0; 2];
        // A tuple has paid for its elements.
        if self.function[value].op != Op::Extract {
            change[self.kind(value)] += size(value);
            for arg in variable_args(self.function, value).filter(|&arg| uses_left[arg] == 1) {
                change[self.kind(arg)] -= size(arg);
            }
        }
        change
    }
}
