//! Named bit fields in a run of dwords.

/// A field that lies within one dword. The default is a field that does not exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Field {
    dword: u8,
    shift: u8,
    width: u8,
}

/// The field of `width` bits that starts at bit `first` of a run of dwords.
pub const fn field(first: u16, width: u8) -> Field {
    assert!(first % 32 + width as u16 <= 32);
    Field {
        dword: (first / 32) as u8,
        shift: (first % 32) as u8,
        width,
    }
}

/// A field of one bit.
pub const fn bit(at: u16) -> Field {
    field(at, 1)
}

impl Field {
    /// Holds only zero.
    pub const ABSENT: Self = field(0, 0);

    #[inline]
    pub const fn exists(self) -> bool {
        self.width != 0
    }

    #[inline]
    pub const fn width(self) -> u32 {
        self.width as u32
    }

    /// The greatest value that it holds.
    #[inline]
    pub const fn max(self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    #[inline]
    pub const fn get(self, dwords: &[u32]) -> u32 {
        dwords[self.dword as usize] >> self.shift & self.max()
    }

    pub(super) const fn get_signed(self, dwords: &[u32]) -> i32 {
        let unused = 32 - self.width as u32;
        (self.get(dwords).wrapping_shl(unused) as i32).wrapping_shr(unused)
    }

    #[inline]
    pub const fn is_set(self, dwords: &[u32]) -> bool {
        self.get(dwords) != 0
    }

    /// Replaces the field with the low bits of `value`.
    #[inline]
    pub const fn set(self, dwords: &mut [u32], value: u32) {
        let dword = &mut dwords[self.dword as usize];
        *dword = *dword & !(self.max() << self.shift) | self.place(value);
    }

    /// Dwords that are zero but for the given fields.
    pub fn pack<const N: usize>(values: impl IntoIterator<Item = (Self, u32)>) -> [u32; N] {
        let mut dwords = [0; N];
        values
            .into_iter()
            .for_each(|(field, value)| field.set(&mut dwords, value));
        dwords
    }

    /// The low bits of `value`, where the field lies in its dword.
    #[inline]
    pub const fn place(self, value: u32) -> u32 {
        (value & self.max()) << self.shift
    }

    /// Its lowest bit within its dword.
    pub const fn shift(self) -> u32 {
        self.shift as u32
    }

    /// Which dword it lies in.
    #[inline]
    pub const fn dword(self) -> usize {
        self.dword as usize
    }
}

/// The place of the width in the operand of `s_bfe`. The offset is in its lowest bits.
pub const SCALAR_FIELD_WIDTH: Field = field(16, 7);
