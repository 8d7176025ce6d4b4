//! Hazards: sequences that the hardware gets wrong unless software separates them.
//!
//! They are checked along the path that a wave takes. The rules are those of LLVM's
//! `GCNHazardRecognizer` and `AMDGPUWaitSGPRHazards` and of Mesa's `README-ISA.md`. Where the two
//! differ on what ends a hazard, either remedy is accepted. A few sequences are hazards only to Mesa,
//! and so are checked only in code that lanec compiled.

mod clauses;
mod gcn;
mod neighbours;
mod rdna1;
mod scalar_results;
mod vector_results;

use backend_aco::isa::{Field, Format, Generation, Isa, Op, Operand, depctr};

use self::clauses::Clauses;
use self::gcn::WaitStates;
use self::neighbours::Neighbours;
use self::rdna1::Rdna1;
use self::scalar_results::ScalarResults;
use self::vector_results::VectorResults;
use super::error::Fault;
use super::program::{Program, Step};
use super::registers::{Registers, scalar_pair};

const EXEC: u128 = scalar_pair(Operand::EXEC);
const VCC: u128 = scalar_pair(Operand::VCC);

/// What a wave did lately that later instructions must keep clear of.
#[derive(Default)]
pub(super) struct Hazards<'p> {
    clauses: Clauses,
    wait_states: WaitStates<'p>,
    neighbours: Neighbours,
    rdna1: Rdna1,
    vector_results: VectorResults<'p>,
    scalar_results: ScalarResults,
}

impl<'p> Hazards<'p> {
    #[inline]
    pub(super) fn check(&mut self, step: &'p Step, program: &Program) -> Result<(), Fault> {
        let isa = program.isa;
        if program.settings.may_replay {
            self.clauses.check_replay(step, isa)?;
        }
        if !isa.is_rdna() {
            return self.wait_states.check(step, isa);
        }
        let as_mesa = program.settings.has_mesa_hazards;
        self.clauses.check_announced(step, isa, as_mesa)?;
        if as_mesa && step.format == Format::Interp {
            // Mesa does not count it as a vector instruction, so it ends no hazard.
            self.neighbours.pass_over(step);
            return Ok(());
        }
        self.neighbours.check(step, isa)?;
        match isa.generation() {
            Generation::Gfx10 => self.rdna1.check(step, isa, as_mesa),
            Generation::Gfx11 | Generation::Gfx12 => {
                self.vector_results.check(step, isa)?;
                self.scalar_results.check(step, isa, as_mesa)
            }
            _ => Ok(()),
        }
    }
}

/// The dependency counters that an `s_waitcnt_depctr` drains.
#[derive(Default)]
struct Drained {
    salu_sgprs: bool,
    valu_vcc: bool,
    memory_operands: bool,
    valu_sgprs: bool,
    valu_vgprs: bool,
}

impl Drained {
    fn by(step: &Step) -> Self {
        if step.inst.op != Op::s_waitcnt_depctr {
            return Self::default();
        }
        let is_zero = |counter: Field| !counter.is_set(&[step.inst.mods.imm().into()]);
        Self {
            salu_sgprs: is_zero(depctr::SA_SDST),
            valu_vcc: is_zero(depctr::VA_VCC),
            memory_operands: is_zero(depctr::VM_VSRC),
            valu_sgprs: is_zero(depctr::VA_SDST),
            valu_vgprs: is_zero(depctr::VA_VDST),
        }
    }
}

fn forbid(happens: bool, hazard: &'static str) -> Result<(), Fault> {
    if happens {
        Err(Fault::Hazard(hazard))
    } else {
        Ok(())
    }
}

/// The scalar registers of one operand.
fn scalars_of(step: &Step, index: usize, isa: Isa) -> u128 {
    Registers::of(step.inst.src_span(index, isa.wave)).scalars()
}

/// How many wait states an instruction takes.
fn wait_states(step: &Step) -> u32 {
    match step.inst.op {
        Op::s_nop => u32::from(step.inst.mods.imm() & 0xf) + 1,
        _ => 1,
    }
}
