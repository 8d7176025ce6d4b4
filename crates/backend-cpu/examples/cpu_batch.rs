//! Compiles the SPIR-V files that the arguments name, on all cores:
//! `cargo run -p backend-cpu --example cpu_batch -- crates/backend-cpu/timed/*.spv`

use std::process::ExitCode;

fn main() -> std::io::Result<ExitCode> {
    let paths: Vec<_> = std::env::args_os()
        .skip(1)
        .map(std::path::PathBuf::from)
        .collect();
    let modules = paths
        .iter()
        .map(std::fs::read)
        .collect::<Result<Vec<_>, _>>()?;
    let kernels = backend_cpu::compile_batch(&modules, &backend_cpu::Options::default());
    for (path, kernel) in paths.iter().zip(&kernels) {
        match kernel {
            Ok(kernel) => println!(
                "{}: {} instructions",
                path.display(),
                kernel.statistics().instructions
            ),
            Err(error) => eprintln!("{}: {error}", path.display()),
        }
    }
    Ok(u8::from(kernels.iter().any(Result::is_err)).into())
}
