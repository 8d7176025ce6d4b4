//! `cargo xtask bench`: this build of lanec beside Mesa, or beside another build.

mod compare;
mod compiler;
mod plot;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use lanec::target::Target;

use self::compare::{Comparison, Pair};
use self::compiler::Compiler;
use crate::tool;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// SPIR-V files for a GPU target, job files for `cpu`, or directories of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// A GPU target to compile for, or `cpu` to run on
    #[arg(long, default_value = "gfx1100")]
    target: Target,
    /// Lanes in an AMD wave [default: 64 on GCN, else 32]
    #[arg(long)]
    wave: Option<u32>,
    /// Threads for `cpu`
    #[arg(long, value_name = "N", default_value_t = 1)]
    threads: u32,
    /// Times to measure each item; the least counts
    #[arg(long, value_name = "N", default_value_t = 3)]
    repeat: u32,
    /// The lanec to measure [default: a release build of this checkout]
    #[arg(long, value_name = "PROGRAM")]
    lanec: Option<PathBuf>,
    /// Another lanec to compare with, instead of Mesa
    #[arg(long, value_name = "PROGRAM")]
    against: Option<PathBuf>,
    /// The root of the file system that holds Mesa's Vulkan drivers and DRM shims
    #[arg(long, value_name = "DIR", env = "MESA_ROOT", default_value = "/")]
    mesa_root: PathBuf,
    /// Plot each shader's compile time against its size
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

impl Options {
    fn runs_jobs(&self) -> bool {
        self.target == Target::Cpu
    }

    /// Both sides are told the wave size, since RADV would choose one for each shader.
    fn wave(&self) -> Option<u32> {
        let default = self.target.subgroup_sizes()[0];
        matches!(self.target, Target::Amd(_)).then_some(self.wave.unwrap_or(default))
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let files = tool::find_files(
        &options.paths,
        &[if options.runs_jobs() { "json" } else { "spv" }],
    )?;
    let ours = Compiler::Lanec(options.lanec.clone().map_or_else(build_lanec, Ok)?);
    let theirs = options
        .against
        .clone()
        .map_or(Compiler::Mesa, Compiler::Lanec);
    let baseline = if options.against.is_some() {
        "baseline"
    } else {
        "Mesa"
    };

    let scratch = tempfile::tempdir()?;
    let ours = ours.measure(options, &files, &scratch.path().join("ours"))?;
    let theirs = theirs.measure(options, &files, &scratch.path().join("theirs"))?;
    let mut pairs = Vec::new();
    for (path, outcomes) in files.iter().zip(ours.into_iter().zip(theirs)) {
        match outcomes {
            (Ok(ours), Ok(theirs)) => pairs.push(Pair {
                path: path.clone(),
                ours,
                theirs,
            }),
            (Err(why), _) => println!("{}: lanec: {why}", path.display()),
            (_, Err(why)) => println!("{}: {baseline}: {why}", path.display()),
        }
    }
    ensure!(!pairs.is_empty(), "nothing worked on both sides");
    println!(
        "{}: {} of {} on both sides\n",
        options.target,
        pairs.len(),
        files.len()
    );
    print!(
        "{}",
        Comparison {
            pairs: &pairs,
            baseline
        }
    );
    if let Some(path) = &options.plot {
        std::fs::write(
            path,
            plot::compile_times(&pairs, options.target.name(), baseline)?,
        )?;
    }
    Ok(())
}

fn build_lanec() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--release", "--package", "lanec"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    ensure!(cargo.status()?.success(), "lanec does not build");
    Ok(tool::target_directory()?.join("release/lanec"))
}
