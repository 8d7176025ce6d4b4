//! The physical form of a module: its header, and instructions as borrowed words.

use std::fmt;

use spirv::Op;

use crate::error::{Error, ErrorKind, Place, Result, invalid, unsupported};
use crate::limits::Limit;
use crate::opcodes::{CORE_OPCODES, CoreOpcodes, Opcode};

const HEADER_WORDS: usize = 5;

/// A SPIR-V id. It comes from the module, so it may be out of any table's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id(pub u32);

impl Id {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    #[cold]
    pub(crate) fn undefined(self) -> Error {
        ErrorKind::UndefinedId(self.0).into()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// The position of an instruction, in words from the start of the module.
pub(crate) type WordOffset = u32;

/// A module's words in the host's byte order.
pub(crate) struct Binary {
    words: Vec<u32>,
    core_opcodes: &'static CoreOpcodes,
}

impl Binary {
    pub(crate) fn new(bytes: &[u8]) -> Result<Self> {
        let (chunks, rest) = bytes.as_chunks::<4>();
        let swapped = match chunks.first() {
            Some(&magic) if magic == spirv::MAGIC_NUMBER.to_le_bytes() => false,
            Some(&magic) if magic == spirv::MAGIC_NUMBER.to_be_bytes() => true,
            _ => return Err(ErrorKind::NotSpirv.into()),
        };
        Limit::ModuleBytes.check(bytes.len())?;
        if chunks.len() < HEADER_WORDS {
            return Err(ErrorKind::Truncated("the header is cut short").into());
        }
        if !rest.is_empty() {
            return Err(ErrorKind::Truncated("the length is not a multiple of four").into());
        }
        let mut words: Vec<u32> = chunks
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect();
        if swapped {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        let [_, major, minor, _] = words[1].to_be_bytes();
        if major != 1 || minor > 6 {
            return Err(unsupported!("SPIR-V version {major}.{minor}"));
        }
        Limit::IdBound.check(words[3])?;
        Ok(Self {
            words,
            core_opcodes: &CORE_OPCODES,
        })
    }

    /// One more than the greatest id.
    pub(crate) fn id_bound(&self) -> usize {
        self.words[3] as usize
    }

    pub(crate) fn start(&self) -> WordOffset {
        HEADER_WORDS as WordOffset
    }

    pub(crate) fn end(&self) -> WordOffset {
        self.words.len() as WordOffset
    }

    /// Decodes the instruction at `offset`, which must be before the end.
    #[inline]
    pub(crate) fn instruction(&self, offset: WordOffset) -> Result<Instruction<'_>> {
        let start = offset as usize;
        let first = self.words[start];
        let operands = self.words.get(start + 1..start + (first >> 16) as usize);
        let opcode = match self.core_opcodes.get(first as usize & 0xffff) {
            Some(&opcode) => opcode,
            None => Opcode::decode(first & 0xffff),
        };
        match (opcode, operands) {
            (Some(Opcode { op, result }), Some(operands)) => Ok(Instruction {
                op,
                operands,
                offset,
                result,
            }),
            _ => Err(self.decoding_error(offset)),
        }
    }

    #[cold]
    fn decoding_error(&self, offset: WordOffset) -> Error {
        let first = self.words[offset as usize];
        let error = match first >> 16 {
            0 => invalid!("an instruction has a word count of zero"),
            count if offset + count > self.end() => {
                ErrorKind::Truncated("an instruction runs past the end").into()
            }
            _ => unsupported!("opcode {}", first & 0xffff),
        };
        error.at(self.place(offset))
    }

    pub(crate) fn place(&self, offset: WordOffset) -> Place {
        Place {
            byte_offset: offset as usize * 4,
            opcode: self.words[offset as usize] as u16,
        }
    }

    /// Calls `visit` on each instruction of `range`, and gives its errors their place.
    #[inline]
    pub(crate) fn for_each<'a>(
        &'a self,
        range: std::ops::Range<WordOffset>,
        mut visit: impl FnMut(Instruction<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut offset = range.start;
        while offset < range.end {
            let instruction = self.instruction(offset)?;
            visit(instruction).map_err(|error| error.at(self.place(offset)))?;
            offset = instruction.end();
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub op: Op,
    /// Every word after the opcode, the result type and result id included.
    pub operands: &'a [u32],
    pub offset: WordOffset,
    result: u16,
}

impl<'a> Instruction<'a> {
    /// The instruction that an `OpSpecConstantOp` stands for.
    pub(crate) fn rewritten<'b>(&self, op: Op, operands: &'b [u32]) -> Instruction<'b> {
        Instruction {
            op,
            operands,
            offset: self.offset,
            result: self.result,
        }
    }

    /// Where the next instruction starts.
    pub(crate) fn end(&self) -> WordOffset {
        self.offset + 1 + self.operands.len() as WordOffset
    }

    #[inline]
    pub(crate) fn word(&self, index: usize) -> Result<u32> {
        self.operands
            .get(index)
            .copied()
            .ok_or_else(too_few_operands)
    }

    #[inline]
    pub(crate) fn id(&self, index: usize) -> Result<Id> {
        self.word(index).map(Id)
    }

    /// An operand that may be left out. Unlike [`Self::id`], it makes no error to throw away.
    #[inline]
    pub(crate) fn optional_id(&self, index: usize) -> Option<Id> {
        self.operands.get(index).copied().map(Id)
    }

    /// The words from `index` on, of which there may be none.
    pub(crate) fn rest(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The operand at `index` as a member of one of the `spirv` crate's enums.
    pub(crate) fn enumerant<T>(&self, index: usize, from_u32: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        from_u32(word).ok_or_else(|| {
            let kind = std::any::type_name::<T>().rsplit(':').next();
            unsupported!("{} {word}", kind.unwrap_or_default())
        })
    }

    /// The literal string that starts at `index`.
    pub(crate) fn string(&self, index: usize) -> String {
        String::from_utf8_lossy(&self.string_bytes(index)).into_owned()
    }

    pub(crate) fn string_bytes(&self, index: usize) -> Vec<u8> {
        let bytes = self.rest(index).iter().flat_map(|word| word.to_le_bytes());
        bytes.take_while(|&byte| byte != 0).collect()
    }

    /// The id that this instruction defines.
    #[inline]
    pub(crate) fn result(&self) -> Option<Id> {
        self.optional_id(self.result.into())
    }
}

#[cold]
pub(crate) fn too_few_operands() -> Error {
    invalid!("too few operands")
}
