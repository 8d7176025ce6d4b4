//! Turns the pseudo ops for ifs and loops into instructions on the nesting counter.
//!
//! A lane runs while its counter is 0. Otherwise the counter is the number of levels that must be
//! popped before it runs again: an `if` or a loop pushes one, and a break sets the counter to reach
//! past the loop's own. Masking skips nothing, so costly regions also get a jump for when no lane
//! enters them.
//!
//! A construct that ends where its parent ends, and has no else, needs no level: the lanes that it
//! stops can wait for the parent's pop. A chain of early exits thus costs one pop in all.

use machine_ir::SourceLoc;

use super::breaks::{condition_of, invert};
use super::expand::load_literal;
use super::{Label, Line, Role};
use crate::isa::{INVERTED, Instruction, Modifier, Opcode, Operand};
use crate::machine::Nesting;
use crate::registers::COUNTER;

/// The cost of a region from which jumping over it pays, if half the groups can.
const SKIP_COST: u32 = 40;
/// The same for the rest of a loop's body, which can be skipped only on the last trip.
const LAST_TRIP_COST: u32 = 200;

fn cost(line: &Line) -> u32 {
    match line.instruction.opcode() {
        _ if line.is(Nesting::Continue) => SKIP_COST / 2,
        // Masking does not stop a SIMD-group from arriving at a barrier, so only a jump avoids one.
        Opcode::Barrier => LAST_TRIP_COST + 1,
        opcode if opcode.is_asynchronous() => opcode.latency() / 10,
        _ => 1,
    }
}

/// What the first sweep learns about a line.
#[derive(Clone, Copy, Default)]
struct Survey {
    /// The cost of all lines before it.
    cost_before: u32,
    /// For a line that starts an arm or a loop, the line that ends it.
    end: u32,
    is_target: bool,
}

/// An open `if` or loop.
#[derive(Clone, Copy)]
struct Construct {
    has_level: bool,
    /// The line that starts its current arm, or its body.
    start: usize,
    /// The line that starts the innermost loop, if there is one.
    innermost_loop: Option<usize>,
    /// The levels between that loop's and the lines inside this construct.
    levels_in_loop: u32,
    holds_break: bool,
}

struct Lowering<'a> {
    lines: &'a [Line],
    surveys: Vec<Survey>,
    open: Vec<Construct>,
    out: Vec<Line>,
    loc: SourceLoc,
}

pub(crate) fn lower_nesting(lines: &mut Vec<Line>) {
    let mut lowering = Lowering {
        lines,
        surveys: survey(lines),
        open: Vec::new(),
        out: Vec::with_capacity(lines.len() + lines.len() / 8 + 16),
        loc: SourceLoc::NONE,
    };
    for (index, line) in lines.iter().enumerate() {
        match line.role {
            Role::Plain => lowering.out.push(*line),
            _ => lowering.lower(index),
        }
    }
    *lines = lowering.out;
}

fn survey(lines: &[Line]) -> Vec<Survey> {
    let mut surveys = vec![Survey::default(); lines.len()];
    let (mut open, mut total) = (Vec::new(), 0u32);
    for (index, line) in lines.iter().enumerate() {
        surveys[index].cost_before = total;
        total = total.saturating_add(cost(line));
        if matches!(
            line.role,
            Role::Nesting(Nesting::Else | Nesting::EndIf | Nesting::EndLoop)
        ) {
            let start: usize = open.pop().expect("constructs nest");
            surveys[start].end = index as u32;
        }
        if matches!(
            line.role,
            Role::If | Role::Nesting(Nesting::Else | Nesting::Loop)
        ) {
            open.push(index);
        }
    }
    surveys
}

/// Whichever of two opcodes takes the kind of condition that the `if` in `line` has.
fn for_condition(line: &Line, [int, float]: [Opcode; 2]) -> (Opcode, Modifier) {
    match condition_of(&line.instruction) {
        Modifier::IntCondition => (int, Modifier::IntCondition),
        condition => (float, condition),
    }
}

/// An instruction that tests the same condition as the `if` in `line`.
fn with_condition(line: &Line, opcodes: [Opcode; 2], nest: u32) -> Instruction {
    let (opcode, condition) = for_condition(line, opcodes);
    let operation = opcode
        .with(condition, line.instruction.get(condition))
        .with(Modifier::Nest, nest);
    Instruction {
        operation,
        ..line.instruction
    }
}

/// A select that sets the counter to `levels` where the condition of the `if` in `line` holds.
fn set_counter_where(line: &Line, levels: u32) -> Instruction {
    let (opcode, condition) = for_condition(line, [Opcode::IntSelect, Opcode::FloatSelect]);
    let (code, [a, b, ..]) = (line.instruction.get(condition), line.instruction.sources);
    let choices = if code & INVERTED == 0 {
        [levels, 0]
    } else {
        [0, levels]
    };
    let [x, y] = choices.map(Operand::immediate);
    Instruction::new(
        opcode.with(condition, code & !INVERTED),
        COUNTER,
        &[a, b, x, y],
    )
}

impl Lowering<'_> {
    fn push(&mut self, role: Role, instruction: Instruction) {
        self.out.push(Line {
            role,
            instruction,
            loc: self.loc,
        });
    }

    fn end_of(&self, start: usize) -> usize {
        self.surveys[start].end as usize
    }

    fn closes(&self, index: usize) -> bool {
        self.lines
            .get(index)
            .is_some_and(|line| line.is(Nesting::EndIf) || line.is(Nesting::EndLoop))
    }

    fn needs_level(&self, start: usize) -> bool {
        let end = self.end_of(start);
        !(self.closes(end) && self.closes(end + 1))
    }

    /// Jumps from after line `from` to line `to` if no lane is active, when that pays.
    fn skip(&mut self, from: usize, to: usize, least_cost: u32) {
        if self.surveys[to].cost_before - self.surveys[from].cost_before > least_cost {
            self.surveys[to].is_target = true;
            self.push(
                Role::Jump(Label(to as u32)),
                Instruction::bare(Opcode::JumpNone),
            );
        }
    }

    /// Once a break has taken all lanes, jumps to where others may run again: the end of an arm
    /// that holds some back, or else of the loop.
    fn skip_after_break(&mut self, from: usize) {
        let Some(&inner) = self.open.last() else {
            return;
        };
        let Some(start) = inner.innermost_loop.filter(|_| inner.levels_in_loop == 0) else {
            return self.skip(from, self.end_of(inner.start), LAST_TRIP_COST);
        };
        let end = self.end_of(start);
        let repeats = self.lines[end - 1].is(Nesting::Continue);
        self.skip(from, end, if repeats { LAST_TRIP_COST } else { SKIP_COST });
    }

    fn lower(&mut self, index: usize) {
        let line = &self.lines[index];
        self.loc = line.loc;
        if self.surveys[index].is_target {
            self.push(Role::Landing(Label(index as u32)), line.instruction);
        }
        match line.role {
            Role::If => self.open_if(index),
            Role::BreakIf => self.break_if(index),
            Role::Nesting(Nesting::Else) => {
                self.open.last_mut().expect("an open if").start = index;
                if !self.is_else_if(index) {
                    self.push(Role::Plain, line.instruction);
                    self.skip(index, self.end_of(index), SKIP_COST);
                }
            }
            Role::Nesting(Nesting::Loop) => {
                let has_level = self.needs_level(index);
                // Outside all constructs every counter is 0, so the push would change nothing.
                if has_level && !self.open.is_empty() {
                    self.push(Role::Plain, line.instruction);
                }
                self.push(Role::Header(Label(index as u32)), line.instruction);
                self.open.push(Construct {
                    has_level,
                    start: index,
                    innermost_loop: Some(index),
                    levels_in_loop: 0,
                    holds_break: false,
                });
            }
            // The `else` or pop that follows a break brings the active lanes up to date.
            Role::Nesting(Nesting::Break) => {
                let levels = self.note_break();
                self.push(Role::Plain, load_literal(COUNTER, levels));
            }
            Role::Nesting(Nesting::Continue) => {
                let header = self
                    .open
                    .last()
                    .and_then(|open| open.innermost_loop)
                    .expect("an open loop");
                self.push(Role::Jump(Label(header as u32)), line.instruction);
            }
            _ => {
                let closed = self.open.pop().expect("constructs nest");
                if closed.has_level {
                    self.push(Role::Plain, line.instruction);
                }
                if closed.holds_break && line.is(Nesting::EndIf) {
                    self.note_break();
                    self.skip_after_break(index);
                }
            }
        }
    }

    /// Whether the else arm at `index` is all one `if`, whose condition the `else` can test.
    fn is_else_if(&self, index: usize) -> bool {
        self.lines[index].is(Nesting::Else)
            && self.lines[index + 1].role == Role::If
            && !self.needs_level(index + 1)
    }

    fn open_if(&mut self, index: usize) {
        let (line, has_level) = (&self.lines[index], self.needs_level(index));
        let instruction = match index
            .checked_sub(1)
            .is_some_and(|before| self.is_else_if(before))
        {
            true => with_condition(line, [Opcode::ElseInt, Opcode::ElseFloat], 1),
            false => with_condition(line, [Opcode::IfInt, Opcode::IfFloat], has_level.into()),
        };
        self.push(Role::Plain, instruction);
        self.skip(index, self.end_of(index), SKIP_COST);
        let outer = self.open.last();
        self.open.push(Construct {
            has_level,
            start: index,
            innermost_loop: outer.and_then(|outer| outer.innermost_loop),
            levels_in_loop: outer.map_or(0, |outer| outer.levels_in_loop) + u32::from(has_level),
            holds_break: false,
        });
    }

    /// Returns the counter of a lane that leaves the loop here.
    fn note_break(&mut self) -> u32 {
        let inner = self.open.last_mut().expect("a break is inside a loop");
        inner.holds_break = true;
        inner.levels_in_loop + 1
    }

    fn break_if(&mut self, index: usize) {
        let mut line = self.lines[index];
        match self.note_break() {
            1 => {
                invert(&mut line.instruction);
                self.push(
                    Role::Plain,
                    with_condition(&line, [Opcode::WhileInt, Opcode::WhileFloat], 1),
                );
            }
            levels @ ..=0xff => {
                self.push(Role::Plain, set_counter_where(&line, levels));
                if !self.closes(index + 1) && !self.lines[index + 1].is(Nesting::Else) {
                    self.push(Role::Plain, Instruction::bare(Opcode::UpdateExec));
                }
            }
            levels => {
                self.push(Role::Plain, line.instruction);
                self.push(Role::Plain, load_literal(COUNTER, levels + 1));
                self.push(
                    Role::Plain,
                    Line::nesting(Nesting::EndIf, self.loc).instruction,
                );
            }
        }
        self.skip_after_break(index);
    }
}
