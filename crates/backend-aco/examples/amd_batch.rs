//! Compiles SPIR-V files in parallel, and writes a code object beside each.
//!
//! ```text
//! cargo run -p backend-aco --example amd_batch -- gfx1100 a.spv b.spv
//! ```

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut args = std::env::args_os().skip(1);
    let target = args.next().ok_or("usage: batch TARGET FILE.spv...")?;
    let options = backend_aco::Options::new(target.to_string_lossy().parse()?);
    let paths: Vec<PathBuf> = args.map(PathBuf::from).collect();
    let read = |path: &PathBuf| {
        std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))
    };
    let shaders = paths.iter().map(read).collect::<Result<Vec<_>, _>>()?;

    let mut status = ExitCode::SUCCESS;
    for (path, result) in paths
        .iter()
        .zip(backend_aco::compile_batch(&shaders, &options))
    {
        match result {
            Ok(compiled) => {
                std::fs::write(path.with_extension("hsaco"), &compiled.code_object)?;
                let backend_aco::Statistics {
                    instructions,
                    waves,
                    ..
                } = compiled.statistics;
                println!(
                    "{}: {instructions} instructions, {waves} waves",
                    path.display()
                );
            }
            Err(error) => {
                eprintln!("{}: {error}", path.display());
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
