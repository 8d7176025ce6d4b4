//! gfx1010's hazards. Most are writes that overtake an earlier instruction's read.

use backend_aco::isa::{Counter, Flags, Format, Isa, Kind, Op};

use super::{Drained, EXEC, forbid};
use crate::amd::error::Fault;
use crate::amd::program::Step;
use crate::amd::registers::Registers;

#[derive(Default)]
pub(super) struct Rdna1 {
    read_by_vmem: u128,
    read_by_lds: u128,
    read_by_smem: u128,
    exec_was_read: bool,
    /// Whether the last memory access was to LDS, and whether a branch has followed it.
    last_access: Option<(bool, bool)>,
}

impl Rdna1 {
    pub(super) fn check(&mut self, step: &Step, isa: Isa, as_mesa: bool) -> Result<(), Fault> {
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
        let is_branch = inst.op.kind() == Kind::Branch;
        forbid(
            is_branch && inst.mods.imm() == 0x3f,
            "Offset3f: a branch may not jump by 0x3f",
        )?;
        if is_branch || as_mesa && inst.op == Op::s_getpc_b64 {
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
