//! The operands and results of machine instructions.

use machine_ir::{Class, Effects, File, Operand};
use smallvec::SmallVec;

use super::source::{Source, Word};
use super::{Selector, Words};
use crate::isa::{self, Mods, Type};
use crate::machine::{self, EXEC, Opcode, SGPR, VGPR, tag};

pub(super) type Operands = SmallVec<[Operand; 8]>;

/// How an operand is encoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoded {
    Vgpr,
    Inline,
    Sgpr,
    Literal(u32),
    /// A 64-bit constant that no literal gives.
    Unencodable,
}

/// Whether the 32 bits of a constant [`Operand`] can stand for these. Some 64-bit inline constants,
/// such as 1.0 read as an integer, are beyond it.
fn fits_operand(bits: u64, ty: Type) -> bool {
    !ty.is_64_bit() || bits as i32 as u64 == bits || ty == Type::F64 && bits as u32 == 0
}

pub(super) fn encoded(source: Source, ty: Type) -> Encoded {
    match source.constant() {
        None if source.is_vgpr() => Encoded::Vgpr,
        None => Encoded::Sgpr,
        Some(bits) if !fits_operand(bits, ty) => Encoded::Unencodable,
        Some(bits) if isa::Operand::inline(bits, ty).is_some() => Encoded::Inline,
        Some(bits) => {
            isa::Operand::literal_for(bits, ty).map_or(Encoded::Unencodable, Encoded::Literal)
        }
    }
}

impl Selector<'_> {
    pub(super) fn operand(&self, word: Word) -> Operand {
        match word {
            Word::Temp(temp) => temp.operand(),
            Word::Const(bits) => Operand::constant(bits),
            Word::Exec => Operand::physical(self.mask_class, EXEC),
            Word::Undefined => Operand::UNDEFINED,
        }
    }

    /// An instruction with no result, which stays where it is.
    pub(super) fn pinned(&mut self, op: isa::Op, mods: impl Into<Mods>, operands: &[Operand]) {
        self.out.push(
            Opcode::machine(op, Effects::PINNED).with(mods),
            &[],
            operands,
        );
    }

    /// Appends dwords as one run of registers in `file`.
    pub(super) fn push_run(&mut self, operands: &mut Operands, file: File, words: &[Word]) {
        let first = operands.len();
        for &word in words {
            let word = match word {
                Word::Const(_) | Word::Undefined if words.len() == 1 && file == VGPR => {
                    self.in_vgpr(word)
                }
                _ => self.move_to(file, word),
            };
            operands.push(self.operand(word).in_register(Class::new(file, 1, 1)));
        }
        if words.len() > 1 {
            Operand::group(
                &mut operands[first..],
                machine::alignment(file, words.len() as u32),
            );
        }
    }

    pub(super) fn push_number(&mut self, operands: &mut Operands, file: File, source: Source) {
        self.push_run(operands, file, &source.words().collect::<Words>());
    }

    /// Appends a run of new dwords to an instruction's results.
    pub(super) fn push_new_run(
        &mut self,
        results: &mut Operands,
        file: File,
        dwords: usize,
    ) -> Words {
        let first = results.len();
        let mut words = Words::new();
        for _ in 0..dwords {
            let temp = self.out.value(Class::new(file, 1, 1));
            results.push(temp.operand());
            words.push(Word::Temp(temp));
        }
        if dwords > 1 {
            Operand::group(
                &mut results[first..],
                machine::alignment(file, dwords as u32),
            );
        }
        words
    }

    #[inline]
    pub(super) fn push_source(&mut self, operands: &mut Operands, source: Source, ty: Type) {
        match (source.constant(), source.high()) {
            (Some(bits), _) if ty == Type::F64 && bits as u32 == 0 => {
                operands
                    .push(Operand::constant((bits >> 32) as u32).with_modifiers(tag::HIGH_HALF));
            }
            (Some(bits), _) if fits_operand(bits, ty) => {
                operands.push(Operand::constant(bits as u32));
            }
            (Some(bits), _) => {
                let pair = self.wide_constant_in_sgprs(bits);
                operands.push(self.operand(pair));
            }
            (None, Some(high)) => {
                let file = if source.is_vgpr() { VGPR } else { SGPR };
                self.push_run(operands, file, &[source.word, high]);
            }
            (None, None) => operands.push(self.operand(source.word)),
        }
    }

    pub(super) fn constant_in_sgprs(&mut self, source: Source, ty: Type) -> Source {
        match source.constant() {
            Some(bits) if ty.is_64_bit() => self.wide_constant_in_sgprs(bits).into(),
            _ => self.in_sgpr(source.word).into(),
        }
    }
}
