//! Runs other programs.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

/// Runs `command` on `input`, whatever its exit status.
pub(crate) fn output(command: &mut Command, input: &str) -> Result<Output> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let name = command.get_program().display().to_string();
    (command.stdin(stdin).output()).with_context(|| format!("cannot run {name}"))
}

/// What `command` prints for `input`. Its failure is an error that quotes its complaint.
pub(crate) fn text(command: &mut Command, input: &str) -> Result<String> {
    let output = output(command, input)?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint: Vec<_> = complaint
        .lines()
        .filter(|line| !line.is_empty())
        .take(4)
        .collect();
    ensure!(
        output.status.success(),
        "{}: {}",
        command.get_program().display(),
        complaint.join(" / ")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The files among and under `paths` that have one of `extensions`.
pub(crate) fn find_files(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in paths
        .iter()
        .flat_map(|path| WalkDir::new(path).follow_links(true).sort_by_file_name())
    {
        let path = entry?.into_path();
        if path.is_file()
            && extensions
                .iter()
                .any(|extension| has_extension(&path, extension))
        {
            files.push(path);
        }
    }
    ensure!(
        !files.is_empty(),
        "found no .{} file",
        extensions.join(" or .")
    );
    Ok(files)
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Cargo's output directory, which holds this program two levels down.
pub(crate) fn target_directory() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    Ok(program
        .ancestors()
        .nth(2)
        .context("xtask is not in a target directory")?
        .to_owned())
}

/// A regular expression that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}
pub(crate) use regex;
