//! Why a shader does not compile.

use ir_core::dispatch::Format;
use ir_core::{DebugInfo, PassError, SourceLoc, Stage, TooLarge};

use crate::isa::EncodeError;

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module is invalid, or beyond what the front end reads.
    #[error(transparent)]
    Spirv(#[from] spirv_in::Error),
    /// The shader needs something that the hardware lacks.
    #[error("unsupported on g13g: {feature}{}", .place.as_ref().map_or(String::new(), |place| format!(" (from {place})")))]
    Unsupported {
        feature: Unsupported,
        /// The source file and line, if the shader carries them.
        place: Option<String>,
    },
    #[error(transparent)]
    OverLimit(#[from] Limit),
    /// A prolog or an epilog was asked of a shader of another stage.
    #[error("that cannot be linked to a {0} shader")]
    WrongStage(Stage),
    /// The shader grows too large to compile.
    #[error(transparent)]
    Size(#[from] TooLarge),
    /// A fault in the compiler itself.
    #[error("internal error: {0}")]
    Internal(String),
}

/// A feature that the G13G lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unsupported {
    #[error("f64 arithmetic")]
    F64,
    #[error("{0}-bit atomics")]
    Atomic(u32),
    #[error("an atomic or a vertex attribute that is not aligned to the size of its elements")]
    Misaligned,
    #[error("a texel offset outside -8 to 7")]
    TexelOffset,
    #[error("{0}")]
    FloatMode(&'static str),
    #[error("the format {0}")]
    Format(Format),
    #[error("the operation {0}")]
    Op(&'static str),
}

/// The shader needs more of something than the hardware has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the shader needs {needed} {resource}, and g13g allows {allowed}")]
pub struct Limit {
    pub resource: &'static str,
    pub needed: u32,
    pub allowed: u32,
}

impl Limit {
    pub(crate) fn check(resource: &'static str, needed: u32, allowed: u32) -> Result<(), Self> {
        if needed > allowed {
            return Err(Self {
                resource,
                needed,
                allowed,
            });
        }
        Ok(())
    }
}

impl Error {
    pub(crate) fn unsupported(feature: Unsupported, loc: SourceLoc, debug: &DebugInfo) -> Self {
        let place = debug
            .locate(loc)
            .map(|(file, position)| format!("{}:{}", file.name.escape_debug(), position.line));
        Self::Unsupported { feature, place }
    }

    pub(crate) fn internal(fault: impl std::error::Error) -> Self {
        Self::Internal(fault.to_string())
    }
}

impl From<Unsupported> for Error {
    fn from(feature: Unsupported) -> Self {
        Self::Unsupported {
            feature,
            place: None,
        }
    }
}

impl From<EncodeError> for Error {
    fn from(fault: EncodeError) -> Self {
        Self::internal(fault)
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
