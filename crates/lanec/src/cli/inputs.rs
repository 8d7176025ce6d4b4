//! Finds the files that the arguments name, and gives each a name of its own.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::Error;

/// Ends that a target adds to a name for the separate pieces of a shader.
pub(super) const PIECES: [&str; 3] = ["preamble", "prolog", "epilog"];

/// One item of a batch.
pub(super) struct Input {
    pub(super) path: PathBuf,
    /// What its outputs are called. No other input's outputs are.
    pub(super) name: String,
    /// Why a directory gave no files.
    fault: Option<String>,
}

impl Input {
    fn new(path: &Path, fault: Option<String>) -> Self {
        let stem = path.file_stem().unwrap_or(path.as_os_str());
        Self {
            path: path.to_owned(),
            name: stem.to_string_lossy().into_owned(),
            fault,
        }
    }

    /// Fails if there is no file to work on.
    pub(super) fn check(&self) -> Result<(), Error> {
        match self.fault.clone() {
            Some(fault) => Err(Error::Read(self.path.clone(), io::Error::other(fault))),
            None => Ok(()),
        }
    }
}

/// Each file, and the `wanted` files under each directory. `kind` is what those are called.
pub(super) fn find(paths: &[PathBuf], kind: &str, wanted: fn(&Path) -> bool) -> Vec<Input> {
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            inputs.push(Input::new(path, None));
            continue;
        }
        let before = inputs.len();
        inputs.extend(search(path, wanted));
        if inputs.len() == before {
            inputs.push(Input::new(path, Some(format!("it holds no {kind}"))));
        }
    }
    make_names_unique(&mut inputs);
    inputs
}

fn search(directory: &Path, wanted: fn(&Path) -> bool) -> impl Iterator<Item = Input> {
    let is_hidden = move |path: &Path| {
        let name = path.file_name().unwrap_or_default();
        path != directory && name.as_encoded_bytes().starts_with(b".")
    };
    let walk = WalkDir::new(directory)
        .follow_links(true)
        .sort_by_file_name();
    let entries = walk
        .into_iter()
        .filter_entry(move |entry| !is_hidden(entry.path()));
    entries.filter_map(move |entry| {
        let (path, fault) = match &entry {
            Ok(entry) if entry.file_type().is_dir() => return None,
            Ok(entry) => (entry.path(), None),
            // A loop of links has no I/O error, and leads only to what is found anyway.
            Err(error) => (
                error.path().unwrap_or(directory),
                Some(error.io_error()?.to_string()),
            ),
        };
        let is_wanted = !is_hidden(path) && (wanted(path) || path.is_dir());
        is_wanted.then(|| Input::new(path, fault))
    })
}

/// What two names share if their outputs could collide, on any file system.
fn collision_key(name: &str) -> String {
    let name = name.to_lowercase();
    let whole = PIECES
        .iter()
        .find_map(|piece| name.strip_suffix(piece)?.strip_suffix('.'));
    whole.unwrap_or(&name).to_owned()
}

/// The first of a name keeps it. The next is `NAME-2`, unless an input is called that.
fn make_names_unique(inputs: &mut [Input]) {
    let keys: Vec<_> = inputs
        .iter()
        .map(|input| collision_key(&input.name))
        .collect();
    let mut taken: HashSet<_> = keys.iter().cloned().collect();
    let mut numbers = HashMap::new();
    for (input, key) in inputs.iter_mut().zip(keys) {
        let number = numbers.entry(key).or_insert(0);
        *number += 1;
        while *number > 1 {
            let name = format!("{}-{number}", input.name);
            if taken.insert(collision_key(&name)) {
                input.name = name;
                break;
            }
            *number += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_inputs_share_an_output() {
        let paths = ["x/a.spv", "y/A.spv", "a-2.spv", "a.preamble.spv", "b.spv"];
        let inputs = find(&paths.map(PathBuf::from), "", |_| true);
        let names: Vec<_> = inputs.iter().map(|input| &input.name).collect();
        assert_eq!(names, ["a", "A-3", "a-2", "a.preamble-4", "b"]);
    }
}
