//! Stores.
//!
//! Lanes at known distances are permuted into whole vectors if that takes few. Others go lane by
//! lane, unless a test finds them adjacent.

use iced_x86::Code::*;
use ir_core::{Op, Space, Value};
use machine_ir::Operand;
use smallvec::SmallVec;

use super::Selector;
use super::address::{Operands, Piece, Span};
use super::operands::{Address, class_of, low, register};
use super::shuffles::{Picks, cover, position_in, steps, word_offsets};
use super::words::Word;
use crate::LANES;
use crate::layout::VECTOR_BYTES;
use crate::x86::inst::{Inst, SCALAR, VECTOR, as_immediate, byte};

/// The vectors that a store writes, each with its offset and the word and lane in each place.
/// Gives nothing if storing lane by lane is better, or lanes overlap.
fn plan_vectors(span: Span, bytes: u32) -> Option<SmallVec<[(u32, Picks); 4]>> {
    let words = bytes / 4;
    if words == 0 || span.distances.iter().any(|distance| distance % 4 != 0) {
        return None;
    }
    let starts = cover(word_offsets(span.distances, words));
    if starts.len() as u32 > words.max(2) + words / 2 {
        return None;
    }
    let mut vectors: SmallVec<[_; 4]> =
        starts.iter().map(|&start| (start, [None; LANES])).collect();
    for (index, offset) in word_offsets(span.distances, words).enumerate() {
        let (vector, place) = position_in(&starts, offset)?;
        let pick = (index / LANES, (index % LANES) as u32);
        if vectors[vector].1[place as usize].replace(pick).is_some() {
            return None;
        }
    }
    Some(vectors)
}

impl Selector<'_> {
    pub(super) fn store(&mut self, value: Value) -> Option<()> {
        if matches!(
            self.function[value].access()?.space,
            Space::Push | Space::Constant
        ) {
            return None;
        }
        let data = self.function[value].args[2];
        let elements = self.words_of(data);
        let mut rest = &elements[..];
        for piece in self.pieces(value, self.function.ty(data))? {
            let count = piece.bytes / piece.element_bytes.min(4);
            let own = rest.split_off(..count as usize)?;
            self.unless_idle(|s| s.store_piece(&piece, own));
        }
        Some(())
    }

    /// Joins narrow elements into whole words.
    fn join(&mut self, elements: &[Word], element_bytes: u32) -> Operands {
        let bits = 8 * element_bytes.min(4);
        let words = elements.chunks(32 / bits as usize).map(|elements| {
            let mut word = self.word_vector(elements[elements.len() - 1]);
            for &element in elements.iter().rev().skip(1) {
                let element = self.word_vector(element);
                let element = self.integer_with(Op::And, element, (1 << bits) - 1);
                let above = self.shift_by(Op::Shl, word, bits);
                word = self.integer(Op::Or, above, element);
            }
            word
        });
        words.collect()
    }

    fn store_piece(&mut self, piece: &Piece, elements: &[Word]) {
        let span = self.span_of(piece);
        if let Some(span) = span.filter(|span| span.distances == [0; LANES])
            && piece.element_bytes >= 4
            && elements.iter().all(|&word| self.is_uniform(word))
        {
            return self.store_uniform(piece, span, elements);
        }
        let words = self.join(elements, piece.element_bytes);
        let Some(span) = span else {
            return self.store_anywhere(piece, elements[0], &words);
        };
        if let Some(vectors) = plan_vectors(span, piece.bytes) {
            let reach = vectors
                .iter()
                .map(|(start, _)| start + VECTOR_BYTES)
                .fold(0, u32::max);
            let address = self.locate_span(piece, span, reach, &words);
            return self.store_vectors(piece, address, &vectors, &words);
        }
        let address = self.locate_span(piece, span, span.farthest() + piece.bytes, &words);
        if self.active.is_none() && words.len().is_multiple_of(2) {
            return self.store_rows(&words, |_, lane| address.plus(span.distances[lane]));
        }
        let located = [
            self.pointer(address),
            self.lanes(span.distances),
            Operand::UNDEFINED,
        ];
        let is_consecutive = words.len() == 1 && span.distances == steps(piece.bytes);
        self.scatter(piece, located, is_consecutive, elements[0], &words);
    }

    fn store_anywhere(&mut self, piece: &Piece, first: Word, words: &[Operand]) {
        let [pointer, offsets] = self.locate_lanes(piece, piece.bytes, words);
        let spare = self.spare_offset(piece).map(|offset| self.splat(offset));
        if words.len().is_multiple_of(2) && (self.active.is_none() || spare.is_some()) {
            let offsets = match self.active.zip(spare) {
                Some((active, spare)) => self.blend(active, offsets, spare),
                None => offsets,
            };
            let address = self.lane_addresses(pointer, offsets);
            return self.store_rows(words, address);
        }
        let located = [pointer, offsets, spare.unwrap_or(Operand::UNDEFINED)];
        let may_be_consecutive = words.len() == 1
            && self.may_be_consecutive(piece)
            && piece.lane_stride() == piece.bytes;
        self.scatter(piece, located, may_be_consecutive, first, words);
    }

    /// One store of two or four words for every lane.
    fn store_rows(&mut self, words: &[Operand], address: impl Fn(&mut Self, usize) -> Address) {
        let store = |s: &mut Self, code, lane, operands: &[Operand]| {
            let to = address(s, lane);
            s.write(code, to, operands);
        };
        if let Ok(words) = words.try_into() {
            for (lane, row) in self.rows_of(words).into_iter().enumerate() {
                store(self, VEX_Vmovups_xmmm128_xmm, lane, &[low(row)]);
                store(
                    self,
                    VEX_Vextractf128_xmmm128_ymm_imm8,
                    lane + 4,
                    &[row, byte(1)],
                );
            }
            return;
        }
        for (part, lane) in [(0, 0), (1, 2)] {
            let pairs = self.interleave(part, words[0], words[1]);
            for (lane, half) in [(lane, pairs), (lane + 4, self.upper_half(pairs))] {
                store(self, VEX_Vmovlps_m64_xmm, lane, &[low(half)]);
                store(self, VEX_Vmovhps_m64_xmm, lane + 1, &[low(half)]);
            }
        }
    }

    fn scatter(
        &mut self,
        piece: &Piece,
        [pointer, offsets, spare]: [Operand; 3],
        may_be_consecutive: bool,
        first: Word,
        words: &[Operand],
    ) {
        let packed = match piece.bytes {
            _ if !may_be_consecutive => Operand::UNDEFINED,
            1 => self.pack_lanes(words[0], 1),
            2 => register(self.packed(first)),
            _ => register(words[0]),
        };
        let active = self.active.map_or(Operand::UNDEFINED, register);
        let mut operands = SmallVec::<[_; 10]>::new();
        operands.extend([
            pointer,
            register(offsets),
            self.lanes(steps(piece.bytes)),
            active,
            packed,
            spare,
        ]);
        operands.extend(words.iter().copied().map(register));
        let scratch = [VECTOR, SCALAR, SCALAR, SCALAR, SCALAR].map(|class| self.b.temporary(class));
        let bytes = piece.bytes.min(4) as u8;
        self.b.push(
            Inst::Scatter {
                bytes,
                may_be_consecutive,
            },
            &scratch,
            &operands,
        );
    }

    /// Some lane is active, so this needs no mask.
    fn store_uniform(&mut self, piece: &Piece, span: Span, elements: &[Word]) {
        let words: Operands = elements.iter().map(|&word| self.word_as_is(word)).collect();
        let address = self.locate_span(piece, span, piece.bytes, &words);
        for (word, start) in words.into_iter().zip((0..).step_by(4)) {
            let (code, operand) = match class_of(word) {
                SCALAR if as_immediate(word).is_some() => (Mov_rm32_imm32, word),
                SCALAR => (Mov_rm32_r32, register(word)),
                _ => (VEX_Vmovd_rm32_xmm, low(word)),
            };
            self.write(code, address.plus(start), &[operand]);
        }
    }

    fn store_vectors(
        &mut self,
        piece: &Piece,
        address: Address,
        vectors: &[(u32, Picks)],
        words: &[Operand],
    ) {
        // With four words to a lane, rows need far fewer shuffles than words do.
        let rows = <[Operand; 4]>::try_from(words)
            .ok()
            .map(|words| self.rows_of(words));
        let in_rows = |(word, lane): (usize, u32)| (lane as usize % 4, lane / 4 * 4 + word as u32);
        for &(start, picks) in vectors {
            let (sources, sourced) = match &rows {
                Some(rows) => (&rows[..], picks.map(|pick| pick.map(in_rows))),
                None => (words, picks),
            };
            let data = self.assemble(sourced, |s, source, wanted| {
                s.place_lanes(sources[source], wanted)
            });
            let picked = picks.map(|pick| if pick.is_some() { u32::MAX } else { 0 });
            let gaps = picks.contains(&None).then(|| self.lanes(picked));
            let active = self
                .active
                .map(|active| self.place_lanes(active, picks.map(|pick| Some(pick?.1))));
            let mask = match (active, gaps) {
                (Some(active), Some(gaps)) => Some(self.and(active, gaps)),
                _ => active.or(gaps),
            };
            self.write_lanes(piece.access.space, address.plus(start), mask, data);
        }
    }

    fn write_lanes(&mut self, space: Space, to: Address, mask: Option<Operand>, data: Operand) {
        match mask {
            None => self.write_vector(to, data),
            // No other thread sees this memory, and a plain store forwards to later loads.
            Some(mask) if matches!(space, Space::Shared | Space::Private) => {
                let old = self.read_class(VECTOR, to);
                let new = self.blend(mask, data, old);
                self.write_vector(to, new);
            }
            Some(mask) => self.write(VEX_Vpmaskmovd_m256_ymm_ymm, to, &[mask, data].map(register)),
        }
    }
}
