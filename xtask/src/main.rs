//! Development tasks.

#![forbid(unsafe_code)]

mod bench;
mod campaign;
mod check;
mod fuzz;
mod tool;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measures lanec beside Mesa, or beside another build
    Bench(bench::Options),
    /// Holds machine code against LLVM and Mesa's disassembler
    Check(check::Options),
    /// Runs Mesa's compilers alone, and prints a line of JSON for each item
    Peer(peer::Options),
    /// Compares every target with the interpreter on generated shaders
    Campaign(campaign::Options),
    /// Looks for damaged inputs that give neither a result nor an error
    Fuzz(fuzz::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Check(options) => check::run(&options),
        Task::Peer(options) => peer::run(&options),
        Task::Campaign(options) => campaign::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
    }
}
