//! `lanec diff`

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use serde::Deserialize;

use super::Stop;
use super::report::{self, Status, VERSION};
use crate::error::{Error, Result};
use crate::target::Figures;
use crate::{files, terminal};

/// The figures that are compared. More is worse, except for `waves`.
const FIGURES: [&str; 13] = [
    "instructions",
    "code_bytes",
    "preamble_instructions",
    "vgprs",
    "sgprs",
    "gprs",
    "spills",
    "scratch_bytes",
    "lds_bytes",
    "waves",
    "executed_instructions",
    "stall_cycles",
    "compile_ms",
];

#[derive(clap::Args)]
pub(super) struct Args {
    /// The saved output of `lanec compile --json` or `lanec run --json`
    old: PathBuf,
    /// A later one
    new: PathBuf,
    /// Exit with 1 if any shader gets worse by more than this, or stops compiling
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// The figures by which shaders are listed, and judged by --fail-above
    #[arg(long, value_name = "FIGURE", value_delimiter = ',', default_value = "instructions", value_parser = PossibleValuesParser::new(FIGURES))]
    by: Vec<String>,
    /// How many shaders each list shows
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse::<f64>().ok();
    (number.filter(|number| number.is_finite() && *number >= 0.0)).ok_or("it must be 0 or more")
}

/// One saved line.
#[derive(Deserialize)]
struct Entry {
    path: String,
    name: Option<String>,
    #[serde(default)]
    target: String,
    status: Status,
    #[serde(default)]
    detail: String,
    #[serde(flatten)]
    figures: Figures,
}

impl Entry {
    fn is_good(&self) -> bool {
        matches!(self.status, Status::Ok | Status::Pass)
    }
}

fn read(path: &Path) -> Result<Vec<Entry>> {
    let malformed = |why: String| Error::Malformed(path.to_owned(), why);
    let mut entries = Vec::new();
    let text = files::read_text(path)?;
    for line in serde_json::Deserializer::from_str(&text).into_iter::<Figures>() {
        let not_ours = |error| malformed(format!("it is not the output of --json: {error}"));
        let line = line.map_err(not_ours)?;
        if let Some(version) = line.get("version")
            && version
                .as_u64()
                .is_none_or(|version| version > VERSION.into())
        {
            return Err(malformed(format!(
                "it has version {version}, and this lanec reads versions up to {VERSION}"
            )));
        }
        let entry: Entry = serde_json::from_value(line.into()).map_err(not_ours)?;
        for figure in FIGURES {
            if let Some(value) = entry.figures.get(figure).filter(|value| !value.is_number()) {
                let shader = &entry.path;
                return Err(malformed(format!(
                    "{shader:?} has {value} for {figure}, which is not a number"
                )));
            }
        }
        entries.push(entry);
    }
    match entries.is_empty() {
        true => Err(malformed("it is empty".to_owned())),
        false => Ok(entries),
    }
}

/// For each new entry, the index of its old one. A looser key pairs what a stricter one left.
fn pair(old: &[Entry], new: &[Entry]) -> Vec<Option<usize>> {
    type Key<'a> = (&'a str, &'a str);
    let keys: [fn(&Entry) -> Key; 3] = [
        |entry| (&entry.path, &entry.target),
        |entry| (entry.name.as_ref().unwrap_or(&entry.path), &entry.target),
        |entry| (entry.name.as_ref().unwrap_or(&entry.path), ""),
    ];
    let (mut partners, mut taken) = (vec![None; new.len()], vec![false; old.len()]);
    for key in keys {
        let mut free = HashMap::<Key, Vec<usize>>::new();
        for index in (0..old.len()).rev().filter(|&index| !taken[index]) {
            free.entry(key(&old[index])).or_default().push(index);
        }
        for (entry, partner) in new.iter().zip(&mut partners).filter(|(_, p)| p.is_none()) {
            *partner = free.get_mut(&key(entry)).and_then(Vec::pop);
            partner.iter().for_each(|&index| taken[index] = true);
        }
    }
    partners
}

/// One figure, before and after.
#[derive(Clone, Copy)]
struct Change {
    old: f64,
    new: f64,
    more_is_better: bool,
}

impl Change {
    fn percent(self) -> f64 {
        if self.old == self.new {
            0.0
        } else {
            100.0 * (self.new - self.old) / self.old
        }
    }

    /// How much worse it got, in percent.
    fn harm(self) -> f64 {
        if self.more_is_better {
            -self.percent()
        } else {
            self.percent()
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [old, new] = [self.old, self.new].map(|figure| (figure * 100.0).round() / 100.0);
        match self.percent() {
            percent if percent.is_finite() => write!(f, "{old:>10} {new:>10} {percent:>+8.2}%"),
            _ => write!(f, "{old:>10} {new:>10} {:>9}", "from 0"),
        }
    }
}

/// Two reports, side by side.
#[derive(Default)]
struct Comparison<'a> {
    /// Shaders that went well both times.
    pairs: Vec<(&'a Entry, &'a Entry)>,
    /// Shaders that fail now, and did not before.
    broken: Vec<&'a Entry>,
    mended: Vec<&'a Entry>,
    added: Vec<&'a Entry>,
    removed: Vec<&'a Entry>,
}

impl<'a> Comparison<'a> {
    fn new(old: &'a [Entry], new: &'a [Entry]) -> Self {
        let mut comparison = Self::default();
        let mut unpaired: Vec<_> = old.iter().map(Some).collect();
        for (entry, partner) in new.iter().zip(pair(old, new)) {
            match partner.and_then(|index| unpaired[index].take()) {
                Some(old) if old.is_good() && entry.is_good() => {
                    comparison.pairs.push((old, entry))
                }
                Some(old) if old.is_good() => comparison.broken.push(entry),
                Some(_) if entry.is_good() => comparison.mended.push(entry),
                Some(_) => {}
                None if entry.status.is_bad() => comparison.broken.push(entry),
                None => comparison.added.push(entry),
            }
        }
        comparison.removed = unpaired.into_iter().flatten().collect();
        comparison
    }

    /// Each shader that has a figure both times, the most hurt first.
    fn changes(&self, figure: &str) -> Vec<(&'a Entry, Change)> {
        let change = |&(old, new): &(&Entry, &'a Entry)| {
            let change = Change {
                old: old.figures.get(figure)?.as_f64()?,
                new: new.figures.get(figure)?.as_f64()?,
                more_is_better: figure == "waves",
            };
            Some((new, change))
        };
        let mut changes: Vec<_> = self.pairs.iter().filter_map(change).collect();
        changes.sort_by(|a, b| b.1.harm().total_cmp(&a.1.harm()));
        changes
    }

    fn write_totals(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "shaders compared: {}\n", self.pairs.len())?;
        writeln!(
            out,
            "figure                       old        new    change  helped  hurt"
        )?;
        for figure in FIGURES {
            let changes: Vec<_> = self.changes(figure).into_iter().map(|(_, c)| c).collect();
            let sum = |a: Change, b: Change| Change {
                old: a.old + b.old,
                new: a.new + b.new,
                ..a
            };
            let total = changes.iter().copied().reduce(sum);
            if let Some(total) = total.filter(|total| total.old != 0.0 || total.new != 0.0) {
                let helped = changes.iter().filter(|change| change.harm() < 0.0).count();
                let hurt = changes.iter().filter(|change| change.harm() > 0.0).count();
                writeln!(out, "{figure:21} {total} {helped:7} {hurt:5}")?;
            }
        }
        Ok(())
    }
}

/// What `lanec diff` prints for two reports, with the shaders listed by every figure.
pub fn diff(old: &Path, new: &Path) -> Result<String> {
    let args = Args {
        old: old.to_owned(),
        new: new.to_owned(),
        fail_above: Some(0.0),
        by: FIGURES.map(str::to_owned).into(),
        top: usize::MAX,
    };
    args.compare().map(|(text, _)| text)
}

impl Args {
    pub(super) fn execute(self) -> Result<bool, Stop> {
        let (text, faults) = match self.compare() {
            Ok(compared) => compared,
            Err(error) => {
                report::note(error);
                return Ok(false);
            }
        };
        let shown = report::show(&self.new, Ok(text))?;
        faults.iter().for_each(report::note);
        Ok(shown && faults.is_empty())
    }

    /// The text to print, and the reasons why the gate fails.
    fn compare(&self) -> Result<(String, Vec<String>)> {
        let (old, new) = (read(&self.old)?, read(&self.new)?);
        let (comparison, mut text) = (Comparison::new(&old, &new), String::new());
        self.write(&comparison, &mut text).map_err(Error::target)?;
        let faults = self.fail_above.map(|limit| self.faults(&comparison, limit));
        Ok((text, faults.unwrap_or_default()))
    }

    fn write(&self, comparison: &Comparison, out: &mut String) -> fmt::Result {
        comparison.write_totals(out)?;
        for figure in &self.by {
            let changes = comparison.changes(figure);
            let line = |(entry, change): &(&Entry, Change)| format!("{change}  {}", entry.path);
            let hurt = changes.iter().filter(|(_, change)| change.harm() > 0.0);
            self.write_list(out, &format!("hurt in {figure}"), hurt.map(line))?;
            let helped = changes
                .iter()
                .rev()
                .filter(|(_, change)| change.harm() < 0.0);
            self.write_list(out, &format!("helped in {figure}"), helped.map(line))?;
        }
        let why = |entry: &&Entry| {
            format!(
                "{}: {}",
                entry.path,
                entry.detail.lines().next().unwrap_or("")
            )
        };
        self.write_list(out, "newly failing", comparison.broken.iter().map(why))?;
        for (title, entries) in [
            ("no longer failing", &comparison.mended),
            ("only in the new report", &comparison.added),
            ("only in the old report", &comparison.removed),
        ] {
            self.write_list(out, title, entries.iter().map(|entry| entry.path.clone()))?;
        }
        Ok(())
    }

    fn write_list(
        &self,
        out: &mut String,
        title: &str,
        lines: impl Iterator<Item = String>,
    ) -> fmt::Result {
        let lines: Vec<_> = lines.collect();
        if !lines.is_empty() {
            writeln!(out, "\n{title}: {}", lines.len())?;
        }
        lines
            .iter()
            .take(self.top)
            .try_for_each(|line| writeln!(out, "  {}", terminal::name(line)))
    }

    /// Why the gate fails. One that has nothing to judge must not pass.
    fn faults(&self, comparison: &Comparison, limit: f64) -> Vec<String> {
        let mut faults = Vec::new();
        if let Some(first) = comparison.broken.first() {
            let count = comparison.broken.len();
            faults.push(format!("{count} newly failing, such as {}", first.path));
        }
        for figure in &self.by {
            let changes = comparison.changes(figure);
            let over = changes.partition_point(|(_, change)| change.harm() > limit);
            match changes.first() {
                None => faults.push(format!("no shader has {figure} in both reports")),
                Some((worst, _)) if over > 0 => faults.push(format!(
                    "{over} worse in {figure} by more than {limit}%, most of all {}",
                    worst.path
                )),
                Some(_) => {}
            }
        }
        faults
    }
}
