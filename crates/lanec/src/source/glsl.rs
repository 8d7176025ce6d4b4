//! GLSL, through `glslc` or `glslangValidator`.

use std::ffi::OsString;
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use ir_core::Stage;

use super::Choices;
use crate::error::{Error, Result};
use crate::files;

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
    let stage = choices.stage.or(stage(path)).ok_or_else(|| {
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
    let output = run_compiler(STAGES[stage as usize].0, &shared)?;
    if output.status.success() {
        return files::read(&spirv, files::MAX_FILE_BYTES);
    }
    let log = [output.stderr, output.stdout].concat();
    let log =
        String::from_utf8_lossy(&log).replace(&*input.to_string_lossy(), &path.to_string_lossy());
    Err(Error::Source(format!(
        "invalid GLSL{}",
        with_source_lines(&log)
    )))
}

/// The file, or a plain UTF-8 copy of it, since that is all that the compilers read.
fn readable(path: &Path, scratch: &Path) -> Result<PathBuf> {
    let text = files::read_text(path)?;
    let is_option = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if !is_option && files::read(path, files::MAX_FILE_BYTES)? == text.as_bytes() {
        return Ok(path.to_owned());
    }
    let copy = scratch.join(path.file_name().unwrap_or_default());
    std::fs::write(&copy, text).map_err(|error| Error::Write(copy.clone(), error))?;
    Ok(copy)
}

/// Runs the first compiler that is installed.
fn run_compiler(stage: &str, shared: &[OsString]) -> Result<Output> {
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
        match Command::new(program).args(options).args(shared).output() {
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

/// The log, with the source line under each message that starts with `file:line:`.
fn with_source_lines(log: &str) -> String {
    let source_line = |message: &str| {
        let (place, _) = message.trim_start_matches("ERROR: ").split_once(": ")?;
        let (file, number) = place.rsplit_once(':')?;
        let number: usize = number.parse().ok()?;
        let text = files::read_text(Path::new(file)).ok()?;
        Some((number, text.lines().nth(number.checked_sub(1)?)?.to_owned()))
    };
    let mut report = String::new();
    let is_news = |line: &&str| !line.trim().is_empty() && !line.contains("compilation terminated");
    for message in log.lines().filter(is_news) {
        let _ = write!(report, "\n{}", message.trim_end());
        if let Some((number, line)) = source_line(message) {
            let _ = write!(report, "\n{number:5} | {line}");
        }
    }
    report
}
