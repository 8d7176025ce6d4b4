//! Reading within a limit, and writing whole or not at all.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fs, process};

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
    let bytes = read(path, MAX_FILE_BYTES)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Makes room for `total` bytes in all.
pub(crate) fn reserve(bytes: &mut Vec<u8>, total: usize) -> Result<()> {
    let more = total.saturating_sub(bytes.len());
    (bytes.try_reserve_exact(more)).map_err(|_| Error::OutOfMemory(total))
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

/// Files that appear together once all are written, and otherwise not at all.
#[derive(Default)]
pub(crate) struct Outputs {
    /// Each temporary file, and the path that it will take.
    staged: Vec<(PathBuf, PathBuf)>,
}

impl Outputs {
    pub(crate) fn add(&mut self, path: PathBuf, bytes: &[u8]) -> Result<()> {
        let mut temporary = path.clone().into_os_string();
        temporary.push(format!(".{}.tmp", process::id()));
        self.staged.push((temporary.clone().into(), path.clone()));
        let stage = || {
            if fs::metadata(&path).is_ok_and(|existing| !existing.is_file()) {
                return Err(io::Error::other("it exists and is not a regular file"));
            }
            if let Some(directory) = path.parent().filter(|directory| !directory.is_dir()) {
                fs::create_dir_all(directory)?;
            }
            fs::write(temporary, bytes)
        };
        stage().map_err(|error| Error::Write(path, error))
    }

    /// Puts the files in place, unless one would replace one of `inputs`.
    pub(crate) fn commit(mut self, inputs: &[PathBuf]) -> Result<()> {
        let inputs: Vec<_> = inputs.iter().flat_map(fs::canonicalize).collect();
        for (_, path) in &self.staged {
            if fs::canonicalize(path).is_ok_and(|path| inputs.contains(&path)) {
                let error = io::Error::other("it is also an input");
                return Err(Error::Write(path.clone(), error));
            }
        }
        while let Some((temporary, path)) = self.staged.last() {
            fs::rename(temporary, path).map_err(|error| Error::Write(path.clone(), error))?;
            self.staged.pop();
        }
        Ok(())
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        for (temporary, _) in &self.staged {
            // The error that led here is the one to report.
            let _ = fs::remove_file(temporary);
        }
    }
}
