//! Sets of physical registers.

use crate::isa::{Inst, Isa, Operand, Span};

/// A set of scalar registers: bit `n` is the register with code `n`.
pub(super) type Scalars = u128;

pub(super) const VCC: Scalars = 3 << Operand::VCC.code();
pub(super) const EXEC: Scalars = 3 << Operand::EXEC.code();
pub(super) const M0: Scalars = 1 << Operand::M0.code();
pub(super) const TRAP_TEMPORARIES: Scalars = 0xffff << Operand::ttmp(0).code();
/// The SGPRs and VCC.
pub(super) const GENERAL: Scalars = (1 << Operand::ttmp(0).code()) - 1;

/// The scalar registers among a span's.
#[inline]
pub(super) fn scalars(span: Span) -> Scalars {
    Scalars::from((1u32 << span.dwords) - 1)
        .checked_shl(span.first.code().into())
        .unwrap_or(0)
}

#[inline]
pub(super) fn scalar_reads(isa: Isa, inst: &Inst) -> Scalars {
    let mut set = 0;
    inst.for_each_read(isa, |span| set |= scalars(span));
    set
}

#[inline]
pub(super) fn scalar_writes(isa: Isa, inst: &Inst) -> Scalars {
    let mut set = 0;
    inst.for_each_write(isa, |span| set |= scalars(span));
    set
}

/// A set of registers of any file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Registers([u64; Operand::CODES / 64]);

impl Registers {
    pub(super) const ALL: Self = Self([u64::MAX; Operand::CODES / 64]);

    #[inline]
    pub(super) fn insert(&mut self, span: Span) {
        span.codes()
            .for_each(|code| self.0[code % Operand::CODES / 64] |= 1 << (code % 64));
    }

    #[inline]
    fn has_code(&self, code: usize) -> bool {
        self.0[code % Operand::CODES / 64] >> (code % 64) & 1 != 0
    }

    #[inline]
    pub(super) fn overlaps(&self, span: Span) -> bool {
        span.codes().any(|code| self.has_code(code))
    }

    pub(super) fn union(mut self, other: &Self) -> Self {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(word, more)| *word |= more);
        self
    }
}
