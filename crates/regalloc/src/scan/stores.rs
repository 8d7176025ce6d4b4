//! Stores each spilled value once: straight after its definition or, if the loop that defines it
//! never evicts it, on leaving that loop.

use std::collections::BTreeMap;

use machine_ir::{BlockId, InstId, Loop, Opcode, Reg, Value};

use super::Scan;
use crate::slots::Slots;
use crate::transfer::{Destination, Phase, Point, Source};
use crate::{RegSet, Target};

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    pub(super) fn add_stores(&mut self, slots: &Slots) {
        let function = self.function;
        let mut after_loops: BTreeMap<Loop, Vec<Value>> = BTreeMap::new();
        let mut is_stored_at_once = |scan: &Self, value: Value| {
            if slots.of(value).is_none() {
                return false;
            }
            let quiet = scan.quiet_loop(value);
            let postpone = |&quiet: &Loop| after_loops.entry(quiet).or_default().push(value);
            quiet.inspect(postpone).is_none()
        };
        for block in function.blocks() {
            for value in function.phis(block).iter().map(|phi| phi.result) {
                if let Some(reg) = self.phi_regs[value.index()]
                    && is_stored_at_once(self, value)
                {
                    let start = self.copy_range(block).start;
                    self.store(value, reg, block, start, RegSet::EMPTY);
                }
            }
            for index in function.inst_range(block) {
                for entry in function.insts()[index].result_range() {
                    if let Some(value) = function.pool()[entry].value()
                        && let Some(reg) = self.locations[entry].reg()
                        && is_stored_at_once(self, value)
                    {
                        let found = self
                            .spare_after
                            .binary_search_by_key(&InstId::new(index), |&(inst, _)| inst);
                        let spare = found.map_or(RegSet::EMPTY, |found| self.spare_after[found].1);
                        self.store(value, reg, block, index + 1, spare);
                    }
                }
            }
        }
        for (quiet, values) in after_loops {
            self.store_on_exits(quiet, &values);
        }
    }

    /// The outermost loop around the definition of `value` that ends before it is first evicted.
    fn quiet_loop(&self, value: Value) -> Option<Loop> {
        let (sets, evicted_in) = (self.liveness.sets(), self.evicted[value.index()]?);
        let around = sets.loops(self.flow).around(sets.first_block(value));
        around
            .take_while(|around| around.latch < evicted_in)
            .last()
            .copied()
    }

    fn store_on_exits(&mut self, quiet: Loop, values: &[Value]) {
        let (function, sets) = (self.function, self.liveness.sets());
        for block in quiet.blocks() {
            let succs = function.succs(block, self.flow);
            for &exit in succs.iter().filter(|&&succ| succ > quiet.latch) {
                let (place, before) = match succs {
                    [_] => (block, self.copy_range(block).end),
                    _ => (exit, self.copy_range(exit).start),
                };
                for &value in values.iter().filter(|&&value| sets.is_live_in(exit, value)) {
                    let state = self.exits[block.index()].as_ref();
                    if let Some(reg) = state.and_then(|state| self.regs.saved_home(state, value)) {
                        self.store(value, reg, place, before, RegSet::EMPTY);
                    }
                }
            }
        }
    }

    fn store(&mut self, owner: Value, from: Reg, block: BlockId, before: usize, spare: RegSet) {
        let to = Destination::SlotOf { owner, input: None };
        self.copies.add(owner.class(), to, Source::Reg(from));
        let point = Point {
            block,
            before: before as u32,
            phase: Phase::Store,
        };
        self.copies.close(point, spare);
    }
}
