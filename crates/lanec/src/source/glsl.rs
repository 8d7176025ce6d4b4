//! GLSL, through `glslc` or `glslangValidator`.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ir_core::Stage;

use super::Choices;
use crate::error::{Error, Result};
use crate::files;

/// The compilers never finish a file that includes itself.
const TIME_LIMIT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

const STAGES: [(&str, Stage); 3] = [
    ("comp", Stage::Compute),
    ("vert", Stage::Vertex),
    ("frag", Stage::Fragment),
];

/// The stage of `name.comp` or `name.comp.glsl`.
pub(super) fn stage(path: &Path) -> Option<Stage> {
    let mut extension = files::extension(path);
    if extension == "glsl" {
        extension = files::extension(&path.with_extension(""));
    }
    STAGES
        .iter()
        .find(|(name, _)| *name == extension)
        .map(|&(_, stage)| stage)
}

pub(super) fn compile(path: &Path, choices: &Choices) -> Result<Vec<u8>> {
    let stage = stage(path).or(choices.stage).ok_or_else(|| {
        Error::Source(
            "its stage is unknown: give --stage, or end its name in .comp, .vert or .frag".into(),
        )
    })?;
    let scratch = tempfile::tempdir().map_err(|error| Error::Write(std::env::temp_dir(), error))?;
    let (input, spirv) = (
        readable(path, scratch.path())?,
        scratch.path().join("out.spv"),
    );
    let mut shared: Vec<OsString> = vec!["-g".into(), "-o".into(), spirv.clone().into()];
    shared.extend(
        choices
            .defines
            .iter()
            .map(|define| format!("-D{define}").into()),
    );
    let beside = path.parent().filter(|directory| directory.is_dir());
    for directory in [beside.unwrap_or(Path::new("."))]
        .into_iter()
        .chain(choices.includes.iter().map(PathBuf::as_path))
    {
        shared.push(OsString::from_iter(["-I".as_ref(), directory.as_os_str()]));
    }
    shared.push(input.clone().into());
    let log = scratch.path().join("log");
    let compiler = start_compiler(STAGES[stage as usize].0, &shared, &log)?;
    if succeeds_within(compiler, TIME_LIMIT)? {
        return files::read(&spirv, files::MAX_FILE_BYTES);
    }
    let log = files::read_text(&log)?.replace(&*input.to_string_lossy(), &path.to_string_lossy());
    Err(Error::Source(format!(
        "invalid GLSL{}",
        with_source_lines(&log, path)
    )))
}

/// The file, or a plain UTF-8 copy of it, since that is all that the compilers read.
fn readable(path: &Path, scratch: &Path) -> Result<PathBuf> {
    let bytes = files::read(path, files::MAX_FILE_BYTES)?;
    let text = super::text(&bytes);
    let is_option = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if !is_option && bytes == text.as_bytes() {
        return Ok(path.to_owned());
    }
    let copy = scratch.join(path.file_name().unwrap_or_default());
    std::fs::write(&copy, text).map_err(|error| Error::Write(copy.clone(), error))?;
    Ok(copy)
}

/// Starts the first compiler that is installed. All that it says goes to `log`.
fn start_compiler(stage: &str, shared: &[OsString], log: &Path) -> Result<Child> {
    let log = File::create(log).map_err(|error| Error::Write(log.to_owned(), error))?;
    let start = |program, options| {
        let mut command = Command::new(program);
        command.args(options).args(shared).stdin(Stdio::null());
        command
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()
    };
    let glslc = ["--target-env=vulkan1.3", &format!("-fshader-stage={stage}")];
    let includes = "-P#extension GL_GOOGLE_include_directive : enable\n";
    let glslang = [
        "--quiet",
        "--target-env",
        "vulkan1.3",
        includes,
        "-S",
        stage,
    ];
    for (program, options) in [("glslc", &glslc[..]), ("glslangValidator", &glslang)] {
        match start(program, options) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            result => {
                return result
                    .map_err(|error| Error::Source(format!("cannot run {program}: {error}")));
            }
        }
    }
    Err(Error::Source(
        "GLSL needs glslc or glslangValidator on the PATH: install the package glslc, shaderc or \
         glslang-tools, or the Vulkan SDK"
            .into(),
    ))
}

fn succeeds_within(mut compiler: Child, limit: Duration) -> Result<bool> {
    let unfinished = |how| {
        Error::Source(format!(
            "the GLSL compiler {how}; does a file include itself?"
        ))
    };
    let start = Instant::now();
    while start.elapsed() < limit {
        match compiler.try_wait().map_err(Error::target)? {
            Some(status) if status.code().is_some() => return Ok(status.success()),
            Some(status) => return Err(unfinished(format!("ended with {status}"))),
            None => std::thread::sleep(POLL_INTERVAL),
        }
    }
    compiler
        .kill()
        .and_then(|()| compiler.wait())
        .map_err(Error::target)?;
    Err(unfinished(format!("was stopped after {limit:?}")))
}

/// The log, with the source line under each message that starts with `file:line:`.
fn with_source_lines(log: &str, main: &Path) -> String {
    let source_line = |message: &str| {
        let (place, _) = message.trim_start_matches("ERROR: ").split_once(": ")?;
        let (file, number) = place.rsplit_once(':')?;
        let number: usize = number.parse().ok()?;
        let bytes = files::read(Path::new(file), files::MAX_FILE_BYTES).ok()?;
        if Path::new(file) != main && encoding_rs::Encoding::for_bom(&bytes).is_some() {
            return Some("      an included file must be UTF-8 with no byte-order mark".to_owned());
        }
        let text = super::text(&bytes);
        Some(format!(
            "{number:5} | {}",
            text.lines().nth(number.checked_sub(1)?)?
        ))
    };
    let mut report = String::new();
    let is_news = |line: &&str| !line.trim().is_empty() && !line.contains("compilation terminated");
    for message in log.lines().filter(is_news) {
        let _ = write!(report, "\n{}", message.trim_end());
        if let Some(line) = source_line(message) {
            let _ = write!(report, "\n{line}");
        }
    }
    report
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_that_never_ends_is_stopped() {
        let waiting = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let error = succeeds_within(waiting, POLL_INTERVAL).unwrap_err();
        assert!(error.to_string().contains("include itself"));
    }
}
