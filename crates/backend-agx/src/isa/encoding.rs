//! Instructions to bytes, and back.

use super::instruction::{Instruction, Operation};
use super::layouts::{Field, Length};
use super::modifier::{AtomicOp, Modifier};
use super::opcodes::Opcode;
use super::operand::Operand;

/// An operand has no encoding where it stands.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{opcode:?} cannot encode the operand {operand}")]
pub struct EncodeError {
    pub opcode: Opcode,
    pub operand: Operand,
}

/// Bytes that are no known instruction, or one that is cut off.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no known instruction starts at byte {offset:#x}")]
pub struct DecodeError {
    pub offset: usize,
}

impl Instruction {
    /// Appends the shortest encoding that is known to work.
    pub fn encode(&self, code: &mut Vec<u8>) -> Result<(), EncodeError> {
        let opcode = self.opcode();
        let row = opcode.row();
        let layout = row.layout;
        let place = |field: &Field, operand| match field.codec.encode(operand) {
            Some(value) => Ok(field.bits.place(value)),
            None => Err(EncodeError { opcode, operand }),
        };

        let mut word = 0;
        if let Some(field) = &layout.dest {
            word = place(field, self.dest)?;
        }
        for (field, &operand) in layout.sources.iter().zip(&self.sources) {
            word |= place(field, operand)?;
        }
        // Where a modifier also picks an operand's form, the modifier decides.
        word = word & !layout.modifier_bits | row.pattern;
        let mut values = u64::from(self.operation.modifiers);
        for setting in layout.modifiers {
            if values == 0 {
                break;
            }
            word |= setting.bits.place(values as u32);
            values >>= setting.width;
        }

        let length = match layout.length {
            Length::Fixed(length) => length,
            Length::Either { short, shorten, .. } if shorten && word >> (8 * short) == 0 => short,
            Length::Either { long, bit, .. } => {
                word |= 1 << bit;
                long
            }
        };
        let end = code.len() + usize::from(length);
        code.extend_from_slice(&word.to_le_bytes());
        code.truncate(end);
        Ok(())
    }

    /// The instruction that `code` starts with, and its length in bytes.
    pub fn decode(code: &[u8]) -> Result<(Self, usize), DecodeError> {
        let mut window = [0; 16];
        let available = code.len().min(window.len());
        window[..available].copy_from_slice(&code[..available]);
        let window = u128::from_le_bytes(window);
        Opcode::ALL
            .iter()
            .find_map(|&opcode| decode_as(opcode, window))
            .filter(|&(_, length)| length <= available)
            .ok_or(DecodeError { offset: 0 })
    }
}

/// Every instruction of `code`, with the range of its bytes.
pub fn decode_all(code: &[u8]) -> Result<Vec<(std::ops::Range<usize>, Instruction)>, DecodeError> {
    let mut instructions = Vec::new();
    let mut offset = 0;
    while offset < code.len() {
        let (instruction, length) =
            Instruction::decode(&code[offset..]).map_err(|_| DecodeError { offset })?;
        instructions.push((offset..offset + length, instruction));
        offset += length;
    }
    Ok(instructions)
}

fn decode_as(opcode: Opcode, window: u128) -> Option<(Instruction, usize)> {
    let row = opcode.row();
    let layout = row.layout;
    let length = match layout.length {
        Length::Fixed(length) => length,
        Length::Either { long, bit, .. } if window >> bit & 1 == 1 => long,
        Length::Either { short, .. } => short,
    };
    let word = window & ((1 << (8 * length)) - 1);
    if word & !layout.variable_bits != row.pattern {
        return None;
    }

    let mut operation = Operation::from(opcode);
    for setting in layout.modifiers {
        let value = setting.bits.extract(word);
        setting.modifier.show(value)?;
        operation = operation.with(setting.modifier, value);
    }
    let operand = |field: &Field| {
        let operand = field.codec.decode(field.bits.extract(word))?;
        Some(match field.counted_by {
            Some(modifier) => operand.repeated(element_count(modifier, operation.get(modifier))),
            None => operand,
        })
    };
    let mut instruction = Instruction::bare(operation);
    if let Some(field) = &layout.dest {
        instruction.dest = operand(field)?;
    }
    for (field, source) in layout.sources.iter().zip(&mut instruction.sources) {
        *source = operand(field)?;
    }
    Some((instruction, length.into()))
}

fn element_count(modifier: Modifier, value: u32) -> u8 {
    match modifier {
        Modifier::AtomicOp => 1 + u8::from(value == AtomicOp::CompareExchange as u32),
        Modifier::Channels if value == 0 => 4,
        Modifier::Channels => value as u8,
        _ => value.count_ones() as u8,
    }
}
