//! Writes files whole or not at all.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, Result};

/// The files of one item. They appear together once all are written, and otherwise not at all.
pub(crate) struct Outputs {
    /// What the item read, with links resolved.
    inputs: HashSet<PathBuf>,
    /// Where the staged files will go, with the links to their directories resolved.
    claimed: HashSet<PathBuf>,
    /// Each temporary file, and the path that it will take.
    staged: Vec<(TempPath, PathBuf)>,
    outdated: Vec<PathBuf>,
}

impl Outputs {
    /// No output may replace one of `inputs`.
    pub(crate) fn new(inputs: &[PathBuf]) -> Self {
        Self {
            inputs: inputs.iter().flat_map(fs::canonicalize).collect(),
            claimed: HashSet::new(),
            staged: Vec::new(),
            outdated: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, path: PathBuf, bytes: &[u8]) -> Result<()> {
        self.add_with(path, |file| file.write_all(bytes))
    }

    pub(crate) fn add_with(
        &mut self,
        path: PathBuf,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let stage = |directory| {
            // Hidden, so that one left by a killed process is never taken for an input.
            let temporary =
                tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
            let (file, temporary) = temporary.into_parts();
            let mut file = BufWriter::new(file);
            write(&mut file)
                .and_then(|()| file.flush())
                .map(|()| temporary)
        };
        match self.claim(&path).and_then(stage) {
            Ok(temporary) => self.staged.push((temporary, path)),
            Err(error) => return Err(Error::Write(path, error)),
        }
        Ok(())
    }

    /// Has a file of an earlier run go when the new ones appear.
    pub(crate) fn remove(&mut self, path: PathBuf) {
        if path.is_file() && !self.is_input(&path) {
            self.outdated.push(path);
        }
    }

    pub(crate) fn commit(self) -> Result<()> {
        for (temporary, path) in self.staged {
            (temporary.persist(&path)).map_err(|failure| Error::Write(path, failure.error))?;
        }
        let remove = |path| fs::remove_file(&path).map_err(|error| Error::Write(path, error));
        self.outdated.into_iter().try_for_each(remove)
    }

    fn is_input(&self, path: &Path) -> bool {
        fs::canonicalize(path).is_ok_and(|path| self.inputs.contains(&path))
    }

    /// Makes sure that a file can take `path` later, and gives its directory.
    fn claim(&mut self, path: &Path) -> io::Result<PathBuf> {
        let refuse = |why| Err(io::Error::other(why));
        let (Some(directory), Some(name)) = (path.parent(), path.file_name()) else {
            return refuse("it names no file");
        };
        fs::create_dir_all(directory)?;
        match fs::metadata(path) {
            Ok(old) if !old.is_file() => return refuse("it exists and is not a regular file"),
            Ok(_) if self.is_input(path) => return refuse("it is also an input"),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let directory = fs::canonicalize(Path::new(".").join(directory))?;
        match self.claimed.insert(directory.join(name)) {
            true => Ok(directory),
            false => refuse("two outputs have this name"),
        }
    }
}
