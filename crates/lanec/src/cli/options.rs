//! Options that several commands take.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ir_core::Stage;

use super::Stop;
use crate::error::{Result, invalid_job};
use crate::files;
use crate::job::{Job, named};
use crate::source::{self, Choices};
use crate::target::{Module, Settings, Target};

/// Reads a target's name. Listing the names lets the shell complete them.
pub(super) fn target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::all().map(Target::name)).try_map(|name| name.parse())
}

#[derive(clap::Args)]
#[command(next_help_heading = "Code generation")]
pub(super) struct CodeOptions {
    /// Lanes in a subgroup [default: 32 on RDNA]
    #[arg(long, value_name = "32|64")]
    wave: Option<u32>,
    /// Leave out the bounds checks on buffers (GPU targets only)
    #[arg(long)]
    unchecked: bool,
    /// Have a vertex shader pass on PrimitiveId, for a fragment shader that reads it (AMD only)
    #[arg(long)]
    primitive_id: bool,
    /// Verify the IR after each pass, and check the register allocation
    #[arg(long)]
    validate: bool,
    /// Use the fewest registers
    #[arg(long)]
    force_spill: bool,
    /// Optimise the IR before the interpreter runs it
    #[arg(long, hide = true)]
    optimize: bool,
}

impl CodeOptions {
    pub(super) fn settings(&self, target: Target) -> Result<Settings, Stop> {
        let sizes = target.subgroup_sizes();
        if let Some(wave) = self.wave.filter(|wave| !sizes.contains(wave)) {
            let sizes: Vec<_> = sizes.iter().map(u32::to_string).collect();
            let sizes = sizes.join(" or ");
            let message = format!("{target} has subgroups of {sizes} lanes, not {wave}");
            return Err(Stop::Usage(message));
        }
        Ok(Settings {
            target,
            wave: self.wave,
            unchecked: self.unchecked && target.is_gpu(),
            primitive_id: self.primitive_id,
            validate: self.validate,
            force_spill: self.force_spill,
            optimize: self.optimize,
            check: false,
        })
    }
}

/// Reads `NAME=VALUE`.
pub(super) fn assignment(text: &str) -> Result<(String, String), String> {
    named(|value| Ok(value.to_owned()))(text)
}

/// A shader that is ready to compile.
pub(super) struct Opened {
    pub(super) module: Module,
    pub(super) settings: Settings,
    /// The files that its outputs must not replace.
    pub(super) inputs: Vec<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Shader")]
pub(super) struct ShaderOptions {
    /// The entry point [default: the only one]
    #[arg(short, long, value_name = "NAME")]
    entry: Option<String>,
    /// Set a specialization constant or WGSL override, by name or id
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    spec: Vec<(String, String)>,
    /// Define a GLSL macro
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Search here for GLSL includes
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// The stage of GLSL whose file name does not say
    #[arg(long, value_name = "compute|vertex|fragment")]
    stage: Option<Stage>,
    /// The length of a descriptor array that is declared without one [default: 4096]
    #[arg(long, value_name = "N")]
    unsized_descriptors: Option<NonZeroU32>,
}

impl ShaderOptions {
    pub(super) fn choices(&self, unclamped: bool) -> Choices {
        let constant =
            |(key, value): &(String, String)| (key.as_str().into(), value.as_str().into());
        Choices {
            entry: self.entry.clone(),
            constants: self.spec.iter().map(constant).collect(),
            defines: self.define.clone(),
            includes: self.include.clone(),
            stage: self.stage,
            unsized_descriptors: self.unsized_descriptors,
            unclamped,
        }
    }

    /// Reads a shader, or the shader of a job as the job specializes it.
    pub(super) fn open(&self, path: &Path, settings: Settings) -> Result<Opened> {
        let choices = self.choices(settings.unchecked);
        if files::extension(path) != "json" {
            return Ok(Opened {
                module: source::load(path, &choices)?,
                settings,
                inputs: vec![path.to_owned()],
            });
        }
        let job = Job::open(path)?.choose(&choices);
        let settings = settings.requiring(job.subgroup_size());
        let settings = settings.ok_or_else(|| invalid_job!("it needs another subgroup size"))?;
        Ok(Opened {
            module: job.module()?,
            settings,
            inputs: job.inputs(),
        })
    }
}

/// The arguments of a command that looks into one compilation.
#[derive(clap::Args)]
pub(super) struct OneShader {
    /// A shader, or a job file
    #[arg(value_name = "FILE")]
    pub(super) path: PathBuf,
    /// What to compile for; `lanec targets` lists them
    #[arg(short, long, value_parser = target_parser(), ignore_case = true, hide_possible_values = true)]
    target: Target,
    #[command(flatten)]
    shader: ShaderOptions,
    #[command(flatten)]
    code: CodeOptions,
}

impl OneShader {
    pub(super) fn settings(&self) -> Result<Settings, Stop> {
        self.code.settings(self.target)
    }

    pub(super) fn open(&self, settings: Settings) -> Result<Opened> {
        self.shader.open(&self.path, settings)
    }
}
