//! `kernels/float.cl` and `kernels/flushed.cl`.

use half::f16;
use ir_core::Type;
use ir_core::float::{
    decode, encode, encode_toward_zero, exponent_bias, exponent_mask, flush, fraction_bits,
};

use super::{Case, Expected, Row, cases, check, check_both};

/// Floats near 1, of any size, and special, but no signalling NaN and no -0: C leaves open what
/// minimum and maximum make of those.
fn float(ty: Type, bits: u64) -> u64 {
    const SPECIAL: [f64; 8] = [
        0.0,
        1.0,
        -1.0,
        0.5,
        2.5,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let any = bits.rotate_left(23) & ty.mask();
    match bits >> 60 {
        0..2 => encode(ty, SPECIAL[bits as usize % 8]),
        2 => any & !exponent_mask(ty) | 1,
        3..7 if decode(ty, any).is_normal() => any,
        _ => {
            any & !exponent_mask(ty)
                | (exponent_bias(ty) as u64 - 4 + bits % 12) << fraction_bits(ty)
        }
    }
}

fn floats(ty: Type) -> Vec<Case> {
    cases(|bits| float(ty, bits))
}

/// `ARITHMETIC` in the kernel, on values that are exact as doubles.
fn arithmetic(row: &mut Row, ty: Type, [a, b, c]: [f64; 3]) {
    let round = |value: f64| decode(ty, encode(ty, value));
    let fma = |a: f64, b: f64, c: f64| match ty {
        Type::I32 => (a as f32).mul_add(b as f32, c as f32).into(),
        _ => a.mul_add(b, c),
    };
    let mut put = |values: &[f64]| row.floats(ty.bits(), values.iter().copied().map(round));
    put(&[
        a + b,
        a - c,
        a * b,
        fma(a, b, c),
        fma(-b, c.abs(), a),
        fma(a, 3.5, c),
        fma(a, c, -7.25),
    ]);
    put(&[round(b * 0.5) - 4.0, a / b, a.min(b)]);
    put(&[
        if a == 0.0 && c == 0.0 { 0.0 } else { a.max(-c) },
        b.max(c).max(round(a + 1.0)),
    ]);
    put(&[
        if b + c > 0.0 { (b + c).min(1.0) } else { 0.0 },
        if a < c { -b } else { c.abs() },
    ]);
    put(&[a.floor(), a.ceil(), a.trunc(), a.round_ties_even()]);
    let is_unordered = a.is_nan() || b.is_nan();
    let comparisons = [
        a < b,
        a <= b,
        a == b,
        a != b,
        a <= b || is_unordered,
        a < b || is_unordered,
        is_unordered,
        a != b && !is_unordered,
    ];
    row.words([comparisons
        .into_iter()
        .rev()
        .fold(0, |bits, holds| bits << 1 | u32::from(holds))]);
}

/// `fract`, `ldexp` and the two halves of `frexp`.
fn decomposition(row: &mut Row, ty: Type, a: f64, exponent: i32) {
    let round = |value: f64| decode(ty, encode(ty, value));
    let below_one = decode(ty, encode(ty, 1.0) - 1);
    let fraction = round(a - a.floor());
    let (mut mantissa, mut power) = (a, 0);
    while a.is_finite() && a != 0.0 && !(0.5..1.0).contains(&mantissa.abs()) {
        (mantissa, power) = if mantissa.abs() < 0.5 {
            (mantissa * 2.0, power - 1)
        } else {
            (mantissa / 2.0, power + 1)
        };
    }
    row.floats(
        ty.bits(),
        [
            if fraction == 1.0 { below_one } else { fraction },
            round(a * 2f64.powi(exponent)),
            mantissa,
        ],
    );
    row.words([power as u32]);
}

/// Whether a value that is no NaN is in one of the classes of a mask.
fn is_in_class(ty: Type, bits: u64, mask: u64) -> u32 {
    let value = decode(ty, bits);
    let from_zero = match value.abs() {
        0.0 => 0,
        f64::INFINITY => 3,
        _ => 2 - u32::from(flush(ty, bits) != bits),
    };
    let class = if value.is_sign_negative() {
        5 - from_zero
    } else {
        6 + from_zero
    };
    u32::from(!value.is_nan() && mask >> class & 1 != 0)
}

/// The two clamped conversions to integers. C's minimum and maximum drop a NaN.
fn clamped(a: f64, b: f64, [signed, unsigned]: [f64; 2]) -> [u32; 2] {
    [
        a.max(-signed).min(signed) as i32 as u32,
        b.abs().min(unsigned) as u32,
    ]
}

#[test]
fn single_precision() {
    const TY: Type = Type::I32;
    check_both("float32", &floats(TY), |row, case| {
        let ([a, b, c], [wa, wb, wc]) = (
            case.map(|bits| decode(TY, bits)),
            case.map(|bits| bits as u32),
        );
        let single = |value: f64| f64::from(value as f32);
        let half = |bits: u32| f16::from_bits(bits as u16).to_f64();
        arithmetic(row, TY, [a, b, c]);
        let has_nan = a.is_nan() || b.is_nan() || c.is_nan();
        row.floats(
            32,
            [
                single(a.sqrt()),
                if has_nan {
                    a.min(b).min(c)
                } else {
                    c.clamp(a.min(b), a.max(b))
                },
            ],
        );
        decomposition(row, TY, a, (wb as i8).into());
        row.words([is_in_class(TY, case[0], case[1])]);
        row.floats(
            32,
            [f64::from(wa as i32), wa.into(), (wa >> 8 & 0xff).into()].map(single),
        );
        row.words(clamped(a, b, [1e9, 4e9]));
        row.floats(16, [f16::from_f32(a as f32).into()]);
        row.floats(32, [half(wa >> 16)]);
        row.floats(64, [a]);
        let mut pair =
            |half: fn(f64) -> u16| row.words([u32::from(half(a)) | u32::from(half(b)) << 16]);
        pair(|value| encode_toward_zero(Type::I16, value, 0.0) as u16);
        pair(|value| (value * 32767.0).clamp(-32767.0, 32767.0).round_ties_even() as i16 as u16);
        pair(|value| (value * 65535.0).round_ties_even() as u16);
        row.floats(
            32,
            [(half(wb) as f32)
                .mul_add(half(wc >> 16) as f32, a as f32)
                .into()],
        );
        let x = f64::from(wa & 0xffff) / 4096.0 + 0.125;
        for value in [
            x.recip(),
            x.sqrt().recip(),
            x.exp2(),
            x.log2(),
            x.sin(),
            x.cos(),
        ] {
            row.0
                .push(Expected::Float(32, value, 3e-6 * value.abs().max(1.0)));
        }
    });
}

#[test]
fn half_precision() {
    const TY: Type = Type::I16;
    let pairs = cases(|bits| float(TY, bits) | float(TY, bits.rotate_left(31)) << 16);
    check_both("halves", &pairs, |row, case| {
        let [pa, pb, pc] = case.map(|bits| [decode(TY, bits), decode(TY, bits >> 16)]);
        let (a, b, c) = (pa[0], pb[1], pc[0]);
        let round = |value: f64| decode(TY, encode(TY, value));
        arithmetic(row, TY, [a, b, c]);
        decomposition(row, TY, a, case[1] as i32 >> 27);
        row.floats(
            16,
            [f64::from(case[0] as i16), f64::from(case[1] as u16)].map(round),
        );
        row.words(clamped(a, b, [999.0, 60000.0]));
        row.floats(16, [a.sqrt(), a.recip()].map(round));
        let mut packed = |half: &dyn Fn(usize) -> f64| {
            row.0
                .push(Expected::Halves([0, 1].map(|at| round(half(at)))))
        };
        packed(&|at| pa[at] + pb[at]);
        packed(&|at| pa[at] * -pc[1 - at]);
        packed(&|at| pa[at].mul_add(pb[0], pc[at]));
        packed(&|at| pa[at].min(pb[at]));
        packed(&|at| pa[at] * 2.0);
        packed(&|at| pb[at] + [3.0, 5.0][at]);
        packed(&|at| [pb[0] + c, pa[1] * c][at]);
    });
}

#[test]
fn double_precision() {
    const TY: Type = Type::I64;
    let cases = floats(TY);
    check("float64_vector", &cases, |row, _, index| {
        let ([a, b, c], [wa, wb, _]) = (cases[index].map(f64::from_bits), cases[index]);
        arithmetic(row, TY, [a, b, c]);
        row.floats(64, [a.sqrt()]);
        decomposition(row, TY, a, (wb as i8).into());
        row.words([is_in_class(TY, wa, wb)]);
        row.floats(64, [(wa as i32).into(), (wa as u32).into()]);
        row.floats(32, [(a as f32).into()]);
        row.words(clamped(a, b, [1e9, 4e9]));
    });
}

#[test]
fn denormals_are_flushed_if_the_descriptor_says_so() {
    let cases = floats(Type::I32);
    let flushed = |value: f32| {
        if value.is_subnormal() {
            0f32.copysign(value)
        } else {
            value
        }
    };
    check("flushed_vector", &cases, |row, _, index| {
        let [wa, wb, _] = cases[index];
        let [a, b, c] = cases[index].map(|bits| flushed(f32::from_bits(bits as u32)));
        let quotient = f32::from(wa as u16) / (f32::from(wb as u8) + 1.0);
        let mad = |a: f32, b: f32, c: f32| flushed(a * b) + c;
        let results = [
            a + b,
            a * c,
            mad(a, b, c),
            mad(b, c, 9.5),
            mad(b, 9.5, a),
            a.mul_add(b, c),
            quotient,
            b - c,
        ];
        row.floats(32, results.map(|result| flushed(result).into()));
    });
}
