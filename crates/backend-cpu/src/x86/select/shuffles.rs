//! Moves words between lanes, mostly in patterns that are known at compile time.

use iced_x86::Code::*;
use machine_ir::Operand;
use smallvec::SmallVec;

use super::Selector;
use super::operands::register;
use super::words::{Form, Word};
use crate::layout::VECTOR_BYTES;
use crate::x86::inst::{Role, VECTOR, byte};
use crate::{LANE_IDS, LANES, Lanes};

/// For each lane of a result, which source and which of its lanes to take, or nothing if any do.
pub(super) type Picks = [Option<(usize, u32)>; LANES];
/// The same for one source.
pub(super) type Wanted = [Option<u32>; LANES];

/// Goes between the order of lanes and that of parts.
pub(super) const SWAP_MIDDLE: Lanes = [0, 1, 4, 5, 2, 3, 6, 7];

pub(super) fn steps(stride: u32) -> Lanes {
    LANE_IDS.map(|lane| lane.wrapping_mul(stride))
}

/// The offset of each lane's first word, then of each one's second, and so on.
pub(super) fn word_offsets(distances: Lanes, words: u32) -> impl Iterator<Item = u32> {
    (0..words).flat_map(move |word| distances.map(|distance| distance + 4 * word))
}

/// The starts of the fewest vectors that hold a word at each of these byte offsets. They reach past
/// the last word only where they would otherwise start before offset 0.
pub(super) fn cover(offsets: impl Iterator<Item = u32>) -> SmallVec<[u32; 8]> {
    let mut offsets: SmallVec<[u32; 32]> = offsets.collect();
    offsets.sort_unstable();
    let last = offsets[offsets.len() - 1];
    let mut starts = SmallVec::<[u32; 8]>::new();
    for offset in offsets {
        if position_in(&starts, offset).is_none() {
            let overhang = (offset + VECTOR_BYTES - 4).saturating_sub(last);
            starts.push(offset - overhang.min(offset) / 4 * 4);
        }
    }
    starts
}

/// The first vector that holds the word at an offset, and the lane in it.
pub(super) fn position_in(starts: &[u32], offset: u32) -> Option<(usize, u32)> {
    let mut distances = starts
        .iter()
        .map(|&start| offset.wrapping_sub(start))
        .enumerate();
    let (index, distance) =
        distances.find(|&(_, distance)| distance < VECTOR_BYTES && distance % 4 == 0)?;
    Some((index, distance / 4))
}

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, vector: Operand, from: Operand) -> Operand {
        self.binary(VEX_Vpermd_ymm_ymm_ymmm256, from, vector)
    }

    pub(super) fn permute(&mut self, vector: Operand, from: Lanes) -> Operand {
        let stays_in_half = (0..4).all(|lane| from[lane] < 4 && from[lane + 4] == from[lane] + 4);
        let moves_pairs = from
            .chunks(2)
            .all(|pair| pair[0] % 2 == 0 && pair[1] == pair[0] + 1);
        let control = |fields: [u32; 4]| {
            fields
                .iter()
                .rev()
                .fold(0, |bits, &field| bits << 2 | field as u8)
        };
        if from == LANE_IDS {
            vector
        } else if stays_in_half {
            self.unary_with(
                VEX_Vpshufd_ymm_ymmm256_imm8,
                vector,
                control([0, 1, 2, 3].map(|lane| from[lane])),
            )
        } else if moves_pairs {
            self.unary_with(
                VEX_Vpermq_ymm_ymmm256_imm8,
                vector,
                control([0, 2, 4, 6].map(|lane| from[lane] / 2)),
            )
        } else {
            let from = self.lanes(from);
            self.shuffle(vector, from)
        }
    }

    /// `lanes` has a bit for each lane that is taken from `then`.
    pub(super) fn blend_lanes(&mut self, lanes: u8, then: Operand, otherwise: Operand) -> Operand {
        self.binary_with(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, otherwise, then, lanes)
    }

    /// Builds a vector from lanes of others. `source` gives a source with the wanted lanes in place.
    pub(super) fn assemble(
        &mut self,
        picks: Picks,
        mut source: impl FnMut(&mut Self, usize, Wanted) -> Operand,
    ) -> Operand {
        let (mut result, mut done) = (None, 0_u8);
        for (lane, pick) in picks.iter().enumerate() {
            let Some((index, _)) = pick.filter(|_| done >> lane & 1 == 0) else {
                continue;
            };
            let wanted = picks.map(|pick| pick.filter(|pick| pick.0 == index).map(|pick| pick.1));
            let taken = wanted
                .iter()
                .rev()
                .fold(0, |bits, from| bits << 1 | u8::from(from.is_some()));
            let placed = source(self, index, wanted);
            result = Some(result.map_or(placed, |others| self.blend_lanes(taken, placed, others)));
            done |= taken;
        }
        result.expect("some lane is picked")
    }

    /// Permutes a vector. Lanes that are not wanted stay where they are.
    pub(super) fn place_lanes(&mut self, vector: Operand, wanted: Wanted) -> Operand {
        self.permute(
            vector,
            LANE_IDS.map(|lane| wanted[lane as usize].unwrap_or(lane)),
        )
    }

    /// One *part* of two words: both, side by side, for lanes 0, 1, 4 and 5, or for the rest.
    pub(super) fn interleave(&mut self, part: u8, low: Operand, high: Operand) -> Operand {
        if let Some(parts) = self.separated.get(&[low, high].map(|word| word.value())) {
            return parts[usize::from(part)];
        }
        let codes = [VEX_Vunpcklps_ymm_ymm_ymmm256, VEX_Vunpckhps_ymm_ymm_ymmm256];
        self.binary(codes[usize::from(part)], low, high)
    }

    /// The two words of these parts.
    pub(super) fn separate(&mut self, parts @ [first, second]: [Operand; 2]) -> [Operand; 2] {
        let words = [0b10_00_10_00, 0b11_01_11_01]
            .map(|which| self.binary_with(VEX_Vshufps_ymm_ymm_ymmm256_imm8, first, second, which));
        self.separated.insert(words.map(|word| word.value()), parts);
        words
    }

    /// In each half, the first pair of words of both vectors; then the same for the second pair.
    fn zip_pairs(&mut self, a: Operand, b: Operand) -> [Operand; 2] {
        [VEX_Vunpcklpd_ymm_ymm_ymmm256, VEX_Vunpckhpd_ymm_ymm_ymmm256]
            .map(|code| self.binary(code, a, b))
    }

    /// The four words of lanes `i` and `i + 4` become row `i`.
    pub(super) fn rows_of(&mut self, [x, y, z, w]: [Operand; 4]) -> [Operand; 4] {
        let [[first, second], [third, fourth]] = [0, 1].map(|part| {
            let (front, back) = (self.interleave(part, x, y), self.interleave(part, z, w));
            self.zip_pairs(front, back)
        });
        [first, second, third, fourth]
    }

    /// The opposite of [`Self::rows_of`].
    pub(super) fn columns_of(&mut self, [a, b, c, d]: [Operand; 4]) -> [Operand; 4] {
        let parts = [self.zip_pairs(a, b), self.zip_pairs(c, d)];
        let [[x, y], [z, w]] = [0, 1].map(|pair| self.separate(parts.map(|part| part[pair])));
        [x, y, z, w]
    }

    pub(super) fn upper_half(&mut self, vector: Operand) -> Operand {
        let operands = [register(vector), byte(1)];
        self.plain_as(
            VEX_Vextractf128_xmmm128_ymm_imm8,
            VECTOR,
            Role::LOW,
            &operands,
        )
    }

    /// Puts the low bytes of all lanes side by side, or their low halves and then their high ones.
    pub(super) fn pack_lanes(&mut self, vector: Operand, bytes: u32) -> Operand {
        let (within, across) = match bytes {
            1 => ([0x0c08_0400; 4], [0, 4, 0, 0, 0, 0, 0, 0]),
            _ => (
                [0x0504_0100, 0x0d0c_0908, 0x0706_0302, 0x0f0e_0b0a],
                SWAP_MIDDLE,
            ),
        };
        let within = self.lanes(std::array::from_fn(|lane| within[lane % 4]));
        let halves = self.binary(VEX_Vpshufb_ymm_ymm_ymmm256, vector, within);
        self.permute(halves, across)
    }

    pub(super) fn packed(&mut self, word: Word) -> Operand {
        self.form(word, Form::Packed, |s| {
            let halves = s.word_vector(word);
            s.pack_lanes(halves, 2)
        })
    }
}
