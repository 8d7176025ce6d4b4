//! VALUMaskWrite and VALUReadSGPR: once the vector ALU has read an SGPR (on gfx11, as a wave64 lane
//! mask), a write to it must be waited for before it is read again.

use backend_aco::isa::{Format, Generation, Isa, Operand, Type, Wave};

use super::{Drained, VCC, forbid, scalars_of};
use crate::amd::error::Fault;
use crate::amd::program::Step;

/// The SGPRs and VCC.
const GENERAL: u128 = (1 << Operand::ttmp(0).code()) - 1;

#[derive(Default)]
pub(super) struct ScalarResults {
    /// Scalar registers whose next write is hazardous, and those so written by each ALU.
    watched: u128,
    written_by_salu: u128,
    written_by_valu: u128,
}

impl ScalarResults {
    pub(super) fn check(&mut self, step: &Step, isa: Isa, as_mesa: bool) -> Result<(), Fault> {
        let is_gfx12 = isa.generation() == Generation::Gfx12;
        if !is_gfx12 && isa.wave == Wave::W32 {
            return Ok(());
        }
        let hazard = if is_gfx12 {
            "VALUReadSGPR: an SGPR was rewritten after the vector ALU read it, and needs s_wait_alu"
        } else {
            "VALUMaskWrite: a lane mask was rewritten after its use, and needs s_waitcnt_depctr"
        };
        let (reads, writes) = (
            step.reads.scalars() & GENERAL,
            step.writes.scalars() & GENERAL,
        );
        if step.format.is_valu() {
            forbid(
                reads & (self.written_by_salu | self.written_by_valu) != 0,
                hazard,
            )?;
            if is_gfx12 {
                const EVEN: u128 = u128::MAX / 3;
                let pairs = (reads | reads >> 1) & EVEN;
                self.watched |= pairs | pairs << 1;
            } else if reads != 0 {
                let mask = step
                    .inst
                    .op
                    .info()
                    .src
                    .iter()
                    .position(|&ty| ty == Type::Mask);
                self.watched = mask.map_or(0, |index| scalars_of(step, index, isa) & GENERAL);
            }
            self.written_by_valu |= writes & self.watched;
            // The two halves of VCC count as one register.
            if writes & VCC != 0 {
                self.written_by_salu &= !VCC;
            }
        } else if step.format.is_salu() {
            forbid(reads & self.written_by_salu != 0, hazard)?;
            if reads != 0 {
                self.written_by_valu = 0;
            }
            self.written_by_valu &= !writes;
            self.written_by_salu |= writes & self.watched;
        } else if step.format == Format::Smem || step.format.is_vmem() {
            (self.written_by_salu, self.written_by_valu) = (0, 0);
        } else {
            let drained = Drained::by(step);
            let cleared = |is_drained: bool, set: u128| if is_drained { set } else { 0 };
            self.written_by_salu &= !cleared(drained.salu_sgprs, GENERAL);
            // A branch on VCC waits for it as the scalar ALU does.
            self.written_by_valu &=
                !(cleared(drained.valu_vcc || reads != 0, VCC) | cleared(drained.valu_sgprs, !VCC));
        }
        // To LLVM only the first write to a mask is hazardous, and to Mesa each one.
        if !is_gfx12 && !as_mesa {
            self.watched &= !writes;
        }
        Ok(())
    }
}
