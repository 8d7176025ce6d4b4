//! Why a module was refused, and where.

use std::fmt;

use crate::limits::Limit;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A message lists no more than this many of the names that an option could have had.
pub(crate) const MAX_CHOICES: usize = 32;

/// A module that cannot be translated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    place: Option<Place>,
    line: Option<SourceLine>,
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    #[error("not SPIR-V: it does not start with the magic number")]
    NotSpirv,
    #[error("truncated SPIR-V: {0}")]
    Truncated(&'static str),
    #[error("invalid SPIR-V: %{0} is undefined")]
    UndefinedId(u32),
    /// The module breaks a rule of SPIR-V or of Vulkan.
    #[error("invalid SPIR-V: {0}")]
    Invalid(String),
    /// The module may be valid, but uses a feature that lanec lacks.
    #[error("unsupported: {0}")]
    Unsupported(String),
    #[error("over a limit: {0}")]
    OverLimit(Limit),
    /// The options name an entry point or a constant that the module does not have.
    #[error("{0}")]
    BadOption(String),
}

/// An instruction of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// From the start of the module, as `spirv-dis --offsets` shows it.
    pub byte_offset: usize,
    pub opcode: u16,
}

/// A line of the shader's source, from its debug information.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

impl Error {
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The instruction at fault, if one is.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }

    /// The source line of that instruction, if the module says.
    pub fn source_line(&self) -> Option<&SourceLine> {
        self.0.line.as_ref()
    }

    /// Keeps an earlier place, which is the more exact.
    #[cold]
    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    #[cold]
    pub(crate) fn on_line(mut self, line: Option<SourceLine>) -> Self {
        self.0.line = line;
        self
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Details {
            kind,
            place: None,
            line: None,
        }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.kind)?;
        let Some(Place {
            byte_offset,
            opcode,
        }) = self.0.place
        else {
            return Ok(());
        };
        match spirv::Op::from_u32(opcode.into()) {
            Some(op) => write!(f, " (Op{op:?} at byte {byte_offset:#x}")?,
            None => write!(f, " (at byte {byte_offset:#x}")?,
        }
        if let Some(SourceLine { file, line }) = &self.0.line {
            write!(f, ", from {}:{line}", file.escape_debug())?;
        }
        write!(f, ")")
    }
}

impl std::error::Error for Error {}

macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::Error::from($crate::ErrorKind::Invalid(format!($($message)+)))
    };
}

macro_rules! unsupported {
    ($($message:tt)+) => {
        $crate::Error::from($crate::ErrorKind::Unsupported(format!($($message)+)))
    };
}

/// Returns an [`ErrorKind::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::invalid!($($message)+));
        }
    };
}

pub(crate) use {ensure, invalid, unsupported};
