//! An explanation for a terminal. The conclusions come last, where they stay on the screen.

use std::fmt::{self, Write};

use super::Explanation;
use crate::place::Place;

/// How many origins and branches are listed. The page has them all.
const MOST_LISTED: usize = 24;

impl Explanation<'_> {
    pub(crate) fn write_text(&self, out: &mut String, with_code: bool) -> fmt::Result {
        if with_code {
            self.write_code(out)?;
        }
        writeln!(out, "{}: {}", self.title, self.summary)?;
        if let Some(advice) = self.missing_lines() {
            writeln!(out, "{advice}")?;
        }
        self.write_branches(out)?;
        self.write_pressures(out)?;
        if !self.occupancy.is_empty() {
            writeln!(out, "\nOccupancy\n  {}", self.occupancy.join("\n  "))?;
        }
        Ok(())
    }

    pub(super) fn quote(&self, place: Option<Place>) -> String {
        place.map_or(String::new(), |place| self.sources.quote(place))
    }

    fn write_code(&self, out: &mut String) -> fmt::Result {
        let names: Vec<_> = self.pressures.iter().map(|file| file.name).collect();
        writeln!(out, "; offset, live {}, instruction", names.join(", live "))?;
        let mut shown = None;
        for (index, row) in self.rows.iter().enumerate() {
            let Some(offset) = row.offset else {
                writeln!(out, "{}", row.text)?;
                continue;
            };
            if row.place.is_some() && row.place != shown {
                shown = row.place;
                writeln!(out, "; {}", self.quote(shown))?;
            }
            write!(out, "{offset:6x}")?;
            for live in row.live.iter().take(names.len()) {
                write!(out, " {live:3}")?;
            }
            write!(out, "    {}", row.text)?;
            for file in self.pressures.iter().filter(|file| file.row == Some(index)) {
                write!(out, "    ; peak of {}", file.name)?;
            }
            writeln!(out)?;
        }
        writeln!(out)
    }

    fn write_branches(&self, out: &mut String) -> fmt::Result {
        let (divergent, uniform): (Vec<_>, Vec<_>) = self
            .branches
            .iter()
            .partition(|branch| branch.reason.is_some());
        writeln!(out, "\nBranches: {}", self.branch_totals())?;
        let listed = divergent.iter().chain(&uniform);
        for branch in listed.take(MOST_LISTED) {
            let line = format!("  {}  {}", branch.title(), self.quote(branch.place));
            writeln!(out, "{}", line.trim_end())?;
            if let Some(because) = branch.because(&self.sources) {
                writeln!(out, "      {because}")?;
            }
        }
        write_rest(out, self.branches.len())
    }

    pub(super) fn branch_totals(&self) -> String {
        let count = |divergent: bool| -> usize {
            let like = self
                .branches
                .iter()
                .filter(|b| b.reason.is_some() == divergent);
            like.map(|branch| branch.copies).sum()
        };
        format!("{} divergent, {} uniform", count(true), count(false))
    }

    fn write_pressures(&self, out: &mut String) -> fmt::Result {
        for file in &self.pressures {
            write!(out, "\nLive {}: {} at the peak", file.name, file.peak)?;
            if let Some(row) = file.row.map(|row| &self.rows[row]) {
                let place = format!(
                    ", at {:#x}  {}",
                    row.offset.unwrap_or(0),
                    self.quote(row.place)
                );
                write!(out, "{}", place.trim_end())?;
            }
            writeln!(out)?;
            for origin in file.origins.iter().take(MOST_LISTED) {
                write!(out, "  {:4}  ", origin.units)?;
                if origin.place.is_some() {
                    write!(out, "{}\n          ", self.quote(origin.place))?;
                }
                writeln!(out, "{}", origin.describe(&self.rows))?;
            }
            write_rest(out, file.origins.len())?;
        }
        Ok(())
    }
}

fn write_rest(out: &mut String, total: usize) -> fmt::Result {
    match total.saturating_sub(MOST_LISTED) {
        0 => Ok(()),
        rest => writeln!(out, "  and {rest} more, which --html shows"),
    }
}
