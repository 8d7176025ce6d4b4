//! Passes vectors through memory, to and from instructions that work on one lane at a time.

use ir_core::{Op, Value};
use machine_ir::Operand;
use smallvec::smallvec;

use super::Selector;
use super::address::Operands;
use super::operands::Address;
use super::shuffles::SWAP_MIDDLE;
use crate::x86::emit_memory::staging;
use crate::x86::inst::{Inst, SCALAR, VECTOR};
use crate::x86::registers::{ACCUMULATOR, REMAINDER};

fn staged(vector: usize) -> Address {
    Address::in_storage(staging(vector))
}

impl<'a> Selector<'a> {
    /// Makes an array of each lane's one or two words.
    pub(super) fn stage(&mut self, first: usize, words: &[Operand]) {
        let &[low, high] = words else {
            return self.write_vector(staged(first), words[0]);
        };
        let [low, high] = [low, high].map(|word| self.permute(word, SWAP_MIDDLE));
        for part in [0, 1] {
            let pairs = self.interleave(part, low, high);
            self.write_vector(staged(first + usize::from(part)), pairs);
        }
    }

    /// The opposite of [`Self::stage`].
    pub(super) fn unstage(&mut self, first: usize, words: usize) -> Operands {
        if words == 1 {
            return smallvec![self.read_class(VECTOR, staged(first))];
        }
        self.load_pairs(staged(first))
    }

    /// Stages offsets from a pointer, and gives the way to each lane's address.
    pub(super) fn lane_addresses(
        &mut self,
        pointer: Operand,
        offsets: Operand,
    ) -> impl Fn(&mut Self, usize) -> Address + use<'a> {
        self.stage(0, &[offsets]);
        move |s, lane| {
            Address::indexed(
                pointer,
                s.read_class(SCALAR, staged(0).plus(4 * lane as u32)),
            )
        }
    }

    /// Eight scalar divisions of 64 bits are far quicker than anything that vectors can do.
    pub(super) fn divide_longs(&mut self, value: Value) {
        let inst = self.function[value];
        for (first, operand) in [(0, inst.args[0]), (2, inst.args[1])] {
            let words = self.vectors_of(operand);
            self.stage(first, &words);
        }
        let [quotient, remainder, remaining, lane] =
            [SCALAR; 4].map(|class| self.b.temporary(class));
        let scratch = [
            remaining,
            lane,
            quotient.fixed(ACCUMULATOR),
            remainder.fixed(REMAINDER),
        ];
        self.b.push(Inst::DivideLongs, &scratch, &[]);
        let words = self.unstage(if inst.op == Op::UDiv { 0 } else { 2 }, 2);
        self.define_words(value, &words);
    }
}
