//! Moves pure instructions: out of loops, up to where two branches can share them, and down toward
//! their uses. Each step only picks blocks; one schedule at the end lays them out.

mod hoisting;
mod schedule;
mod sharing;
mod sinking;

use super::flattening::is_speculable;
use crate::{Block, Divergence, Dominators, EntityVec, Function, Loops, Op, Tuning, Value};

pub(super) fn run(function: &mut Function, tuning: &Tuning) {
    let mut placement = Placement {
        divergence: Divergence::of(function),
        dominators: Dominators::of(function),
        loops: Loops::of(function),
        blocks: function.value_blocks(),
        is_lazy: EntityVec::filled(false, function.value_count()),
        function,
        tuning,
    };
    if placement.function.block_count() > 1 {
        placement.hoist();
        placement.share();
    }
    placement.sink();
    placement.schedule();
}

struct Placement<'a> {
    function: &'a mut Function,
    tuning: &'a Tuning,
    divergence: Divergence,
    dominators: Dominators,
    loops: Loops,
    /// Where each instruction is to go; [`Block::NONE`] once it is dropped or laid out.
    blocks: EntityVec<Value, Block>,
    /// Whether it goes just before its first use in that block.
    is_lazy: EntityVec<Value, bool>,
}

impl Placement<'_> {
    fn is_movable(&self, value: Value) -> bool {
        self.function[value].op != Op::Phi
            && is_speculable(self.function, &self.function[value], self.tuning)
    }
}

/// The operands that need a register.
fn variable_args(function: &Function, value: Value) -> impl Iterator<Item = Value> + Clone {
    function
        .args(value)
        .iter()
        .copied()
        .filter(|&arg| !function[arg].is_leaf())
}
