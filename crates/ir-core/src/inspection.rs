//! What a compilation reveals of itself on request, for tools that explain its code.
//!
//! Selected instructions are reordered, expanded and interleaved with waits before they become
//! final code, but each keeps its source location. So while it is inspected, a back end gives each
//! a [tag](Inspection::tag) in place of its location, and the tags lead back from the final code.

use crate::{Function, Pipeline, SourceLoc};

/// Tags count from here, far above any real location.
const FIRST_TAG: usize = 1 << 31;

/// The stages of one compilation. What a back end does not give stays empty.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// The IR as the optimiser left it.
    pub optimized: Option<Function>,
    /// The machine instructions, as they went to register allocation.
    pub selected: Vec<Selected>,
    /// For each register file, the point where most of it is live.
    pub peaks: Vec<Peak>,
    /// The final code.
    pub code: Vec<CodeLine>,
}

/// A machine instruction before register allocation.
#[derive(Clone, Debug)]
pub struct Selected {
    /// Where it comes from.
    pub loc: SourceLoc,
    /// The units of each register file that are live while it runs.
    pub live: Vec<u32>,
}

/// The values that are live at once where a register file is fullest.
#[derive(Clone, Debug, Default)]
pub struct Peak {
    /// An index into [`Inspection::selected`].
    pub at: usize,
    /// The values.
    pub values: Vec<LiveValue>,
}

/// A value in registers.
#[derive(Clone, Copy, Debug)]
pub struct LiveValue {
    /// Its size.
    pub units: u32,
    /// The selected instruction that makes it, or that makes one input of its phi.
    pub made_by: Option<usize>,
    /// Whether it is a phi.
    pub merged: bool,
}

/// An instruction or label of the final code.
#[derive(Clone, Debug)]
pub struct CodeLine {
    /// In bytes. A label has none.
    pub offset: Option<u32>,
    /// As in a listing.
    pub text: String,
    /// The tag that it carries.
    pub loc: SourceLoc,
}

impl Inspection {
    /// What stands for the location of a selected instruction.
    pub fn tag(index: usize) -> SourceLoc {
        SourceLoc::new(FIRST_TAG + index)
    }

    /// The index of the selected instruction that a tag stands for.
    pub fn tagged(&self, loc: SourceLoc) -> Option<usize> {
        let index = loc.index().checked_sub(FIRST_TAG)?;
        (index < self.selected.len()).then_some(index)
    }

    /// The real location behind what may be a tag.
    pub fn untagged(&self, loc: SourceLoc) -> SourceLoc {
        self.tagged(loc)
            .map_or(loc, |index| self.selected[index].loc)
    }
}

impl Pipeline<'_> {
    /// Where to reveal things, if anyone asked.
    pub fn inspection(&mut self) -> Option<&mut Inspection> {
        self.trace.as_deref_mut()?.inspection.as_mut()
    }

    /// Offers the final code. It is printed only if it was asked for.
    pub fn inspect_code(&mut self, code: impl FnOnce() -> Vec<CodeLine>) {
        if let Some(inspection) = self.inspection() {
            inspection.code = code();
        }
    }
}
