//! Fields whose bits are scattered over an instruction.

use std::ops::Range;

/// The runs of instruction bits that make up a field, its least significant bits first.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    /// The start and width of each run.
    runs: [(u8, u8); 5],
    count: u8,
}

pub(super) const fn bits(ranges: &[Range<u8>]) -> Bits {
    let mut runs = [(0, 0); 5];
    let mut index = 0;
    while index < ranges.len() {
        runs[index] = (ranges[index].start, ranges[index].end - ranges[index].start);
        index += 1;
    }
    Bits {
        runs,
        count: index as u8,
    }
}

/// A field of one run.
pub(super) const fn run(range: Range<u8>) -> Bits {
    bits(&[range])
}

/// A field of one bit.
pub(super) const fn bit(position: u8) -> Bits {
    run(position..position + 1)
}

impl Bits {
    pub(super) const fn width(&self) -> u32 {
        self.mask().count_ones()
    }

    pub(super) const fn mask(&self) -> u128 {
        self.place(u32::MAX)
    }

    /// Spreads the low bits of `value` over the field.
    #[inline]
    pub(super) const fn place(&self, value: u32) -> u128 {
        let (mut word, mut rest, mut index) = (0, value as u64, 0);
        while index < self.count as usize {
            let (start, width) = self.runs[index];
            word |= ((rest & ((1 << width) - 1)) as u128) << start;
            rest >>= width;
            index += 1;
        }
        word
    }

    pub(super) fn extract(&self, word: u128) -> u32 {
        let runs = self.runs[..self.count as usize].iter().rev();
        runs.fold(0u64, |value, &(start, width)| {
            value << width | (word >> start) as u64 & ((1 << width) - 1)
        }) as u32
    }
}
