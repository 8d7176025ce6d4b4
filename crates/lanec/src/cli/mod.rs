//! The command line.

mod batch;
mod compile;
mod inputs;
mod options;
mod report;
mod run;
mod targets;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Compiles shaders for AMD and Apple GPUs and the CPU, and runs them with no GPU.
#[derive(Parser)]
#[command(name = "lanec", version)]
enum Command {
    /// Compile shaders to machine code
    Compile(compile::Args),
    /// Run jobs, and check their results
    Run(run::Args),
    /// List the targets, and the products that they are in
    Targets,
}

/// Why a command ended before its items did.
enum Stop {
    /// The arguments do not fit together.
    Usage(String),
    Output(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    let all_went_well = match Command::parse() {
        Command::Compile(args) => args.execute(),
        Command::Run(args) => args.execute(),
        Command::Targets => targets::list(),
    };
    match all_went_well {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(Stop::Usage(message)) => {
            let kind = clap::error::ErrorKind::ArgumentConflict;
            Command::command().error(kind, message).exit()
        }
        Err(Stop::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(Stop::Output(error)) => {
            report::note(format_args!("cannot write the report: {error}"));
            ExitCode::FAILURE
        }
    }
}
