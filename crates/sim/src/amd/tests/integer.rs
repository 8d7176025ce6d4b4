//! `kernels/integer.cl`.

use std::num::Wrapping;

use super::{check, check_both, integers};

#[test]
fn int32() {
    check_both("int32", &integers(), |row, case| {
        let [a, b, c] = case.map(|input| input as u32);
        let [sa, sb, sc] = case.map(|input| input as i32);
        let [wa, wb, wc] = [a, b, c].map(Wrapping);
        let (plus, count) = (u32::wrapping_add, b % 32);
        row.words([wa + wb, wa - wb, Wrapping(77) - wa, wa * wb, wb * wc + wa].map(|word| word.0));
        row.words([
            ((u64::from(a) * u64::from(c)) >> 32) as u32,
            ((i64::from(sa) * i64::from(sc)) >> 32) as u32,
        ]);
        row.words([a / (b | 1), (sa % (sb & 0xffff | 1)) as u32]);
        row.words([
            a & b,
            a | c,
            a ^ b,
            !a,
            a & !c,
            b | !c,
            !(b ^ c),
            !(b & c),
            !(b | c),
        ]);
        row.words([
            a << count,
            a >> count,
            (sa >> count) as u32,
            a.min(b),
            a.max(b),
        ]);
        row.words([sa.min(sb), sa.max(sb), sa.wrapping_abs()].map(i32::cast_unsigned));
        row.words([a.min(c).min(plus(b, 1))]);
        row.words([sa.max(sc).max(sb.wrapping_add(1)), sa.clamp(-5, 40)].map(i32::cast_unsigned));
        row.words([
            b.min(c).max(plus(a, 1)),
            plus(plus(a, c), 12345),
            plus(a << 3, b),
            plus(b, c) << 5,
        ]);
        row.words([
            a << 7 | c,
            a & 0xff0 | b,
            plus(a ^ c, b),
            plus(a, 2) | b | plus(c, 3),
            plus(a, 4) ^ b ^ plus(c, 5),
        ]);
        row.words([
            a >> 5 & 0x7ff,
            (sa << 9 >> 20) as u32,
            a as i8 as u32,
            b as i16 as u32,
        ]);
        let width = c % 32;
        let signed_field = if width == 0 {
            0
        } else {
            sa >> count << (32 - width) >> (32 - width)
        };
        row.words([a >> count & ((1 << width) - 1), signed_field as u32]);
        row.words([
            ((1 << count) - 1) << width,
            c & plus(a, 6) | !c & plus(b, 7),
            a.rotate_right(count),
        ]);
        let pair = u64::from(a) << 32 | u64::from(b);
        let permuted = c.to_le_bytes().map(|selector| match selector & 15 {
            byte @ 0..8 => (pair >> (8 * byte)) as u8,
            half @ 8..12 => 0xff * (pair >> (16 * (half - 8) + 15) & 1) as u8,
            other => 0xff * u8::from(other > 12),
        });
        row.words([
            (pair >> (c % 4 * 8)) as u32,
            a.swap_bytes(),
            u32::from_le_bytes(permuted),
        ]);
        row.words([a.reverse_bits(), plus(a.count_ones(), b)]);
        row.words(
            [a.leading_zeros(), a.trailing_zeros()]
                .map(|zeros| if a == 0 { u32::MAX } else { zeros }),
        );
        let [a24, b24, c24] = [a, b, c].map(|word| u64::from(word & 0xff_ffff));
        let signed_mad = i64::from(sa << 8 >> 8) * i64::from(sc << 8 >> 8) + i64::from(sb);
        row.words([
            (a24 * b24) as u32,
            signed_mad as u32,
            ((b24 * c24) >> 32) as u32,
        ]);
        row.words([
            a.saturating_add(b),
            a.saturating_sub(b),
            sa.saturating_add(sb) as u32,
            sa.saturating_sub(sb) as u32,
        ]);
        row.words([
            if a < b { c } else { 3 },
            if sa <= sb { c } else { 4 },
            if a == c { b } else { 5 },
        ]);
        row.words([
            ((sb > sc) != (a >= c)).into(),
            plus(c, (b > c).into()),
            c.wrapping_sub((a != b).into()),
        ]);
        row.words([
            a & 0xffff | b << 16,
            a >> 16 | c & 0xffff_0000,
            (a >> 8 & 0xff) + (b >> 16),
        ]);
        row.words([a | 1 << width, if b & 64 != 0 { a } else { c }]);
    });
}

#[test]
fn int64() {
    check_both("int64", &integers(), |row, [a, b, c]| {
        let (sa, sb, count) = (a as i64, b as i64, c % 64);
        row.longs([a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b)]);
        row.longs([b.wrapping_add(u64::from(a as u32) * u64::from(c as u32))]);
        row.longs([a.wrapping_add_signed(i64::from(b as i32) * i64::from(c as i32))]);
        row.longs([
            a & b,
            a | c,
            a ^ b,
            !c,
            b & !c,
            a << count,
            a >> count,
            (sa >> count) as u64,
        ]);
        row.longs([
            a as i16 as u64,
            a.wrapping_sub(16),
            a.min(b),
            sa.max(sb) as u64,
        ]);
        row.words([
            (a == c).into(),
            (b != 0).into(),
            a.count_ones(),
            a.leading_zeros(),
            a.trailing_zeros(),
        ]);
        row.longs([a.reverse_bits()]);
    });
}

#[test]
fn narrow_and_packed() {
    let cases = integers();
    check("narrow_vector", &cases, |row, _, index| {
        let [wa, wb, wc] = cases[index].map(|input| input as u32);
        let [a, b, c] = [wa as u16, wb as u16, (wc >> 16) as u16];
        let [sa, sb, sc] = [a, b, c].map(u16::cast_signed);
        let mut halves = |halves: &[u16]| row.words(halves.iter().copied().map(u32::from));
        halves(&[
            a.wrapping_add(b),
            a.wrapping_sub(c),
            a.wrapping_mul(b),
            b.wrapping_mul(c).wrapping_add(a),
        ]);
        halves(&[
            a << (b % 16),
            a >> (c % 16),
            (sa >> (b % 16)) as u16,
            a.min(b),
            a.max(c),
        ]);
        halves(
            &[sa.min(sb), sa.max(sc), sb.max(sc).max(sa.wrapping_add(1))].map(i16::cast_unsigned),
        );
        halves(&[a.saturating_add(b), sa.saturating_sub(sb) as u16]);
        halves(&[
            if a < b { c } else { a },
            if sa >= sc { b } else { c },
            a ^ c,
        ]);
        row.words([wb.wrapping_add(u32::from(a) * u32::from(c))]);

        let [pa, pb, pc] = [wa, wb, wc].map(|word| [word as u16, (word >> 16) as u16]);
        let [qa, qb] = [pa, pb].map(|pair| pair.map(u16::cast_signed));
        let mut packed = |half: &dyn Fn(usize) -> u16| {
            row.words([u32::from(half(0)) | u32::from(half(1)) << 16])
        };
        packed(&|at| pa[at].wrapping_add(pb[at]));
        packed(&|at| pa[at].wrapping_sub(pc[1 - at]));
        packed(&|at| pa[at].wrapping_mul(pb[0]));
        packed(&|at| pb[at].wrapping_mul(pc[at]).wrapping_add(pa[at]));
        packed(&|at| pa[at] << (pb[at] % 16));
        packed(&|at| pa[at] >> (pc[at] % 16));
        packed(&|at| (qa[at] >> (pb[at] % 16)) as u16);
        packed(&|at| pa[at].min(pb[at]));
        packed(&|at| qa[at].max(qb[at]) as u16);
        packed(&|at| qa[at].saturating_add(qb[at]) as u16);
        packed(&|at| pa[at].saturating_sub(pb[at]));
        packed(&|at| pa[at].wrapping_add(7));
        packed(&|at| pa[at].wrapping_add([9, 0][at]));
        packed(&|at| pc[at].wrapping_add([1000, 2000][at]));
        packed(&|at| pb[at].wrapping_sub(3));
        packed(&|at| {
            pa[at].wrapping_add(pb[at]) & 0xff | (pa[at] & 0xff00).wrapping_add(pb[at] & 0xff00)
        });
        packed(&|at| [wa, wb][at].min(0xffff) as u16);
        packed(&|at| ([wa, wb][at] as i32).clamp(-0x8000, 0x7fff) as u16);

        let over_bytes = |term: fn(u8, u8) -> i32| {
            (0..4)
                .map(|at| term(wa.to_le_bytes()[at], wb.to_le_bytes()[at]))
                .sum()
        };
        row.words([
            wc.wrapping_add_signed(over_bytes(|a, b| a.abs_diff(b).into())),
            wc.wrapping_add_signed(over_bytes(|a, b| i32::from(a) * i32::from(b))),
            (wc as i32).saturating_add(over_bytes(|a, b| i32::from(a as i8) * i32::from(b as i8)))
                as u32,
            wc.wrapping_add_signed(over_bytes(|a, b| i32::from(a as i8) * i32::from(b))),
        ]);
    });
}
