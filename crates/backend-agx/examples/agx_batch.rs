//! Compiles SPIR-V files in parallel: `cargo run -p backend-agx --example agx_batch FILE.spv...`

use std::process::ExitCode;

fn main() -> std::io::Result<ExitCode> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let modules = paths
        .iter()
        .map(std::fs::read)
        .collect::<Result<Vec<_>, _>>()?;
    let results = backend_agx::compile_batch(&modules, &backend_agx::Options::new());
    for (path, result) in paths.iter().zip(&results) {
        match result {
            Ok(shader) => {
                let backend_agx::Statistics {
                    instructions, gprs, ..
                } = shader.statistics;
                println!(
                    "{}: {instructions} instructions, {gprs} register halves",
                    path.display()
                );
            }
            Err(error) => eprintln!("{}: {error}", path.display()),
        }
    }
    Ok(if results.iter().all(Result::is_ok) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
