//! The one wrapper that times, dumps and validates every pass of every crate.

use std::fmt::Display;
use std::time::{Duration, Instant};

use crate::inspection::Inspection;
use crate::{Function, VerifyError, verify};

/// A shader has grown past [`TooLarge::LIMIT`]. One op may become hundreds, so a limit on the
/// input alone bounds neither time nor memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the shader grows past the limit of {} instructions as it is compiled",
    Self::LIMIT
)]
pub struct TooLarge;

impl TooLarge {
    /// The most instructions that any pass makes. Four operands of phis count as one.
    pub const LIMIT: usize = 1 << 21;

    /// Fails if `size` is past the limit.
    #[inline]
    pub fn check(size: usize) -> Result<(), Self> {
        if size <= Self::LIMIT {
            Ok(())
        } else {
            Err(Self)
        }
    }
}

/// Why a pass failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PassError {
    /// The shader is too large.
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    /// The pass broke the IR. This is a fault in the compiler, not in the shader.
    #[error("invalid IR after {pass}: {error}")]
    Invalid {
        /// The pass's name.
        pass: &'static str,
        /// The rule that it broke.
        error: VerifyError,
    },
}

/// What one pass cost and made.
#[derive(Clone, Debug)]
pub struct PassRecord {
    /// The pass's name. A pass that runs twice has two records.
    pub name: &'static str,
    /// How long it took.
    pub time: Duration,
    /// The code after it, if that was asked for and the pass has a text form.
    pub dump: Option<String>,
}

/// Collects a record of each pass.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The passes after which to keep the code as text. `"all"` names every one.
    pub dump_after: Vec<String>,
    /// The passes so far.
    pub records: Vec<PassRecord>,
    /// Set it to an empty one to have it filled in.
    pub inspection: Option<Inspection>,
}

/// Runs passes.
#[derive(Debug, Default)]
pub struct Pipeline<'a> {
    /// Whether to check the code after each pass.
    pub validate: bool,
    /// Where to record the passes, if anywhere.
    pub trace: Option<&'a mut Trace>,
}

impl Pipeline<'_> {
    /// A pipeline that records nothing.
    pub fn new(validate: bool) -> Self {
        Self {
            validate,
            trace: None,
        }
    }

    /// Runs a pass on the IR.
    pub fn run(
        &mut self,
        name: &'static str,
        function: &mut Function,
        pass: impl FnOnce(&mut Function),
    ) -> Result<(), PassError> {
        self.time(name, || pass(function));
        self.check(name, function)
    }

    /// Runs a pass that may make the IR grow.
    pub fn try_run<T>(
        &mut self,
        name: &'static str,
        function: &mut Function,
        pass: impl FnOnce(&mut Function) -> Result<T, TooLarge>,
    ) -> Result<T, PassError> {
        let result = self.time(name, || pass(function))?;
        self.check(name, function)?;
        Ok(result)
    }

    /// Dumps and validates the IR that the last pass left.
    pub fn check(&mut self, pass: &'static str, function: &Function) -> Result<(), PassError> {
        self.dump(function);
        match self.validate {
            true => verify(function).map_err(|error| PassError::Invalid { pass, error }),
            false => Ok(()),
        }
    }

    /// Runs a pass on anything.
    pub fn time<T>(&mut self, name: &'static str, pass: impl FnOnce() -> T) -> T {
        let Some(trace) = &mut self.trace else {
            return pass();
        };
        let start = Instant::now();
        let result = pass();
        trace.records.push(PassRecord {
            name,
            time: start.elapsed(),
            dump: None,
        });
        result
    }

    /// Offers the code that the last pass left. It is printed only if it was asked for.
    pub fn dump(&mut self, code: &dyn Display) {
        if let Some(Trace {
            dump_after,
            records,
            ..
        }) = self.trace.as_deref_mut()
            && let Some(last) = records.last_mut()
            && dump_after
                .iter()
                .any(|name| name == last.name || name == "all")
        {
            last.dump = Some(code.to_string());
        }
    }
}
