//! Switches the float mode around the instructions that need another. See [`FloatModes`].

use crate::finish::FloatMode;
use crate::float_modes::FloatModes;
use crate::isa::{Inst, Mods, Op, Operand};

/// How `s_setreg` names the low eight bits of `MODE`: the register, then from bit 11 the last bit.
const FLOAT_MODE_BITS: u16 = 1 | 7 << 11;

fn set_mode(mode: FloatMode) -> Inst {
    let set = Inst::new(Op::s_setreg_imm32_b32, &[], &[Operand::LITERAL]);
    Inst {
        literal: mode.bits(),
        ..set.with(Mods::Imm(FLOAT_MODE_BITS))
    }
}

/// Neighbours share a switch. No label or branch needs one, so each block has the usual mode at its ends.
pub(crate) fn switch_float_modes(code: Vec<Inst>, modes: &FloatModes) -> Vec<Inst> {
    if !modes.differ() {
        return code;
    }
    let mut switched = Vec::with_capacity(code.len());
    let mut current = modes.usual;
    for inst in code {
        let mode = modes.needed_by(inst.op);
        if std::mem::replace(&mut current, mode) != mode {
            switched.push(set_mode(mode).with_origin(inst.origin));
        }
        switched.push(inst);
    }
    switched
}
