//! Moves pure instructions out of loops, and toward their uses.
//!
//! Both moves trade instructions for registers, so both are measured in live values. Hoisting stops
//! when a loop has gained its share of them. Sinking moves only what frees as many as it prolongs.

use super::flattening::is_speculable;
use crate::{Block, Divergence, Dominators, EntityVec, Function, LoopId, Loops, Op, Terminator, Traits, Tuning, Type, Value};

pub(super) fn run(function: &mut Function, tuning: &Tuning) {
    let mut placement = Placement {
        function,
        divergence: Divergence::of(function),
        loops: Loops::of(function),
        blocks: function.value_blocks(),
        is_lazy: EntityVec::filled(false, function.value_count()),
    };
    placement.sink();
    if !placement.loops.all().is_empty() {
        placement.hoist(tuning);
    }
    let (order, ends) = placement.schedule();
    let mut start = 0;
    for (data, end) in function.blocks.values_mut().zip(ends) {
        data.insts = std::mem::replace(&mut start, end)..end;
    }
    function.order = order;
}

struct Placement<'a> {
    function: &'a Function,
    divergence: Divergence,
    loops: Loops,
    /// Where each instruction is to go.
    blocks: EntityVec<Value, Block>,
    /// Whether it goes just before its first use in that block.
    is_lazy: EntityVec<Value, bool>,
}

impl Placement<'_> {
    fn is_movable(&self, value: Value) -> bool {
        self.function[value].op != Op::Phi && is_speculable(self.function, &self.function[value])
    }

    /// Users come later than what they use, so one backward sweep has placed them all.
    fn sink(&mut self) {
        let function = self.function;
        let dominators = Dominators::of(function);
        let mut needed_in = EntityVec::filled(Block::NONE, function.value_count());
        let need = |needed_in: &mut EntityVec<Value, Block>, value, block| {
            let known: Block = needed_in[value];
            needed_in[value] = if known == Block::NONE { block } else { dominators.common(known, block) };
        };
        for block in function.blocks().rev() {
            match function.terminator(block) {
                Terminator::If { condition, .. } => need(&mut needed_in, condition, block),
                _ => {
                    let operands = function.successors(block).flat_map(|to| function.edge_values(block, to));
                    operands.for_each(|(_, operand)| need(&mut needed_in, operand, block));
                }
            }
            for &value in function.body(block).iter().rev() {
                if self.is_movable(value) && self.is_worth_sinking(value) {
                    self.blocks[value] = self.outside_inner_loops(needed_in[value], block, &dominators);
                    self.is_lazy[value] = function[value].op != Op::Load;
                }
                for &arg in function.args(value).iter().filter(|&&arg| !function[arg].is_leaf()) {
                    need(&mut needed_in, arg, self.blocks[value]);
                }
            }
        }
    }

    /// A comparison belongs by the branch or select that can absorb it.
    fn is_worth_sinking(&self, value: Value) -> bool {
        let inst = &self.function[value];
        let is_divergent = self.divergence.is_divergent(value);
        let competes = |&&arg: &&Value| !self.function[arg].is_leaf() && self.divergence.is_divergent(arg) == is_divergent;
        inst.ty == Type::BOOL || inst.op.is(Traits::FREE) || self.function.args(value).iter().filter(competes).count() <= 1
    }

    /// The latest dominator of `block` that is in no loop which `home` is not in.
    fn outside_inner_loops(&self, mut block: Block, home: Block, dominators: &Dominators) -> Block {
        while let Some(inner) = self.loops.around(block).filter(|inner| !inner.contains(home)) {
            block = dominators.parent(inner.header);
        }
        block
    }

    fn hoist(&mut self, tuning: &Tuning) {
        let function = self.function;
        let mut uses_left = function.use_counts();
        // The values that each loop has gained, uniform and divergent.
        let mut gained = EntityVec::<LoopId, [i32; 2]>::filled([0; 2], self.loops.all().len());
        for &value in function.values() {
            if self.loops.around(self.blocks[value]).is_none() || !self.is_movable(value) || function.ty(value) == Type::BOOL {
                continue;
            }
            let class = |value| usize::from(self.divergence.is_divergent(value));
            let args = function.args(value).iter().copied().filter(|&arg| !function[arg].is_leaf());
            let mut change = [0; 2];
            change[class(value)] += function.ty(value).count() as i32;
            args.clone().filter(|&arg| uses_left[arg] == 1).for_each(|arg| change[class(arg)] -= function.ty(arg).count() as i32);

            let home = self.blocks[value];
            while let Some(around) = self.loops.around(self.blocks[value])
                && args.clone().all(|arg| self.blocks[arg] < around.header)
            {
                let gained = &mut gained[self.loops.id_around(self.blocks[value])];
                let class = class(value);
                if function[value].op == Op::Extract {
                    // Its tuple has paid for it.
                } else if change[class] > 0 && gained[class] + change[class] > tuning.hoist_limits[class] as i32 {
                    break;
                } else {
                    *gained = [gained[0] + change[0], gained[1] + change[1]];
                }
                self.blocks[value] = around.header.previous();
            }
            if self.blocks[value] != home {
                args.for_each(|arg| uses_left[arg] -= 1);
            }
        }
    }

    /// The new order, and where each block ends in it.
    fn schedule(&mut self) -> (Vec<Value>, Vec<u32>) {
        let function = self.function;
        let mut sorted = function.values().to_vec();
        sorted.sort_by_key(|&value| self.blocks[value]);
        let mut rest = sorted.as_slice();
        let mut order = Vec::with_capacity(sorted.len());
        let mut ends = Vec::with_capacity(function.block_count());
        let mut stack = Vec::new();
        for block in function.blocks() {
            let members;
            (members, rest) = rest.split_at(rest.partition_point(|&value| self.blocks[value] == block));
            order.extend(function.phis(block));
            function.phis(block).iter().for_each(|&phi| self.blocks[phi] = Block::NONE);
            let condition = match function.terminator(block) {
                Terminator::If { condition, .. } => condition,
                _ => Value::NONE,
            };
            for lazy in [false, true] {
                for &value in members {
                    if self.is_lazy[value] == lazy && (value != condition || !lazy) {
                        self.emit(value, block, &mut stack, &mut order);
                    }
                }
            }
            if condition != Value::NONE {
                self.emit(condition, block, &mut stack, &mut order);
            }
            ends.push(order.len() as u32);
        }
        (order, ends)
    }

    /// Appends an instruction after its waiting operands. One that has been placed leaves its block.
    fn emit(&mut self, value: Value, block: Block, stack: &mut Vec<Value>, order: &mut Vec<Value>) {
        stack.extend((self.blocks[value] == block).then_some(value));
        while let Some(&top) = stack.last() {
            match self.function.args(top).iter().find(|&&arg| self.blocks[arg] == block) {
                Some(&waiting) => stack.push(waiting),
                None => {
                    self.blocks[top] = Block::NONE;
                    order.extend(stack.pop());
                }
            }
        }
    }
}
