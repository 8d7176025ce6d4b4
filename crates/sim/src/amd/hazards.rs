//! Hazards: sequences that the hardware gets wrong unless software separates them.
//!
//! They are checked along the path that a wave takes. The rules are those of LLVM's
//! `GCNHazardRecognizer` and `AMDGPUWaitSGPRHazards` and of Mesa's `README-ISA.md`. Where the two
//! differ on what ends a hazard, either remedy is accepted.

use std::collections::VecDeque;

use backend_aco::isa::{
    Counter, Errata, Ext, Field, Flags, Format, Generation, Isa, Kind, Op, Operand, Type, Wave,
    depctr,
};

use super::error::Fault;
use super::program::Step;
use super::registers::{Registers, scalar_pair};

const EXEC: u128 = scalar_pair(Operand::EXEC);
const VCC: u128 = scalar_pair(Operand::VCC);
const M0: u128 = 1 << Operand::M0.code();
/// The SGPRs and VCC.
const GENERAL: u128 = (1 << Operand::ttmp(0).code()) - 1;

/// What a wave did lately that later instructions must keep clear of.
#[derive(Default)]
pub(super) struct Hazards<'p> {
    /// Newest first. On GCN, instructions with the wait state at which each ended. From gfx11,
    /// vector ALU instructions in flight, with how many scalar writes to EXEC came before each.
    recent: VecDeque<(&'p Step, u32)>,
    time: u32,
    after_cmpx: bool,
    rdna1: Rdna1,
    /// Scalar registers whose next write is hazardous, and those so written by each ALU.
    watched: u128,
    written_by_salu: u128,
    written_by_valu: u128,
    /// VGPRs that memory instructions may not have read yet.
    memory_operands: Registers,
}

#[derive(Default)]
struct Rdna1 {
    read_by_vmem: u128,
    read_by_lds: u128,
    read_by_smem: u128,
    exec_was_read: bool,
    /// Whether the last memory access was to LDS, and whether a branch has followed it.
    last_access: Option<(bool, bool)>,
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

impl<'p> Hazards<'p> {
    const LONGEST_WINDOW: usize = 16;

    #[inline]
    pub(super) fn check(&mut self, step: &'p Step, isa: Isa) -> Result<(), Fault> {
        match isa.generation() {
            Generation::Gfx8 | Generation::Gfx9 => self.check_wait_states(step, isa),
            Generation::Gfx10 => {
                self.check_permlane(step)?;
                self.rdna1.check(step, isa)
            }
            Generation::Gfx10_3 => Ok(()),
            Generation::Gfx11 | Generation::Gfx12 => {
                self.check_permlane(step)?;
                self.check_vector_results(step, isa)?;
                self.check_scalar_results(step, isa)
            }
        }
    }

    fn remember(&mut self, step: &'p Step) {
        self.recent.truncate(Self::LONGEST_WINDOW - 1);
        self.recent.push_front((step, self.time));
    }

    fn check_wait_states(&mut self, step: &'p Step, isa: Isa) -> Result<(), Fault> {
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
        self.time += if inst.op == Op::s_nop {
            u32::from(inst.mods.imm() & 0xf) + 1
        } else {
            1
        };
        self.remember(step);
        Ok(())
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

    /// VALUTransUse, VALUPartialForwarding, LdsDirectVALU and LdsDirectVMEM.
    fn check_vector_results(&mut self, step: &'p Step, isa: Isa) -> Result<(), Fault> {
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
                self.remember(step);
            }
            format if format.is_salu() => self.time += u32::from(step.writes.scalars() & EXEC != 0),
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
            .is_some_and(|(_, exec_writes)| *exec_writes == self.time)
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

    /// VALUMaskWrite and VALUReadSGPR: once the vector ALU has read an SGPR (on gfx11, as a wave64
    /// lane mask), a write to it must be waited for before it is read again.
    fn check_scalar_results(&mut self, step: &Step, isa: Isa) -> Result<(), Fault> {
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
            self.written_by_salu &= !(writes & VCC);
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
            self.written_by_valu &=
                !(cleared(drained.valu_vcc, VCC) | cleared(drained.valu_sgprs, !VCC));
        }
        if !is_gfx12 {
            self.watched &= !writes;
        }
        Ok(())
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

impl Rdna1 {
    fn check(&mut self, step: &Step, isa: Isa) -> Result<(), Fault> {
        let (inst, format) = (&step.inst, step.format);
        let (reads, writes) = (step.reads.scalars(), step.writes.scalars());
        if format.is_valu() {
            forbid(
                writes & self.read_by_smem != 0,
                "SMEMtoVectorWrite: a scalar load may not have read this SGPR yet",
            )?;
            forbid(
                self.exec_was_read && writes & EXEC != 0,
                "VcmpxExecWAR: a scalar instruction may not have read EXEC yet",
            )?;
            self.exec_was_read &= writes == 0;
            (self.read_by_vmem, self.read_by_lds) = (0, 0);
            return Ok(());
        }
        self.exec_was_read |= reads & EXEC != 0;
        if format.is_vmem() || format == Format::Ds {
            let is_lds = format == Format::Ds;
            *(if is_lds {
                &mut self.read_by_lds
            } else {
                &mut self.read_by_vmem
            }) |= reads | EXEC;
            let last = self.last_access.replace((is_lds, false));
            return forbid(
                last == Some((!is_lds, true)),
                "LdsBranchVmemWAR: a branch between LDS and vector memory needs s_waitcnt_vscnt 0",
            );
        }
        if let Some(result) = inst
            .op
            .info()
            .dst
            .first()
            .map(|_| Registers::of(inst.dst_span(0, isa.wave)))
        {
            forbid(
                result.scalars() & (self.read_by_vmem | self.read_by_lds) != 0,
                "VMEMtoScalarWrite: a memory instruction may not have read this SGPR yet",
            )?;
            self.read_by_smem = if format == Format::Smem {
                self.read_by_smem | reads
            } else {
                0
            };
        } else if format == Format::Sopc || inst.op.has(Flags::WRITES_SCC) {
            self.read_by_smem = 0;
        }
        if inst.op.kind() == Kind::Branch {
            forbid(
                inst.mods.imm() == 0x3f,
                "Offset3f: a branch may not jump by 0x3f",
            )?;
            self.last_access = self.last_access.map(|(is_lds, _)| (is_lds, true));
        }
        let drained = Drained::by(step);
        self.exec_was_read &= !drained.salu_sgprs;
        if drained.memory_operands || step.drains(Counter::Load) {
            self.read_by_vmem = 0;
        }
        if drained.memory_operands || step.drains(Counter::Shared) {
            self.read_by_lds = 0;
        }
        if step.drains(Counter::Shared) {
            self.read_by_smem = 0;
        }
        if step.drains(Counter::Store) {
            self.last_access = None;
        }
        Ok(())
    }
}
