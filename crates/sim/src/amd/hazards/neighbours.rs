//! RDNA's hazards between kinds of instruction, whatever registers they name.

use backend_aco::isa::{Atomic, Errata, Generation, Isa, Kind, Op};

use super::{EXEC, forbid, wait_states};
use crate::amd::control::frees_vgprs;
use crate::amd::error::Fault;
use crate::amd::program::{Action, Step};

const FLOAT_ATOMIC_WAIT_STATES: u32 = 3;
const EXPORT_PRIORITY: u16 = 2;

#[derive(Default)]
pub(super) struct Neighbours {
    previous: Option<Op>,
    after_cmpx: bool,
    /// The wait states until the last float atomic has taken the denormal mode.
    float_atomic_left: u32,
    priority: u16,
}

impl Neighbours {
    #[inline]
    pub(super) fn check(&mut self, step: &Step, isa: Isa) -> Result<(), Fault> {
        let (inst, generation) = (&step.inst, isa.generation());
        let previous = self.previous.replace(inst.op);
        if generation != Generation::Gfx10_3 {
            self.check_permlane(step)?;
        }
        if generation == Generation::Gfx10 {
            forbid(
                previous == Some(Op::v_writelane_b32) && inst.has_scattered_addresses(),
                "scattered image addresses may not come straight after v_writelane",
            )?;
        }
        if generation < Generation::Gfx11 {
            return self.check_denormal_mode(step);
        }
        if isa.target.errata().contains(Errata::EXPORT_PRIORITY) {
            self.check_priority(step, previous)?;
        }
        forbid(
            frees_vgprs(inst, generation) && previous != Some(Op::s_nop),
            "the message that frees the VGPRs needs an s_nop before it",
        )
    }

    /// Notes an instruction that takes a wait state, and does nothing else that matters here.
    pub(super) fn pass_over(&mut self, step: &Step) {
        self.previous = Some(step.inst.op);
        self.float_atomic_left = self.float_atomic_left.saturating_sub(1);
    }

    fn check_permlane(&mut self, step: &Step) -> Result<(), Fault> {
        if step.format.is_valu() && step.inst.op != Op::v_nop {
            forbid(
                self.after_cmpx && step.inst.op.is_permlane(),
                "VcmpxPermlane: another vector instruction must come between v_cmpx and v_permlane",
            )?;
            self.after_cmpx = step.writes.scalars() & EXEC != 0;
        }
        Ok(())
    }

    fn check_denormal_mode(&mut self, step: &Step) -> Result<(), Fault> {
        forbid(
            step.inst.op == Op::s_denorm_mode && self.float_atomic_left > 0,
            "FPAtomicToDenormMode: s_denorm_mode needs 3 wait states after a float atomic",
        )?;
        self.float_atomic_left = match step.inst.op.kind() {
            Kind::Atomic(Atomic::AddF | Atomic::MinF | Atomic::MaxF) if step.format.is_vmem() => {
                FLOAT_ATOMIC_WAIT_STATES
            }
            _ if step.format.is_valu() || matches!(step.action, Action::Wait(_)) => 0,
            _ => self.float_atomic_left.saturating_sub(wait_states(step)),
        };
        Ok(())
    }

    fn check_priority(&mut self, step: &Step, previous: Option<Op>) -> Result<(), Fault> {
        if step.inst.op == Op::s_setprio {
            self.priority = step.inst.mods.imm();
        }
        let is_wrong = match step.inst.op {
            Op::exp => self.priority < EXPORT_PRIORITY,
            _ => previous == Some(Op::exp) && self.priority != 0,
        };
        forbid(
            is_wrong,
            "RequiredExportPriority: exports issue at priority 2 or more, and s_setprio 0 follows them",
        )
    }
}
