//! Loads.
//!
//! Lanes at known distances come in as whole vectors, which are then permuted. Only for other
//! addresses is there a gather, and then a test may still find them adjacent.

use iced_x86::Code::*;
use ir_core::{Op, Space, Value};
use machine_ir::Operand;
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::address::{Operands, Piece, ROW_BYTES, Span};
use super::operands::{Address, class_of};
use super::shuffles::{Wanted, cover, position_in, steps, word_offsets};
use crate::LANES;
use crate::analysis::Rate;
use crate::layout::VECTOR_BYTES;
use crate::x86::emit_gather::consecutive_load;
use crate::x86::inst::{Inst, Role, SCALAR, VECTOR, byte, immediate, stored};

/// How lanes at known distances are loaded.
enum Plan {
    /// All from one address.
    Uniform,
    /// Adjacent elements.
    Consecutive,
    /// Adjacent pairs of words.
    Pairs,
    /// From the vectors at these offsets.
    Vectors(SmallVec<[u32; 8]>),
    /// Four words for each lane, transposed.
    Rows,
}

impl Plan {
    /// The plan, and how many bytes it reads.
    fn new(span: Span, piece: &Piece) -> (Self, u32) {
        if span.distances == [0; LANES] {
            return (Self::Uniform, piece.bytes);
        }
        if piece.words() <= 2 && span.distances == steps(piece.bytes) {
            let plan = if piece.words() == 1 {
                Self::Consecutive
            } else {
                Self::Pairs
            };
            return (plan, piece.bytes * LANES as u32);
        }
        let starts = cover(word_offsets(span.distances, piece.words()));
        if piece.words() > 1 && starts.len() as u32 * piece.words() > 4 {
            return (Self::Rows, span.farthest() + ROW_BYTES);
        }
        let reach = starts.iter().copied().fold(0, u32::max) + VECTOR_BYTES;
        (Self::Vectors(starts), reach)
    }
}

impl Selector<'_> {
    pub(super) fn load(&mut self, value: Value) -> Option<()> {
        let as_scalar = self.usage[value].as_scalar;
        let mut elements = SmallVec::<[Operand; 8]>::new();
        for piece in self.pieces(value, self.function.ty(value))? {
            let words = match self.span_of(&piece) {
                Some(span) => self.load_span(&piece, span, as_scalar),
                None => self.gather(&piece),
            };
            for start in (0..piece.bytes).step_by(piece.element_bytes.min(4) as usize) {
                let (word, shift) = (words[start as usize / 4], 8 * (start % 4));
                elements.push(match class_of(word) {
                    SCALAR if shift > 0 => self.scalar_shift(Op::UShr, word, immediate(shift)),
                    _ => self.shift_by(Op::UShr, word, shift),
                });
            }
        }
        self.define_words(value, &elements);
        Some(())
    }

    fn load_span(&mut self, piece: &Piece, span: Span, as_scalar: bool) -> Operands {
        let (plan, reach) = Plan::new(span, piece);
        let address = self.locate_span(piece, span, reach, &[]);
        let words = 0..piece.words();
        match plan {
            Plan::Uniform => words
                .map(|word| self.load_uniform(piece, address.plus(4 * word), as_scalar))
                .collect(),
            Plan::Consecutive => {
                smallvec![self.read(consecutive_load(piece.bytes), VECTOR, address)]
            }
            Plan::Pairs => self.load_pairs(address),
            Plan::Vectors(starts) => words
                .map(|word| {
                    let picks = span
                        .distances
                        .map(|distance| position_in(&starts, distance + 4 * word));
                    self.assemble(picks, |s, vector, wanted| {
                        s.load_lanes(address.plus(starts[vector]), wanted)
                    })
                })
                .collect(),
            Plan::Rows => self.load_rows(piece, |_, lane| address.plus(span.distances[lane])),
        }
    }

    fn load_uniform(&mut self, piece: &Piece, address: Address, as_scalar: bool) -> Operand {
        if let Some(offset) = address.as_stored().filter(|_| piece.access.is_read_only()) {
            return stored(offset, SCALAR);
        }
        let is_own = piece.access.space.has_arrays() && self.rate == Rate::Subgroup;
        if is_own && piece.element_bytes == 4 && piece.words() > 1 && !as_scalar {
            return self.defer_broadcast(address);
        }
        let (scalar, vector) = match piece.bytes {
            1 => (Movzx_r32_rm8, VEX_Vpbroadcastb_ymm_xmmm8),
            2 => (Movzx_r32_rm16, VEX_Vpbroadcastw_ymm_xmmm16),
            _ => (Mov_r32_rm32, VEX_Vpbroadcastd_ymm_xmmm32),
        };
        if as_scalar {
            self.read(scalar, SCALAR, address)
        } else {
            self.read(vector, VECTOR, address)
        }
    }

    /// Loads some lanes of the vector at an address into the lanes that want them.
    fn load_lanes(&mut self, address: Address, wanted: Wanted) -> Operand {
        let mut sources = wanted.iter().flatten();
        let first = sources.next().copied().unwrap_or(0);
        if sources.all(|&source| source == first) {
            return self.read(VEX_Vpbroadcastd_ymm_xmmm32, VECTOR, address.plus(4 * first));
        }
        let vector = self.read_class(VECTOR, address);
        self.place_lanes(vector, wanted)
    }

    /// Four words from the address of a lane, and four from that of the lane half a vector on.
    fn load_halves(
        &mut self,
        lane: usize,
        address: impl Fn(&mut Self, usize) -> Address,
    ) -> Operand {
        let low = address(self, lane);
        let operands = low.between(&[], &[]);
        let first = self.addressing(VEX_Vmovups_xmm_xmmm128, VECTOR, Role::LOW, low, &operands);
        let high = address(self, lane + LANES / 2);
        let (code, operands) = (
            VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
            high.between(&[first], &[byte(1)]),
        );
        self.addressing(code, VECTOR, Role::empty(), high, &operands)
    }

    pub(super) fn load_pairs(&mut self, first: Address) -> Operands {
        let address = |_: &mut Self, lane| first.plus(8 * lane as u32);
        let parts = [0, 2].map(|lane| self.load_halves(lane, address));
        self.separate(parts)[..].into()
    }

    fn load_rows(
        &mut self,
        piece: &Piece,
        address: impl Fn(&mut Self, usize) -> Address,
    ) -> Operands {
        let rows = [0, 1, 2, 3].map(|lane| self.load_halves(lane, &address));
        self.columns_of(rows)[..piece.words() as usize].into()
    }

    /// One hardware gather is as quick as eight loads and blends, but four are far slower than
    /// eight rows and a transposition.
    fn gather(&mut self, piece: &Piece) -> Operands {
        let words = piece.words();
        if words > 2 {
            let [pointer, offsets] = self.locate_lanes(piece, ROW_BYTES, &[]);
            let address = self.lane_addresses(pointer, offsets);
            return self.load_rows(piece, address);
        }
        let (stride, may_be_consecutive) = (piece.lane_stride(), self.may_be_consecutive(piece));
        let bytes = stride as u8;
        let mut results: SmallVec<[_; 6]> =
            smallvec![self.b.temporary(SCALAR), self.b.temporary(VECTOR)];
        let (inst, operands) = if may_be_consecutive
            && matches!(piece.access.space, Space::Buffer | Space::Device)
            && self.is_direct(piece)
        {
            let (site, operands) = self.check_either_way(piece, 4 * words);
            results.push(self.b.temporary(VECTOR));
            (Inst::LoadOrGather { site, bytes }, operands)
        } else {
            let [pointer, offsets] = self.locate_lanes(piece, 4 * words, &[]);
            let operands = smallvec![pointer, offsets, self.lanes(steps(stride))];
            (
                Inst::Gather {
                    bytes,
                    may_be_consecutive,
                },
                operands,
            )
        };
        let loaded: Operands = (0..words).map(|_| self.b.value(VECTOR).operand()).collect();
        results.extend(loaded.iter().map(|vector| vector.exclusive()));
        results.extend((words == 2).then(|| self.b.temporary(SCALAR)));
        self.b.push(inst, &results, &operands);
        match loaded[..] {
            [first, second] => self.separate([first, second])[..].into(),
            _ => loaded,
        }
    }
}
