//! Clauses: runs of memory instructions that the hardware issues, and may replay, as one.

use backend_aco::isa::{Errata, Format, Generation, Isa, Op};

use super::forbid;
use crate::amd::error::Fault;
use crate::amd::program::Step;
use crate::amd::registers::Registers;

/// From gfx11, a longer clause can hang the chip.
const LONGEST: u16 = 32;

#[derive(Default)]
pub(super) struct Clauses {
    /// How many more instructions the last `s_clause` covers.
    announced: u16,
    /// The run of scalar or vector memory instructions that ends here.
    run: Option<Run>,
}

struct Run {
    is_scalar: bool,
    reads: Registers,
    writes: Registers,
}

impl Clauses {
    #[inline]
    pub(super) fn check_announced(
        &mut self,
        step: &Step,
        isa: Isa,
        as_mesa: bool,
    ) -> Result<(), Fault> {
        if step.inst.op == Op::s_clause {
            self.announced = (step.inst.mods.imm() & 0x3f) + 1;
            return forbid(
                self.announced > LONGEST && isa.generation() >= Generation::Gfx11,
                "a clause has at most 32 instructions",
            );
        }
        if self.announced == 0 {
            return Ok(());
        }
        self.announced -= 1;
        let may_sample_one_texel = matches!(
            step.inst.op,
            Op::image_sample | Op::image_sample_l | Op::image_sample_lz
        );
        let has_shortcut = isa.target.errata().contains(Errata::POINT_SAMPLE_SHORTCUT);
        forbid(
            as_mesa && has_shortcut && may_sample_one_texel,
            "a clause may hold no sample that can skip the sampler",
        )?;
        forbid(
            isa.generation() == Generation::Gfx10 && step.inst.has_scattered_addresses(),
            "NSAClause: a clause may hold no scattered image addresses",
        )
    }

    /// With XNACK, a page fault restarts a run of memory instructions, which needs its operands
    /// again. On RDNA that holds for scalar memory only.
    pub(super) fn check_replay(&mut self, step: &Step, isa: Isa) -> Result<(), Fault> {
        let is_scalar = step.format == Format::Smem;
        if !is_scalar && (isa.is_rdna() || !step.format.is_vmem()) {
            self.run = None;
            return Ok(());
        }
        match &mut self.run {
            Some(run) if run.is_scalar == is_scalar && !run.writes.is_empty() => {
                run.reads = run.reads.union(&step.reads);
                run.writes = run.writes.union(&step.writes);
                forbid(
                    run.reads.overlaps(&run.writes),
                    "with XNACK, a clause may not overwrite its own operands",
                )
            }
            run => {
                *run = Some(Run {
                    is_scalar,
                    reads: step.reads,
                    writes: step.writes,
                });
                Ok(())
            }
        }
    }
}
