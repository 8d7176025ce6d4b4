//! What can go wrong.

use ir_core::dispatch::{BindError, TimedOut};
use ir_core::{PassError, TooLarge};

/// Why a shader was not compiled.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This processor cannot run the code.
    #[error("the CPU back end needs an x86-64 processor with AVX2, FMA, F16C, BMI1 and BMI2")]
    UnsupportedHost,
    /// The SPIR-V is invalid, or uses something that is not supported.
    #[error(transparent)]
    Spirv(#[from] spirv_in::Error),
    /// The shader has an instruction that this back end lacks.
    #[error("the CPU back end cannot run {0}")]
    Unsupported(String),
    /// The shader is past a limit.
    #[error("the shader needs {needed} {what}, but the limit on the CPU is {limit}")]
    TooLarge {
        /// What there is too much of.
        what: &'static str,
        /// How much the shader needs.
        needed: u64,
        /// How much it may have.
        limit: u64,
    },
    /// The system gave no executable memory.
    #[error("cannot map executable memory: {0}")]
    Memory(std::io::ErrorKind),
    /// The shader grows too large to compile.
    #[error(transparent)]
    Size(#[from] TooLarge),
    /// A pass broke the IR, which is a fault in the compiler.
    #[error(transparent)]
    Pass(PassError),
    /// Register allocation failed, which is a fault in the compiler.
    #[error(transparent)]
    Allocation(#[from] regalloc::Error),
    /// The registers do not hold what they should, which is a fault in the compiler.
    #[error(transparent)]
    AllocationCheck(#[from] regalloc::CheckError),
}

impl From<PassError> for Error {
    fn from(error: PassError) -> Self {
        match error {
            PassError::TooLarge(size) => size.into(),
            PassError::Invalid { .. } => Self::Pass(error),
        }
    }
}

/// Why a dispatch did not finish. If it had started, its buffers hold what it wrote so far.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The dispatch does not fit the shader.
    #[error(transparent)]
    Bind(#[from] BindError),
    /// The deadline has passed.
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
    /// The caller's flag was set.
    #[error("the dispatch was cancelled")]
    Cancelled,
    /// The dispatch has 2^63 workgroups or more.
    #[error("the dispatch has too many workgroups")]
    TooManyGroups,
    /// The shader could not be compiled again for the dispatch's images.
    #[error("cannot compile the shader for its images: {0}")]
    Compile(String),
    /// The system gave no memory for a thread's storage.
    #[error("cannot map storage for the shader: {0}")]
    Memory(std::io::ErrorKind),
}
