//! What lies outside register allocation: scratch, the reserved registers, and their set-up.

use regalloc::Allocation;

use super::Lowering;
use crate::finish::StartState;
use crate::isa::{Generation, Isa, Op, Operand};
use crate::machine::{SGPR, VGPR};
use crate::select::Needs;

/// The reserved registers follow the allocated ones, so that a small shader stays small.
pub(crate) struct Frame {
    pub(super) isa: Isa,
    /// The start state that selection assumed, which had no scratch.
    assumed: StartState,
    pub(crate) start: StartState,
    /// For each lane: the private arrays, then the spilled VGPRs.
    pub(crate) scratch_bytes: u32,
    pub(super) spill_offset: u32,
    /// Before gfx11, if there is scratch.
    pub(super) scratch_descriptor: Operand,
    /// An SGPR for spill offsets that no instruction can hold.
    pub(super) scratch_offset: Operand,
    pub(super) whole_wave: Operand,
    pub(super) spill_lanes: Operand,
    uses_shared_memory: bool,
}

impl Frame {
    /// The SGPRs that allocation may use while leaving room for the reserved ones.
    pub(crate) fn allocatable_sgprs(isa: Isa) -> u32 {
        let last = isa.max_sgprs() - 1;
        if isa.generation() < Generation::Gfx11 {
            (last - 4) / 4 * 4
        } else {
            last
        }
    }

    /// The VGPRs that follow the allocated ones.
    pub(crate) fn reserved_vgprs(isa: Isa, needs: &Needs, sgpr_slots: u32) -> u32 {
        needs.whole_wave_vgprs + sgpr_slots.div_ceil(isa.wave.lanes())
    }

    pub(crate) fn new(
        isa: Isa,
        needs: &Needs,
        allocation: &Allocation,
        private_bytes: u32,
        uses_shared_memory: bool,
    ) -> Self {
        let (sgprs, vgprs) = (allocation.usage(SGPR), allocation.usage(VGPR));
        let spill_offset = private_bytes.next_multiple_of(4);
        let scratch_bytes = spill_offset + 4 * vgprs.slots;
        let has_descriptor = scratch_bytes > 0 && isa.generation() < Generation::Gfx11;
        let mut start = needs.start;
        start.set(StartState::SCRATCH, scratch_bytes > 0);
        start.set(StartState::PRIVATE_SEGMENT_BUFFER, has_descriptor);
        let free = sgprs.registers.max(start.sgprs(isa)).max(needs.stage_sgprs) as u16;
        let (scratch_descriptor, scratch_offset) = match has_descriptor {
            true => (
                Operand::sgpr(free.next_multiple_of(4)),
                Operand::sgpr(free.next_multiple_of(4) + 4),
            ),
            false => (Operand::NONE, Operand::sgpr(free)),
        };
        let whole_wave = Operand::vgpr(vgprs.registers.max(needs.start_vgprs(isa)) as u16);
        Self {
            isa,
            assumed: needs.start,
            start,
            scratch_bytes,
            spill_offset,
            scratch_descriptor,
            scratch_offset,
            whole_wave,
            spill_lanes: whole_wave.offset(needs.whole_wave_vgprs as u16),
            uses_shared_memory,
        }
    }
}

impl Lowering<'_> {
    /// Makes the descriptor of this wave's scratch, from that of all waves and the wave's offset.
    pub(super) fn describe_scratch(&mut self, all: Operand, offset: Operand) {
        let own = self.frame.scratch_descriptor;
        self.emit(Op::s_add_u32, &[own], &[all, offset]);
        self.emit(
            Op::s_addc_u32,
            &[own.offset(1)],
            &[all.offset(1), Operand::ZERO],
        );
        (2..4).for_each(|dword| self.move_dword(own.offset(dword), all.offset(dword)));
    }

    pub(super) fn prologue(&mut self) {
        let Frame {
            isa,
            assumed,
            start,
            scratch_descriptor: descriptor,
            ..
        } = *self.frame;
        // gfx8 checks shared-memory addresses against M0.
        if self.frame.uses_shared_memory && isa.generation() == Generation::Gfx8 {
            self.load_constant(Operand::M0, u32::MAX);
        }
        if !descriptor.is_some() {
            return;
        }
        self.describe_scratch(
            start.sgpr(StartState::PRIVATE_SEGMENT_BUFFER, isa),
            start.sgpr(StartState::SCRATCH, isa),
        );
        // The descriptor came first and pushed the rest up, so they move down in order.
        for item in assumed {
            for dword in 0..1 + u16::from(item == StartState::KERNARG_POINTER) {
                self.move_dword(
                    assumed.sgpr(item, isa).offset(dword),
                    start.sgpr(item, isa).offset(dword),
                );
            }
        }
    }
}
