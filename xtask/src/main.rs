//! Development tasks.

mod campaign;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compares every target with the interpreter on generated shaders
    Campaign(campaign::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Campaign(options) => campaign::run(&options),
    }
}
