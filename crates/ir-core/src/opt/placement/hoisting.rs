//! Takes invariants out of loops, until a loop has gained its share of live values.

use super::{Placement, variable_args};
use crate::{EntityVec, LoopId, Op, Type};

impl Placement<'_> {
    pub(super) fn hoist(&mut self) {
        if self.loops.all().is_empty() {
            return;
        }
        let function = &*self.function;
        let mut uses_left = function.use_counts();
        // Counts of live values are kept apart for the uniform and the divergent.
        let class = |value| usize::from(self.divergence.is_divergent(value));
        let mut gained = EntityVec::<LoopId, [i32; 2]>::filled([0; 2], self.loops.all().len());
        for &value in function.values() {
            let home = self.blocks[value];
            let args = variable_args(function, value);
            let is_invariant = |blocks: &EntityVec<_, _>| {
                let around = self.loops.around(blocks[value])?;
                args.clone()
                    .all(|arg| blocks[arg] < around.header)
                    .then_some(around.header.previous())
            };
            // A comparison is worth more by the branch or select that can absorb it.
            if is_invariant(&self.blocks).is_none()
                || !self.is_movable(value)
                || function.ty(value) == Type::BOOL
            {
                continue;
            }
            let mut change = [0; 2];
            // A tuple has paid for its elements.
            if function[value].op != Op::Extract {
                change[class(value)] += function.ty(value).count() as i32;
                args.clone()
                    .filter(|&arg| uses_left[arg] == 1)
                    .for_each(|arg| change[class(arg)] -= function.ty(arg).count() as i32);
            }
            while let Some(preheader) = is_invariant(&self.blocks) {
                let gained = &mut gained[self.loops.id_around(self.blocks[value])];
                let after = [gained[0] + change[0], gained[1] + change[1]];
                if change[class(value)] > 0
                    && after[class(value)] > self.tuning.hoist_limits[class(value)] as i32
                {
                    break;
                }
                *gained = after;
                self.blocks[value] = preheader;
            }
            if self.blocks[value] != home {
                args.for_each(|arg| uses_left[arg] -= 1);
            }
        }
    }
}
