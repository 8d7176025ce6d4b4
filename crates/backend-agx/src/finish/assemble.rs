//! Encodes lines, and points jumps at their labels.

use ir_core::{DebugInfo, SourceLoc};
use rustc_hash::FxHashMap;

use super::{Line, Role};
use crate::isa::{EncodeError, Instruction, Modifier, Opcode};
use crate::limits::TRAILING_TRAPS;
use crate::output::Program;

/// Returns code that has no ending yet, and its number of instructions.
pub(crate) fn assemble(lines: &[Line], debug: &DebugInfo) -> Result<(Program, u32), EncodeError> {
    let mut code = Vec::with_capacity(8 * lines.len() + 48);
    let (mut locations, mut loc) = (Vec::new(), SourceLoc::NONE);
    let (mut labels, mut jumps) = (FxHashMap::default(), Vec::new());
    let mut instructions = 0;
    for line in lines {
        match line.role {
            Role::Landing(label) | Role::Header(label) => {
                labels.insert(label.0, code.len());
                continue;
            }
            Role::Jump(label) => jumps.push((code.len(), label, line.instruction.opcode())),
            _ => {}
        }
        if std::mem::replace(&mut loc, line.loc) != loc {
            locations.push((code.len() as u32, debug.positions.get(loc).copied()));
        }
        line.instruction.encode(&mut code)?;
        instructions += 1;
    }

    let mut patch = Vec::new();
    for (offset, label, opcode) in jumps {
        let distance = labels[&label.0].wrapping_sub(offset) as u32;
        patch.clear();
        Instruction::bare(opcode.with(Modifier::JumpOffset, distance)).encode(&mut patch)?;
        code[offset..][..patch.len()].copy_from_slice(&patch);
    }
    Ok((Program { code, locations }, instructions))
}

/// Ends a program.
pub(crate) fn stop(code: &mut Vec<u8>) -> Result<(), EncodeError> {
    let mut opcodes = [Opcode::Stop]
        .into_iter()
        .chain([Opcode::Trap; TRAILING_TRAPS]);
    opcodes.try_for_each(|opcode| Instruction::bare(opcode).encode(code))
}
