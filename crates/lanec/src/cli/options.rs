//! Options that several commands take.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::Stop;
use crate::target::{Settings, Target};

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
            validate: self.validate,
            force_spill: self.force_spill,
            optimize: self.optimize,
        })
    }
}
