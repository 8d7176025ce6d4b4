//! `lanec run`

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::inputs::{self, Input};
use super::options::{CodeOptions, ShaderOptions, assignment, target_parser};
use super::report::{self, Item, Printer, Status};
use super::values::Shown;
use super::{Stop, batch};
use crate::element::Element;
use crate::error::Result;
use crate::job::{Finished, Flags, Job, RunOptions, Verdict};
use crate::outputs::Outputs;
use crate::target::{Figures, Settings, Target};
use crate::{files, source};

/// How many elements of each result are shown unasked.
const GLIMPSE: usize = 64;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Job files, directories to search for them, or a shader
    #[arg(required = true, value_name = "JOB.json|DIR|SHADER")]
    paths: Vec<PathBuf>,
    /// What to run on; a GPU is simulated [default: cpu]
    #[arg(short, long, value_parser = target_parser(), ignore_case = true, hide_possible_values = true)]
    target: Option<Target>,
    /// Run on the interpreter, and report stray accesses, data races, reads of uninitialized
    /// shared memory and divergent barriers
    #[arg(long)]
    check: bool,
    /// Print a buffer or image as numbers
    #[arg(long, value_name = "NAME[:TYPE]")]
    print: Vec<String>,
    /// Write a buffer or image to a .npy, .png or raw file
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment)]
    save: Vec<(String, String)>,
    /// Write every buffer to DIR/JOB/NAME.bin, and every image to NAME.png too
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Stop a shader that runs for longer; 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    batch: batch::Options,
    #[command(flatten)]
    flags: Flags,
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
        let target = self.choose_target()?;
        let settings = Settings {
            check: self.check,
            ..self.code.settings(target)?
        };
        let inputs = inputs::find(&self.paths, "jobs", |path| files::extension(path) == "json");
        if self.flags.are_given() && !inputs.iter().all(|input| self.is_shader(&input.path)) {
            return Err(Stop::Usage(
                "a job file gives its own buffers, groups and expectations".into(),
            ));
        }
        if inputs.len() > 1 && !self.save.is_empty() {
            return Err(Stop::Usage("--save takes one job; --out takes many".into()));
        }
        let mut threads = self.batch.workers(&inputs);
        if target == Target::Cpu {
            // The threads share the workgroups of one job at a time, and leave room for its memory.
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(self.batch.threads(2 * batch::THREAD_BYTES));
            let started = pool.build_global();
            started.map_err(|error| Stop::Usage(format!("cannot start threads: {error}")))?;
            threads = 1;
        }
        let printer = Printer::new(target, self.batch.json, self.writes_files());
        let work = |input: &Input| self.run(input, settings);
        Ok(batch::run(&inputs, threads, printer, work)?)
    }

    fn choose_target(&self) -> Result<Target, Stop> {
        match self.target {
            None | Some(Target::Interp) if self.check => Ok(Target::Interp),
            Some(_) if self.check => Err(Stop::Usage("--check runs on interp only".into())),
            None | Some(Target::Cpu) if let Err(lack) = backend_cpu::check_host() => {
                report::note(format_args!("{lack}; running on the interpreter instead"));
                Ok(Target::Interp)
            }
            target => Ok(target.unwrap_or(Target::Cpu)),
        }
    }

    fn writes_files(&self) -> bool {
        self.out.is_some() || !self.save.is_empty()
    }

    /// Whether a file is a shader, and not a job. The flags decide for one with an unknown extension.
    fn is_shader(&self, path: &Path) -> bool {
        source::has_shader_name(path) || self.flags.are_given() && files::extension(path) != "json"
    }

    fn run(&self, input: &Input, settings: Settings) -> Result<Item> {
        let choices = self.shader.choices(settings.unchecked || self.check);
        let is_shader = self.is_shader(&input.path);
        let job = match is_shader {
            true => self.flags.job(&input.path, &choices)?,
            false => Job::open(&input.path)?.choose(&choices),
        };
        // A wrong name is told before the run, which may be long.
        let printed = self
            .print
            .iter()
            .map(|request| print_request(&job, request));
        let printed: Vec<_> = printed.collect::<Result<_>>()?;
        let saved = (self.save.iter()).map(|(key, file)| Ok((job.memory_name(key)?, file)));
        let saved: Vec<_> = saved.collect::<Result<_>>()?;
        let options = RunOptions {
            repeat: self.batch.repeat.get(),
            timeout: Some(self.timeout).filter(|limit| !limit.is_zero()),
        };
        let finished = job.run(settings, &options)?;

        let mut outputs = Outputs::new(&job.inputs());
        if let Some(out) = &self.out {
            finished.save(&out.join(files::file_name(&input.name)), &mut outputs)?;
        }
        for (memory, file) in saved
            .into_iter()
            .filter_map(|(name, file)| Some((finished.memory(name)?, file)))
        {
            memory.save(file.into(), &mut outputs)?;
        }
        outputs.commit()?;

        let glimpses = is_shader && printed.is_empty() && !self.writes_files() && !self.check;
        let glimpsed = finished.results().filter(|_| glimpses);
        let glimpsed = glimpsed.map(|memory| Shown::new(memory, None, GLIMPSE));
        let whole = |(name, element)| Some(Shown::new(finished.memory(name)?, element, usize::MAX));
        let shown = glimpsed.chain(printed.into_iter().filter_map(whole));
        Ok(self.item(&finished, &shown.collect::<Result<Vec<_>>>()?))
    }

    fn item(&self, finished: &Finished, shown: &[Shown]) -> Item {
        let (status, detail) = match &finished.verdict {
            Verdict::Pass => (Status::Pass, String::new()),
            Verdict::Fail(faults) => (Status::Fail, faults.join("\n")),
            Verdict::Skip(reason) => (Status::Skip, reason.clone()),
        };
        let mut item = Item {
            detail,
            figures: finished.figures.clone(),
            ..Item::new(status)
        };
        if !self.batch.json {
            let lines = finished
                .printed
                .iter()
                .map(|line| line.trim_end_matches('\n'));
            item.text.extend(lines.flat_map(|line| [line, "\n"]));
            item.text.extend(shown.iter().map(Shown::text));
            return item;
        }
        if !finished.printed.is_empty() {
            item.figures
                .insert("printed".into(), finished.printed.clone().into());
        }
        if !self.print.is_empty() {
            let values = shown
                .iter()
                .map(|shown| (shown.memory.name.clone(), shown.json()));
            item.figures
                .insert("values".into(), values.collect::<Figures>().into());
        }
        item
    }
}

/// The memory and the type that `NAME[:TYPE]` asks for.
fn print_request<'a>(job: &'a Job, request: &str) -> Result<(&'a str, Option<Element>)> {
    let typed = request
        .rsplit_once(':')
        .and_then(|(key, ty)| Some((key, Some(ty.parse().ok()?))));
    let (key, element) = typed.unwrap_or((request, None));
    Ok((job.memory_name(key)?, element))
}
