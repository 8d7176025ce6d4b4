//! Feeds damaged inputs to the readers, and through them to every target.
//!
//! Any input must give a result or an error. A worker process tries one input after another, and
//! saves each before it starts, so that a crash, a hang or a stack overflow leaves it behind.

mod job;
mod png;
mod spirv;
mod text;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use lanec::target::Target;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Subject {
    /// Compiles damaged SPIR-V
    Spirv,
    /// Runs jobs whose SPIR-V is damaged
    Run,
    /// Parses and optimises damaged IR text
    Ir,
    /// Runs damaged job files
    Job,
    /// Compiles damaged WGSL
    Wgsl,
    /// Loads damaged NumPy arrays
    Npy,
    /// Loads damaged PNG images
    Png,
    /// Compares damaged reports
    Diff,
}

impl Subject {
    /// The extension of the files that it starts from.
    fn extension(self) -> &'static str {
        match self {
            Self::Spirv | Self::Ir => "spv",
            Self::Run | Self::Job => "json",
            Self::Wgsl => "wgsl",
            Self::Npy => "npy",
            Self::Png => "png",
            Self::Diff => "jsonl",
        }
    }

    fn runs(self) -> bool {
        matches!(self, Self::Job | Self::Run)
    }
}

#[derive(clap::Args)]
pub(crate) struct Options {
    subject: Subject,
    /// Where to find the files to start from
    #[arg(default_value = "crates/lanec/tests/jobs")]
    directories: Vec<PathBuf>,
    #[arg(long, default_value_t = 1200)]
    seconds: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Each input goes to one of these
    #[arg(long, value_delimiter = ',', default_values = crate::campaign::TARGETS)]
    targets: Vec<Target>,
    /// Where to save the smallest input for each fault
    #[arg(long, default_value = "target/fuzz")]
    out: PathBuf,
}

/// Tells a worker its seed and its seconds.
const WORKER: &str = "LANEC_FUZZ_WORKER";

impl Options {
    /// The files that hold the input being tried by the worker with this seed.
    fn current(&self, seed: u64, extension: &str) -> PathBuf {
        let subject = self.subject as u8;
        self.out.join(format!("{subject}-{seed}.{extension}"))
    }

    fn files(&self, seed: u64) -> impl Iterator<Item = PathBuf> {
        ["spv", "json", "ir", "wgsl", "npy", "png", "jsonl"]
            .map(|extension| self.current(seed, extension))
            .into_iter()
            .filter(|path| path.exists())
    }

    fn forget(&self, seed: u64) -> Result<()> {
        Ok(self.files(seed).try_for_each(fs::remove_file)?)
    }
}

/// The smallest input that has shown one kind of fault.
struct Fault {
    seed: u64,
    bytes: u64,
    report: String,
}

/// What the workers have found so far.
#[derive(Default)]
struct Tally {
    accepted: usize,
    refused: usize,
    /// Why targets refused shaders that the reader took.
    reasons: BTreeSet<String>,
    /// By kind, with how often each came up.
    faults: BTreeMap<String, (u32, Fault)>,
}

impl Tally {
    fn count(&mut self, outcomes: &str) {
        for line in outcomes.lines() {
            self.accepted += usize::from(line == worker::ACCEPTED);
            self.refused += usize::from(line == worker::REFUSED);
            if line.starts_with(worker::TARGET_REFUSED) {
                self.reasons.insert(line.to_owned());
            }
        }
    }

    /// Notes how the worker with this seed died. Only the smallest input of each kind is kept.
    fn add_fault(&mut self, options: &Options, seed: u64, output: &Output) -> Result<()> {
        let [outcomes, message] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        let message: Vec<_> = message.trim().lines().take(2).collect();
        let flags = outcomes.lines().last();
        let flags =
            flags.with_context(|| format!("the worker cannot start: {}", message.join(" ")))?;
        // A panic is known by its place.
        let first = message
            .first()
            .and_then(|line| line.rsplit("panicked at ").next());
        let kind = match first.unwrap_or_default() {
            place if place.contains(".rs:") => place.to_owned(),
            first => format!("{} ({})", crate::campaign::kind(first), output.status),
        };
        let sizes = options.files(seed).map(|path| Ok(path.metadata()?.len()));
        let mut fault = Fault {
            seed,
            bytes: sizes.sum::<Result<_>>()?,
            report: format!("{flags}\n    {}", message.last().unwrap_or(&"")),
        };
        let Some((count, kept)) = self.faults.get_mut(&kind) else {
            self.faults.insert(kind, (1, fault));
            return Ok(());
        };
        *count += 1;
        if fault.bytes < kept.bytes {
            std::mem::swap(kept, &mut fault);
        }
        options.forget(fault.seed)
    }

    fn print(&self, options: &Options) {
        self.reasons.iter().for_each(|reason| println!("{reason}"));
        for (kind, (count, fault)) in &self.faults {
            let input = options.files(fault.seed).last().unwrap_or_default();
            println!(
                "{count} inputs: {kind}\n  {} {}",
                input.display(),
                fault.report
            );
        }
        let (accepted, refused, kinds) = (self.accepted, self.refused, self.faults.len());
        println!("{accepted} inputs accepted, {refused} refused, {kinds} kinds of fault");
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if let Some((seed, seconds)) = env::var(WORKER).unwrap_or_default().split_once(' ') {
        let duration = Duration::from_secs_f64(seconds.parse()?);
        return worker::run(options, seed.parse()?, duration);
    }
    fs::create_dir_all(&options.out)?;
    let end = Instant::now() + Duration::from_secs(options.seconds);
    let mut tally = Tally::default();
    for seed in options.seed.wrapping_mul(1_000_000).. {
        let Some(left) = end.checked_duration_since(Instant::now()) else {
            break;
        };
        let output = Command::new(env::current_exe()?)
            .args(env::args_os().skip(1))
            .env(WORKER, format!("{seed} {}", left.as_secs_f64()))
            .env("RUST_BACKTRACE", "0")
            .output()?;
        tally.count(&String::from_utf8_lossy(&output.stdout));
        if output.status.success() {
            options.forget(seed)?;
            break;
        }
        tally.add_fault(options, seed, &output)?;
    }
    tally.print(options);
    ensure!(tally.faults.is_empty(), "the fuzzer found faults");
    Ok(())
}
