//! Turns a shader file into SPIR-V. Its extension says what language it is in.

mod depth;
mod glsl;
mod wgsl;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use ir_core::Stage;
use spirv_in::{SpecKey, SpecValue};

use crate::error::Result;
use crate::files;
use crate::target::Module;
pub(crate) use wgsl::STACK_BYTES as WGSL_STACK_BYTES;

/// What makes one shader of a file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub(crate) entry: Option<String>,
    /// Specialization constants, or WGSL's overrides.
    pub(crate) constants: Vec<(SpecKey, SpecValue)>,
    /// GLSL macros, as `NAME` or `NAME=VALUE`.
    pub(crate) defines: Vec<String>,
    /// Where GLSL's `#include` looks.
    pub(crate) includes: Vec<PathBuf>,
    /// The stage of GLSL whose name does not say.
    pub(crate) stage: Option<Stage>,
    /// The length of a descriptor array that is declared without one.
    pub(crate) unsized_descriptors: Option<NonZeroU32>,
    /// Leaves out WGSL's clamping of array indices, so that a stray one shows.
    pub(crate) unclamped: bool,
}

impl Choices {
    /// These choices, with `later` ones on top.
    pub(crate) fn then(mut self, later: &Self) -> Self {
        self.constants.extend_from_slice(&later.constants);
        let name = |define: &String| define.split('=').next().map(str::to_owned);
        let is_kept = |define: &String| later.defines.iter().all(|new| name(new) != name(define));
        self.defines.retain(is_kept);
        self.defines.extend_from_slice(&later.defines);
        self.includes.splice(..0, later.includes.iter().cloned());
        Self {
            entry: later.entry.clone().or(self.entry),
            stage: later.stage.or(self.stage),
            unsized_descriptors: later.unsized_descriptors.or(self.unsized_descriptors),
            unclamped: later.unclamped,
            ..self
        }
    }
}

/// Whether a file in a directory is a shader. A source that lies beside its SPIR-V is not.
pub(crate) fn is_shader(path: &Path) -> bool {
    let built = || path.with_extension("spv").exists() || path.with_added_extension("spv").exists();
    match files::extension(path).as_str() {
        "spv" => true,
        "wgsl" => !built(),
        _ => glsl::stage(path).is_some() && !built(),
    }
}

/// Whether a file's extension is that of SPIR-V or of a source language.
pub(crate) fn has_shader_name(path: &Path) -> bool {
    ["spv", "wgsl", "glsl"].contains(&files::extension(path).as_str())
        || glsl::stage(path).is_some()
}

/// Source text. The compilers count only line feeds, so a file that has none gets them.
fn text(bytes: &[u8]) -> String {
    let text = files::decode(bytes);
    if text.contains('\n') {
        text
    } else {
        text.replace('\r', "\n")
    }
}

pub(crate) fn load(path: &Path, choices: &Choices) -> Result<Module> {
    let mut options = spirv_in::Options {
        entry: choices.entry.clone(),
        specialization: choices.constants.clone(),
        ..spirv_in::Options::default()
    };
    if let Some(length) = choices.unsized_descriptors {
        options.unsized_descriptors = length.get();
    }
    let spirv = match files::extension(path).as_str() {
        "wgsl" => {
            options.specialization.clear();
            wgsl::translate(path, choices)?
        }
        "glsl" => glsl::compile(path, choices)?,
        _ if glsl::stage(path).is_some() => glsl::compile(path, choices)?,
        _ => files::read(path, files::MAX_FILE_BYTES)?,
    };
    Ok(Module { spirv, options })
}
