//! The bytes that a job gives as a file or as a list of values.

use std::path::Path;

use super::Job;
use crate::element::{Element, Literals};
use crate::error::{Error, Result, invalid_job};
use crate::{files, npy};

/// The most memory that a job's buffers and images may have together.
pub(super) const MAX_JOB_BYTES: usize = 2 << 30;

/// The `file` and `values` of an entry.
pub(super) type Given<'a> = (Option<&'a Path>, Option<&'a Literals>);

/// Bytes, and what is known of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Contents {
    pub(super) bytes: Vec<u8>,
    pub(super) element: Option<Element>,
    /// The shape of the NumPy array that they came from.
    pub(super) shape: Option<Vec<usize>>,
}

impl Contents {
    /// Adds zeros until there are `size` bytes.
    pub(super) fn pad(&mut self, size: usize) -> Result<()> {
        check_size(size)?;
        files::reserve(&mut self.bytes, size)?;
        self.bytes.resize(size, 0);
        Ok(())
    }

    pub(super) fn zeros(size: usize, element: Option<Element>) -> Result<Self> {
        let mut zeros = Self {
            element,
            ..Self::default()
        };
        zeros.pad(size).map(|()| zeros)
    }
}

/// Fails if a job may not have this much memory.
pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_JOB_BYTES {
        let (what, limit) = ("the job's memory".to_owned(), MAX_JOB_BYTES);
        return Err(Error::TooLarge { what, limit });
    }
    Ok(())
}

impl Job {
    /// Reads whichever of `file` and `values` is there. Errors call their owner `what`.
    pub(super) fn contents(
        &self,
        what: &str,
        given: Given,
        element: Option<Element>,
    ) -> Result<Option<Contents>> {
        let bytes = match (given, element) {
            ((None, None), _) => return Ok(None),
            ((Some(file), None), _) => return read(&self.path(file), element).map(Some),
            ((None, Some(values)), Some(element)) => {
                (element.encode(values)).map_err(|error| invalid_job!("{what}: {error}"))?
            }
            ((None, Some(_)), None) => {
                return Err(invalid_job!("{what} has `values` but no `type`"));
            }
            ((Some(_), Some(_)), _) => {
                return Err(invalid_job!("{what} has both `file` and `values`"));
            }
        };
        Ok(Some(Contents {
            bytes,
            element,
            shape: None,
        }))
    }
}

fn read(path: &Path, element: Option<Element>) -> Result<Contents> {
    let mut bytes = files::read(path, MAX_JOB_BYTES)?;
    if files::extension(path) != "npy" {
        return Ok(Contents {
            bytes,
            element,
            shape: None,
        });
    }
    let malformed = |why| Error::Malformed(path.to_owned(), why);
    let header = npy::decode(&mut bytes).map_err(malformed)?;
    match element {
        Some(wanted) if wanted != header.element && wanted != Element::Bytes => Err(malformed(
            format!("it holds {}, not {wanted}", header.element),
        )),
        _ => Ok(Contents {
            bytes,
            element: element.or(Some(header.element)),
            shape: Some(header.shape),
        }),
    }
}
