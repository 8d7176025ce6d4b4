//! The code as text.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use ir_core::SourceLoc;
use ir_core::inspection::CodeLine;

use super::Generated;

/// One instruction of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where it starts in the code.
    pub offset: u32,
    /// The instruction in Intel syntax.
    pub text: String,
    /// Where it comes from.
    pub loc: SourceLoc,
    /// Whether it is on a rare path.
    pub is_cold: bool,
}

impl From<Line> for CodeLine {
    fn from(
        Line {
            offset, text, loc, ..
        }: Line,
    ) -> Self {
        let offset = Some(offset);
        Self { offset, text, loc }
    }
}

pub(crate) fn lines(generated: &Generated) -> Vec<Line> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    let decoded = Decoder::new(64, &generated.code, DecoderOptions::NONE).into_iter();
    let lines = decoded.map(|inst| {
        let (offset, mut text) = (inst.ip() as u32, String::new());
        formatter.format(&inst, &mut text);
        let is_cold = offset >= generated.cold_start;
        let earlier = generated
            .locations
            .partition_point(|&(start, _)| start <= offset);
        let run = generated.locations[..earlier].last().filter(|_| !is_cold);
        let loc = run.map_or(SourceLoc::NONE, |&(_, loc)| loc);
        Line {
            offset,
            text,
            loc,
            is_cold,
        }
    });
    lines.collect()
}

pub(crate) fn listing(generated: &Generated) -> String {
    let mut text = String::new();
    for line in lines(generated) {
        if line.offset == generated.cold_start {
            text.push_str("; rare paths\n");
        }
        // Writing to a string cannot fail.
        let _ = writeln!(text, "{:6x}:  {}", line.offset, line.text);
    }
    text
}
