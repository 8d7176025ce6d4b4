//! The flat list of instructions and pseudo ops that the late passes work on.

use std::fmt;

use machine_ir::SourceLoc;

use crate::isa::{Instruction, Kind, Modifier, Opcode, Operand, Size};
use crate::machine::Nesting;

/// A jump's destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub(super) u32);

/// What a line is. The exec-stack pass turns the pseudo ops into the last three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// A pseudo op that opens an `if`. The instruction holds the condition.
    If,
    /// A pseudo op that leaves the loop where the instruction's condition holds.
    BreakIf,
    Nesting(Nesting),
    /// No instruction, but a place that forward jumps lead to.
    Landing(Label),
    /// No instruction, but a place that other code enters with both slots idle.
    Header(Label),
    Jump(Label),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub(crate) role: Role,
    pub(crate) instruction: Instruction,
    pub(crate) loc: SourceLoc,
}

impl Line {
    pub(crate) fn plain(instruction: Instruction, loc: SourceLoc) -> Self {
        Self {
            role: Role::Plain,
            instruction,
            loc,
        }
    }

    /// A pseudo op, with the instruction that it stands for until a pass knows better.
    pub(crate) fn nesting(nesting: Nesting, loc: SourceLoc) -> Self {
        let one_level = |opcode: Opcode| opcode.with(Modifier::Nest, 1u32);
        let zero = Operand::new(Kind::Minifloat, 0, Size::Half);
        let always = |opcode| Instruction::new(one_level(opcode), Operand::NONE, &[zero; 2]);
        let instruction = match nesting {
            Nesting::Else => always(Opcode::ElseFloat),
            Nesting::Loop => always(Opcode::IfFloat),
            Nesting::EndIf | Nesting::EndLoop => Instruction::bare(one_level(Opcode::PopExec)),
            Nesting::Break => Instruction::bare(Opcode::UpdateExec),
            Nesting::Continue => Instruction::bare(Opcode::JumpAny),
        };
        Self {
            role: Role::Nesting(nesting),
            instruction,
            loc,
        }
    }

    /// The end of a part that runs on into another, which knows nothing of loads in flight.
    pub(crate) fn hand_over() -> Self {
        Self {
            role: Role::Header(Label(u32::MAX)),
            ..Self::plain(Instruction::bare(Opcode::Trap), SourceLoc::NONE)
        }
    }

    pub(super) fn is(&self, nesting: Nesting) -> bool {
        self.role == Role::Nesting(nesting)
    }
}

/// Lines as text, for dumps.
pub(crate) struct Text<'a>(pub(crate) &'a [Line]);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(
            |Line {
                 role, instruction, ..
             }| match role {
                Role::Plain => writeln!(f, "    {instruction}"),
                Role::If => writeln!(f, "{instruction}"),
                Role::BreakIf => writeln!(f, "break {instruction}"),
                Role::Nesting(nesting) => writeln!(f, "{nesting:?}"),
                Role::Landing(label) | Role::Header(label) => writeln!(f, "L{}:", label.0),
                Role::Jump(label) => {
                    writeln!(f, "    {} L{}", instruction.opcode().mnemonic(), label.0)
                }
            },
        )
    }
}
