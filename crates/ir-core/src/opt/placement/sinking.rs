//! Moves an instruction down to its uses if that frees as many registers as it keeps busy.

use super::{Placement, variable_args};
use crate::{Block, EntityVec, Op, Space, Terminator, Traits, Type, Value};

impl Placement<'_> {
    /// Users come later than what they use, so one backward sweep has placed them all.
    pub(super) fn sink(&mut self) {
        let function = &*self.function;
        let mut needed_in = EntityVec::filled(Block::NONE, function.value_count());
        let need = |known: &mut Block, block| {
            *known = if *known == Block::NONE {
                block
            } else {
                self.dominators.common(*known, block)
            }
        };
        for block in function.blocks().rev() {
            match function.terminator(block) {
                Terminator::If { condition, .. } => need(&mut needed_in[condition], block),
                _ => {
                    let operands = function
                        .successors(block)
                        .flat_map(|to| function.edge_values(block, to));
                    operands.for_each(|(_, operand)| need(&mut needed_in[operand], block));
                }
            }
            for &value in function.body(block).iter().rev() {
                if self.blocks[value] == Block::NONE {
                    continue;
                }
                if self.is_movable(value) && self.is_worth_sinking(value) {
                    self.blocks[value] =
                        self.outside_inner_loops(needed_in[value], self.blocks[value]);
                    self.is_lazy[value] = function[value].op != Op::Load;
                }
                variable_args(function, value)
                    .for_each(|arg| need(&mut needed_in[arg], self.blocks[value]));
            }
        }
    }

    /// A comparison belongs by the branch or select that can absorb it.
    fn is_worth_sinking(&self, value: Value) -> bool {
        let inst = &self.function[value];
        // A buffer that is read-only here may be written through another binding, so no load waits.
        if inst
            .access()
            .is_some_and(|access| access.space == Space::Buffer)
        {
            return false;
        }
        let competes =
            |&arg: &Value| self.divergence.is_divergent(arg) == self.divergence.is_divergent(value);
        inst.ty == Type::BOOL
            || inst.op.is(Traits::FREE)
            || variable_args(self.function, value).filter(competes).count() <= 1
    }

    /// The latest dominator of `block` that is in no loop which `home` is not in.
    fn outside_inner_loops(&self, block: Block, home: Block) -> Block {
        let inner = self
            .loops
            .around(block)
            .take_while(|inner| !inner.contains(home));
        inner
            .last()
            .map_or(block, |outermost| outermost.header.previous())
    }
}
