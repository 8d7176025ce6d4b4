//! Lays instructions out in their chosen blocks, in their old order but for the lazy ones.
//!
//! Source code that fills an array and then reads it keeps the whole array alive. So a block that
//! needs very many registers is also tried with everything lazy, each value made when first wanted.

use super::{Placement, variable_args};
use crate::{Block, EntityVec, Terminator, Value};

/// The live bytes in each lane from which a block is tried both ways. Below it no target spills,
/// and the source's order hides latency better.
const CROWDED: u32 = 448;

impl Placement<'_> {
    pub(super) fn schedule(&mut self) {
        let mut sorted = self.function.order.clone();
        sorted.sort_by_key(|&value| self.blocks[value]);
        let mut rest = sorted.as_slice();
        let mut order = Vec::with_capacity(sorted.len());
        let mut stack = Vec::new();
        let mut uses = None;
        let mut ranges = Vec::with_capacity(self.function.block_count());
        for block in self.function.blocks() {
            let count = rest
                .iter()
                .take_while(|&&value| self.blocks[value] == block)
                .count();
            let members;
            (members, rest) = rest.split_at(count);
            let start = order.len();
            self.lay_out(block, members, &mut stack, &mut order);
            if members.len() > CROWDED as usize / 2 {
                let uses = uses.get_or_insert_with(|| self.function.use_counts());
                let peak = self.peak_bytes(&order[start..], uses);
                if peak >= CROWDED {
                    let on_demand = self.lay_out_on_demand(block, members);
                    if self.peak_bytes(&on_demand, uses) < peak - peak / 8 {
                        order[start..].copy_from_slice(&on_demand);
                    }
                }
            }
            ranges.push(start as u32..order.len() as u32);
        }
        for (data, range) in self.function.blocks.values_mut().zip(ranges) {
            data.insts = range;
        }
        self.function.order = order;
    }

    fn lay_out(
        &mut self,
        block: Block,
        members: &[Value],
        stack: &mut Vec<Value>,
        order: &mut Vec<Value>,
    ) {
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
                    self.emit(value, block, stack, order);
                }
            }
        }
        if let Some(last) = condition {
            self.emit(last, block, stack, order);
        }
    }

    fn lay_out_on_demand(&mut self, block: Block, members: &[Value]) -> Vec<Value> {
        for &value in members {
            self.blocks[value] = block;
            self.is_lazy[value] = self.is_movable(value) && self.function[value].access().is_none();
        }
        let mut order = Vec::with_capacity(members.len());
        self.lay_out(block, members, &mut Vec::new(), &mut order);
        order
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

    /// The most bytes live in a lane, of the values that a block makes or ends. `uses` is left as it was.
    fn peak_bytes(&self, order: &[Value], uses: &mut EntityVec<Value, u32>) -> u32 {
        let function = &*self.function;
        let bytes = |value| {
            i64::from(self.divergence.is_divergent(value)) * i64::from(function.ty(value).bytes())
        };
        let (mut live, mut peak) = (0, 0);
        for &value in order {
            for arg in variable_args(function, value) {
                uses[arg] -= 1;
                live -= if uses[arg] == 0 { bytes(arg) } else { 0 };
            }
            live += bytes(value);
            peak = peak.max(live);
        }
        let outliving: i64 = order
            .iter()
            .filter(|&&value| uses[value] > 0)
            .map(|&value| bytes(value))
            .sum();
        order
            .iter()
            .flat_map(|&value| variable_args(function, value))
            .for_each(|arg| uses[arg] += 1);
        let at_start = outliving - live;
        (peak + at_start) as u32
    }
}
