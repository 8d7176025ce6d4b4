//! Runs every job under `tests/jobs` and `examples` on every target.
//!
//! `LANEC_JOBS=text` keeps only the jobs whose path holds the text.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lanec::job::{Job, RunOptions, Verdict};
use lanec::target::{Settings, Target};
use rayon::prelude::*;

fn jobs() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let filter = std::env::var("LANEC_JOBS").unwrap_or_default();
    let directories = [root.join("tests/jobs"), root.join("../../examples")];
    let entries = directories.iter().flat_map(walkdir::WalkDir::new).flatten();
    let is_job = |path: &PathBuf| path.extension().is_some_and(|end| end == "json");
    let paths = entries.map(walkdir::DirEntry::into_path).filter(is_job);
    let wanted = paths.filter(|path| path.to_string_lossy().contains(&filter));
    wanted.collect()
}

/// Whether a job's name says that it uses f64 or 64-bit atomics, which Apple's GPU lacks.
fn is_beyond(target: Target, path: &Path) -> bool {
    let name = path.file_name().unwrap().to_string_lossy();
    target == Target::Agx && (name.contains("f64") || name.contains("atomic64"))
}

fn fault(path: &Path, settings: Settings) -> Option<String> {
    let options = RunOptions {
        timeout: Some(Duration::from_secs(600)),
        ..RunOptions::default()
    };
    let fault = match Job::open(path).and_then(|job| job.run(settings, &options)) {
        Ok(finished) => match finished.verdict {
            Verdict::Fail(faults) => faults.join("; "),
            Verdict::Pass if finished.figures["checked"] == 0 => "it expects nothing".to_owned(),
            Verdict::Pass | Verdict::Skip(_) => return None,
        },
        Err(_) if is_beyond(settings.target, path) => return None,
        Err(error) => error.to_string(),
    };
    Some(format!(
        "{}: {fault}\n    with {settings:?}",
        path.display()
    ))
}

/// Runs each job twice: as a user would, and with the rare paths forced.
fn check(target: &str, wave: u32) {
    let usual = Settings {
        wave: Some(wave),
        validate: true,
        ..Settings::new(target.parse().unwrap())
    };
    let forced = Settings {
        force_spill: true,
        optimize: true,
        ..usual
    };
    let jobs = jobs();
    assert!(!jobs.is_empty());
    let faults = |path: &PathBuf| fault(path, usual).or_else(|| fault(path, forced));
    let faults: Vec<_> = jobs.par_iter().filter_map(faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

macro_rules! targets {
    ($($test:ident: $target:literal $wave:literal,)*) => {$(
        #[test]
        fn $test() {
            check($target, $wave);
        }
    )*};
}

targets! {
    interp: "interp" 32,
    cpu: "cpu" 8,
    g13g: "g13g" 32,
    gfx803: "gfx803" 64,
    gfx900: "gfx900" 64,
    gfx1010_wave32: "gfx1010" 32,
    gfx1010_wave64: "gfx1010" 64,
    gfx1030_wave32: "gfx1030" 32,
    gfx1030_wave64: "gfx1030" 64,
    gfx1100_wave32: "gfx1100" 32,
    gfx1100_wave64: "gfx1100" 64,
    gfx1201_wave32: "gfx1201" 32,
    gfx1201_wave64: "gfx1201" 64,
}
