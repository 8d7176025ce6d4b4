//! Feeds damaged inputs to the readers, and through them to every target.
//!
//! Any input must give a result or an error. A worker process tries one input after another, and
//! saves each before it starts, so that a crash, a hang or a stack overflow leaves it behind.

mod job;
mod spirv;
mod text;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Result, ensure};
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
}

#[derive(clap::Args)]
pub(crate) struct Options {
    subject: Subject,
    /// Where to find the shaders and jobs to start from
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
        ["spv", "json", "ir"]
            .map(|extension| self.current(seed, extension))
            .into_iter()
            .filter(|path| path.exists())
    }

    fn forget(&self, seed: u64) -> Result<()> {
        Ok(self.files(seed).try_for_each(fs::remove_file)?)
    }
}

struct Fault {
    count: u32,
    seed: u64,
    bytes: u64,
    report: String,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if let Some((seed, seconds)) = env::var(WORKER).unwrap_or_default().split_once(' ') {
        return worker::run(
            options,
            seed.parse()?,
            Duration::from_secs_f64(seconds.parse()?),
        );
    }
    fs::create_dir_all(&options.out)?;
    let end = Instant::now() + Duration::from_secs(options.seconds);
    let (mut accepted, mut refused) = (0, 0);
    let mut reasons = BTreeSet::new();
    let mut faults: BTreeMap<String, Fault> = BTreeMap::new();
    for seed in options.seed.wrapping_mul(1_000_000).. {
        let Some(left) = end.checked_duration_since(Instant::now()) else {
            break;
        };
        let output = Command::new(env::current_exe()?)
            .args(env::args_os().skip(1))
            .env(WORKER, format!("{seed} {}", left.as_secs_f64()))
            .env("RUST_BACKTRACE", "0")
            .output()?;
        let outcomes = String::from_utf8_lossy(&output.stdout);
        accepted += outcomes
            .lines()
            .filter(|&line| line == worker::ACCEPTED)
            .count();
        refused += outcomes
            .lines()
            .filter(|&line| line == worker::REFUSED)
            .count();
        reasons.extend(
            outcomes
                .lines()
                .filter(|line| line.starts_with(worker::TARGET_REFUSED))
                .map(str::to_owned),
        );
        if output.status.success() {
            options.forget(seed)?;
            break;
        }
        let message = String::from_utf8_lossy(&output.stderr);
        let message: Vec<_> = message.trim().lines().take(2).collect();
        ensure!(
            !outcomes.is_empty(),
            "the worker cannot start: {}",
            message.join(" ")
        );
        // A panic is known by its place.
        let first = message.first().map_or("", |line| {
            line.rsplit("panicked at ").next().unwrap_or(line)
        });
        let kind = match first.contains(".rs:") {
            true => first.to_owned(),
            false => format!("{} ({})", crate::campaign::kind(first), output.status),
        };
        let bytes = options
            .files(seed)
            .map(|path| Ok(path.metadata()?.len()))
            .sum::<Result<_>>()?;
        let flags = outcomes.lines().last().unwrap_or_default();
        let report = format!("{flags}\n    {}", message.last().unwrap_or(&""));
        let fault = faults.entry(kind).or_insert(Fault {
            count: 0,
            seed,
            bytes,
            report: report.clone(),
        });
        fault.count += 1;
        if bytes < fault.bytes {
            options.forget(fault.seed)?;
            *fault = Fault {
                seed,
                bytes,
                report,
                ..*fault
            };
        } else if fault.seed != seed {
            options.forget(seed)?;
        }
    }
    reasons.iter().for_each(|reason| println!("{reason}"));
    for (
        kind,
        Fault {
            count,
            seed,
            report,
            ..
        },
    ) in &faults
    {
        let input = options.files(*seed).last().unwrap_or_default();
        println!("{count} inputs: {kind}\n  {} {report}", input.display());
    }
    println!(
        "{accepted} inputs accepted, {refused} refused, {} kinds of fault",
        faults.len()
    );
    ensure!(faults.is_empty(), "the fuzzer found faults");
    Ok(())
}
