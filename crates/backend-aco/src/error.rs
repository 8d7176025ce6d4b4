//! Why a shader did not compile.

use ir_core::{PassError, TooLarge};

use crate::finish;
use crate::isa::{Target, Wave};

/// Why a shader did not compile.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not valid SPIR-V, or uses a feature that lanec lacks.
    #[error(transparent)]
    Input(#[from] spirv_in::Error),
    /// The chip has no waves of this size.
    #[error("{target} has no waves of {} lanes", wave.lanes())]
    Wave {
        /// The chip.
        target: Target,
        /// The size that was asked for.
        wave: Wave,
    },
    /// The shader does something that the chip cannot.
    #[error("{what} is not supported on {target}")]
    Unsupported {
        /// What it does.
        what: String,
        /// The chip.
        target: Target,
    },
    /// The shader needs more of something than the chip has.
    #[error("the shader needs {needed} {what}, but {target} allows {limit}")]
    TooLarge {
        /// What is counted.
        what: &'static str,
        /// How much the shader needs.
        needed: u32,
        /// How much the chip has.
        limit: u32,
        /// The chip.
        target: Target,
    },
    /// The code cannot be encoded.
    #[error(transparent)]
    Encoding(#[from] finish::Error),
    /// The shader grows too large to compile.
    #[error(transparent)]
    Size(#[from] TooLarge),
    /// A fault in the compiler, not in the shader.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<PassError> for Error {
    fn from(error: PassError) -> Self {
        match error {
            PassError::TooLarge(size) => size.into(),
            PassError::Invalid { .. } => Self::internal(error),
        }
    }
}
