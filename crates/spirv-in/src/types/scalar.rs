//! Scalars, and the types that are a few of one.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Bool,
    Int,
    Float,
}

/// Signedness is left out: each operation says how it reads its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub class: Class,
    pub bits: u8,
}

impl Scalar {
    pub(crate) const BOOL: Self = Self {
        class: Class::Bool,
        bits: 1,
    };
    pub(crate) const I32: Self = Self::int(32);
    pub(crate) const I64: Self = Self::int(64);
    pub(crate) const F32: Self = Self::float(32);

    pub(crate) const fn int(bits: u8) -> Self {
        Self {
            class: Class::Int,
            bits,
        }
    }

    pub(crate) const fn float(bits: u8) -> Self {
        Self {
            class: Class::Float,
            bits,
        }
    }

    /// Its size in memory, where a boolean is a word.
    pub(crate) fn bytes(self) -> u32 {
        if self.class == Class::Bool {
            4
        } else {
            u32::from(self.bits / 8)
        }
    }

    pub(crate) fn ir(self) -> ir_core::Type {
        ir_core::Type::int(self.bits.into())
    }

    pub(crate) fn times(self, count: u32) -> Shape {
        Shape {
            scalar: self,
            count,
        }
    }
}

/// A scalar, vector or matrix type, as the operations that work on each component see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub scalar: Scalar,
    pub count: u32,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar.class {
            Class::Bool => write!(f, "bool"),
            Class::Int => write!(f, "i{}", self.scalar.bits),
            Class::Float => write!(f, "f{}", self.scalar.bits),
        }?;
        if self.count == 1 {
            Ok(())
        } else {
            write!(f, "x{}", self.count)
        }
    }
}
