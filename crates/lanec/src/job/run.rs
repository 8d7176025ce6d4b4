//! Compiles a job's shader, runs it and checks the result.

use std::path::Path;
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use ir_core::Interface;
use ir_core::dispatch::TimedOut;
use serde_json::json;

use super::Job;
use super::memory::Memory;
use crate::error::{Error, Result};
use crate::files;
use crate::outputs::Outputs;
use crate::target::{Compiled, Figures, Ran, Settings, Target, figures};
use crate::timing::{self, milliseconds};

/// How to run a job.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions {
    /// How many times to compile and run, for timing.
    pub repeat: u32,
    /// How long one run may take.
    pub timeout: Option<Duration>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            repeat: 1,
            timeout: None,
        }
    }
}

/// How a job ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every `expect` holds.
    Pass,
    /// A line for each fault.
    Fail(Vec<String>),
    /// The target cannot run it, for this reason.
    Skip(String),
}

/// A job that has run, or been skipped.
#[derive(Debug)]
pub struct Finished {
    pub verdict: Verdict,
    /// The statistics of the code, and what running it cost.
    pub figures: Figures,
    /// What `debugPrintfEXT` printed.
    pub printed: Vec<String>,
    memory: Vec<Memory>,
    /// The names of the memory that the shader may write.
    written: Vec<String>,
}

impl Job {
    pub fn run(&self, settings: Settings, options: &RunOptions) -> Result<Finished> {
        let Some(settings) = settings.requiring(self.subgroup_size()) else {
            let (needed, size) = (self.subgroup_size().unwrap_or(0), settings.subgroup_size());
            return Ok(Finished {
                verdict: Verdict::Skip(format!("it needs subgroups of {needed}, not {size}")),
                figures: Figures::new(),
                printed: Vec::new(),
                memory: Vec::new(),
                written: Vec::new(),
            });
        };
        let mut module = self.module()?;
        module.options.overlapping_bindings = self.overlapping_bindings();
        let mut memory = self.load_memory()?;
        let (code, time) = timing::fastest(options.repeat, || settings.compile(&module, None))?;
        let mut ran = self.repeat(&*code, settings.target, &mut memory, options)?;
        ran.figures.extend(code.statistics());
        let checked = memory.iter().filter(|memory| memory.expected.is_some());
        let totals = json!({ "compile_ms": milliseconds(time), "checked": checked.count() });
        ran.figures.extend(figures(&totals));
        let mut faults = ran.faults;
        faults.extend(memory.iter().filter_map(Memory::fault));
        Ok(Finished {
            verdict: match faults.is_empty() {
                true => Verdict::Pass,
                false => Verdict::Fail(faults),
            },
            figures: ran.figures,
            printed: ran.printed,
            memory,
            written: self.written(code.interface()).cloned().collect(),
        })
    }

    fn written(&self, interface: &Interface) -> impl Iterator<Item = &String> {
        let bound = self.file.bindings.iter().filter(|entry| {
            let mut written = interface.bindings.iter().filter(|binding| binding.written);
            written.any(|binding| (binding.set, binding.binding) == (entry.set, entry.binding))
        });
        let attachments = self.file.rectangle.iter().flat_map(|draw| &draw.outputs);
        let bound = bound.flat_map(|entry| entry.buffer.iter().chain(&entry.image));
        bound.chain(attachments.map(|output| &output.image))
    }

    /// Runs the code as often as asked, each time from the same contents.
    fn repeat(
        &self,
        code: &dyn Compiled,
        target: Target,
        memory: &mut [Memory],
        options: &RunOptions,
    ) -> Result<Ran> {
        // Repeats and simulators copy the memory.
        let copies = usize::from(options.repeat > 1) + usize::from(target.is_gpu());
        let bytes: usize = memory.iter().map(|memory| memory.bytes.len()).sum();
        files::check_memory(bytes.saturating_mul(copies))?;
        let to_restore = memory.iter().filter(|_| options.repeat > 1);
        let initial: Vec<_> = to_restore.map(|memory| memory.bytes.clone()).collect();
        let (mut ran, mut walls, mut least_cpu) = (Ran::default(), Vec::new(), Duration::MAX);
        for _ in 0..options.repeat.max(1) {
            for (memory, initial) in memory.iter_mut().zip(&initial) {
                memory.bytes.copy_from_slice(initial);
            }
            let mut dispatch = self.dispatch(memory)?;
            dispatch.check(code.interface()).map_err(Error::target)?;
            // Only the CPU target uses threads, and then no other job is running.
            let cpu_clock = || match target {
                Target::Cpu => ProcessTime::now().as_duration(),
                _ => ThreadTime::now().as_duration(),
            };
            let (cpu_start, start) = (cpu_clock(), Instant::now());
            dispatch.deadline = options.timeout.and_then(|limit| start.checked_add(limit));
            ran = match (code.run(&mut dispatch), options.timeout) {
                (Err(_), Some(limit)) if dispatch.check_deadline() == Err(TimedOut) => {
                    return Err(Error::Timeout(limit));
                }
                (result, _) => result?,
            };
            walls.push(milliseconds(start.elapsed()));
            least_cpu = least_cpu.min(cpu_clock() - cpu_start);
        }
        let first = walls[0];
        walls.sort_by(f64::total_cmp);
        ran.figures.extend(figures(&json!({
            "run_ms": { "min": walls[0], "median": walls[walls.len() / 2], "first": first },
            "run_cpu_ms": milliseconds(least_cpu),
        })));
        Ok(ran)
    }
}

impl Memory {
    fn fault(&self) -> Option<String> {
        let mismatch = self.expected.as_ref()?.mismatch(&self.bytes)?;
        Some(format!("{:?}: {mismatch}", self.name))
    }
}

impl Finished {
    /// The final contents of a buffer.
    pub fn contents(&self, name: &str) -> Option<&[u8]> {
        Some(&self.memory(name)?.bytes)
    }

    pub(crate) fn memory(&self, name: &str) -> Option<&Memory> {
        self.memory.iter().find(|memory| memory.name == name)
    }

    /// What the shader may have written.
    pub(crate) fn results(&self) -> impl Iterator<Item = &Memory> {
        let is_written = |memory: &&Memory| self.written.contains(&memory.name);
        self.memory.iter().filter(is_written)
    }

    /// Adds a file in `directory` for each buffer, and two for each image.
    pub(crate) fn save(&self, directory: &Path, outputs: &mut Outputs) -> Result<()> {
        for memory in &self.memory {
            let path = |end| directory.join(files::file_name(&format!("{}.{end}", memory.name)));
            memory.save(path("bin"), outputs)?;
            if memory.image.is_some() {
                memory.save(path("png"), outputs)?;
            }
        }
        Ok(())
    }
}
