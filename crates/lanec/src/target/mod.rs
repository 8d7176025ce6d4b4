//! One interface to every back end, and to whatever runs its code.

mod agx;
mod amd;
mod cpu;
mod interp;
mod occupancy;

use std::fmt;
use std::str::FromStr;

use backend_aco::isa::{Target as Chip, Wave};
use ir_core::dispatch::Dispatch;
use ir_core::{Interface, Shader, Trace};
use serde::Serialize;

use crate::error::Result;
pub use occupancy::{Occupancy, Resource};

/// Measurements by name.
pub type Figures = serde_json::Map<String, serde_json::Value>;

/// The fields of a struct.
pub(crate) fn figures(fields: &impl Serialize) -> Figures {
    match serde_json::to_value(fields) {
        Ok(serde_json::Value::Object(figures)) => figures,
        _ => Figures::new(),
    }
}

/// What to compile for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Amd(Chip),
    /// Apple's G13G.
    Agx,
    Cpu,
    /// The IR interpreter.
    Interp,
}

impl Target {
    pub fn all() -> impl Iterator<Item = Self> {
        let chips = Chip::ALL.iter().copied().map(Self::Amd);
        chips.chain([Self::Agx, Self::Cpu, Self::Interp])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Amd(chip) => chip.name(),
            Self::Agx => "g13g",
            Self::Cpu => "cpu",
            Self::Interp => "interp",
        }
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Amd(_) | Self::Agx)
    }

    /// What the units of its register files are called, in the back end's order.
    pub(crate) fn register_files(self) -> &'static [&'static str] {
        match self {
            Self::Amd(_) => &["SGPRs", "VGPRs"],
            Self::Agx => &["register halves"],
            Self::Cpu => &["general registers", "vector registers"],
            Self::Interp => &[],
        }
    }

    /// The subgroup sizes that it has, the default first.
    pub fn subgroup_sizes(self) -> &'static [u32] {
        match self {
            Self::Amd(chip) if chip.supports(Wave::W32) => &[32, 64],
            Self::Amd(_) => &[64],
            Self::Agx => &[32],
            Self::Cpu => &[8],
            Self::Interp => &[32, 4, 8, 16, 64],
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::all().find(|target| target.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            format!("the targets are {}", names.join(", "))
        })
    }
}

/// SPIR-V, and the choices that make one shader of it.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub spirv: Vec<u8>,
    /// The entry point and specialization. [`Settings`] gives the subgroup size.
    pub options: spirv_in::Options,
}

impl Module {
    /// Runs the front end alone.
    pub(crate) fn translate(&self, subgroup_size: u32) -> Result<Shader, spirv_in::Error> {
        let options = spirv_in::Options {
            subgroup_size,
            ..self.options.clone()
        };
        spirv_in::translate(&self.spirv, &options)
    }
}

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub target: Target,
    /// One of [`Target::subgroup_sizes`], or nothing for the shader's or the target's own.
    pub wave: Option<u32>,
    /// Leaves out bounds checks on a GPU.
    pub unchecked: bool,
    /// Has an AMD vertex shader pass on `PrimitiveId`.
    pub primitive_id: bool,
    /// Checks the IR after each pass, and the register allocation.
    pub validate: bool,
    /// Uses the fewest registers.
    pub force_spill: bool,
    /// Optimises the IR before the interpreter runs it.
    pub optimize: bool,
    /// Has the interpreter look for undefined behaviour.
    pub check: bool,
}

impl Settings {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            wave: None,
            unchecked: false,
            primitive_id: false,
            validate: false,
            force_spill: false,
            optimize: false,
            check: false,
        }
    }

    pub fn subgroup_size(&self) -> u32 {
        self.wave.unwrap_or(self.target.subgroup_sizes()[0])
    }

    /// These settings for a shader that needs one subgroup size, if they allow it.
    pub fn requiring(self, size: Option<u32>) -> Option<Self> {
        let Some(size) = size else { return Some(self) };
        let free = self.wave.is_none_or(|wave| wave == size) || self.target == Target::Interp;
        let wave = Some(size);
        (free && self.target.subgroup_sizes().contains(&size)).then_some(Self { wave, ..self })
    }

    /// Goes from SPIR-V bytes to final code, and does no more: this is what `compile_ms` times.
    pub fn compile(&self, module: &Module, trace: Option<&mut Trace>) -> Result<Box<dyn Compiled>> {
        match self.target {
            Target::Amd(chip) => amd::compile(chip, module, self, trace),
            Target::Agx => agx::compile(module, self, trace),
            Target::Cpu => cpu::compile(module, self, trace),
            Target::Interp => interp::compile(module, self, trace),
        }
    }
}

/// What a run did, apart from changing memory.
#[derive(Debug, Default)]
pub struct Ran {
    /// Such as `executed_instructions`.
    pub figures: Figures,
    /// What `debugPrintfEXT` printed.
    pub printed: Vec<String>,
    /// What [`Settings::check`] found.
    pub faults: Vec<String>,
}

impl From<sim::device::Report> for Ran {
    fn from(report: sim::device::Report) -> Self {
        let counts = serde_json::json!({
            "executed_instructions": report.instructions,
            "stall_cycles": report.stall_cycles,
        });
        Self {
            figures: figures(&counts),
            ..Self::default()
        }
    }
}

/// A shader compiled for some target.
pub trait Compiled {
    fn interface(&self) -> &Interface;

    /// Static figures, such as `instructions` and `waves`.
    fn statistics(&self) -> Figures;

    /// The code as text.
    fn listing(&self) -> String;

    /// What a driver needs in order to launch the code.
    fn launch(&self) -> Figures {
        figures(self.interface())
    }

    /// The code, as the contents of files by their extensions. The main code comes first.
    fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        Vec::new()
    }

    /// What decides how many waves a GPU holds.
    fn occupancy(&self) -> Option<Occupancy> {
        None
    }

    /// Runs the code, on a simulator if it is for a GPU.
    fn run(&self, dispatch: &mut Dispatch) -> Result<Ran>;
}
