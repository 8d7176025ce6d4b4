//! Bounds on a module that keep the time and memory of any translation small.

use std::fmt;

use crate::error::{ErrorKind, Result};

/// A quantity that may not exceed [`Limit::maximum`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    ModuleBytes,
    IdBound,
    Decorations,
    DecorationsOfOneId,
    TypeNesting,
    FlowNesting,
    InlinedInstructions,
    ScalarOperations,
    ValueScalars,
    PrivateBytes,
    SharedBytes,
    PushConstantBytes,
    ConstantBytes,
    Descriptors,
    Locations,
    WorkgroupInvocations,
}

impl Limit {
    const fn row(self) -> (u64, &'static str) {
        match self {
            Self::ModuleBytes => (64 << 20, "bytes in the module"),
            Self::IdBound => (0x3f_ffff, "ids"),
            Self::Decorations => (1 << 22, "decorations"),
            Self::DecorationsOfOneId => (64, "decorations of one id"),
            Self::TypeNesting => (255, "levels of nested types"),
            Self::FlowNesting => (4096, "levels of nested control flow and calls"),
            Self::InlinedInstructions => (1 << 21, "instructions after inlining"),
            Self::ScalarOperations => (1 << 21, "scalar operations after inlining"),
            Self::ValueScalars => (1 << 18, "scalars in one value"),
            Self::PrivateBytes => (1 << 20, "bytes of private arrays for an invocation"),
            Self::SharedBytes => (1 << 20, "bytes of shared memory"),
            Self::PushConstantBytes => (256, "bytes of push constants"),
            Self::ConstantBytes => (16 << 20, "bytes of constant tables"),
            Self::Descriptors => (1 << 20, "descriptors"),
            Self::Locations => (32, "input or output locations"),
            Self::WorkgroupInvocations => (1024, "invocations in a workgroup"),
        }
    }

    /// The greatest amount that is accepted.
    pub const fn maximum(self) -> u64 {
        self.row().0
    }

    #[inline]
    pub(crate) fn check(self, amount: impl TryInto<u64>) -> Result<()> {
        match amount.try_into() {
            Ok(amount) if amount <= self.maximum() => Ok(()),
            _ => Err(ErrorKind::OverLimit(self).into()),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (maximum, what) = self.row();
        write!(f, "more than {maximum} {what}")
    }
}
