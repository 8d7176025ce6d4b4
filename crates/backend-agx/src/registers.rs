//! The register file, as the allocator sees it.

use machine_ir::File;
use regalloc::{Budget, RegSet, RegisterFile, Usage};

use crate::isa::{Operand, Size};
use crate::limits::{register_limit, resident_threads};
use crate::machine::{Function, Op};

/// The nesting counter. A lane runs while it is 0.
pub(crate) const COUNTER: Operand = Operand::register(0, Size::Half);
/// Carries a shuffle's index, and is 0 in every inactive lane.
pub(crate) const SHUFFLE_INDEX: Operand = Operand::register(1, Size::Half);

const ALIGNMENT_ROOM: u32 = 8;

pub(crate) struct Registers {
    /// The low halves that are not allocated: none, the counter, or the shuffle index too.
    pub(crate) reserved: u32,
    /// The most halves with which a whole workgroup fits a core.
    limit: u32,
    force_spill: bool,
}

impl Registers {
    pub(crate) fn new(function: &Function, threads: u32, force_spill: bool) -> Self {
        let reserves = |op| match op {
            Op::MaskedShuffle { .. } => SHUFFLE_INDEX.value + 1,
            Op::If(_) | Op::Nesting(_) | Op::Guarded(_) => COUNTER.value + 1,
            _ => 0,
        };
        Self {
            reserved: function
                .insts()
                .iter()
                .map(|inst| reserves(inst.op))
                .max()
                .unwrap_or(0),
            limit: register_limit(threads),
            force_spill,
        }
    }

    /// The most halves that give the best occupancy at this pressure.
    fn step(&self, pressure: u32) -> u32 {
        register_limit(resident_threads((pressure + self.reserved).min(self.limit)))
    }

    /// The pressure up to which the scheduler may go, leaving some room for alignment.
    pub(crate) fn allowance(&self, pressure: u32) -> u32 {
        let most = self.step(pressure) - self.reserved;
        pressure.clamp(most - ALIGNMENT_ROOM, most)
    }
}

impl regalloc::Target for Registers {
    fn file(&self, _: File) -> RegisterFile {
        RegisterFile {
            allocatable: RegSet::range(
                machine_ir::Reg(self.reserved as u8),
                self.limit - self.reserved,
            ),
            on_request: RegSet::EMPTY,
            can_swap: true,
        }
    }

    /// Registers are free up to the next step down in occupancy.
    fn budget(&self, _: File, pressure: u32, _: &[Usage]) -> Budget {
        if self.force_spill {
            return Budget::FEWEST;
        }
        Budget {
            preferred: self.step(pressure),
            spill_above: self.limit,
        }
    }
}
