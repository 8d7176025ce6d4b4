//! Types say how many bits a value has. Ops say what the bits mean.

use std::fmt;

/// A scalar, or a short tuple of scalars that a wide memory access moves at once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    bits: u8,
    count: u8,
}

impl Type {
    /// The type of an instruction with no result.
    pub const VOID: Self = Self { bits: 0, count: 0 };
    /// A truth value.
    pub const BOOL: Self = Self::int(1);
    /// 8 bits.
    pub const I8: Self = Self::int(8);
    /// 16 bits: an integer or an f16.
    pub const I16: Self = Self::int(16);
    /// 32 bits: an integer or an f32.
    pub const I32: Self = Self::int(32);
    /// 64 bits: an integer, an f64 or a device address.
    pub const I64: Self = Self::int(64);
    /// The most elements in a tuple.
    pub const MAX_COUNT: usize = 16;
    /// Every scalar type, narrowest first.
    pub const SCALARS: [Self; 5] = [Self::BOOL, Self::I8, Self::I16, Self::I32, Self::I64];

    /// The scalar of 1, 8, 16, 32 or 64 bits.
    pub const fn int(bits: u32) -> Self {
        let bits = bits as u8;
        Self { bits, count: 1 }
    }

    /// `count` of this scalar. A tuple of one is the scalar itself.
    pub const fn tuple(self, count: usize) -> Self {
        let count = count as u8;
        Self { count, ..self }
    }

    /// The type of one element.
    pub const fn element(self) -> Self {
        self.tuple(1)
    }

    /// The number of elements.
    pub const fn count(self) -> usize {
        self.count as usize
    }

    /// The width of one element.
    pub const fn bits(self) -> u32 {
        self.bits as u32
    }

    /// The size of all elements in memory.
    pub const fn bytes(self) -> u32 {
        self.bits() / 8 * self.count as u32
    }

    /// An element with all its bits set.
    pub const fn mask(self) -> u64 {
        match self.bits {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        }
    }

    /// An element with only its top bit set.
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ self.mask() >> 1
    }

    /// Reads an element's bits as two's complement.
    pub const fn signed(self, bits: u64) -> i64 {
        (bits ^ self.sign_bit()).wrapping_sub(self.sign_bit()) as i64
    }

    /// Whether this is 8 or 16 bits wide.
    pub const fn is_narrow(self) -> bool {
        matches!(self, Self::I8 | Self::I16)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.bits, self.count) {
            (0, _) => f.write_str("void"),
            (1, 1) => f.write_str("bool"),
            (bits, 1) => write!(f, "i{bits}"),
            (bits, count) => write!(f, "i{bits}x{count}"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
