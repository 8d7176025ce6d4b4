//! Reveals the final code, and what limits its occupancy, to tools that explain them.

use ir_core::SourceLoc;
use ir_core::inspection::CodeLine;

use crate::Compiled;
use crate::finish::Code;
use crate::isa::{Op, Workgroup};

pub(crate) fn code_lines(code: &Code) -> Vec<CodeLine> {
    let lines = code.lines().map(|line| CodeLine {
        offset: (line.inst.op != Op::label).then_some(line.offset),
        text: code.isa.display(line.inst).to_string(),
        loc: SourceLoc::new(line.inst.origin as usize),
    });
    lines.collect()
}

impl Compiled {
    /// What a workgroup asks of a compute unit. Like the listing, it is not serialized.
    pub fn workgroup(&self) -> Option<Workgroup> {
        self.source.as_ref().map(|(code, _)| code.workgroup)
    }
}
