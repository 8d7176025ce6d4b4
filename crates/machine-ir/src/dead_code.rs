//! Removes the instructions and phis that nothing observable depends on.

use std::ops::Range;

use crate::{Function, Opcode, Operand};

impl<Op: Opcode> Function<Op> {
    /// Marks from the instructions with effects, so cycles of dead phis go too.
    pub fn remove_dead_code(&mut self) {
        // For each value, the part of the pool that its definition reads.
        let mut sources: Vec<Range<u32>> = vec![0..0; self.value_count];
        let narrow = |range: Range<usize>| range.start as u32..range.end as u32;
        let mut pending = Vec::new();
        for phi in &self.phis {
            sources[phi.result.index()] = narrow(phi.input_range());
        }
        for inst in &self.insts {
            if inst.op.effects().is_observable() {
                pending.push(narrow(inst.operand_range()));
                continue;
            }
            for value in self.defined_by(inst) {
                sources[value.index()] = narrow(inst.operand_range());
            }
        }

        let mut needed = vec![false; self.value_count];
        while let Some(range) = pending.pop() {
            let operands = &self.pool[range.start as usize..range.end as usize];
            for value in operands.iter().filter_map(Operand::value) {
                if !std::mem::replace(&mut needed[value.index()], true) {
                    pending.push(sources[value.index()].clone());
                }
            }
        }

        self.retain_phis(|phi| needed[phi.result.index()]);
        self.retain_insts(|function, position| {
            let inst = &function.insts[position];
            let mut results = function.defined_by(inst);
            results.any(|value| needed[value.index()]) || inst.op.effects().is_observable()
        });
    }
}
