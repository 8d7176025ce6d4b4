//! Copies between register files, and constants in registers. Each is reused while it dominates.

use machine_ir::{Class, Effects, File, Operand, Value as Temp};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Selector;
use super::source::{Epoch, Source, Word};
use crate::isa::Op;
use crate::machine::{Action, Opcode, S1, S2, SGPR, V1, VGPR};

/// An arm or a loop body, or the whole function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Scope(u32);

/// Something that selection makes on demand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Derived {
    Scalar(Word),
    /// VGPRs limit occupancy, so a copy in one serves a single IR block.
    Vector(Word, ir_core::Block),
    WideConstant(u64),
    MaskConstant(u32),
    Sum(Word, u32),
    /// By its slot.
    BufferDescriptor(ir_core::Value),
    /// Data, the op and its operand.
    Shuffle(Word, ir_core::Op, ir_core::Value, Epoch),
    LaneId,
}

pub(super) struct Copies {
    made: FxHashMap<Derived, (Word, Scope)>,
    is_open: Vec<bool>,
    scope: Scope,
}

impl Copies {
    pub(super) fn new(function: &ir_core::Function) -> Self {
        // Each scope starts a block.
        let mut is_open = Vec::with_capacity(function.block_count());
        is_open.push(true);
        Self {
            made: FxHashMap::with_capacity_and_hasher(function.values().len() / 16, FxBuildHasher),
            is_open,
            scope: Scope(0),
        }
    }

    pub(super) fn scope(&self) -> Scope {
        self.scope
    }

    /// Whether what was made in `scope` dominates the code to come.
    pub(super) fn is_open(&self, scope: Scope) -> bool {
        self.is_open[scope.0 as usize]
    }

    /// Starts a scope, and gives the one around it.
    pub(super) fn enter(&mut self) -> Scope {
        self.is_open.push(true);
        std::mem::replace(&mut self.scope, Scope(self.is_open.len() as u32 - 1))
    }

    pub(super) fn leave(&mut self, outer: Scope) {
        self.is_open[self.scope.0 as usize] = false;
        self.scope = outer;
    }

    fn get(&self, key: Derived) -> Option<Word> {
        self.made
            .get(&key)
            .filter(|made| self.is_open(made.1))
            .map(|made| made.0)
    }
}

impl Selector<'_> {
    pub(super) fn derived(&mut self, key: Derived, make: impl FnOnce(&mut Self) -> Word) -> Word {
        self.copies.get(key).unwrap_or_else(|| {
            let word = make(self);
            self.copies.made.insert(key, (word, self.copies.scope));
            word
        })
    }

    pub(super) fn has_vector_copy(&self, word: Word) -> bool {
        self.copies.get(Derived::Vector(word, self.block)).is_some()
    }

    /// A new register of `class` with the word's contents. A VGPR must be uniform to reach an SGPR.
    pub(super) fn copy(&mut self, word: Word, class: Class) -> Temp {
        let effects = match word {
            Word::Const(_) | Word::Undefined => Effects::REMATERIALIZABLE,
            Word::Exec => Effects::SEES_LANES,
            Word::Temp(_) => Effects::empty(),
        };
        self.copy_with(word, class, effects)
    }

    /// A copy that is never merged with its like: each phi needs an input that it can overwrite.
    pub(super) fn own_copy(&mut self, word: Word, class: Class) -> Temp {
        self.copy_with(word, class, Effects::PINNED)
    }

    fn copy_with(&mut self, word: Word, class: Class, effects: Effects) -> Temp {
        let op = match class {
            V1 => Op::v_mov_b32,
            S2 => Op::s_mov_b64,
            _ if word.is_vgpr() => Op::v_readfirstlane_b32,
            _ => Op::s_mov_b32,
        };
        let operand = self.operand(if word == Word::Undefined {
            Word::ZERO
        } else {
            word
        });
        self.out
            .emit(Opcode::machine(op, effects), class, &[operand])
    }

    pub(super) fn in_vgpr(&mut self, word: Word) -> Word {
        if word.is_vgpr() {
            return word;
        }
        self.derived(Derived::Vector(word, self.block), |this| {
            Word::Temp(this.copy(word, V1))
        })
    }

    /// A uniform dword in an SGPR.
    pub(super) fn in_sgpr(&mut self, word: Word) -> Word {
        if word.file() == Some(SGPR) {
            return word;
        }
        self.derived(Derived::Scalar(word), |this| {
            Word::Temp(this.copy(word, S1))
        })
    }

    /// Makes a uniform VGPR available in an SGPR from here on, and not only inside the loop that
    /// first asks for it. The copy dies if no one does.
    pub(super) fn offer_in_sgpr(&mut self, word: Word) {
        self.move_to(SGPR, word);
    }

    /// A lane mask in registers.
    pub(super) fn in_mask_register(&mut self, word: Word) -> Word {
        let Some(bits) = Source::from(word).constant() else {
            return word;
        };
        self.derived(Derived::MaskConstant(bits as u32), |this| {
            Word::Temp(this.copy(word, this.mask_class))
        })
    }

    /// Moves a word out of the other file, and leaves constants alone.
    pub(super) fn move_to(&mut self, file: File, word: Word) -> Word {
        match word.file() {
            Some(SGPR) if file == VGPR => self.in_vgpr(word),
            Some(VGPR) if file == SGPR => self.in_sgpr(word),
            _ => word,
        }
    }

    /// A uniform number as SGPRs or constants.
    pub(super) fn scalar(&mut self, source: Source) -> Source {
        match source.high() {
            _ if !source.is_vgpr() => source,
            Some(high) => Source::wide(self.move_to(SGPR, source.word), self.move_to(SGPR, high)),
            None => self.in_sgpr(source.word).into(),
        }
    }

    pub(super) fn wide_constant_in_sgprs(&mut self, bits: u64) -> Word {
        self.derived(Derived::WideConstant(bits), |this| {
            let opcode = Opcode::new(Action::WideConstant, Effects::REMATERIALIZABLE);
            let halves = [bits as u32, (bits >> 32) as u32].map(Operand::constant);
            Word::Temp(this.out.emit(opcode, S2, &halves))
        })
    }

    /// `word + addend`, in the word's own file.
    pub(super) fn plus(&mut self, word: Word, addend: u32) -> Word {
        match word {
            Word::Const(bits) => Word::Const(bits.wrapping_add(addend)),
            Word::Undefined => Word::Const(addend),
            _ if addend == 0 => word,
            _ => self.derived(Derived::Sum(word, addend), |this| {
                this.add(word.into(), addend.into()).word
            }),
        }
    }
}
