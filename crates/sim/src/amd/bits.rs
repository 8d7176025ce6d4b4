//! Bit fields and lane masks.

use std::ops::RangeInclusive;

/// The field of `word` that has these bits.
pub(super) fn field(word: u32, bits: RangeInclusive<u32>) -> u32 {
    word << (31 - bits.end()) >> (31 - bits.end() + bits.start())
}

pub(super) fn bit(word: impl Into<u64>, index: usize) -> bool {
    word.into() >> index & 1 != 0
}

/// A mask of `count` low bits; all of them from 64 on.
pub(super) fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// Extends the low `count` bits of `value` by their sign. No bits make zero.
pub(super) fn sign_extend(value: u64, count: u32) -> i64 {
    match count {
        0 => 0,
        1..64 => (value << (64 - count)) as i64 >> (64 - count),
        _ => value as i64,
    }
}

pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub(super) fn split(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// The positions of the set bits, from the lowest.
pub(super) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
