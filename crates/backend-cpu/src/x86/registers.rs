//! The registers that values may have.

use iced_x86::Register::{self, *};
use machine_ir::{File, Reg};
use regalloc::{Budget, RegSet, RegisterFile, Usage};

use super::inst::SCALAR;

/// Division needs the last two, so other values take them last.
pub(super) const SCALARS: [(Register, Register); 13] = [
    (ECX, RCX),
    (EBX, RBX),
    (ESI, RSI),
    (EDI, RDI),
    (R8D, R8),
    (R9D, R9),
    (R10D, R10),
    (R11D, R11),
    (R12D, R12),
    (R13D, R13),
    (R14D, R14),
    (EDX, RDX),
    (EAX, RAX),
];
pub(super) const REMAINDER: Reg = Reg(11);
/// Holds a quotient, and what a compare-exchange expects.
pub(super) const ACCUMULATOR: Reg = Reg(12);
pub(super) const VECTOR_COUNT: u8 = 16;

pub(super) fn dword(reg: Reg) -> Register {
    SCALARS[reg.index()].0
}

pub(super) fn qword(reg: Reg) -> Register {
    SCALARS[reg.index()].1
}

pub(super) fn xmm(reg: Reg) -> Register {
    XMM0 + u32::from(reg.0)
}

pub(super) fn ymm(reg: Reg) -> Register {
    YMM0 + u32::from(reg.0)
}

/// The low byte or half of a scalar register.
pub(super) fn narrow(reg: Reg, bytes: u8) -> Register {
    let number = dword(reg) as u32 - EAX as u32;
    match bytes {
        // AH to BH stand between BL and SPL.
        1 if number >= 4 => SPL + (number - 4),
        1 => AL + number,
        _ => AX + number,
    }
}

pub(super) fn count(file: File) -> u8 {
    match file == SCALAR.file() {
        true => SCALARS.len() as u8,
        false => VECTOR_COUNT,
    }
}

pub(super) struct Registers {
    pub(super) force_spill: bool,
}

impl regalloc::Target for Registers {
    fn file(&self, file: File) -> RegisterFile {
        RegisterFile {
            allocatable: RegSet::below(count(file).into()),
            on_request: RegSet::EMPTY,
            can_swap: true,
        }
    }

    fn budget(&self, file: File, _: u32, _: &[Usage]) -> Budget {
        match self.force_spill {
            true => Budget::FEWEST,
            false => Budget::exactly(count(file).into()),
        }
    }
}
