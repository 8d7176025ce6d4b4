//! `cargo xtask check`: holds finished machine code against tools that others wrote.

mod agx;
mod amd;
mod hazards;
mod lift;
mod llvm;
mod tables;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use self::llvm::Llvm;
use self::tables::Tables;
use crate::tool::{find_files, has_extension};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// What `lanec compile -o` wrote: .hsaco, .elf and AGX .bin files, or directories of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The `llvm` directory of LLVM 22's source, for .hsaco files
    #[arg(long, value_name = "DIR", env = "LLVM_SOURCE")]
    llvm_source: Option<PathBuf>,
    /// What follows the names of LLVM 22's programs
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "-22",
        allow_hyphen_values = true
    )]
    llvm_suffix: String,
    /// The top directory of Mesa 26's source, for .bin files
    #[arg(long, value_name = "DIR", env = "MESA_SOURCE")]
    mesa_source: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let files = find_files(&options.paths, &["hsaco", "elf", "bin"])?;
    let has = |extension| files.iter().any(|path| has_extension(path, extension));
    let llvm = Llvm::new(&options.llvm_suffix);
    let load_tables = || {
        let source = options.llvm_source.as_ref();
        Tables::load(
            &llvm,
            source.context("checking waits and hazards needs --llvm-source")?,
        )
    };
    let tables = has("hsaco").then(load_tables).transpose()?;
    let mesa = options.mesa_source.as_deref();
    ensure!(
        mesa.is_some() || !has("bin"),
        "checking AGX code needs --mesa-source"
    );

    let check = |path: &Path| match (&tables, mesa) {
        (Some(tables), _) if has_extension(path, "hsaco") => {
            amd::check_code_object(&llvm, tables, path)
        }
        (_, Some(mesa)) if has_extension(path, "bin") => agx::check(mesa, path),
        _ => amd::check_graphics(&llvm, path),
    };
    let faults: Vec<_> = files
        .par_iter()
        .filter_map(|path| Some((path, check(path).err()?)))
        .collect();
    for (path, fault) in &faults {
        println!("{}: {fault:#}", path.display());
    }
    println!(
        "{} passed, {} failed",
        files.len() - faults.len(),
        faults.len()
    );
    ensure!(faults.is_empty(), "the outside tools found faults");
    Ok(())
}
