//! gfx1010's hazards. Most are writes that overtake an earlier instruction's read.

use super::Drain;
use crate::finish::flow::Tracker;
use crate::finish::registers::{EXEC, M0, Scalars, scalar_reads, scalar_writes};
use crate::isa::{Counter, Flags, Format, Inst, Isa, Kind, Op, Operand, Wait, depctr};

const SHARED: u8 = 1;
const VECTOR: u8 = 2;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Hazards {
    isa: Isa,
    /// VMEMtoScalarWrite: read by vector or shared memory, so the scalar unit must not write them.
    read_by_memory: Scalars,
    /// SMEMtoVectorWrite: read by a scalar load, so the vector ALU must not write them.
    read_by_scalar_loads: Scalars,
    /// VcmpxExecWAR: something other than the vector ALU has read EXEC.
    exec_was_read: bool,
    /// LdsBranchVmemWAR: what the last memory access may have been, with and without a branch since.
    last_access: u8,
    last_access_before_branch: u8,
    /// Scattered image addresses must not come straight after `v_writelane`.
    follows_writelane: bool,
}

impl Hazards {
    pub(super) fn new(isa: Isa) -> Self {
        Self {
            isa,
            read_by_memory: 0,
            read_by_scalar_loads: 0,
            exec_was_read: false,
            last_access: 0,
            last_access_before_branch: 0,
            follows_writelane: false,
        }
    }

    fn vector_alu(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let writes = scalar_writes(self.isa, inst);
        if writes & self.read_by_scalar_loads != 0 {
            out.push(
                Inst::new(Op::s_mov_b32, &[Operand::NULL], &[Operand::ZERO])
                    .with_origin(inst.origin),
            );
            self.read_by_scalar_loads = 0;
        }
        if writes & EXEC != 0 && self.exec_was_read {
            Drain::NONE.and(depctr::SA_SDST).emit(inst.origin, out);
        }
        self.exec_was_read &=
            writes & EXEC == 0 && (writes == 0 || inst.op.has(Flags::SCALAR_RESULT));
        self.read_by_memory = 0;
    }

    fn scalar_unit(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        if self.read_by_memory != 0 && scalar_writes(self.isa, inst) & self.read_by_memory != 0 {
            Drain::NONE.and(depctr::VM_VSRC).emit(inst.origin, out);
            self.read_by_memory = 0;
        }
        if inst.op == Op::s_getpc_b64 {
            // Mesa counts it as a branch.
            self.last_access_before_branch |= self.last_access;
        }
        let reads = scalar_reads(self.isa, inst);
        self.exec_was_read |= reads & EXEC != 0;
        self.read_by_scalar_loads = if inst.op.format() == Format::Smem {
            self.read_by_scalar_loads | reads
        } else {
            0
        };
    }

    fn memory(&mut self, inst: &Inst, kind: u8, out: &mut Vec<Inst>) {
        if self.last_access_before_branch & !kind != 0 {
            wait_for_stores(self.isa, inst.origin, out);
        }
        (self.last_access, self.last_access_before_branch) = (kind, 0);
        self.read_by_memory |=
            scalar_reads(self.isa, inst) | EXEC | if kind == SHARED { M0 } else { 0 };
        self.exec_was_read = true;
    }

    fn wait(&mut self, inst: &Inst, wait: Wait) {
        if wait[Counter::Store] == 0 {
            (self.last_access, self.last_access_before_branch) = (0, 0);
        }
        if wait[Counter::Shared] == 0 {
            self.read_by_scalar_loads = 0;
        }
        if inst.op == Op::s_waitcnt && inst.mods.imm() == 0 {
            self.read_by_memory = 0;
        }
    }
}

/// Appends the wait that lets a branch come between shared and vector memory.
pub(in crate::finish) fn wait_for_stores(isa: Isa, origin: u32, out: &mut Vec<Inst>) {
    let mut wait = Wait::NONE;
    wait.at_most(Counter::Store, 0);
    wait.emit(isa.generation(), |inst| out.push(inst.with_origin(origin)));
}

impl Tracker for Hazards {
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        if self.follows_writelane && inst.has_scattered_addresses() {
            out.push(Inst::control(Op::s_nop, 0).with_origin(inst.origin));
        }
        if inst.op != Op::label {
            self.follows_writelane = inst.op == Op::v_writelane_b32;
        }
        match inst.op.format() {
            // Mesa does not let interpolation end a hazard.
            Format::Interp => {}
            format if format.is_valu() => self.vector_alu(inst, out),
            format if format.is_vmem() => self.memory(inst, VECTOR, out),
            Format::Ds => self.memory(inst, SHARED, out),
            Format::Export => self.exec_was_read = true,
            _ if inst.op.kind() == Kind::Branch => {
                self.last_access_before_branch |= self.last_access;
                self.exec_was_read |= inst.op.has(Flags::READS_EXEC);
            }
            Format::Sopp | Format::Sopk
                if let Some(wait) = Wait::of(inst, self.isa.generation()) =>
            {
                self.wait(inst, wait)
            }
            Format::Sopp | Format::Pseudo => {}
            _ => self.scalar_unit(inst, out),
        }
        out.push(*inst);
    }

    fn merge(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.read_by_memory |= other.read_by_memory;
        self.read_by_scalar_loads |= other.read_by_scalar_loads;
        self.exec_was_read |= other.exec_was_read;
        self.last_access |= other.last_access;
        self.last_access_before_branch |= other.last_access_before_branch;
        self.follows_writelane |= other.follows_writelane;
        *self != before
    }

    fn worst(&self) -> Self {
        Self {
            isa: self.isa,
            read_by_memory: Scalars::MAX,
            read_by_scalar_loads: Scalars::MAX,
            exec_was_read: true,
            last_access: SHARED | VECTOR,
            last_access_before_branch: SHARED | VECTOR,
            follows_writelane: true,
        }
    }
}
