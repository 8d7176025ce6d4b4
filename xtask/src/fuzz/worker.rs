//! The process that tries inputs. It ends at the first fault.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use ir_core::{Function, Pipeline, Tuning};
use lanec::job::{Job, RunOptions};
use lanec::target::{Module, Settings, Target};
use serde_json::{Value, json};

use super::{Options, Subject, job, png, spirv, text};
use crate::tool::find_files;

pub(super) const ACCEPTED: &str = "accepted";
pub(super) const REFUSED: &str = "refused";
/// Starts the reason why a target refused a shader that the reader took.
pub(super) const TARGET_REFUSED: &str = "the target says: ";

/// An input that takes longer than this is a hang.
const PATIENCE: Duration = Duration::from_secs(20);
/// How long a damaged shader may run.
const RUN_TIME: Duration = Duration::from_millis(50);
const MAX_SEED_BYTES: usize = 64 << 10;
/// Accepted inputs are damaged further, in a pool of this size.
const POOL: usize = 256;

/// The contents of a file, with the job that runs it if it is a shader.
#[derive(Clone)]
struct Input {
    bytes: Vec<u8>,
    job: Option<Value>,
}

fn load(subject: Subject, path: &Path) -> Result<Input> {
    let (bytes, job) = match subject {
        Subject::Ir => {
            let shader = spirv_in::translate(&fs::read(path)?, &spirv_in::Options::default())?;
            (shader.function.to_string().into_bytes(), None)
        }
        Subject::Job => (serde_json::to_vec(&job::load(path)?)?, None),
        Subject::Run => (Job::open(path)?.module()?.spirv, Some(job::load(path)?)),
        _ => (fs::read(path)?, None),
    };
    Ok(Input { bytes, job })
}

/// Ends the process if the returned sender stays quiet for too long.
fn watchdog() -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if std::iter::repeat_with(|| receiver.recv_timeout(PATIENCE)).find_map(Result::err)
            == Some(RecvTimeoutError::Timeout)
        {
            eprintln!("it hangs");
            process::exit(1);
        }
    });
    sender
}

pub(super) fn run(options: &Options, seed: u64, duration: Duration) -> Result<()> {
    let start = Instant::now();
    #[cfg(unix)]
    rlimit::Resource::DATA.set(1 << 30, 1 << 30)?;
    let subject = options.subject;
    let extension = subject.extension();
    let originals = find_files(&options.directories, &[extension])?.into_iter();
    let originals: Vec<_> = (originals.filter_map(|path| load(subject, &path).ok()))
        .filter(|input| input.bytes.len() <= MAX_SEED_BYTES)
        .collect();
    ensure!(
        !originals.is_empty(),
        "there is no .{extension} file to start from"
    );
    let (mut rng, mut pool, alive) = (Rng::with_seed(seed), Vec::new(), watchdog());
    while start.elapsed() < duration {
        let from = if pool.is_empty() || rng.bool() {
            &originals
        } else {
            &pool
        };
        let mut input = from[rng.usize(..from.len())].clone();
        let donor = &originals[rng.usize(..originals.len())].bytes;
        for _ in 0..1 + rng.u32(..6) / 4 * rng.u32(..4) {
            input.bytes = match subject {
                Subject::Spirv | Subject::Run => spirv::mutate(&input.bytes, donor, &mut rng),
                Subject::Job if rng.u32(..8) > 0 => job::mutate(&input.bytes, donor, &mut rng),
                Subject::Png => png::mutate(&input.bytes, &mut rng),
                _ => text::mutate(&input.bytes, donor, &mut rng),
            };
        }
        let settings = choose_settings(options, &mut rng);
        alive.send(())?;
        let is_accepted = attempt(options, seed, &input, settings)?;
        println!("{}", if is_accepted { ACCEPTED } else { REFUSED });
        if is_accepted && input.bytes.len() <= MAX_SEED_BYTES {
            pool.push(input);
            if pool.len() > POOL {
                pool.swap_remove(rng.usize(..POOL));
            }
        }
    }
    Ok(())
}

/// Also prints the flags that stand for them.
fn choose_settings(options: &Options, rng: &mut Rng) -> Settings {
    let target = options.targets[rng.usize(..options.targets.len())];
    let wave = target.subgroup_sizes()[rng.usize(..target.subgroup_sizes().len())];
    let [force_spill, unchecked] = [(); 2].map(|()| rng.u32(..8) == 0);
    let optimize = rng.bool();
    let check = options.subject.runs() && target == Target::Interp && rng.bool();
    let flags = [
        (force_spill, " --force-spill"),
        (unchecked, " --unchecked"),
        (optimize, " --optimize"),
        (check, " --check"),
    ];
    let flags: String = flags
        .into_iter()
        .filter_map(|(is_set, flag)| is_set.then_some(flag))
        .collect();
    println!("--target {target} --wave {wave} --validate{flags}");
    Settings {
        wave: Some(wave),
        unchecked,
        validate: true,
        force_spill,
        optimize,
        check,
        ..Settings::new(target)
    }
}

/// Saves an input, tries it, and says whether it was accepted.
fn attempt(options: &Options, seed: u64, input: &Input, settings: Settings) -> Result<bool> {
    let save = |extension, bytes: &[u8]| {
        let path = std::path::absolute(options.current(seed, extension))?;
        fs::write(&path, bytes)
            .with_context(|| path.display().to_string())
            .map(|()| path)
    };
    let run = |path: PathBuf| {
        let options = RunOptions {
            timeout: Some(RUN_TIME),
            ..RunOptions::default()
        };
        Job::open(&path)
            .and_then(|job| job.run(settings, &options))
            .is_ok()
    };
    let saved = || save(options.subject.extension(), &input.bytes);
    let parse = |job: Value| Job::parse(&job.to_string(), Path::new(""));
    match options.subject {
        Subject::Spirv | Subject::Wgsl => match parse(json!({ "shader": saved()? }))?.module() {
            Ok(module) => compile(&module, settings),
            Err(_) => Ok(false),
        },
        Subject::Npy | Subject::Png => {
            let kind = if options.subject == Subject::Npy {
                "buffers"
            } else {
                "images"
            };
            let job = parse(json!({ "shader": "", kind: { "data": { "file": saved()? } } }))?;
            Ok(job.load().is_ok())
        }
        Subject::Diff => {
            let report = saved()?;
            Ok(lanec::cli::diff(&report, &report).is_ok())
        }
        Subject::Ir => save("ir", &input.bytes).and_then(|_| optimize(&input.bytes)),
        Subject::Job => Ok(run(saved()?)),
        Subject::Run => {
            let mut job = input.job.clone().unwrap_or_default();
            job["shader"] = save("spv", &input.bytes)?.to_string_lossy().into();
            Ok(run(save("json", &serde_json::to_vec(&job)?)?))
        }
    }
}

/// An error that only validation gives is a fault of the compiler, and not of its input.
fn compile(module: &Module, settings: Settings) -> Result<bool> {
    let error = match settings.compile(module, None) {
        Ok(compiled) => {
            std::hint::black_box((compiled.listing(), compiled.launch(), compiled.files()));
            return Ok(true);
        }
        Err(error) => error.to_string(),
    };
    let unvalidated = Settings {
        validate: false,
        ..settings
    };
    ensure!(unvalidated.compile(module, None).is_err(), error);
    if spirv_in::translate(&module.spirv, &module.options).is_ok() {
        println!("{TARGET_REFUSED}{}", crate::campaign::kind(&error));
    }
    Ok(false)
}

fn optimize(bytes: &[u8]) -> Result<bool> {
    let Ok(mut function) = String::from_utf8_lossy(bytes).parse::<Function>() else {
        return Ok(false);
    };
    if ir_core::verify(&function).is_err() {
        return Ok(false);
    }
    function
        .to_string()
        .parse::<Function>()
        .context("printed IR does not parse")?;
    ir_core::optimize(&mut function, &Tuning::GENERIC, &mut Pipeline::new(true))?;
    Ok(true)
}
