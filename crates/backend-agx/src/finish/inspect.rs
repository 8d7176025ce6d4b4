//! Pairs the final instructions with the lines that they were assembled from.

use ir_core::SourceLoc;
use ir_core::inspection::CodeLine;

use super::{Line, Role};
use crate::isa::{Opcode, decode_all};

pub(crate) fn code_lines(lines: &[Line], code: &[u8]) -> Vec<CodeLine> {
    let is_instruction = |line: &&Line| !matches!(line.role, Role::Landing(_) | Role::Header(_));
    let mut locs = lines.iter().filter(is_instruction).map(|line| line.loc);
    let mut decoded = decode_all(code).unwrap_or_default();
    decoded.retain(|(_, instruction)| instruction.opcode() != Opcode::Trap);
    let lines = decoded.into_iter().map(|(bytes, instruction)| CodeLine {
        offset: Some(bytes.start as u32),
        text: instruction.to_string(),
        loc: locs.next().unwrap_or(SourceLoc::NONE),
    });
    lines.collect()
}
