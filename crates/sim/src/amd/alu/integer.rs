//! What vector integer instructions compute, by their mnemonic less its unit.

use super::Context;
use super::value::{Class, Lane, Operation, Value, each};
use crate::amd::bits::{bit, join, low_bits, sign_extend};

/// An integer of at most 32 bits, on which `i64` arithmetic is exact.
trait Narrow: Value + Ord + Into<i64> {
    /// Wraps, or with `clamp` saturates.
    #[inline]
    fn fit(value: i64, clamp: bool) -> Self {
        let (least, greatest) = match Self::CLASS {
            Class::Signed(width) => (-1 << (width - 1), low_bits(width - 1) as i64),
            class => (0, low_bits(class.width()) as i64),
        };
        Self::from_word(if clamp {
            value.clamp(least, greatest)
        } else {
            value
        } as u64)
    }
}

impl Narrow for u16 {}
impl Narrow for i16 {}
impl Narrow for u32 {}
impl Narrow for i32 {}

pub(super) fn operation(name: &str, context: &Context) -> Option<Operation> {
    let clamp = context.modifiers.clamp;
    let by_type = match name.rsplit_once('_')? {
        (stem, "u16" | "b16") => of_type::<u16>(stem, clamp),
        (stem, "i16") => of_type::<i16>(stem, clamp),
        (stem, "u32" | "b32") => of_type::<u32>(stem, clamp),
        (stem, "i32") => of_type::<i32>(stem, clamp),
        _ => None,
    };
    by_type
        .or_else(|| with_carry(name, clamp))
        .or_else(|| multiplication(name, context))
        .or_else(|| bit_operation(name))
}

/// An operation that has one definition for 16 and 32 bits, signed and unsigned.
fn of_type<T: Narrow>(stem: &str, clamp: bool) -> Option<Operation> {
    let count = |count: T| count.word() % u64::from(T::CLASS.width());
    Some(match stem {
        "add" | "add_nc" => each(move |a: T, b: T| T::fit(a.into() + b.into(), clamp)).saturating(),
        "sub" | "sub_nc" => each(move |a: T, b: T| T::fit(a.into() - b.into(), clamp)).saturating(),
        "subrev" | "subrev_nc" => {
            each(move |a: T, b: T| T::fit(b.into() - a.into(), clamp)).saturating()
        }
        "mad" => {
            each(move |a: T, b: T, c: T| T::fit(a.into() * b.into() + c.into(), clamp)).saturating()
        }
        "mul_lo" => each(|a: T, b: T| T::from_word(a.word() * b.word())),
        "mul_hi" => each(|a: T, b: T| T::fit(a.into().wrapping_mul(b.into()) >> 32, false)),
        "min" => each(T::min),
        "max" => each(T::max),
        "min3" => each(|a: T, b: T, c: T| a.min(b).min(c)),
        "max3" => each(|a: T, b: T, c: T| a.max(b).max(c)),
        "minmax" => each(|a: T, b: T, c: T| a.min(b).max(c)),
        "maxmin" => each(|a: T, b: T, c: T| a.max(b).min(c)),
        "med3" => each(|a: T, b: T, c: T| c.clamp(a.min(b), a.max(b))),
        "mov" => each(|a: T| a),
        "cndmask" => each(|a: T, b: T, is_set: bool| if is_set { b } else { a }),
        "not" => each(|a: T| T::from_word(!a.word())),
        "and" => each(|a: T, b: T| T::from_word(a.word() & b.word())),
        "or" => each(|a: T, b: T| T::from_word(a.word() | b.word())),
        "xor" => each(|a: T, b: T| T::from_word(a.word() ^ b.word())),
        "lshlrev" => each(move |a: T, b: T| T::from_word(b.word() << count(a))),
        "lshrrev" | "ashrrev" => each(move |a: T, b: T| T::fit(b.into() >> count(a), false)),
        _ => return None,
    })
}

fn with_carry(name: &str, clamp: bool) -> Option<Operation> {
    let carried = move |exact: i64| (u32::fit(exact, clamp), exact >> 32 != 0);
    let add =
        move |a: u32, b: u32, carry: bool| carried(i64::from(a) + i64::from(b) + i64::from(carry));
    let sub = move |a: u32, b: u32, borrow: bool| {
        carried(i64::from(a) - i64::from(b) - i64::from(borrow))
    };
    let operation = match name {
        "add_co_u32" => each(move |a, b| add(a, b, false)),
        "sub_co_u32" => each(move |a, b| sub(a, b, false)),
        "subrev_co_u32" => each(move |a, b| sub(b, a, false)),
        "add_co_ci_u32" => each(add),
        "sub_co_ci_u32" => each(sub),
        "subrev_co_ci_u32" => each(move |a, b, borrow| sub(b, a, borrow)),
        _ => return None,
    };
    Some(operation.saturating())
}

/// The fields of `width` bits in a word.
fn fields(word: u32, width: u32, is_signed: bool) -> impl Iterator<Item = i64> {
    (0..32 / width).map(move |index| {
        let field = u64::from(word >> (index * width)) & low_bits(width);
        if is_signed {
            sign_extend(field, width)
        } else {
            field as i64
        }
    })
}

fn dot<T: Narrow>(width: u32, signed: [bool; 2], clamp: bool) -> Operation {
    each(move |a: u32, b: u32, c: T| {
        let pairs = fields(a, width, signed[0]).zip(fields(b, width, signed[1]));
        T::fit(pairs.map(|(a, b)| a * b).sum::<i64>() + c.into(), clamp)
    })
}

fn multiplication(name: &str, context: &Context) -> Option<Operation> {
    let clamp = context.modifiers.clamp;
    let u24 = |a: u32, b: u32| i64::from(a & 0xff_ffff) * i64::from(b & 0xff_ffff);
    let i24 = |a: i32, b: i32| i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8);
    let differences = |width: u32, skips_zero: bool| {
        each(move |a: u32, b: u32, c: u32| {
            let pairs = fields(a, width, false).zip(fields(b, width, false));
            let counted = pairs.filter(|&(_, b)| !skips_zero || b != 0);
            u32::fit(
                counted.map(|(a, b)| (a - b).abs()).sum::<i64>() + i64::from(c),
                clamp,
            )
        })
    };
    let operation = match name {
        "mul_u32_u24" => each(move |a, b| u32::fit(u24(a, b), clamp)),
        "mul_i32_i24" => each(move |a, b| i32::fit(i24(a, b), clamp)),
        "mul_hi_u32_u24" => each(move |a, b| (u24(a, b) >> 32) as u32),
        "mul_hi_i32_i24" => each(move |a, b| (i24(a, b) >> 32) as i32),
        "mad_u32_u24" => each(move |a, b, c: u32| u32::fit(u24(a, b) + i64::from(c), clamp)),
        "mad_i32_i24" => each(move |a, b, c: i32| i32::fit(i24(a, b) + i64::from(c), clamp)),
        "mad_u32_u16" => each(move |a: u16, b: u16, c: u32| {
            u32::fit(i64::from(a) * i64::from(b) + i64::from(c), clamp)
        }),
        "mad_i32_i16" => each(move |a: i16, b: i16, c: i32| {
            i32::fit(i64::from(a) * i64::from(b) + i64::from(c), clamp)
        }),
        "mad_u64_u32" if !clamp => {
            each(|a: u32, b: u32, c: u64| c.overflowing_add(u64::from(a) * u64::from(b)))
        }
        "mad_i64_i32" if !clamp => each(|a: i32, b: i32, c: i64| {
            let exact = i128::from(a) * i128::from(b) + i128::from(c);
            (exact as i64, exact < 0)
        }),
        "dot2_u32_u16" => dot::<u32>(16, [false; 2], clamp),
        "dot2_i32_i16" => dot::<i32>(16, [true; 2], clamp),
        "dot4_u32_u8" => dot::<u32>(8, [false; 2], clamp),
        "dot4_i32_i8" | "dot4c_i32_i8" => dot::<i32>(8, [true; 2], clamp),
        "dot4_i32_iu8" => dot::<i32>(8, [0, 1].map(|at| bit(context.modifiers.neg, at)), clamp),
        "sad_u8" => differences(8, false),
        "msad_u8" => differences(8, true),
        "sad_u16" => differences(16, false),
        "sad_u32" => differences(32, false),
        _ => return None,
    };
    Some(operation.saturating())
}

/// One byte of `v_perm_b32`.
fn permuted_byte(bytes: [u8; 8], selector: u8) -> u8 {
    match selector {
        0..8 => bytes[usize::from(selector)],
        8..12 => (bytes[usize::from(selector - 8) * 2 + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }
}

/// A count of bits, or -1 where the search found none.
pub(super) fn found(count: u32, width: u32) -> u32 {
    if count >= width { u32::MAX } else { count }
}

fn bit_operation(name: &str) -> Option<Operation> {
    let mask = |count: u32| low_bits(count % 32) as u32;
    let pair = |low: u16, high: u16| u32::from(low) | u32::from(high) << 16;
    let count_below = |first_lane: u32| {
        each(move |a: u32, b: u32, lane: Lane| {
            b.wrapping_add((a & (low_bits(lane.0) >> first_lane) as u32).count_ones())
        })
    };
    Some(match name {
        "xnor_b32" => each(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => each(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => each(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => each(|a: u32, b: u32, c: u32| a & b | c),
        "add3_u32" => each(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => each(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "lshl_or_b32" => each(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        "lshl_add_u32" => each(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        "add_lshl_u32" => each(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        "lshlrev_b64" => each(|a: u32, b: u64| b.wrapping_shl(a)),
        "lshrrev_b64" => each(|a: u32, b: u64| b.wrapping_shr(a)),
        "ashrrev_i64" => each(|a: u32, b: i64| b.wrapping_shr(a)),
        "bfe_u32" => each(move |a: u32, at: u32, count: u32| a.wrapping_shr(at) & mask(count)),
        "bfe_i32" => each(|a: i32, at: u32, count: u32| {
            sign_extend(a.wrapping_shr(at) as u64, count % 32) as i32
        }),
        "bfi_b32" => each(|a: u32, b: u32, c: u32| a & b | !a & c),
        "bfm_b32" => each(move |count: u32, at: u32| mask(count).wrapping_shl(at)),
        "bfrev_b32" => each(u32::reverse_bits),
        "alignbit_b32" => each(|a: u32, b: u32, c: u32| (join(b, a) >> (c % 32)) as u32),
        "alignbyte_b32" => each(|a: u32, b: u32, c: u32| (join(b, a) >> (c % 4 * 8)) as u32),
        "perm_b32" => each(|a: u32, b: u32, selectors: u32| {
            let bytes = join(b, a).to_le_bytes();
            u32::from_le_bytes(
                selectors
                    .to_le_bytes()
                    .map(|selector| permuted_byte(bytes, selector)),
            )
        }),
        "bcnt_u32_b32" => each(|a: u32, b: u32| b.wrapping_add(a.count_ones())),
        "mbcnt_lo_u32_b32" => count_below(0),
        "mbcnt_hi_u32_b32" => count_below(32),
        "clz_i32_u32" => each(|a: u32| found(a.leading_zeros(), 32)),
        "ctz_i32_b32" => each(|a: u32| found(a.trailing_zeros(), 32)),
        "cls_i32" => each(|a: i32| found((a ^ a >> 31).leading_zeros(), 32)),
        "cvt_i32_i16" => each(|a: i16| i32::from(a)),
        "cvt_u32_u16" => each(|a: u16| u32::from(a)),
        "cvt_pk_u16_u32" => {
            each(move |a: u32, b: u32| pair(u16::fit(a.into(), true), u16::fit(b.into(), true)))
        }
        "cvt_pk_i16_i32" => each(move |a: i32, b: i32| {
            pair(
                i16::fit(a.into(), true) as u16,
                i16::fit(b.into(), true) as u16,
            )
        }),
        "sat_pk_u8_i16" => each(|a: u32| {
            u16::from_le_bytes([a as i16, (a >> 16) as i16].map(|half| half.clamp(0, 255) as u8))
        }),
        _ => return None,
    })
}
