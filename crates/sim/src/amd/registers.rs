//! Sets of registers, for the checks that run at every instruction.

use backend_aco::isa::{Operand, Span};

/// A bit for each operand code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Registers([u128; 4]);

impl Registers {
    pub(super) fn of(span: Span) -> Self {
        let mut set = Self::default();
        set.insert(span);
        set
    }

    /// Adds the span if it is one of registers.
    pub(super) fn insert(&mut self, span: Span) {
        if span.first.is_register() {
            for code in span.codes().take_while(|&code| code < Operand::CODES) {
                self.0[code / 128] |= 1 << (code % 128);
            }
        }
    }

    #[inline]
    fn combine(&self, other: &Self, with: impl Fn(u128, u128) -> u128) -> Self {
        let (a, b) = (&self.0, &other.0);
        Self([
            with(a[0], b[0]),
            with(a[1], b[1]),
            with(a[2], b[2]),
            with(a[3], b[3]),
        ])
    }

    #[inline]
    pub(super) fn union(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a | b)
    }

    #[inline]
    pub(super) fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & b)
    }

    #[inline]
    pub(super) fn without(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0[0] | self.0[1] | self.0[2] | self.0[3] == 0
    }

    #[inline]
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        !self.intersection(other).is_empty()
    }

    /// The SGPRs, VCC, trap temporaries, M0 and EXEC, each at the bit of its code.
    #[inline]
    pub(super) fn scalars(&self) -> u128 {
        self.0[0]
    }

    #[inline]
    pub(super) fn vectors(&self) -> Self {
        Self([0, 0, self.0[2], self.0[3]])
    }

    /// One more than the number of its highest VGPR.
    pub(super) fn vgprs_needed(&self) -> u32 {
        match self.0 {
            [.., low, 0] => 128 - low.leading_zeros(),
            [.., high] => 256 - high.leading_zeros(),
        }
    }

    pub(super) fn first(&self) -> Option<Operand> {
        let word = self.0.iter().position(|&word| word != 0)?;
        let code = word as u32 * 128 + self.0[word].trailing_zeros();
        Some(Operand::from_code(code as u16))
    }
}

/// The bits of a register pair in [`Registers::scalars`].
pub(super) const fn scalar_pair(first: Operand) -> u128 {
    0b11 << first.code()
}
