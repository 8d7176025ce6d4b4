//! Reveals the final code to tools that explain it.

use ir_core::SourceLoc;
use ir_core::inspection::CodeLine;

use crate::finish::Code;
use crate::isa::Op;

pub(crate) fn code_lines(code: &Code) -> Vec<CodeLine> {
    let lines = code.lines().map(|line| CodeLine {
        offset: (line.inst.op != Op::label).then_some(line.offset),
        text: code.isa.display(line.inst).to_string(),
        loc: SourceLoc::new(line.inst.origin as usize),
    });
    lines.collect()
}
