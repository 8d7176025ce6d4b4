//! The bytes that a job gives as a file or as a list of values.

use std::path::Path;

use super::Job;
use crate::element::{Element, Literal};
use crate::error::{Result, invalid_job};
use crate::files;

/// The most memory that a job's buffers may have together.
pub(super) const MAX_JOB_BYTES: usize = 2 << 30;

/// Bytes, and their type if anything says.
#[derive(Clone, Debug, Default)]
pub(super) struct Contents {
    pub(super) bytes: Vec<u8>,
    pub(super) element: Option<Element>,
}

impl Job {
    /// Reads whichever of `file` and `values` is there. Errors call their owner `what`.
    pub(super) fn contents(
        &self,
        what: &str,
        (file, values): (Option<&Path>, Option<&[Literal]>),
        element: Option<Element>,
    ) -> Result<Option<Contents>> {
        let bytes = match (file, values, element) {
            (None, None, _) => return Ok(None),
            (Some(file), None, _) => files::read(&self.path(file), MAX_JOB_BYTES)?,
            (None, Some(values), Some(element)) => {
                (element.encode(values)).map_err(|error| invalid_job!("{what}: {error}"))?
            }
            (None, Some(_), None) => return Err(invalid_job!("{what} has `values` but no `type`")),
            (Some(_), Some(_), _) => {
                return Err(invalid_job!("{what} has both `file` and `values`"));
            }
        };
        Ok(Some(Contents { bytes, element }))
    }
}
