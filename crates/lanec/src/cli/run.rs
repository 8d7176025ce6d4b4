//! `lanec run`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use super::inputs::{self, Input};
use super::options::{CodeOptions, ShaderOptions, target_parser};
use super::report::{Item, Printer, Status};
use super::{Stop, batch};
use crate::error::Result;
use crate::files::{self, Outputs};
use crate::job::{Job, RunOptions, Verdict};
use crate::target::{Settings, Target};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Job files, and directories to search for them
    #[arg(required = true, value_name = "JOB.json|DIR")]
    paths: Vec<PathBuf>,
    /// What to run on; a GPU is simulated [default: cpu]
    #[arg(short, long, value_parser = target_parser(), ignore_case = true, hide_possible_values = true)]
    target: Option<Target>,
    /// Write every buffer to DIR/JOB/BUFFER.bin
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one line of JSON for each job
    #[arg(long)]
    json: bool,
    /// Threads to use [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Compile and run N times, for timing
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Stop a shader that runs for longer; 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    shader: ShaderOptions,
    #[command(flatten)]
    code: CodeOptions,
}

fn seconds(text: &str) -> Result<Duration, Box<dyn std::error::Error + Send + Sync>> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl Args {
    pub(super) fn execute(self) -> Result<bool, Stop> {
        let target = self.target.unwrap_or(Target::Cpu);
        let settings = self.code.settings(target)?;
        let inputs = inputs::find(&self.paths, "jobs", |path| files::extension(path) == "json");
        let mut threads = batch::thread_count(self.threads);
        if target == Target::Cpu {
            // The threads share the workgroups of one job at a time.
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            let started = pool.build_global();
            started.map_err(|error| Stop::Usage(format!("cannot start threads: {error}")))?;
            threads = 1;
        }
        let printer = Printer::new(target, self.json, self.out.is_some());
        let work = |input: &Input| self.run(input, settings);
        Ok(batch::run(&inputs, threads, printer, work)?)
    }

    fn run(&self, input: &Input, settings: Settings) -> Result<Item> {
        let job = Job::open(&input.path)?.choose(&self.shader.choices(settings.unchecked));
        let options = RunOptions {
            repeat: self.repeat,
            timeout: Some(self.timeout).filter(|limit| !limit.is_zero()),
        };
        let finished = job.run(settings, &options)?;
        if let Some(out) = &self.out {
            let mut outputs = Outputs::default();
            finished.save(&out.join(files::file_name(&input.name)), &mut outputs)?;
            outputs.commit(&job.inputs())?;
        }
        let (status, detail) = match finished.verdict {
            Verdict::Pass => (Status::Pass, String::new()),
            Verdict::Fail(faults) => (Status::Fail, faults.join("\n")),
            Verdict::Skip(reason) => (Status::Skip, reason),
        };
        let lines = finished
            .printed
            .iter()
            .map(|line| line.trim_end_matches('\n'));
        let mut item = Item {
            status,
            detail,
            figures: finished.figures,
            text: lines.flat_map(|line| [line, "\n"]).collect(),
        };
        if !finished.printed.is_empty() {
            item.figures
                .insert("printed".into(), finished.printed.into());
        }
        Ok(item)
    }
}
