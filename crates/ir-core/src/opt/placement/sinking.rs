//! Moves instructions down to their uses, if that frees as many registers as it keeps busy.

use super::{Placement, variable_args};
use crate::{Block, EntityVec, Op, Space, Terminator, Traits, Type, Value};

/// For each value, the latest block that dominates the uses seen so far.
type Needs = EntityVec<Value, Block>;

/// A block's tail is what it computes for later blocks alone.
#[derive(Clone, Copy, Default)]
struct Role {
    /// The block in whose tail the value is.
    tail_of: Option<Block>,
    is_used_by_rest: bool,
    /// The last block whose tail counted it as an input.
    input_of: Option<Block>,
}

impl Placement<'_> {
    /// Users come later than what they use, so one backward sweep has placed them all.
    pub(super) fn sink(&mut self) {
        let function = &*self.function;
        let mut needs = Needs::filled(Block::NONE, function.value_count());
        let mut roles = EntityVec::new();
        let need = |known: &mut Block, block| {
            *known = if *known == Block::NONE {
                block
            } else {
                self.dominators.common(*known, block)
            }
        };
        for block in function.blocks().rev() {
            match function.terminator(block) {
                Terminator::If { condition, .. } => need(&mut needs[condition], block),
                _ => {
                    let operands = function
                        .successors(block)
                        .flat_map(|to| function.edge_values(block, to));
                    operands.for_each(|(_, operand)| need(&mut needs[operand], block));
                }
            }
            let sinks_tail = self.has_spreading_tail(block, &needs, &mut roles);
            for &value in function.body(block).iter().rev() {
                if self.blocks[value] == Block::NONE {
                    continue;
                }
                if sinks_tail && roles[value].tail_of == Some(block)
                    || self.may_sink(value) && self.is_worth_sinking(value)
                {
                    self.blocks[value] = self.outside_inner_loops(needs[value], self.blocks[value]);
                    self.is_lazy[value] = function[value].op != Op::Load;
                }
                variable_args(function, value)
                    .for_each(|arg| need(&mut needs[arg], self.blocks[value]));
            }
        }
    }

    /// A buffer that is read-only here may be written through another binding, so no load waits.
    fn may_sink(&self, value: Value) -> bool {
        self.is_movable(value)
            && self.function[value]
                .access()
                .is_none_or(|access| access.space != Space::Buffer)
    }

    /// A comparison belongs by the branch or select that can absorb it.
    fn is_worth_sinking(&self, value: Value) -> bool {
        let inst = &self.function[value];
        let competes =
            |&arg: &Value| self.divergence.is_divergent(arg) == self.divergence.is_divergent(value);
        inst.ty == Type::BOOL
            || inst.op.is(Traits::FREE)
            || variable_args(self.function, value).filter(competes).count() <= 1
    }

    /// Whether a block's tail makes far more bits than it takes, as when it widens and mixes a few
    /// values. No one of its instructions is worth sinking, but all of them together are.
    fn has_spreading_tail(
        &self,
        block: Block,
        needs: &Needs,
        roles: &mut EntityVec<Value, Role>,
    ) -> bool {
        /// A shorter block cannot hold enough values to matter.
        const LEAST_BODY: usize = 32;
        let function = &*self.function;
        if function.body(block).len() < LEAST_BODY
            || function.terminator(block) == Terminator::Return
        {
            return false;
        }
        roles
            .raw_mut()
            .resize(function.value_count(), Role::default());
        let bytes = |value| {
            if self.divergence.is_divergent(value) {
                function.ty(value).bytes()
            } else {
                0
            }
        };
        let is_live_out = |value| ![block, Block::NONE].contains(&needs[value]);
        let (mut taken, mut made) = (0, 0);
        for &value in function
            .body(block)
            .iter()
            .rev()
            .filter(|&&value| self.blocks[value] == block)
        {
            if roles[value].is_used_by_rest || needs[value] == block || !self.may_sink(value) {
                variable_args(function, value)
                    .filter(|&arg| self.blocks[arg] == block)
                    .for_each(|arg| roles[arg].is_used_by_rest = true);
                continue;
            }
            roles[value].tail_of = Some(block);
            made += if is_live_out(value) { bytes(value) } else { 0 };
            if roles[value].input_of == Some(block) {
                taken -= bytes(value);
            }
            for arg in variable_args(function, value).filter(|&arg| !is_live_out(arg)) {
                if roles[arg].input_of.replace(block) != Some(block) {
                    taken += bytes(arg);
                }
            }
        }
        3 * taken < 2 * made
    }

    /// The latest dominator of `block` that is in no loop which `home` is not in.
    fn outside_inner_loops(&self, mut block: Block, home: Block) -> Block {
        while let Some(inner) = self
            .loops
            .around(block)
            .filter(|inner| !inner.contains(home))
        {
            block = inner.header.previous();
        }
        block
    }
}
