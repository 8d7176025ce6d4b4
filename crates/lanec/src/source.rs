//! Turns a shader file into SPIR-V.

use std::path::Path;

use crate::error::Result;
use crate::files;

/// Whether a file in a directory is a shader.
pub(crate) fn is_shader(path: &Path) -> bool {
    files::extension(path) == "spv"
}

pub(crate) fn load(path: &Path) -> Result<Vec<u8>> {
    files::read(path, files::MAX_FILE_BYTES)
}
