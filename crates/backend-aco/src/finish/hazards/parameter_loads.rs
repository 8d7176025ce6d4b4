//! LdsDirectVALU and LdsDirectVMEM: a parameter load does not wait for earlier instructions to be
//! done with the register that it writes.

use super::{Drain, drains_vector_results};
use crate::finish::flow::Tracker;
use crate::finish::registers::Registers;
use crate::isa::{Attribute, Format, Generation, Inst, Isa, depctr};

#[derive(Clone, PartialEq, Eq)]
pub(super) struct InUse {
    isa: Isa,
    by_vector_alu: Registers,
    by_memory: Registers,
}

impl InUse {
    pub(super) fn new(isa: Isa) -> Self {
        Self {
            isa,
            by_vector_alu: Registers::default(),
            by_memory: Registers::default(),
        }
    }

    fn load(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let result = inst.dst_span(0, self.isa.wave);
        let waits_for_alu = self.by_vector_alu.overlaps(result);
        let waits_for_memory = self.by_memory.overlaps(result);
        let has_memory_field = self.isa.generation() == Generation::Gfx12;
        if waits_for_alu {
            self.by_vector_alu = Registers::default();
        }
        if waits_for_memory {
            self.by_memory = Registers::default();
            if !has_memory_field {
                Drain::NONE.and(depctr::VM_VSRC).emit(inst.origin, out);
            }
        }
        out.push(inst.with(Attribute {
            wait_valu: if waits_for_alu {
                0
            } else {
                depctr::VA_VDST.max() as u8
            },
            skip_memory_wait: has_memory_field && !waits_for_memory,
            ..inst.mods.attribute()
        }));
    }
}

impl Tracker for InUse {
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let format = inst.op.format();
        if format == Format::ParamLoad {
            return self.load(inst, out);
        }
        if drains_vector_results(inst) {
            self.by_vector_alu = Registers::default();
        }
        if format.is_valu() || format == Format::Export {
            self.by_memory = Registers::default();
        }
        if format.is_valu() || format.is_vmem() || format == Format::Ds {
            let used = if format.is_valu() {
                &mut self.by_vector_alu
            } else {
                &mut self.by_memory
            };
            inst.for_each_read(self.isa, |span| used.insert(span));
            inst.for_each_write(self.isa, |span| used.insert(span));
        }
        out.push(*inst);
    }

    fn merge(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.by_vector_alu = self.by_vector_alu.union(&other.by_vector_alu);
        self.by_memory = self.by_memory.union(&other.by_memory);
        *self != before
    }

    fn worst(&self) -> Self {
        Self {
            isa: self.isa,
            by_vector_alu: Registers::ALL,
            by_memory: Registers::ALL,
        }
    }
}
