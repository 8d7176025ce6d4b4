//! Decodes code once, and checks the rules that need no execution.

use std::ops::Range;

use backend_agx::isa::{self, Instruction, Kind, Modifier, Opcode, Size};
use backend_agx::limits::TRAILING_TRAPS;

use super::{Code, Error, Fault};

/// The only sequence after which `device_barrier_1` is known to order memory between workgroups.
const DEVICE_FENCES: [Opcode; 6] = [
    Opcode::MemoryBarrier,
    Opcode::UnknownBarrier1,
    Opcode::MemoryBarrier2,
    Opcode::DeviceBarrier2,
    Opcode::UnknownBarrier2,
    Opcode::MemoryBarrier3,
];

/// What a program is for, which decides the instructions that it may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Preamble,
    Main,
}

pub(super) struct Program {
    instructions: Vec<(Range<usize>, Instruction)>,
    pub(super) registers: u32,
    pub(super) stack_words: u32,
}

impl Program {
    pub(super) fn new(code: Code, role: Role) -> Result<Self, Error> {
        let mut instructions = isa::decode_all(code.bytes)?;
        let opcodes = instructions
            .iter()
            .map(|(_, instruction)| instruction.opcode());
        let ending = std::iter::repeat_n(Opcode::Trap, TRAILING_TRAPS).chain([Opcode::Stop]);
        if !opcodes.rev().take(TRAILING_TRAPS + 1).eq(ending) {
            return Err(Error::BadEnding);
        }
        // A texture read overwrites four registers, whatever its mask.
        for (_, instruction) in &mut instructions {
            if matches!(instruction.opcode(), Opcode::Sample | Opcode::Fetch) {
                instruction.dest.count = 4;
            }
        }
        let program = Self {
            registers: code.registers,
            stack_words: code.stack_words,
            instructions,
        };
        for index in 0..program.instructions.len() {
            program
                .check(index, role)
                .map_err(|fault| program.blame(index, fault))?;
        }
        Ok(program)
    }

    pub(super) fn has(&self, opcode: Opcode) -> bool {
        (self.instructions.iter()).any(|(_, instruction)| instruction.opcode() == opcode)
    }

    pub(super) fn instruction(&self, index: usize) -> &Instruction {
        &self.instructions[index].1
    }

    /// The index of the instruction that the jump at `index` leads to.
    pub(super) fn jump_target(&self, index: usize) -> Result<usize, Fault> {
        let (bytes, jump) = &self.instructions[index];
        let distance = jump.get(Modifier::JumpOffset) as i32;
        let target = bytes.start.wrapping_add_signed(distance as isize);
        let found = self
            .instructions
            .binary_search_by_key(&target, |(bytes, _)| bytes.start);
        found.map_err(|_| Fault::BadJump)
    }

    pub(super) fn blame(&self, index: usize, fault: Fault) -> Error {
        let (bytes, instruction) = &self.instructions[index];
        Error::Fault {
            offset: bytes.start,
            instruction: instruction.to_string(),
            fault,
        }
    }

    /// Whether the instruction at `index` comes straight after these.
    fn follows(&self, index: usize, opcodes: &[Opcode]) -> bool {
        let before = self.instructions[index.saturating_sub(opcodes.len())..index].iter();
        before
            .map(|(_, instruction)| instruction.opcode())
            .eq(opcodes.iter().copied())
    }

    fn check(&self, index: usize, role: Role) -> Result<(), Fault> {
        let instruction = self.instruction(index);
        let opcode = instruction.opcode();
        for operand in instruction.used_sources().iter().chain([&instruction.dest]) {
            let halves = operand.halves();
            if halves.end > (self.registers as usize).min(isa::REGISTER_HALVES) {
                let (half, declared) = (halves.end - 1, self.registers);
                return Err(Fault::UndeclaredRegister { half, declared });
            }
            // A store to uniforms moves halves, however a listing shows them.
            if operand.size == Size::Double
                && halves.start % 4 != 0
                && opcode != Opcode::UniformStore
            {
                return Err(Fault::MisalignedRegister);
            }
        }
        // Every other place that takes no uniform has no encoding for one.
        let reads_uniform =
            (instruction.used_sources().iter()).any(|source| source.kind == Kind::Uniform);
        match (opcode, role) {
            (Opcode::IntBallot | Opcode::FloatBallot | Opcode::LocalAtomic, _) if reads_uniform => {
                Err(Fault::UniformSource)
            }
            (Opcode::DeviceBarrier1, Role::Main) if !self.follows(index, &DEVICE_FENCES) => {
                Err(Fault::Unestablished)
            }
            (Opcode::JumpAny | Opcode::JumpNone, _) => self.jump_target(index).map(drop),
            (
                Opcode::UniformStore | Opcode::LoadTextureState | Opcode::LoadSamplerState,
                Role::Main,
            )
            | (Opcode::GetSpecial, Role::Preamble) => Err(Fault::Misplaced),
            (_, Role::Preamble) if opcode.is_barrier() => Err(Fault::Misplaced),
            _ => Ok(()),
        }
    }
}
