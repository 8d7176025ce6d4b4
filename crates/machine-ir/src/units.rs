//! An amount of each register file.

use std::ops::{Add, AddAssign, Index, IndexMut, SubAssign};

use crate::{Class, File};

/// Units of each file. All files are added and compared at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Units([u32; File::LIMIT]);

impl Units {
    pub(crate) const NONE: Self = Self([0; File::LIMIT]);

    /// What one value of `class` takes.
    #[inline]
    pub(crate) fn of(class: Class) -> Self {
        const TABLE: &[Units; 256] = &{
            let mut table = [Units::NONE; 256];
            let mut bits = 0;
            while bits < table.len() {
                let class = Class::from_bits(bits as u8);
                table[bits].0[class.file().index()] = class.size();
                bits += 1;
            }
            table
        };
        TABLE[usize::from(class.bits())]
    }

    #[inline]
    fn zip(self, other: Self, combine: impl Fn(u32, u32) -> u32) -> Self {
        let (Self([a, b, c, d]), Self([w, x, y, z])) = (self, other);
        Self([combine(a, w), combine(b, x), combine(c, y), combine(d, z)])
    }

    #[inline]
    pub(crate) fn max(self, other: Self) -> Self {
        self.zip(other, u32::max)
    }

    /// Whether there is room for `extra` in each file that it has any of.
    #[inline]
    pub(crate) fn can_add(self, extra: Self, limits: Self) -> bool {
        let excess = (self + extra).zip(limits, |total, limit| u32::from(total > limit));
        excess.zip(extra, |excess, extra| excess & u32::from(extra != 0)) == Self::NONE
    }
}

impl Add for Units {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip(other, u32::wrapping_add)
    }
}

impl AddAssign for Units {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Units {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = self.zip(other, u32::wrapping_sub);
    }
}

impl Index<File> for Units {
    type Output = u32;

    #[inline]
    fn index(&self, file: File) -> &u32 {
        &self.0[file.index()]
    }
}

impl IndexMut<File> for Units {
    #[inline]
    fn index_mut(&mut self, file: File) -> &mut u32 {
        &mut self.0[file.index()]
    }
}
