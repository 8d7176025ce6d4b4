//! Stores each spilled value once, straight after its definition.

use machine_ir::{BlockId, InstId, Opcode, Reg, Value};

use super::Scan;
use crate::slots::Slots;
use crate::transfer::{Destination, Phase, Point, Source};
use crate::{RegSet, Target};

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    pub(super) fn add_stores(&mut self, slots: &Slots) {
        let function = self.function;
        let is_spilled = |value: &Value| slots.of(*value).is_some();
        for block in function.blocks() {
            for value in function
                .phis(block)
                .iter()
                .map(|phi| phi.result)
                .filter(is_spilled)
            {
                if let Some(reg) = self.phi_regs[value.index()] {
                    self.store(
                        value,
                        reg,
                        block,
                        self.copy_range(block).start,
                        RegSet::EMPTY,
                    );
                }
            }
            for index in function.inst_range(block) {
                for entry in function.insts()[index].result_range() {
                    if let Some(value) = function.pool()[entry].value().filter(is_spilled)
                        && let Some(reg) = self.locations[entry].reg()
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
    }

    fn store(&mut self, owner: Value, from: Reg, block: BlockId, before: usize, spare: RegSet) {
        let to = Destination::SlotOf { owner, input: None };
        self.copies.add(owner.class(), to, Source::Reg(from));
        self.copies.close(
            Point {
                block,
                before: before as u32,
                phase: Phase::Store,
            },
            spare,
        );
    }
}
