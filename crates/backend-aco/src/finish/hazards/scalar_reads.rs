//! Hazards of SGPRs that the vector ALU has read, and that are then written again.

use super::Drain;
use crate::finish::flow::Tracker;
use crate::finish::registers::{
    GENERAL, Scalars, TRAP_TEMPORARIES, VCC, scalar_reads, scalar_writes, scalars,
};
use crate::isa::{Flags, Format, Inst, Isa, depctr};

/// VALUMaskWrite, on gfx11 in wave64: an ALU write to a lane mask that a vector instruction has
/// read must be waited for at once.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct MaskWrites {
    isa: Isa,
    /// LLVM takes a mask to be hazardous until it is written.
    masks: Scalars,
    /// Mesa takes it to be so until the vector ALU reads another scalar, however often it is written.
    last_masks: Scalars,
    /// The waits since an SGPR was last read. LLVM's check expects the next wait to repeat them.
    unread: Drain,
}

impl MaskWrites {
    pub(super) fn new(isa: Isa) -> Self {
        Self {
            isa,
            masks: 0,
            last_masks: 0,
            unread: Drain::NONE,
        }
    }
}

impl Tracker for MaskWrites {
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let info = inst.op.info();
        let writes = scalar_writes(self.isa, inst) & GENERAL;
        let reads_scalars = scalar_reads(self.isa, inst) & GENERAL != 0;
        out.push(*inst);
        if reads_scalars || inst.mods.label().is_some() {
            self.unread = Drain::NONE;
        }
        if reads_scalars && info.format.is_valu() {
            self.last_masks = 0;
        }
        if writes & (self.masks | self.last_masks) != 0 && info.format != Format::Smem {
            self.unread = self.unread.and(match info.format.is_valu() {
                true if writes & VCC != 0 => depctr::VA_VCC,
                true => depctr::VA_SDST,
                false => depctr::SA_SDST,
            });
            self.unread.emit(inst.origin, out);
        }
        let mask = match inst.op {
            op if op.reads_mask() => scalars(inst.src_span(2, self.isa.wave)),
            op if info.format.is_valu() && op.has(Flags::READS_VCC) => VCC,
            _ => 0,
        };
        self.masks = self.masks & !writes | mask;
        self.last_masks |= mask;
    }

    fn merge(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.masks |= other.masks;
        self.last_masks |= other.last_masks;
        *self != before
    }

    fn worst(&self) -> Self {
        Self {
            masks: GENERAL,
            last_masks: GENERAL,
            ..Self::new(self.isa)
        }
    }
}

/// VALUReadSGPR, on gfx12: once the vector ALU has read a pair of SGPRs, a scalar write to it must
/// be waited for before either ALU reads it, and a vector write before the vector ALU does.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Rewrites {
    isa: Isa,
    watched: Scalars,
    by_scalar_alu: Scalars,
    by_vector_alu: Scalars,
}

impl Rewrites {
    pub(super) fn new(isa: Isa) -> Self {
        Self {
            isa,
            watched: 0,
            by_scalar_alu: 0,
            by_vector_alu: 0,
        }
    }

    fn read(&mut self, reads: Scalars, is_vector: bool) -> Drain {
        let mut drain = Drain::NONE;
        if reads & self.by_scalar_alu != 0 {
            drain = drain.and(depctr::SA_SDST);
            self.by_scalar_alu = 0;
        }
        for (file, counter) in [(VCC, depctr::VA_VCC), (!VCC, depctr::VA_SDST)] {
            // The scalar ALU does this wait by itself.
            if reads & self.by_vector_alu & file != 0 {
                drain = if is_vector { drain.and(counter) } else { drain };
                self.by_vector_alu &= !file;
            }
        }
        if is_vector {
            self.watched |= whole_pairs(reads);
        }
        drain
    }
}

fn whole_pairs(set: Scalars) -> Scalars {
    const EVEN: Scalars = Scalars::MAX / 3;
    ((set | set >> 1) & EVEN) * 3
}

impl Tracker for Rewrites {
    #[inline]
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let format = inst.op.format();
        // The two halves of VCC count as one register.
        let general = |set: Scalars| set & GENERAL | whole_pairs(set & VCC);
        if matches!(format, Format::Smem | Format::Buffer | Format::Image) {
            (self.by_scalar_alu, self.by_vector_alu) = (0, 0);
        } else if format.is_valu() || format.is_salu() || format == Format::Sopp {
            let named = scalar_reads(self.isa, inst);
            let mut reads = general(named);
            // LLVM counts every trap temporary as s0. That may add a wait, but never replaces one.
            let alias = Scalars::from(named & TRAP_TEMPORARIES != 0);
            if format.is_valu() {
                reads |= alias;
            } else if alias & self.by_scalar_alu != 0 {
                Drain::NONE.and(depctr::SA_SDST).emit(inst.origin, out);
                self.by_scalar_alu = 0;
            }
            if reads != 0 {
                self.read(reads, format.is_valu()).emit(inst.origin, out);
            }
            let writes = general(scalar_writes(self.isa, inst)) & self.watched;
            let (own, other) = match format.is_valu() {
                true => (&mut self.by_vector_alu, &mut self.by_scalar_alu),
                false => (&mut self.by_scalar_alu, &mut self.by_vector_alu),
            };
            *own |= writes;
            *other &= !(writes & VCC);
        }
        out.push(*inst);
    }

    fn merge(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.watched |= other.watched;
        self.by_scalar_alu |= other.by_scalar_alu;
        self.by_vector_alu |= other.by_vector_alu;
        *self != before
    }

    fn worst(&self) -> Self {
        Self {
            isa: self.isa,
            watched: GENERAL,
            by_scalar_alu: GENERAL,
            by_vector_alu: GENERAL,
        }
    }
}
