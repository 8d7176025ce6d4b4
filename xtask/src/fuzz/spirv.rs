//! Damages SPIR-V. Most changes keep the instructions whole, and many keep the module valid, so
//! that it gets past the reader.

use fastrand::Rng;
use spirv::Op;

const HEADER_WORDS: usize = 5;
const BOUND: usize = 3;

const EDGES: [u32; 20] = [
    0,
    1,
    2,
    3,
    4,
    8,
    16,
    31,
    32,
    33,
    64,
    255,
    1024,
    0xffff,
    1 << 20,
    0x7f80_0000,
    0x7fc0_0000,
    0x7fff_ffff,
    0x8000_0000,
    u32::MAX,
];

/// The opcode, and then the operands.
type Instruction = Vec<u32>;

fn split(bytes: &[u8]) -> (Vec<u32>, Vec<Instruction>) {
    let mut header: Vec<_> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect();
    let words = header.split_off(HEADER_WORDS.min(header.len()));
    let (mut rest, mut instructions) = (&words[..], Vec::new());
    while let Some(&first) = rest.first() {
        let (own, later) = rest.split_at((first as usize >> 16).clamp(1, rest.len()));
        instructions.push([&[first & 0xffff], &own[1..]].concat());
        rest = later;
    }
    (header, instructions)
}

fn pick<'a, T>(items: impl Iterator<Item = &'a T>, rng: &mut Rng) -> Option<&'a T> {
    rng.choice(items.collect::<Vec<_>>())
}

fn edge(rng: &mut Rng) -> u32 {
    EDGES[rng.usize(..EDGES.len())]
}

pub(super) fn mutate(bytes: &[u8], donor: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut header, mut code) = split(bytes);
    let (_, donor) = split(donor);
    if code.is_empty() || rng.u32(..40) == 0 {
        return super::text::mutate_bytes(bytes, rng);
    }
    let at = rng.usize(..code.len());
    match rng.u32(..12) {
        0 => drop(code.remove(at)),
        1 => {
            let moved = code.remove(at);
            code.insert(rng.usize(..=code.len()), moved);
        }
        2 => {
            let mut copy = code[at].clone();
            if let Some(result) = copy.get_mut(2).filter(|_| rng.bool()) {
                *result = header[BOUND];
                header[BOUND] = header[BOUND].wrapping_add(1);
            }
            code.insert(rng.usize(at..code.len()), copy);
        }
        3 => code
            .splice(at..at, pick(donor.iter(), rng).cloned())
            .for_each(drop),
        4 => code[at][0] = code[at][0].wrapping_add_signed(rng.i32(-6..=6)) & 0xffff,
        5 => {
            let same_length = donor.iter().filter(|other| other.len() == code[at].len());
            code[at][0] = pick(same_length, rng).map_or(0, |other| other[0]);
        }
        6 => {
            let length = rng.usize(1..code[at].len() + 3);
            code[at].resize(length, rng.u32(..=header[BOUND]));
        }
        7 => change_literal(&mut code, rng),
        _ => change_operand(&mut code, at, rng),
    }
    let words = code.iter().flat_map(|words| {
        std::iter::once((words.len() as u32) << 16 | words[0]).chain(words[1..].iter().copied())
    });
    header
        .into_iter()
        .chain(words)
        .flat_map(u32::to_le_bytes)
        .collect()
}

/// Changes a constant, a size or a decoration.
fn change_literal(code: &mut [Instruction], rng: &mut Rng) {
    use Op::*;
    let has_literal = |words: &Instruction| {
        words.len() > 2
            && matches!(
                Op::from_u32(words[0]),
                Some(
                    Constant
                        | SpecConstant
                        | Decorate
                        | MemberDecorate
                        | ExecutionMode
                        | TypeInt
                        | TypeFloat
                        | TypeVector
                        | TypeImage
                        | LoopMerge
                        | SelectionMerge
                )
            )
    };
    if let Some(words) = rng.choice(
        code.iter_mut()
            .filter(|words| has_literal(words))
            .collect::<Vec<_>>(),
    ) {
        let word = if rng.bool() {
            words.len() - 1
        } else {
            rng.usize(2..words.len())
        };
        words[word] = if rng.u32(..4) == 0 {
            rng.u32(..48)
        } else {
            edge(rng)
        };
    }
}

fn change_operand(code: &mut [Instruction], at: usize, rng: &mut Rng) {
    let position = rng.usize(..code[at].len());
    let old = code[at][position];
    let of_same_opcode = code.iter().filter(|other| other[0] == code[at][0]);
    let new = match rng.u32(..8) {
        0 => Some(edge(rng)),
        1 => Some(old.wrapping_add_signed(rng.i32(-4..=4))),
        2 | 3 => pick(of_same_opcode.filter_map(|other| other.get(position)), rng).copied(),
        // An earlier value of the same type.
        _ => code
            .iter()
            .rfind(|other| other.get(2) == Some(&old))
            .and_then(|definition| {
                let alike = code[..at]
                    .iter()
                    .filter(|other| other.get(1) == definition.get(1));
                pick(alike.filter_map(|other| other.get(2)), rng).copied()
            }),
    };
    let mask = if position == 0 { 0xffff } else { u32::MAX };
    code[at][position] = new.unwrap_or(old ^ 1) & mask;
}
