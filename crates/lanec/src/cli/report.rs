//! Says how each item went, to people or as a line of JSON.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use serde::{Deserialize, Serialize};

use super::Stop;
use super::inputs::Input;
use crate::error::Result;
use crate::target::{Figures, Target};
use crate::terminal;

/// The version of the lines of `--json`. Adding a key does not change it.
pub(super) const VERSION: u32 = 1;

/// The figures that people are shown, with their units, and whether a zero is worth showing.
const SHOWN: [(&str, &str, bool); 11] = [
    ("instructions", "instructions", true),
    ("preamble_instructions", "in the preamble", false),
    ("code_bytes", "bytes", true),
    ("vgprs", "VGPRs", true),
    ("sgprs", "SGPRs", true),
    ("gprs", "register halves", true),
    ("spills", "spills", false),
    ("scratch_bytes", "bytes of scratch", false),
    ("lds_bytes", "bytes of LDS", false),
    ("waves", "waves", true),
    ("stall_cycles", "stall cycles", false),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    /// It compiled.
    Ok,
    /// It ran as expected.
    Pass,
    /// It ran, with a wrong result.
    Fail,
    /// The target cannot run it.
    Skip,
    Error,
}

impl Status {
    /// Its label, its word in the summary, and its colour.
    fn appearance(self) -> (&'static str, &'static str, Style) {
        let (label, word, colour) = match self {
            Self::Ok => ("ok", "compiled", AnsiColor::Green),
            Self::Pass => ("pass", "passed", AnsiColor::Green),
            Self::Fail => ("fail", "failed", AnsiColor::Red),
            Self::Skip => ("skip", "skipped", AnsiColor::Yellow),
            Self::Error => ("error", "in error", AnsiColor::Red),
        };
        (label, word, colour.on_default().bold())
    }

    pub(super) fn is_bad(self) -> bool {
        matches!(self, Self::Fail | Self::Error)
    }
}

/// How one input went.
pub(super) struct Item {
    pub(super) status: Status,
    /// Why it did not go well.
    pub(super) detail: String,
    pub(super) figures: Figures,
    /// What people are shown before its line, such as a listing.
    pub(super) text: String,
}

impl Item {
    pub(super) fn new(status: Status) -> Self {
        Self {
            status,
            detail: String::new(),
            figures: Figures::new(),
            text: String::new(),
        }
    }
}

/// The figures that people are shown.
pub(super) fn measurements(figures: &Figures) -> String {
    let count = |(key, unit, even_zero): (&str, &str, bool)| {
        let count = figures.get(key)?.as_u64()?;
        (even_zero || count > 0).then(|| format!("{count} {unit}"))
    };
    let mut parts: Vec<_> = SHOWN.into_iter().filter_map(count).collect();
    let compile = figures.get("compile_ms");
    let run = figures.get("run_ms").map(|times| &times["min"]);
    for (verb, time) in [("compiled", compile), ("ran", run)] {
        let time = time.and_then(serde_json::Value::as_f64);
        parts.extend(time.map(|time| format!("{verb} in {time:.2} ms")));
    }
    parts.join(", ")
}

/// One line of `--json`.
#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    path: &'a str,
    name: &'a str,
    target: &'a str,
    status: Status,
    detail: &'a str,
    #[serde(flatten)]
    figures: &'a Figures,
}

/// Says something on standard error, if that is open.
pub(super) fn note(message: impl Display) {
    let _ = writeln!(
        io::stderr(),
        "lanec: {}",
        terminal::lines(&message.to_string())
    );
}

/// Prints what a command made of one file, or else its error. Gives whether it went well.
pub(super) fn show(path: &Path, text: Result<String>) -> Result<bool, Stop> {
    match text {
        Ok(text) => match io::stdout().write_all(terminal::lines(&text).as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(true),
        },
        Err(error) => {
            note(format_args!("{}: {error}", path.display()));
            Ok(false)
        }
    }
}

/// Prints items, and counts them.
pub(super) struct Printer {
    target: Target,
    json: bool,
    /// Whether the work matters even when nobody reads the report.
    pub(super) has_other_outputs: bool,
    counts: BTreeMap<Status, usize>,
}

impl Printer {
    pub(super) fn new(target: Target, json: bool, has_other_outputs: bool) -> Self {
        Self {
            target,
            json,
            has_other_outputs,
            counts: BTreeMap::new(),
        }
    }

    pub(super) fn print(&mut self, input: &Input, item: &Item) -> io::Result<()> {
        *self.counts.entry(item.status).or_default() += 1;
        let path = input.path.to_string_lossy();
        if self.json {
            let line = serde_json::to_string(&Line {
                version: VERSION,
                path: &path,
                name: &input.name,
                target: self.target.name(),
                status: item.status,
                detail: &item.detail,
                figures: &item.figures,
            })?;
            return io::stdout().write_all((line + "\n").as_bytes());
        }
        let (label, _, style) = item.status.appearance();
        let mut message = match item.detail.is_empty() {
            true => measurements(&item.figures),
            false => item.detail.replace('\n', "\n      "),
        };
        let renamed = input
            .path
            .file_stem()
            .is_some_and(|stem| *stem != *input.name);
        if renamed && self.has_other_outputs && item.status != Status::Error {
            message += &format!(" (saved as {})", terminal::name(&input.name));
        }
        let line = terminal::lines(&format!("{}: {message}", terminal::name(&path)));
        let line = format!("{style}{label:5}{style:#} {line}\n");
        io::stdout().write_all(terminal::lines(&item.text).as_bytes())?;
        match item.status {
            Status::Error => anstream::stderr().write_all(line.as_bytes()),
            _ => anstream::stdout().write_all(line.as_bytes()),
        }
    }

    /// Gives people the totals of a batch.
    pub(super) fn summarise(&mut self) -> io::Result<()> {
        if self.json || self.counts.values().sum::<usize>() < 2 {
            return Ok(());
        }
        let part = |(status, count): (&Status, _)| format!("{count} {}", status.appearance().1);
        let parts: Vec<_> = self.counts.iter().map(part).collect();
        writeln!(io::stdout(), "{}: {}", self.target, parts.join(", "))
    }

    pub(super) fn all_went_well(&self) -> bool {
        !self.counts.keys().any(|status| status.is_bad())
    }
}
