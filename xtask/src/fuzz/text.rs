//! Damages text by its lines, its words or its bytes.

use fastrand::Rng;

/// The most bytes that repeating a piece may add, or the fuzzer itself would run out of memory.
const MAX_GROWTH: usize = 1 << 20;

const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "3",
    "32",
    "64",
    "255",
    "65536",
    "2147483648",
    "4294967295",
    "18446744073709551615",
    "1e999",
];

pub(super) fn mutate_bytes(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let at = rng.usize(..=bytes.len());
    match (rng.u32(..4), bytes.get_mut(at)) {
        (0, _) => bytes.truncate(at),
        (1, _) | (_, None) => bytes.insert(at, rng.u8(..)),
        (_, Some(byte)) => *byte ^= 1 << rng.u32(..8),
    }
    bytes
}

/// Runs of letters, runs of digits, and single other bytes.
fn words(text: &[u8]) -> Vec<&[u8]> {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'_';
    text.chunk_by(|a, b| is_letter(a) && is_letter(b) || a.is_ascii_digit() && b.is_ascii_digit())
        .collect()
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

pub(super) fn mutate(text: &[u8], donor: &[u8], rng: &mut Rng) -> Vec<u8> {
    let by_lines = rng.u32(..4) == 0;
    let split = if by_lines { lines } else { words };
    let (mut pieces, others) = (split(text), split(if rng.bool() { text } else { donor }));
    if pieces.is_empty() || rng.u32(..20) == 0 {
        return mutate_bytes(text, rng);
    }
    let at = rng.usize(..pieces.len());
    let first = pieces[at][0];
    let is_alike = |other: &&[u8]| {
        by_lines
            || (other[0].is_ascii_digit(), other[0].is_ascii_alphabetic())
                == (first.is_ascii_digit(), first.is_ascii_alphabetic())
    };
    let other = rng
        .choice(others.into_iter().filter(is_alike).collect::<Vec<_>>())
        .unwrap_or_default();
    match rng.u32(..8) {
        0 => drop(pieces.remove(at)),
        1 => pieces.insert(at, other),
        2 => {
            let count = (1 << rng.u32(..15)).min(MAX_GROWTH / other.len().max(1));
            pieces.splice(at..at, std::iter::repeat_n(other, count));
        }
        3 | 4 if first.is_ascii_digit() => {
            pieces[at] = NUMBERS[rng.usize(..NUMBERS.len())].as_bytes()
        }
        _ => pieces[at] = other,
    }
    pieces.concat()
}
