//! GCN's wait states: some results reach some users only a few instructions later.

use std::collections::VecDeque;

use backend_aco::isa::{Ext, Format, Generation, Isa, Op, Operand};

use super::{EXEC, VCC, forbid, scalars_of, wait_states};
use crate::amd::error::Fault;
use crate::amd::program::Step;
use crate::amd::registers::Registers;

const M0: u128 = 1 << Operand::M0.code();
const MOST_WAIT_STATES: usize = 5;

#[derive(Default)]
pub(super) struct WaitStates<'p> {
    /// Newest first, each with the wait state at which it ended.
    recent: VecDeque<(&'p Step, u32)>,
    time: u32,
    is_vccz_stale: bool,
}

impl<'p> WaitStates<'p> {
    pub(super) fn check(&mut self, step: &'p Step, isa: Isa) -> Result<(), Fault> {
        let (inst, format) = (&step.inst, step.format);
        let within = |states: u32, causes: &dyn Fn(&Step) -> bool| {
            let mut window = self
                .recent
                .iter()
                .take_while(|(_, end)| self.time - end < states);
            window.any(|(earlier, _)| causes(earlier))
        };
        let valu_wrote = |states, scalars: u128| {
            within(states, &|earlier| {
                earlier.format.is_valu() && earlier.writes.scalars() & scalars != 0
            })
        };
        if format.is_vmem() {
            forbid(
                valu_wrote(5, step.reads.scalars() | EXEC),
                "vector memory needs 5 wait states after the vector ALU writes an SGPR that it reads",
            )?;
        }
        match inst.op {
            Op::v_readlane_b32 | Op::v_writelane_b32 => forbid(
                valu_wrote(4, scalars_of(step, 1, isa)),
                "a lane select needs 4 wait states after the vector ALU writes it",
            )?,
            Op::v_div_fmas_f32 | Op::v_div_fmas_f64 => forbid(
                valu_wrote(4, VCC),
                "v_div_fmas needs 4 wait states after the vector ALU writes VCC",
            )?,
            Op::s_getreg_b32 | Op::s_setreg_b32 | Op::s_setreg_imm32_b32 => forbid(
                within(2, &|earlier| {
                    matches!(earlier.inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32)
                }),
                "a hardware register needs 2 wait states after s_setreg",
            )?,
            _ => {}
        }
        if inst.op == Op::s_sendmsg
            || format == Format::Interp && isa.generation() == Generation::Gfx9
        {
            forbid(
                within(1, &|earlier| {
                    earlier.format.is_salu() && earlier.writes.scalars() & M0 != 0
                }),
                "M0 needs a wait state after the scalar ALU writes it",
            )?;
        }
        if matches!(inst.mods.valu().ext, Ext::Dpp(_)) {
            forbid(
                valu_wrote(5, EXEC),
                "DPP needs 5 wait states after the vector ALU writes EXEC",
            )?;
            let source = Registers::of(inst.src_span(0, isa.wave));
            forbid(
                within(2, &|earlier| {
                    earlier.format.is_valu() && earlier.writes.overlaps(&source)
                }),
                "DPP needs 2 wait states after the vector ALU writes its operand",
            )?;
        }
        if format.is_valu() {
            forbid(
                within(1, &|earlier| {
                    late_store_data(earlier, isa).is_some_and(|data| data.overlaps(&step.writes))
                }),
                "the data of a store over 64 bits needs a wait state before it is overwritten",
            )?;
        }
        self.check_vccz(step)?;
        self.time += wait_states(step);
        self.recent.truncate(MOST_WAIT_STATES - 1);
        self.recent.push_front((step, self.time));
        Ok(())
    }

    fn check_vccz(&mut self, step: &Step) -> Result<(), Fault> {
        let written = step.writes.scalars() & VCC;
        if written != 0 {
            self.is_vccz_stale = written != VCC;
        }
        forbid(
            self.is_vccz_stale && matches!(step.inst.op, Op::s_cbranch_vccz | Op::s_cbranch_vccnz),
            "a write to half of VCC does not update VCCZ",
        )
    }
}

/// The data of a GCN store that is read a cycle after the store issues.
fn late_store_data(step: &Step, isa: Isa) -> Option<Registers> {
    let index = match step.format {
        Format::Buffer if !step.inst.src[2].is_register() => 3,
        Format::Flat | Format::Global | Format::Scratch => 2,
        _ => return None,
    };
    let data = step.inst.src_span(index, isa.wave);
    (data.dwords > 2).then(|| Registers::of(data))
}
