//! Says why a shader's code is as it is: its source lines, registers, occupancy and branches.

mod branches;
pub(crate) mod graph;
mod html;
mod occupancy;
mod registers;
mod text;

use ir_core::inspection::Inspection;
use ir_core::{DebugInfo, Trace};

use crate::error::{Error, Result};
use crate::place::{Place, Sources};
use crate::target::{Compiled, Module, Settings, Target};
use branches::Branch;
use registers::Pressure;

/// A compilation, and all that it revealed.
pub(crate) struct Inspected {
    pub(crate) code: Box<dyn Compiled>,
    pub(crate) inspection: Inspection,
    pub(crate) debug: DebugInfo,
    target: Target,
}

impl Inspected {
    pub(crate) fn new(module: &Module, settings: Settings) -> Result<Self> {
        let mut trace = Trace {
            inspection: Some(Inspection::default()),
            ..Trace::default()
        };
        let code = settings.compile(module, Some(&mut trace))?;
        let shader = module.translate(settings.subgroup_size());
        Ok(Self {
            code,
            inspection: trace.inspection.unwrap_or_default(),
            debug: shader.map_err(Error::target)?.debug,
            target: settings.target,
        })
    }
}

/// An instruction or label of the final code.
struct Row<'a> {
    offset: Option<u32>,
    text: &'a str,
    place: Option<Place>,
    /// The selected instruction that it was made from.
    selected: Option<usize>,
    /// What is live in each register file. Copies and waits take the figures of the row before.
    live: &'a [u32],
}

/// What `explain` has to say, in no format yet.
pub(crate) struct Explanation<'a> {
    title: String,
    summary: String,
    sources: Sources<'a>,
    rows: Vec<Row<'a>>,
    occupancy: Vec<String>,
    /// One for each register file.
    pressures: Vec<Pressure>,
    branches: Vec<Branch>,
    nodes: Vec<graph::Node>,
}

impl<'a> Explanation<'a> {
    /// `name` is the shader's, and `summary` gives its statistics.
    pub(crate) fn new(inspected: &'a Inspected, name: &str, summary: String) -> Self {
        let Inspected {
            code,
            inspection,
            target,
            ..
        } = inspected;
        let sources = Sources::new(&inspected.debug);
        let mut live = inspection
            .selected
            .first()
            .map_or(&[][..], |first| &first.live);
        let rows = inspection.code.iter().map(|line| {
            let selected = inspection.tagged(line.loc);
            live = selected.map_or(live, |index| &inspection.selected[index].live);
            Row {
                offset: line.offset,
                text: &line.text,
                place: sources.place(inspection.untagged(line.loc)),
                selected,
                live,
            }
        });
        let rows: Vec<_> = rows.collect();
        let function = inspection.optimized.as_ref();
        let model = code.occupancy();
        Self {
            title: format!("{name} for {target}"),
            summary,
            occupancy: model.as_ref().map(occupancy::advice).unwrap_or_default(),
            pressures: registers::pressures(*target, inspection, &rows, &sources),
            branches: function.map_or(Vec::new(), |f| branches::find(f, &sources)),
            nodes: function.map_or(Vec::new(), |f| graph::nodes(f, &sources)),
            rows,
            sources,
        }
    }

    /// What to tell the reader if the code has no source lines.
    fn missing_lines(&self) -> Option<&'static str> {
        let advice =
            "The shader has no line information. Give lanec its source, or build it with -g.";
        self.rows
            .iter()
            .all(|row| row.place.is_none())
            .then_some(advice)
    }
}

/// `1 wave`, `2 waves`.
fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    match count.to_string().as_str() {
        "1" => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
