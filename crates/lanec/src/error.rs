//! Why an item could not be compiled or run.

use std::path::PathBuf;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of one shader or job.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {path}: {1}", path = .0.display())]
    Read(PathBuf, std::io::Error),
    #[error("cannot write {path}: {1}", path = .0.display())]
    Write(PathBuf, std::io::Error),
    #[error("{what} is over the limit of {limit} bytes")]
    TooLarge { what: String, limit: usize },
    #[error("not enough memory for {0} bytes")]
    OutOfMemory(usize),
    /// A file's contents are not what its place or name promises.
    #[error("{path}: {1}", path = .0.display())]
    Malformed(PathBuf, String),
    /// WGSL or GLSL did not compile. The text shows the lines at fault.
    #[error("{0}")]
    Source(String),
    #[error("invalid job: {0}")]
    Job(String),
    #[error("the shader was stopped after {0:?}, and may never end; --timeout sets this limit")]
    Timeout(std::time::Duration),
    /// From the front end, a back end or whatever runs its code.
    #[error(transparent)]
    Target(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn target(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Target(error.into())
    }
}

macro_rules! invalid_job {
    ($($message:tt)+) => {
        $crate::Error::Job(format!($($message)+))
    };
}

pub(crate) use invalid_job;
