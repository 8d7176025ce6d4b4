//! Names files, and reads them within a limit.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Error, Result};

/// The largest job, shader or source file.
pub(crate) const MAX_FILE_BYTES: usize = 64 << 20;

/// A path's last extension in lower case, or nothing.
pub(crate) fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_ascii_lowercase()
}

/// Reads a regular file. Devices and pipes are refused, since they may never end.
pub(crate) fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let failed = |error| Error::Read(path.to_owned(), error);
    let metadata = fs::metadata(path).map_err(failed)?;
    if !metadata.is_file() {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    if metadata.len() > limit as u64 {
        let what = path.display().to_string();
        return Err(Error::TooLarge { what, limit });
    }
    let mut bytes = Vec::new();
    reserve(&mut bytes, metadata.len() as usize)?;
    let mut file = fs::File::open(path).map_err(failed)?.take(limit as u64);
    file.read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

/// Reads UTF-8, or UTF-16 with a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    read(path, MAX_FILE_BYTES).map(|bytes| decode(&bytes))
}

pub(crate) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Makes room for `total` bytes in all.
pub(crate) fn reserve(bytes: &mut Vec<u8>, total: usize) -> Result<()> {
    let more = total.saturating_sub(bytes.len());
    (bytes.try_reserve_exact(more)).map_err(|_| Error::OutOfMemory(total))
}

/// Fails if there is no room for `bytes` more, where running out later would end the whole batch.
pub(crate) fn check_memory(bytes: usize) -> Result<()> {
    reserve(&mut Vec::new(), bytes)
}

/// A file name that stands for `name` alone, and cannot leave its directory.
pub(crate) fn file_name(name: &str) -> String {
    let only_dots = name.chars().all(|c| c == '.');
    let escape = |c: char| match only_dots || c.is_ascii_control() || "%/\\:".contains(c) {
        true => format!("%{:02X}", c as u32),
        false => c.to_string(),
    };
    name.chars().map(escape).collect()
}
