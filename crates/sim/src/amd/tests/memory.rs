//! `kernels/memory.cl`.

use super::{CASES, Case, GROUP, Row, check, check_both, integers};

/// `PUT_WIDTHS` by the case `reader`, of what `FILL` wrote for the case `writer`.
fn widths(row: &mut Row, reader: Case, writer: Case) {
    let [a, b, c] = writer.map(|input| input as u32);
    let mixed = a & 0xff | (b >> 16 & 0xff) << 8 | c & 0xffff_0000;
    row.words([
        b >> 8 & 0xff,
        (b >> 16) as i8 as u32,
        a >> 16,
        (c >> 16) as i16 as u32,
        c,
        mixed,
    ]);
    row.words([reader[0] as u32 & 0xffff | b & 0xffff_0000]);
}

#[test]
fn shared_memory() {
    let cases = integers();
    check("shared_widths", &cases, |row, _, index| {
        let (group, other) = (&cases[index / GROUP * GROUP..], !index % GROUP);
        widths(row, cases[index], group[other]);
        let word = |at: usize| if at.is_multiple_of(2) { group[at / 2][2] } else { !group[at / 2][2] } as u32;
        row.words([
            group[other][0].wrapping_sub(group[other][1]) as u32,
            word(other).wrapping_sub(word(other + 3)),
        ]);
    });
}

#[test]
fn global_scratch_and_flat_memory() {
    let cases = integers();
    for (name, partner) in [
        ("global_widths", GROUP - 1),
        ("scratch_widths", 0),
        ("flat_widths", 0),
    ] {
        check(name, &cases, |row, _, index| {
            widths(row, cases[index], cases[index ^ partner])
        });
    }
}

#[test]
fn constant_data() {
    check_both("table", &integers(), |row, [a, ..]| {
        row.words([[2, 3, 5, 7, 11, 13, 17, 19][a as usize % 8]])
    });
}

/// What `PUT_ATOMICS` reads, computed in the high `width` bits of a word.
fn integer_atomics(case: Case, width: u32) -> impl Iterator<Item = u64> {
    let ([x, y, z], one) = (case.map(|input| input << (64 - width)), 1 << (64 - width));
    let updates: [&dyn Fn(u64) -> u64; 12] = [
        &|cell| cell.wrapping_add(y),
        &|cell| cell.wrapping_sub(z),
        &|cell| cell.min(x),
        &|cell| (cell as i64).max(y as i64) as u64,
        &|cell| cell ^ z,
        &|cell| (cell as i64).min(x as i64) as u64,
        &|cell| cell | y,
        &|cell| cell & z,
        &|cell| cell.max(y),
        &|_| x,
        &|cell| if y & one == 0 { z } else { cell }.wrapping_add(one),
        &|cell| cell,
    ];
    let mut cell = x;
    let read = updates.map(|update| {
        let new = update(cell);
        std::mem::replace(&mut cell, new) >> (64 - width)
    });
    read.into_iter()
}

#[test]
fn atomics() {
    let cases = integers();
    check("atomics", &cases, |row, _, index| {
        let case @ [a, b, c] = cases[index];
        let sum = f64::from(a as u8) + f64::from(b as i8);
        let maximum = sum.max((c as i8).into());
        for _space in ["global", "local"] {
            row.words(integer_atomics(case, 32).map(|word| word as u32));
            row.longs(integer_atomics(case, 64));
            row.floats(
                32,
                [
                    (a as u8).into(),
                    sum,
                    maximum,
                    maximum.min((b as u8).into()),
                ],
            );
        }
    });
}

#[test]
fn a_spinning_wave_lets_others_run() {
    let cases = integers();
    check("handoff", &cases, |row, _, index| {
        row.words([if index.is_multiple_of(GROUP) {
            cases[GROUP - 1][0] as u32
        } else {
            0
        }]);
    });
}

#[test]
fn buffers_check_the_range_of_each_dword() {
    let cases = integers();
    let bytes: Vec<u8> = cases
        .as_flattened()
        .iter()
        .flat_map(|input| input.to_le_bytes())
        .collect();
    let load = |at: usize, size: usize| match bytes[..1000].get(at..at + size) {
        Some(bytes) => bytes
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u32::from(byte)),
        None => 0,
    };
    check("buffers", &cases, |row, _, i| {
        let [a, b, c] = cases[i].map(|input| input as u32);
        row.words([
            load(i * 4 + 8, 4),
            load(i * 5, 1) as i8 as u32,
            load(i * 6, 2),
            load(i % 64 * 4 + 256, 4),
        ]);
        row.words((0..4).map(|dword| load(i * 16 + dword * 4, 4)));
        let sum = a.wrapping_add(b);
        row.words([
            load(i / GROUP * 600 + 500, 4),
            a,
            sum,
            if sum % 2 == 0 { c } else { sum },
        ]);
        row.words([(a & 0xff) << 8 | b << 16, c, b, a, a, b]);
        row.words(if i + 1 < CASES { [c, a] } else { [0, 0] });
    });
}
