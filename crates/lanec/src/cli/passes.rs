//! `lanec passes`

use std::time::Duration;

use ir_core::{Function, PassRecord, Trace};

use super::options::{OneShader, Opened};
use super::{Stop, report};
use crate::error::{Error, Result};
use crate::explain::{Inspected, graph};
use crate::place::Sources;
use crate::target::{Module, Settings};
use crate::timing::milliseconds;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the code after this pass, or after `all`, instead of the times
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    dump: Vec<String>,
    /// Print the IR's control-flow graph for Graphviz: after the optimiser, or after --dump's pass
    #[arg(long)]
    dot: bool,
    /// Compile N times, and report each pass's least time
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    #[command(flatten)]
    shader: OneShader,
}

impl Args {
    pub(super) fn execute(self) -> Result<bool, Stop> {
        let settings = Settings {
            optimize: true,
            ..self.shader.settings()?
        };
        let text = self
            .shader
            .open(settings)
            .and_then(|opened| self.describe(&opened));
        report::show(&self.shader.path, text)
    }

    fn describe(
        &self,
        Opened {
            module, settings, ..
        }: &Opened,
    ) -> Result<String> {
        match (self.dot, self.dump.is_empty()) {
            (true, _) => self.graph(module, *settings),
            (false, false) => self.dumps(module, *settings),
            (false, true) => self.times(module, *settings),
        }
    }

    fn records(&self, module: &Module, settings: Settings) -> Result<Vec<PassRecord>> {
        let mut trace = Trace {
            dump_after: self.dump.clone(),
            ..Trace::default()
        };
        let compiled = settings.compile(module, Some(&mut trace));
        // The dumps before a failure are what shows its cause.
        if let Err(error) = compiled {
            if trace.records.iter().all(|record| record.dump.is_none()) {
                return Err(error);
            }
            report::note(format_args!("the compilation failed: {error}"));
        }
        let dumped = |name: &str| {
            trace
                .records
                .iter()
                .any(|r| r.name == name && r.dump.is_some())
        };
        if let Some(name) = self
            .dump
            .iter()
            .find(|name| *name != "all" && !dumped(name))
        {
            let mut names = Vec::new();
            for record in &trace.records {
                if !names.contains(&record.name) {
                    names.push(record.name);
                }
            }
            let names = names.join(", ");
            return Err(Error::target(format!(
                "no pass {name:?} printed any code; these ran: {names}"
            )));
        }
        Ok(trace.records)
    }

    fn dumps(&self, module: &Module, settings: Settings) -> Result<String> {
        let records = self.records(module, settings)?.into_iter();
        let text =
            |record: PassRecord| Some(format!("; after {}\n{}\n", record.name, record.dump?));
        Ok(records.filter_map(text).collect())
    }

    fn graph(&self, module: &Module, settings: Settings) -> Result<String> {
        let inspected = Inspected::new(module, settings)?;
        let function = match self.dump.is_empty() {
            true => inspected.inspection.optimized,
            false => {
                let mut dumps = self.records(module, settings)?.into_iter().rev();
                dumps.find_map(|record| record.dump?.parse::<Function>().ok())
            }
        };
        let function = function.ok_or_else(|| Error::target("--dot needs a pass on the IR"))?;
        Ok(graph::dot(&function, &Sources::new(&inspected.debug)))
    }

    fn times(&self, module: &Module, settings: Settings) -> Result<String> {
        let mut least = self.records(module, settings)?;
        for _ in 1..self.repeat {
            for (least, again) in least.iter_mut().zip(self.records(module, settings)?) {
                least.time = least.time.min(again.time);
            }
        }
        let total: Duration = least.iter().map(|record| record.time).sum();
        let line = |(name, time): (&str, Duration)| {
            let share = 100.0 * time.div_duration_f64(total);
            format!("{name:20} {:9.3} ms {share:5.1}%\n", milliseconds(time))
        };
        let times = least.iter().map(|record| (record.name, record.time));
        Ok(times.chain([("total", total)]).map(line).collect())
    }
}
