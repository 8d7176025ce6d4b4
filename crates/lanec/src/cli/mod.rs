//! The command line.

mod batch;
mod compile;
mod diff;
mod explain;
mod inputs;
mod options;
mod passes;
mod report;
mod run;
mod targets;
mod values;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

pub use diff::diff;

/// Compiles shaders for AMD and Apple GPUs and the CPU, and runs them with no GPU.
#[derive(Parser)]
#[command(name = "lanec", version)]
enum Command {
    /// Compile shaders to machine code
    Compile(compile::Args),
    /// Run jobs or a shader, and check the results
    Run(Box<run::Args>),
    /// Show a shader's code with its source, and what its registers and branches cost
    Explain(explain::Args),
    /// Compare two saved outputs of --json
    Diff(diff::Args),
    /// Show the compiler's passes: their times, the code after one, or the control-flow graph
    Passes(passes::Args),
    /// List the targets, and the products that they are in
    Targets,
    /// Print a script that makes a shell complete these commands
    Completions { shell: clap_complete::Shell },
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
        Command::Explain(args) => args.execute(),
        Command::Diff(args) => args.execute(),
        Command::Passes(args) => args.execute(),
        Command::Targets => targets::list(),
        Command::Completions { shell } => completions(shell),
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

fn completions(shell: clap_complete::Shell) -> Result<bool, Stop> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "lanec", &mut script);
    io::stdout().write_all(&script)?;
    Ok(true)
}
