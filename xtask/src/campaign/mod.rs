//! Generates shaders from seeds, and compares every target with the interpreter on them.
//!
//! A shader that fails is reduced, and saved as a job for `lanec run`.

mod case;
mod emit;
mod generate;
mod program;
mod reduce;

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lanec::target::{Settings, Target};
use rayon::prelude::*;

use self::case::Case;
use self::generate::generate;
use self::program::Program;

/// One chip of each instruction set.
pub(crate) const TARGETS: [&str; 9] = [
    "interp", "cpu", "g13g", "gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1201",
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many shaders to generate
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The seed of the first; the others count up from it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Each runs in all its wave sizes, with and without forced spilling
    #[arg(long, value_delimiter = ',', default_values = TARGETS)]
    targets: Vec<Target>,
    /// Runs each shader in only one of this many configurations, in turn
    #[arg(long, default_value_t = NonZeroUsize::MIN)]
    one_in: NonZeroUsize,
    /// Where to save the reduced jobs
    #[arg(long, default_value = "target/campaign")]
    out: PathBuf,
    /// How many shaders to reduce for each kind of failure
    #[arg(long, default_value_t = 1)]
    reduce: usize,
    /// Also saves each shader as it is, for a check against a driver with this subgroup size
    #[arg(long, value_name = "SIZE")]
    save_all: Option<u32>,
}

struct Failure {
    seed: u64,
    settings: Settings,
    message: String,
}

/// Every way to compile for the targets. The interpreter stands for the optimiser.
fn all_settings(targets: &[Target]) -> Vec<Settings> {
    let mut all = Vec::new();
    for &target in targets {
        for &wave in target
            .subgroup_sizes()
            .iter()
            .take(if target == Target::Interp { 1 } else { 2 })
        {
            let usual = Settings {
                wave: Some(wave),
                validate: true,
                optimize: true,
                ..Settings::new(target)
            };
            all.push(usual);
            all.extend((target != Target::Interp).then_some(Settings {
                force_spill: true,
                ..usual
            }));
        }
    }
    all
}

/// The failures of one seed's shader.
fn try_seed(seed: u64, all: &[Settings]) -> Result<Vec<Failure>> {
    let program = generate(seed);
    let (mut cases, mut failures) = (HashMap::new(), Vec::new());
    for &settings in all
        .iter()
        .filter(|settings| settings.target != Target::Agx || !program.is_wide)
    {
        let size = settings.subgroup_size();
        let case = match cases.entry(size) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            unknown => unknown.or_insert(
                Case::new(&program, seed, size)
                    .with_context(|| format!("the reference for seed {seed}"))?,
            ),
        };
        failures.extend(case.failure(&settings).map(|message| Failure {
            seed,
            settings,
            message,
        }));
    }
    Ok(failures)
}

/// A message less its numbers and quoted code, which tells one kind of failure from another.
pub(crate) fn kind(message: &str) -> String {
    let unquoted = message
        .lines()
        .next()
        .unwrap_or_default()
        .split('`')
        .step_by(2);
    let words = unquoted
        .flat_map(str::split_whitespace)
        .filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    let limit = if message.starts_with("wrong result") {
        2
    } else {
        16
    };
    words.take(limit).collect::<Vec<_>>().join(" ")
}

impl Failure {
    /// Reduces the shader, saves it, and prints the command that fails on it.
    fn report(&self, options: &Options) -> Result<()> {
        let Settings {
            target,
            force_spill,
            ..
        } = self.settings;
        let size = self.settings.subgroup_size();
        let message = |program: &Program| {
            Case::new(program, self.seed, size)
                .ok()?
                .failure(&self.settings)
        };
        let still_fails = |program: &Program| {
            message(program).is_some_and(|other| kind(&other) == kind(&self.message))
        };
        let program = reduce::reduce(generate(self.seed), still_fails);
        let message = message(&program).unwrap_or_else(|| self.message.clone());
        let directory = options.out.join(format!("{target}-{size}-{}", self.seed));
        Case::new(&program, self.seed, size)?.save(
            &directory,
            &format!("Reduced from seed {}.", self.seed),
            size,
        )?;
        let flag = match target {
            Target::Interp => " --optimize",
            _ if force_spill => " --force-spill",
            _ => "",
        };
        println!(
            "  lanec run --target {target} --wave {size} --validate{flag} {}",
            directory.join("job.json").display()
        );
        println!("    {}", message.lines().next().unwrap_or_default());
        Ok(())
    }
}

/// One failure of each shader, for each back end and kind of message.
fn by_kind<'a>(
    failures: impl Iterator<Item = &'a Failure>,
) -> BTreeMap<(&'static str, String), Vec<&'a Failure>> {
    let mut kinds: BTreeMap<_, Vec<&Failure>> = BTreeMap::new();
    for failure in failures {
        let back_end = match failure.settings.target {
            Target::Amd(_) => "amd",
            target => target.name(),
        };
        let of_kind = kinds.entry((back_end, kind(&failure.message))).or_default();
        if of_kind.last().is_none_or(|last| last.seed != failure.seed) {
            of_kind.push(failure);
        }
    }
    kinds
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (all, seeds) = (
        all_settings(&options.targets),
        options.seed..options.seed.saturating_add(options.count),
    );
    if let Some(size) = options.save_all {
        for seed in seeds.clone() {
            let directory = options.out.join(seed.to_string());
            Case::new(&generate(seed), seed, size)?.save(
                &directory,
                &format!("Seed {seed}."),
                size,
            )?;
        }
    }
    // A panic is a failure like any other, and reducing it repeats it thousands of times.
    std::panic::set_hook(Box::new(|_| {}));
    let share = |seed: u64| {
        Vec::from_iter(
            all.iter()
                .copied()
                .skip(seed as usize % options.one_in)
                .step_by(options.one_in.get()),
        )
    };
    let failures: Vec<_> = seeds
        .into_par_iter()
        .map(|seed| try_seed(seed, &share(seed)))
        .collect::<Result<_>>()?;
    let failed = failures
        .iter()
        .filter(|failures| !failures.is_empty())
        .count();
    for ((_, kind), failures) in by_kind(failures.iter().flatten()) {
        println!("{} shaders: {kind}", failures.len());
        failures
            .iter()
            .take(options.reduce)
            .try_for_each(|failure| failure.report(options))?;
    }
    println!(
        "{} shaders in {} configurations, {failed} failed",
        options.count,
        all.len()
    );
    ensure!(failed == 0, "the campaign found faults");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::program::Statement;
    use super::*;

    #[test]
    fn a_sample_of_shaders_agrees_with_the_interpreter() {
        let all = all_settings(&TARGETS.map(|name| name.parse().unwrap()));
        let failures = (0..40)
            .into_par_iter()
            .flat_map(|seed| try_seed(seed, &all).unwrap());
        let failures: Vec<_> = failures
            .map(|failure| (failure.seed, failure.settings, failure.message))
            .collect();
        assert!(failures.is_empty(), "{failures:#?}");
    }

    #[test]
    fn the_reducer_leaves_only_what_the_failure_needs() {
        fn has_switch(block: &mut [Statement]) -> bool {
            let holds = |statement: &mut Statement| {
                matches!(statement, Statement::Switch(..))
                    || statement.blocks().iter_mut().any(|inner| has_switch(inner))
            };
            block.iter_mut().any(holds)
        }
        let fails = |program: &Program| has_switch(&mut program.body.clone());
        let mut reduced = reduce::reduce((0..).map(generate).find(fails).unwrap(), fails);
        assert_eq!((reduced.body.len(), reduced.invocations()), (1, 1));
        assert!(reduced.body[0].blocks().iter().all(Vec::is_empty));
        assert!(reduced.body[0].expressions()[0].args.is_empty());
    }
}
