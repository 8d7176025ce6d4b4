//! An instruction as the compiler builds it and the simulator reads it.

use super::modifier::Modifier;
use super::opcodes::Opcode;
use super::operand::Operand;

/// The most sources that an instruction has.
pub const MAX_SOURCES: usize = 6;

/// An opcode with the values of its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub opcode: Opcode,
    /// Packed in the order of the opcode's layout.
    pub(super) modifiers: u32,
}

impl From<Opcode> for Operation {
    fn from(opcode: Opcode) -> Self {
        Self {
            opcode,
            modifiers: 0,
        }
    }
}

impl Opcode {
    /// This opcode with one modifier set.
    pub fn with(self, modifier: Modifier, value: impl Into<u32>) -> Operation {
        Operation::from(self).with(modifier, value)
    }
}

impl Operation {
    /// The offset and mask of a modifier within `modifiers`.
    #[inline]
    fn locate(self, modifier: Modifier) -> Option<(u32, u32)> {
        let mut offset = 0;
        for setting in self.opcode.row().layout.modifiers {
            if setting.modifier == modifier {
                return Some((offset, u32::MAX >> (32 - setting.width)));
            }
            offset += setting.width;
        }
        None
    }

    pub fn has(self, modifier: Modifier) -> bool {
        self.locate(modifier).is_some()
    }

    /// The value of a modifier; 0 if the opcode lacks it.
    #[inline]
    pub fn get(self, modifier: Modifier) -> u32 {
        self.locate(modifier)
            .map_or(0, |(offset, mask)| self.modifiers >> offset & mask)
    }

    pub fn is_set(self, modifier: Modifier) -> bool {
        self.get(modifier) != 0
    }

    /// # Panics
    /// If the opcode lacks the modifier, or the value does not fit.
    #[inline]
    #[must_use]
    pub fn with(mut self, modifier: Modifier, value: impl Into<u32>) -> Self {
        let value = value.into();
        let (offset, mask) = self
            .locate(modifier)
            .filter(|&(_, mask)| value <= mask)
            .unwrap_or_else(|| panic!("{:?} cannot have {modifier:?} {value}", self.opcode));
        self.modifiers = self.modifiers & !(mask << offset) | value << offset;
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub operation: Operation,
    pub dest: Operand,
    /// In the order of listings; the unused ones are [`Operand::NONE`].
    pub sources: [Operand; MAX_SOURCES],
}

const _: () = assert!(size_of::<Instruction>() == 64);

impl Instruction {
    pub fn new(operation: impl Into<Operation>, dest: Operand, sources: &[Operand]) -> Self {
        let mut instruction = Self {
            operation: operation.into(),
            dest,
            sources: [Operand::NONE; MAX_SOURCES],
        };
        instruction.sources[..sources.len()].copy_from_slice(sources);
        instruction
    }

    /// An instruction without operands.
    pub fn bare(operation: impl Into<Operation>) -> Self {
        Self::new(operation, Operand::NONE, &[])
    }

    pub fn opcode(&self) -> Opcode {
        self.operation.opcode
    }

    /// The value of a modifier; 0 if the opcode lacks it.
    pub fn get(&self, modifier: Modifier) -> u32 {
        self.operation.get(modifier)
    }

    /// The sources that the opcode has.
    pub fn used_sources(&self) -> &[Operand] {
        &self.sources[..self.opcode().row().layout.sources.len()]
    }
}
