//! Drops an `else n=1` that comes straight before a `pop_exec n=1`.
//!
//! The `else` swaps counters 0 and 1, or with a condition leaves some at 1, and touches no other.
//! The pop then takes both 0 and 1 to 0. So the pair does what the pop does alone.
//!
//! This must wait for register allocation, which puts a phi's copies into an empty else block and
//! needs that block so that no edge is critical. The CFG is left as it is: only the line goes.

use super::Line;
use crate::isa::{Modifier, Opcode};

pub(crate) fn elide_elses(lines: &mut Vec<Line>) {
    let is_one_level = |line: &Line, opcodes: &[Opcode]| {
        opcodes.contains(&line.instruction.opcode()) && line.instruction.get(Modifier::Nest) == 1
    };
    lines.dedup_by(|next, kept| {
        let is_idle = is_one_level(kept, &[Opcode::ElseInt, Opcode::ElseFloat])
            && is_one_level(next, &[Opcode::PopExec]);
        if is_idle {
            *kept = *next;
        }
        is_idle
    });
}

#[cfg(test)]
mod tests {
    use machine_ir::SourceLoc;

    use super::*;
    use crate::isa::{Instruction, Operand, Size};
    use crate::machine::Nesting;

    fn line(nesting: Nesting, nest: u32) -> Line {
        let mut line = Line::nesting(nesting, SourceLoc::NONE);
        line.instruction.operation = line.instruction.operation.with(Modifier::Nest, nest);
        line
    }

    fn elided(lines: &[Line]) -> Vec<Line> {
        let mut lines = lines.to_vec();
        elide_elses(&mut lines);
        lines
    }

    /// Whether an `else` of `nest` levels before a `pop_exec n=1` is idle for every counter.
    fn is_idle(nest: u16) -> bool {
        let pop = |depth| Opcode::PopExec.next_depth(depth, 1, true);
        let cases = (0..=u16::MAX).flat_map(|depth| [(depth, false), (depth, true)]);
        cases.into_iter().all(|(depth, holds)| {
            pop(Opcode::ElseFloat.next_depth(depth, nest, holds)) == pop(depth)
        })
    }

    #[test]
    fn the_else_changes_no_counter() {
        assert!(is_idle(1));
        assert!(!is_idle(2));
    }

    #[test]
    fn an_empty_else_goes() {
        let pair = [line(Nesting::Else, 1), line(Nesting::EndIf, 1)];
        assert_eq!(elided(&[pair, pair].concat()), [pair[1]; 2]);
    }

    #[test]
    fn deeper_levels_stay() {
        for (else_levels, pop_levels) in [(1, 2), (2, 1), (1, 0)] {
            let lines = [
                line(Nesting::Else, else_levels),
                line(Nesting::EndIf, pop_levels),
            ];
            assert_eq!(elided(&lines), lines);
        }
    }

    #[test]
    fn an_else_that_received_a_copy_stays() {
        let [to, from] = [2, 4].map(|half| Operand::register(half, Size::Word));
        let copy = Line::plain(Instruction::new(Opcode::Mov, to, &[from]), SourceLoc::NONE);
        let lines = [line(Nesting::Else, 1), copy, line(Nesting::EndIf, 1)];
        assert_eq!(elided(&lines), lines);
    }
}
