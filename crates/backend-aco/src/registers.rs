//! AMD's register files for the allocator, and how many registers a shader should take.

use machine_ir::File;
use regalloc::{Budget, PhiChoice, RegSet, RegisterFile, Usage};

use crate::isa::{Isa, Op, Wave, Workgroup};
use crate::lower::Frame;
use crate::machine::{SGPR, VCC};
use crate::phi_registers;
use crate::select::Needs;

pub(crate) struct Registers {
    pub(crate) isa: Isa,
    pub(crate) workgroup: Workgroup,
    pub(crate) needs: Needs,
    pub(crate) force_spill: bool,
}

impl Registers {
    /// The fewest waves for which registers must suffice so that as many run as `waves` would allow.
    /// Shared memory and whole workgroups can leave room that more registers then fill for free.
    fn waves_to_aim_for(&self, waves: u32) -> u32 {
        let Self { isa, workgroup, .. } = *self;
        let (least, best) = (isa.min_waves(workgroup), isa.occupancy(waves, workgroup));
        (least..waves)
            .find(|&fewer| isa.occupancy(fewer, workgroup) == best)
            .unwrap_or(waves.max(least))
    }

    /// The registers that scheduling may fill without losing a wave.
    pub(crate) fn room(&self, file: File, pressure: u32) -> u32 {
        regalloc::Target::budget(self, file, pressure, &[Usage::default()]).preferred
    }
}

impl regalloc::Target for Registers {
    fn file(&self, file: File) -> RegisterFile {
        match file {
            // Swapping SGPRs with `xor` would overwrite SCC.
            SGPR => RegisterFile {
                allocatable: RegSet::below(Frame::allocatable_sgprs(self.isa)),
                on_request: RegSet::range(VCC, self.isa.wave.mask_dwords().into()),
                can_swap: false,
            },
            _ => RegisterFile {
                allocatable: RegSet::below(Isa::MAX_VGPRS),
                on_request: RegSet::EMPTY,
                can_swap: true,
            },
        }
    }

    fn budget(&self, file: File, pressure: u32, earlier: &[Usage]) -> Budget {
        let isa = self.isa;
        let least_waves = isa.min_waves(self.workgroup);
        if self.force_spill {
            return Budget::FEWEST;
        }
        if file == SGPR {
            let waves = self
                .waves_to_aim_for(isa.waves_for_registers(1, pressure + isa.extra_sgprs(false)));
            let limit = |waves| {
                isa.sgprs_for_waves(waves, false)
                    .min(Frame::allocatable_sgprs(isa))
            };
            return Budget {
                preferred: limit(waves),
                spill_above: limit(least_waves),
            };
        }
        let sgprs = &earlier[SGPR.index()];
        let reserved = Frame::reserved_vgprs(isa, &self.needs, sgprs.slots);
        let waves = self.waves_to_aim_for(isa.waves_for_registers(
            pressure + reserved,
            sgprs.registers + isa.extra_sgprs(false),
        ));
        let limit = |waves| isa.vgprs_for_waves(waves).saturating_sub(reserved);
        Budget {
            preferred: limit(waves),
            spill_above: limit(least_waves),
        }
    }

    /// Dual issue pairs independent neighbours whose results are in opposite banks.
    fn rotates(&self, file: File) -> bool {
        file != SGPR && self.isa.has(Op::v_dual) && self.isa.wave == Wave::W32
    }

    fn phi_choices(&self) -> &[PhiChoice] {
        &phi_registers::CHOICES
    }
}
