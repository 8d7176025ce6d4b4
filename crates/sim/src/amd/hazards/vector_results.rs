//! Hazards on VGPRs that are still in use, from gfx11: VALUTransUse, VALUPartialForwarding,
//! LdsDirectVALU and LdsDirectVMEM.

use std::collections::VecDeque;

use backend_aco::isa::{Counter, Errata, Format, Generation, Isa, Wave};

use super::{Drained, EXEC, forbid};
use crate::amd::error::Fault;
use crate::amd::program::Step;
use crate::amd::registers::Registers;

const LONGEST_WINDOW: usize = 16;

#[derive(Default)]
pub(super) struct VectorResults<'p> {
    /// Vector ALU instructions in flight, newest first, each with `exec_writes` as it was then.
    recent: VecDeque<(&'p Step, u32)>,
    /// How often the scalar ALU has written EXEC.
    exec_writes: u32,
    /// VGPRs that memory instructions may not have read yet.
    memory_operands: Registers,
}

impl<'p> VectorResults<'p> {
    pub(super) fn check(&mut self, step: &'p Step, isa: Isa) -> Result<(), Fault> {
        match step.format {
            format if format.is_valu() => {
                if isa.target.errata().contains(Errata::TRANSCENDENTAL_USE) {
                    forbid(
                        self.uses_transcendental(step),
                        "VALUTransUse: an operand comes from a recent transcendental",
                    )?;
                }
                if isa.generation() == Generation::Gfx11 && isa.wave == Wave::W64 {
                    forbid(
                        self.forwards_partially(step),
                        "VALUPartialForwarding: two operands were written on either side of a change to EXEC",
                    )?;
                }
                self.memory_operands = Registers::default();
                self.recent.truncate(LONGEST_WINDOW - 1);
                self.recent.push_front((step, self.exec_writes));
            }
            format if format.is_salu() => {
                self.exec_writes += u32::from(step.writes.scalars() & EXEC != 0)
            }
            Format::ParamLoad => self.check_parameter_load(step, isa)?,
            Format::Export => {
                self.recent.clear();
                self.memory_operands = Registers::default();
            }
            format if format.is_vmem() || format == Format::Ds => {
                self.recent.clear();
                self.memory_operands = self.memory_operands.union(&step.touches.vectors());
            }
            _ => {
                let drained = Drained::by(step);
                if drained.valu_vgprs {
                    self.recent.clear();
                }
                if drained.memory_operands
                    || step.drains(Counter::Load)
                    || step.drains(Counter::Sample)
                {
                    self.memory_operands = Registers::default();
                }
            }
        }
        Ok(())
    }

    fn uses_transcendental(&self, step: &Step) -> bool {
        let window = self.recent.iter().take(6);
        let mut last_two = window
            .filter(|(earlier, _)| earlier.is_transcendental)
            .take(2);
        last_two.any(|(earlier, _)| earlier.writes.vectors().overlaps(&step.reads))
    }

    fn forwards_partially(&self, step: &Step) -> bool {
        if self
            .recent
            .get(7)
            .is_some_and(|(_, exec_writes)| *exec_writes == self.exec_writes)
        {
            return false;
        }
        let mut operands = step.reads.vectors();
        let mut producers = self.recent.iter().enumerate().filter(|(_, (earlier, _))| {
            let produces = earlier.writes.overlaps(&operands);
            operands = operands.without(&earlier.writes);
            produces
        });
        let Some((newer, &(_, exec_writes))) = producers.next() else {
            return false;
        };
        newer <= 4 && producers.any(|(older, entry)| entry.1 != exec_writes && older - newer <= 3)
    }

    fn check_parameter_load(&mut self, step: &Step, isa: Isa) -> Result<(), Fault> {
        let attribute = step.inst.mods.attribute();
        let may_be_pending = usize::from(attribute.wait_valu);
        let mut pending = self.recent.iter().take(may_be_pending);
        forbid(
            pending.any(|(earlier, _)| earlier.touches.overlaps(&step.writes)),
            "LdsDirectVALU: the result's register is in use by a recent vector instruction",
        )?;
        self.recent.truncate(may_be_pending);
        if isa.generation() == Generation::Gfx12 && !attribute.skip_memory_wait {
            self.memory_operands = Registers::default();
        }
        forbid(
            self.memory_operands.overlaps(&step.writes),
            "LdsDirectVMEM: the result's register is in use by a memory instruction",
        )
    }
}
