//! The values that are live where each register file is fullest, by where they come from.

use std::collections::BTreeMap;

use ir_core::inspection::{Inspection, LiveValue};

use super::{Row, counted};
use crate::place::{Place, Sources};
use crate::target::Target;

/// One register file.
pub(super) struct Pressure {
    /// What its units are called.
    pub(super) name: &'static str,
    /// The most that are live.
    pub(super) peak: u32,
    /// The row where they are.
    pub(super) row: Option<usize>,
    /// The largest first.
    pub(super) origins: Vec<Origin>,
}

/// The live values that come from one source line, or else from one instruction.
#[derive(Default)]
pub(super) struct Origin {
    pub(super) units: u32,
    values: usize,
    merged: usize,
    pub(super) place: Option<Place>,
    /// The row that makes the first.
    pub(super) row: Option<usize>,
}

impl Origin {
    /// The values, and the instruction that makes the first.
    pub(super) fn describe(&self, rows: &[Row]) -> String {
        let mut text = counted(self.values, "value");
        if self.merged > 0 {
            text += &format!(" ({} carried by a loop or branch)", self.merged);
        }
        let from = if self.values > 1 { "one from" } else { "from" };
        match self.row.map(|row| &rows[row]) {
            Some(row) => format!(
                "{text}, {from} {:#x}: {}",
                row.offset.unwrap_or(0),
                row.text
            ),
            None => format!("{text}, from constants or the start state"),
        }
    }
}

pub(super) fn pressures(
    target: Target,
    inspection: &Inspection,
    rows: &[Row],
    sources: &Sources,
) -> Vec<Pressure> {
    let mut row_of = vec![None; inspection.selected.len()];
    for (index, row) in rows.iter().enumerate() {
        if let (Some(selected), Some(_)) = (row.selected, row.offset) {
            row_of[selected] = Some(index);
        }
    }
    let origins = |values: &[LiveValue]| {
        let mut origins = BTreeMap::<_, Origin>::new();
        for value in values {
            let place = value
                .made_by
                .and_then(|by| sources.place(inspection.selected[by].loc));
            let row = value.made_by.and_then(|by| row_of[by]);
            let origin = origins.entry(place.ok_or(row)).or_default();
            origin.units += value.units;
            origin.values += 1;
            origin.merged += usize::from(value.merged);
            (origin.place, origin.row) = (place, origin.row.or(row));
        }
        let mut origins: Vec<_> = origins.into_values().collect();
        origins.sort_by_key(|origin| std::cmp::Reverse(origin.units));
        origins
    };
    let files = target
        .register_files()
        .iter()
        .zip(&inspection.peaks)
        .enumerate();
    let pressures = files.map(|(file, (name, peak))| Pressure {
        name,
        peak: inspection
            .selected
            .get(peak.at)
            .map_or(0, |at| at.live[file]),
        row: row_of.iter().skip(peak.at).find_map(|&row| row),
        origins: origins(&peak.values),
    });
    pressures.collect()
}
