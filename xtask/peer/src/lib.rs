//! Measures the shader compilers inside Mesa's Vulkan drivers, with no GPU.
//!
//! RADV and Honeykrisp load on Mesa's no-op DRM shims, and lavapipe runs jobs for real. Each
//! shader or job gives one line of JSON, under the keys that `lanec --json` uses.

mod clock;
mod compile;
mod dispatch;
mod driver;
mod features;
mod listing;
mod pipeline;
mod reflect;
mod report;
mod run;
mod source;
mod statistics;
mod vulkan;
mod worker;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use driver::Mesa;
use vulkan::Device;
use worker::{Supervisor, Task};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    mesa: Mesa,
    /// The limit for one job or shader; 0 for none
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 300)]
    timeout: u32,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Runs jobs on lavapipe
    Run(run::Args),
    /// Compiles shaders with RADV or Honeykrisp
    Compile(compile::Args),
}

/// Starts this program again, with the same arguments, as the worker that holds the driver.
pub fn run(options: &Options) -> Result<()> {
    let tasks = |paths: &[PathBuf]| paths.iter().map(|path| Task::new(path)).collect::<Vec<_>>();
    let all_went_well = match (&options.action, worker::is_worker()) {
        (Action::Run(args), false) => {
            let mut runner = Supervisor::new(options.mesa.lavapipe(args.threads)?);
            report::print_all(&tasks(&args.jobs), |task| runner.ask(task))
        }
        (Action::Run(args), true) => {
            let open = || Device::open().and_then(|device| run::warm_up(&device).map(|()| device));
            worker::serve(options.timeout, open, |device, task| {
                run::run(device, args, task)
            })
        }
        (Action::Compile(args), false) => {
            let tasks: Vec<_> = tasks(&args.shaders)
                .into_iter()
                .flat_map(compile::entry_points)
                .collect();
            compile::supervise(&options.mesa, args, &tasks)
        }
        (Action::Compile(args), true) => {
            worker::serve(options.timeout, Device::open, |device, task| {
                compile::compile(device, args, task)
            })
        }
    }?;
    ensure!(all_went_well, "Mesa failed on some items");
    Ok(())
}
