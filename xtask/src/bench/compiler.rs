//! Gets the figures of one side of a comparison.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::Options;
use crate::tool::{self, regex};

/// The numbers of one line of `--json`, and [`WORK`].
pub(super) type Figures = BTreeMap<String, f64>;

/// Instructions other than waits, no-ops and scheduling hints, counted in the listing.
pub(super) const WORK: &str = "work";

pub(super) enum Compiler {
    Lanec(PathBuf),
    Mesa,
}

impl Compiler {
    /// For each file, its figures or why there are none.
    pub(super) fn measure(
        &self,
        options: &Options,
        files: &[PathBuf],
        scratch: &Path,
    ) -> Result<Vec<Result<Figures, String>>> {
        let mut command = self.command(options)?;
        command.args(["--repeat", &options.repeat.to_string()]);
        match (self, options.runs_jobs()) {
            (Self::Lanec(_), true) => command.arg("--json"),
            (Self::Lanec(_), false) => command.args(["--json", "-j", "1"]),
            (Self::Mesa, true) => command.args(["--compiles", &options.repeat.to_string()]),
            (Self::Mesa, false) => command.arg("--asm").arg(scratch),
        };
        let output = tool::output(command.arg("--").args(files).stderr(Stdio::inherit()), "")?;
        ensure!(
            !output.stdout.is_empty(),
            "{} reported nothing",
            command.get_program().display()
        );
        let mut reports = HashMap::new();
        for report in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Map<_, _>>()
        {
            let report = report?;
            reports.insert(PathBuf::from(text(&report, "path")), report);
        }

        let figures = |path: &PathBuf| -> Result<Figures> {
            let report = reports.get(path).context("no report")?;
            ensure!(
                matches!(text(report, "status"), "ok" | "pass"),
                "{}",
                text(report, "detail")
            );
            let number = |value: &Value| value.as_f64().or(value["min"].as_f64());
            let numbers = report
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), number(value)?)));
            let mut figures: Figures = numbers.collect();
            if !options.runs_jobs() {
                let listing = match self {
                    Self::Lanec(_) => tool::text(self.command(options)?.arg("--").arg(path), "")?,
                    Self::Mesa => std::fs::read_to_string(
                        scratch.join(format!("{}.s", text(report, "name"))),
                    )?,
                };
                figures.insert(WORK.to_owned(), count_work(&listing) as f64);
            }
            Ok(figures)
        };
        Ok(files
            .par_iter()
            .map(|path| figures(path).map_err(|error| format!("{error:#}")))
            .collect())
    }

    /// Mesa checks no bounds here, so neither does lanec on a GPU target.
    fn command(&self, options: &Options) -> Result<Command> {
        let mut command = match self {
            Self::Lanec(program) => Command::new(program),
            Self::Mesa => {
                let mut command = Command::new(std::env::current_exe()?);
                command.arg("peer").env("MESA_ROOT", &options.mesa_root);
                command
            }
        };
        let is_lanec = matches!(self, Self::Lanec(_));
        if options.runs_jobs() {
            command.args(["run", "--threads", &options.threads.to_string()]);
        } else {
            command
                .args(["compile", "--target", options.target.name()])
                .args(is_lanec.then_some("--unchecked"));
            command.args(options.wave().map(|wave| format!("--wave={wave}")));
        }
        Ok(command)
    }
}

fn text<'a>(report: &'a Map<String, Value>, key: &str) -> &'a str {
    report.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// Reads AMD listings, with indented instructions, and AGX ones, with an offset and bytes first.
/// A preamble comes before the label `main`.
fn count_work(listing: &str) -> usize {
    let instruction = regex!(r"(?m)^(?: *[0-9a-f]+: +[0-9a-f]+ +|[ \t]+)([a-z]\w*)(?:[ \t.]|$)");
    let is_idle = regex!(
        r"^(s_(wait|nop|delay_alu|clause|code_end|setprio|(set_)?inst_prefetch|sendmsg)|wait$|trap$)"
    );
    let main = listing
        .split_once("\nmain:")
        .map_or(listing, |(_, main)| main);
    instruction
        .captures_iter(main)
        .filter(|found| !is_idle.is_match(&found[1]))
        .count()
}

#[cfg(test)]
mod tests {
    use super::count_work;

    #[test]
    fn labels_waits_and_hints_are_not_work() {
        assert_eq!(
            count_work(
                "BB0:\n\ts_clause 0x1 ; bf850001\n\tv_mov_b32 v0, 0\n\ts_waitcnt 0\n\ts_endpgm\n"
            ),
            2
        );
        assert_eq!(
            count_work("   0: 3800   wait 0\n   2: 8800   stop\n   4: 0800   trap\n"),
            1
        );
    }
}
