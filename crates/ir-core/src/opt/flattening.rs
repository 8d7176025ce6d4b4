//! Decides which ifs become selects: those whose arms are cheap and safe to run for every lane.

use crate::{
    Block, Divergence, EntityVec, Function, Hint, ImmKind, Inst, Op, Space, Terminator, Traits,
    Tuning,
};

pub(super) struct Flattener {
    flattens: EntityVec<Block, bool>,
}

/// More than any limit, and small enough that sums of it cannot overflow.
const FORBIDDEN: u64 = 1 << 32;

impl Flattener {
    pub(super) fn new(
        function: &Function,
        tuning: &Tuning,
        divergence: Option<&Divergence>,
    ) -> Self {
        // The cost of each block and all later ones. An inner `if` that stays forbids the outer.
        let mut cost_from = EntityVec::filled(0, function.block_count() + 1);
        let mut flattens = EntityVec::filled(false, function.block_count());
        for block in function.blocks().rev() {
            let mut cost: u64 = function
                .contents(block)
                .iter()
                .map(|&value| speculation_cost(function, &function[value], tuning))
                .sum();
            match function.terminator(block) {
                Terminator::If {
                    condition,
                    merge,
                    hint,
                    ..
                } => {
                    let is_divergent =
                        divergence.is_some_and(|divergence| divergence.is_divergent(condition));
                    let limit = tuning.flatten_limit * if is_divergent { 3 } else { 1 };
                    let arms = cost_from[block.next()] - cost_from[merge];
                    let selects = function.phis(merge).len() as u64;
                    flattens[block] = match hint {
                        Hint::None => arms == 0 || arms + selects <= limit.into(),
                        Hint::Remove => arms <= 8 * u64::from(limit),
                        Hint::Keep => arms == 0,
                    };
                    cost += if flattens[block] { 0 } else { FORBIDDEN };
                }
                Terminator::Jump(_) => {}
                _ => cost += FORBIDDEN,
            }
            cost_from[block] = cost_from[block.next()] + cost.min(FORBIDDEN);
        }
        Self { flattens }
    }

    pub(super) fn flattens(&self, head: Block) -> bool {
        self.flattens[head]
    }
}

fn speculation_cost(function: &Function, inst: &Inst, tuning: &Tuning) -> u64 {
    match inst.op {
        _ if inst.op.is(Traits::FREE) => 0,
        // The rebuild narrows its condition to the arm's lanes.
        Op::Demote => 0,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => 16,
        _ if !is_speculable(function, inst, tuning) => FORBIDDEN,
        op if op.is(Traits::SLOW) => 3,
        _ => 1,
    }
}

/// Whether an instruction may run where it otherwise would not.
pub(super) fn is_speculable(function: &Function, inst: &Inst, tuning: &Tuning) -> bool {
    let Some(access) = inst.access() else {
        return inst.is_repeatable()
            && !inst.op.is(Traits::LANES)
            && inst.op.imm_kind() != ImmKind::Image;
    };
    let is_safe =
        access.space == Space::Push || access.space == Space::Buffer && tuning.speculates_loads();
    is_safe
        && inst.is_repeatable()
        && inst.args[..2]
            .iter()
            .all(|&part| function[part].op == Op::Const)
}
