//! Simplifies ifs whose arms turned out to hold nothing, or only a break.
//!
//! Like else elision, this comes after register allocation has placed its copies.

use super::{Line, Role};
use crate::isa::{INVERTED, Instruction, Modifier};
use crate::machine::Nesting;

/// The modifier that holds an instruction's condition.
pub(super) fn condition_of(instruction: &Instruction) -> Modifier {
    match instruction.operation.has(Modifier::IntCondition) {
        true => Modifier::IntCondition,
        false => Modifier::FloatCondition,
    }
}

pub(super) fn invert(instruction: &mut Instruction) {
    let condition = condition_of(instruction);
    instruction.operation = instruction
        .operation
        .with(condition, instruction.get(condition) ^ INVERTED);
}

pub(crate) fn fuse_breaks(lines: &mut Vec<Line>) {
    // Where each open `if` now is. Lines before `kept` are the output so far.
    let mut open = Vec::new();
    let mut kept = 0;
    for index in 0..lines.len() {
        let role = lines[index].role;
        let ends_with = |tail: &[Nesting]| {
            kept >= tail.len()
                && lines[kept - tail.len()..kept]
                    .iter()
                    .zip(tail)
                    .all(|(line, &nesting)| line.is(nesting))
        };
        match role {
            Role::If => open.push(kept),
            // Lanes that reach the end of a loop that does not repeat leave it anyway.
            Role::Nesting(Nesting::EndLoop) if ends_with(&[Nesting::Break]) => kept -= 1,
            Role::Nesting(arm_end @ (Nesting::Else | Nesting::EndIf)) => {
                let start = *open.last().expect("ifs nest");
                if arm_end == Nesting::EndIf {
                    open.pop();
                }
                if lines[start].role == Role::BreakIf {
                    continue;
                } else if kept == start + 1 && arm_end == Nesting::Else {
                    invert(&mut lines[start].instruction);
                    continue;
                } else if kept == start + 1 {
                    kept = start;
                    continue;
                } else if kept == start + 2 && ends_with(&[Nesting::Break]) {
                    (lines[start].role, kept) = (Role::BreakIf, kept - 1);
                    continue;
                } else if ends_with(&[Nesting::Else, Nesting::Break]) {
                    invert(&mut lines[start].instruction);
                    (lines[start].role, kept) = (Role::BreakIf, kept - 2);
                    continue;
                }
            }
            _ => {}
        }
        lines[kept] = lines[index];
        kept += 1;
    }
    lines.truncate(kept);
}
