//! What floating-point instructions compute, by their mnemonic less its unit.
//!
//! Transcendentals are correctly rounded here, where the hardware may be off by a unit in the last
//! place. Their f64 forms keep only the single precision that the hardware promises.

use std::f64::consts::TAU;

use backend_aco::isa::{Condition, Generation};
use half::f16;
use rustc_apfloat::Round;

use super::Context;
use super::arithmetic::{Float, NEAREST};
use super::value::{Flush, Halves, Operation, Value, each};

pub(super) fn operation(name: &str, context: &Context) -> Option<Operation> {
    let by_width = match name.rsplit_once('_')? {
        (stem, "f16") => of_width::<f16>(stem, context),
        (stem, "f32") => of_width::<f32>(stem, context),
        (stem, "f64") => of_width::<f64>(stem, context),
        _ => None,
    };
    by_width
        .or_else(|| conversion(name, context))
        .or_else(|| cube(name))
}

pub(super) fn comparison<T: Value + PartialOrd>(condition: Condition) -> Operation {
    each(move |a: T, b: T| condition.holds(a.partial_cmp(&b)))
}

/// An operation that has one definition for all widths.
fn of_width<F: Float>(stem: &str, context: &Context) -> Option<Operation> {
    let round = context.mode.rounding(F::WIDTH);
    let exact = |function: fn(f64) -> f64| each(move |a: F| F::nearest(function(a.widen())));
    Some(match stem {
        "add" => each(move |a: F, b: F| F::sum(a, b, round)),
        "sub" => each(move |a: F, b: F| F::sum(a, b.negated(), round)),
        "subrev" => each(move |a: F, b: F| F::sum(b, a.negated(), round)),
        "mul" => each(move |a: F, b: F| F::product(a, b, round)),
        "fma" | "fmac" | "fmaak" | "fmamk" => each(move |a: F, b: F, c: F| F::fma(a, b, c, round)),
        "mad" | "mac" | "madak" | "madmk" => {
            each(move |a: F, b: F, c: F| mad(a, b, c, round)).flushing(Flush::Always)
        }
        "mul_dx9_zero" => each(move |a: F, b: F| {
            let is_zero = a.widen() == 0.0 || b.widen() == 0.0;
            if is_zero {
                F::from_word(0)
            } else {
                F::product(a, b, round)
            }
        }),
        "fma_dx9_zero" | "fmac_dx9_zero" if context.isa.generation() >= Generation::Gfx10_3 => {
            each(move |a: F, b: F, c: F| {
                if a.widen() == 0.0 || b.widen() == 0.0 {
                    c
                } else {
                    F::fma(a, b, c, round)
                }
            })
        }
        "floor" => exact(f64::floor),
        "ceil" => exact(f64::ceil),
        "trunc" => exact(f64::trunc),
        "rndne" => exact(f64::round_ties_even),
        "fract" => each(|a: F| {
            let fraction = F::nearest(a.widen() - a.widen().floor());
            // Just below an integer, the difference rounds up to 1.
            F::from_word(fraction.word() - u64::from(fraction.widen() == 1.0))
        }),
        "ldexp" if F::WIDTH == 16 => each(move |a: F, b: i16| a.ldexp(b.into(), round)),
        "ldexp" => each(move |a: F, b: i32| a.ldexp(b, round)),
        "frexp_mant" => each(|a: F| a.frexp().0),
        "frexp_exp_i16" => each(|a: F| a.frexp().1 as i16),
        "frexp_exp_i32" => each(|a: F| a.frexp().1),
        "cmp_class" | "cmpx_class" => {
            each(|a: F, classes: u32| classes >> class(a) & 1 != 0).flushing(Flush::Never)
        }
        "div_scale" => each(div_scale::<F>).flushing(Flush::Never),
        "div_fmas" => each(move |a: F, b: F, c: F, is_scaled: bool| {
            let up = c.biased_exponent() > F::BIAS;
            let exponent = if up {
                division_scale::<F>()
            } else {
                -division_scale::<F>()
            };
            if is_scaled {
                F::scaled_fma(a, b, c, exponent, round)
            } else {
                F::fma(a, b, c, round)
            }
        })
        .flushing(Flush::Never),
        "div_fixup" => each(div_fixup::<F>),
        _ => return selection::<F>(stem, context).or_else(|| transcendental::<F>(stem, context)),
    })
}

/// A multiply-add that rounds and flushes the product.
pub(super) fn mad<F: Float>(a: F, b: F, c: F, round: Round) -> F {
    F::sum(F::product(a, b, round).flushed(), c, round)
}

/// The lesser or greater of two numbers, with -0 below +0. One quiet NaN is ignored.
#[inline]
pub(in crate::amd) fn extreme<F: Float>(a: F, b: F, greatest: bool, ieee: bool) -> F {
    match a.partial_cmp(&b) {
        Some(order) if order.is_eq() && a.is_negative() != greatest => a,
        Some(order) if order.is_ne() && order.is_gt() == greatest => a,
        Some(_) => b,
        None if ieee && a.is_signalling() => a.quieted(),
        None if ieee && b.is_signalling() => b.quieted(),
        None if a.is_unordered() => b,
        None => a,
    }
}

fn selection<F: Float>(stem: &str, context: &Context) -> Option<Operation> {
    let (ieee, passes_nan) = (context.settings.ieee, stem.contains("imum"));
    let pick = move |a: F, b: F, greatest: bool| match (a, b) {
        (nan, _) | (_, nan) if passes_nan && nan.is_unordered() => nan.quieted(),
        _ => extreme(a, b, greatest, ieee),
    };
    let two = |greatest| each(move |a: F, b: F| pick(a, b, greatest));
    let three = |first, second| each(move |a: F, b: F, c: F| pick(pick(a, b, first), c, second));
    let operation = match stem.trim_end_matches("_num").replace("imum", "").as_str() {
        "min" => two(false),
        "max" => two(true),
        "min3" => three(false, false),
        "max3" => three(true, true),
        "minmax" => three(false, true),
        "maxmin" => three(true, false),
        "med3" => each(move |a: F, b: F, c: F| {
            let (low, high) = (pick(a, b, false), pick(a, b, true));
            if [a, b, c].into_iter().any(F::is_unordered) {
                return pick(low, c, false);
            }
            pick(low, pick(high, c, false), true)
        }),
        _ => return None,
    };
    let is_gfx8 = context.isa.generation() == Generation::Gfx8;
    Some(operation.flushing(if is_gfx8 { Flush::Never } else { Flush::ByMode }))
}

fn transcendental<F: Float>(stem: &str, context: &Context) -> Option<Operation> {
    /// gfx8 gives up on angles beyond 256 turns.
    fn limited(turns: f64) -> f64 {
        if turns.is_finite() && turns.abs() > 256.0 {
            0.0
        } else {
            turns
        }
    }
    fn sin(turns: f64) -> f64 {
        ((turns % 1.0) * TAU).sin()
    }
    fn cos(turns: f64) -> f64 {
        ((turns % 1.0) * TAU).cos()
    }
    let is_gfx8 = context.isa.generation() == Generation::Gfx8;
    let function: fn(f64) -> f64 = match stem {
        "rcp" | "rcp_iflag" => f64::recip,
        "rsq" => |a| a.sqrt().recip(),
        "sqrt" => f64::sqrt,
        "exp" => f64::exp2,
        "log" => f64::log2,
        "sin" if is_gfx8 => |a| sin(limited(a)),
        "cos" if is_gfx8 => |a| cos(limited(a)),
        "sin" => sin,
        "cos" => cos,
        _ => return None,
    };
    let operation = each(move |a: F| {
        let result = F::nearest(function(a.widen()));
        let is_rough = F::WIDTH == 64 && result.widen().is_normal();
        F::from_word(result.word() & if is_rough { !0 << 28 } else { !0 })
    });
    let always_flushes = F::WIDTH == 32 && !matches!(stem, "sin" | "cos");
    Some(operation.flushing(if always_flushes {
        Flush::Always
    } else {
        Flush::ByMode
    }))
}

/// The bit of `v_cmp_class`'s mask for a value.
fn class<F: Float>(value: F) -> u32 {
    let magnitude = match value.widen().abs() {
        nan if nan.is_nan() => return u32::from(!value.is_signalling()),
        0.0 => 0,
        _ if value.biased_exponent() == 0 => 1,
        f64::INFINITY => 3,
        _ => 2,
    };
    if value.is_negative() {
        5 - magnitude
    } else {
        6 + magnitude
    }
}

/// The power of two by which a division's operands are kept clear of overflow and denormals.
fn division_scale<F: Float>() -> i32 {
    if F::WIDTH == 64 { 128 } else { 64 }
}

/// Scales `value`, which is the numerator or the denominator, and says whether that scales the quotient.
fn div_scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let scale = division_scale::<F>();
    let scaled = |applies: bool, exponent| {
        if applies {
            value.ldexp(exponent, NEAREST)
        } else {
            value
        }
    };
    let is_tiny = |value: f64| F::nearest(value).biased_exponent() == 0;
    let (n, d) = (numerator.widen(), denominator.widen());
    let largest_gap = if F::WIDTH == 64 { 768 } else { 96 };
    if n == 0.0 || d == 0.0 {
        (F::nearest(f64::NAN), false)
    } else if numerator.biased_exponent() - denominator.biased_exponent() >= largest_gap {
        (scaled(value == denominator, scale), true)
    } else if is_tiny(d) {
        (scaled(true, scale), false)
    } else if is_tiny(d.recip()) {
        let is_quotient_tiny = is_tiny(n / d);
        (
            scaled(!is_quotient_tiny || value == denominator, -scale),
            is_quotient_tiny,
        )
    } else if is_tiny(n / d) {
        (scaled(value == numerator, scale), true)
    } else {
        (
            scaled(
                numerator.biased_exponent() <= F::FRACTION_BITS as i32 + 1,
                scale,
            ),
            false,
        )
    }
}

/// Replaces a quotient where the operands are special, and gives it its sign.
fn div_fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (n, d) = (numerator.widen(), denominator.widen());
    if n == 0.0 || d == 0.0 || !n.is_finite() || !d.is_finite() {
        return F::nearest(n / d);
    }
    let gap = numerator.biased_exponent() - denominator.biased_exponent();
    let magnitude = match quotient.widen().abs() {
        _ if gap < -(F::BIAS + F::FRACTION_BITS as i32) => 0.0,
        overflowed if overflowed.is_nan() => f64::INFINITY,
        magnitude => magnitude,
    };
    F::nearest(magnitude.copysign(n.signum() * d.signum()))
}

/// Rust's casts to integers saturate and turn NaN into zero, as the hardware does.
fn conversion(name: &str, context: &Context) -> Option<Operation> {
    fn to_float<T: Value + Into<f64>, F: Float>(round: Round) -> Operation {
        each(move |a: T| F::rounded(a.into(), round))
    }
    fn pair<F: Float>(convert: fn(f64) -> u16) -> Operation {
        each(move |a: F, b: F| u32::from(convert(a.widen())) | u32::from(convert(b.widen())) << 16)
    }
    let snorm = |a: f64| (a.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16;
    let unorm = |a: f64| (a * 65535.0).round_ties_even() as u16;
    let (single, other) = (context.mode.rounding(32), context.mode.rounding(16));
    let byte = |index: u32| each(move |a: u32| f32::from((a >> (8 * index)) as u8));
    let dot = |a: Halves, b: Halves| a.0.widen() * b.0.widen() + a.1.widen() * b.1.widen();
    Some(match name {
        "cvt_f16_f32" => to_float::<f32, f16>(other),
        "cvt_f16_i16" => to_float::<i16, f16>(other),
        "cvt_f16_u16" => to_float::<u16, f16>(other),
        "cvt_f32_f16" => to_float::<f16, f32>(NEAREST),
        "cvt_f32_f64" => to_float::<f64, f32>(other),
        "cvt_f32_i32" => to_float::<i32, f32>(single),
        "cvt_f32_u32" => to_float::<u32, f32>(single),
        "cvt_f64_f32" => to_float::<f32, f64>(NEAREST),
        "cvt_f64_i32" => to_float::<i32, f64>(NEAREST),
        "cvt_f64_u32" => to_float::<u32, f64>(NEAREST),
        "cvt_hi_f32_f16" => each(|a: Halves| a.1.to_f32()),
        "cvt_f32_ubyte0" => byte(0),
        "cvt_f32_ubyte1" => byte(1),
        "cvt_f32_ubyte2" => byte(2),
        "cvt_f32_ubyte3" => byte(3),
        "cvt_off_f32_i4" => each(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        "cvt_i16_f16" => each(|a: f16| a.to_f32() as i16),
        "cvt_u16_f16" => each(|a: f16| a.to_f32() as u16),
        "cvt_i32_f32" => each(|a: f32| a as i32),
        "cvt_u32_f32" => each(|a: f32| a as u32),
        "cvt_i32_f64" => each(|a: f64| a as i32),
        "cvt_u32_f64" => each(|a: f64| a as u32),
        "cvt_floor_i32_f32" => each(|a: f32| a.floor() as i32),
        "cvt_nearest_i32_f32" => each(|a: f32| (a + 0.5).floor() as i32),
        "cvt_pk_rtz_f16_f32" => each(|a: f32, b: f32| {
            let truncated = |value: f32| f16::rounded(value.into(), Round::TowardZero);
            Halves(truncated(a), truncated(b))
        }),
        "cvt_pk_norm_i16_f32" => pair::<f32>(snorm),
        "cvt_pk_norm_u16_f32" => pair::<f32>(unorm),
        "cvt_pk_norm_i16_f16" => pair::<f16>(snorm),
        "cvt_pk_norm_u16_f16" => pair::<f16>(unorm),
        "cvt_pk_i16_f32" => pair::<f32>(|a| a as i16 as u16),
        "cvt_pk_u16_f32" => pair::<f32>(|a| a as u16),
        "cvt_pk_u8_f32" => each(|a: f32, index: u32, word: u32| {
            let mut bytes = word.to_le_bytes();
            bytes[index as usize % 4] = a.round_ties_even() as u8;
            u32::from_le_bytes(bytes)
        }),
        "pack_b32_f16" => each(Halves),
        "dot2_f32_f16" | "dot2acc_f32_f16" => {
            each(move |a, b, c: f32| f32::nearest(dot(a, b) + c.widen()))
        }
        "dot2_f16_f16" => each(move |a, b, c: f16| f16::nearest(dot(a, b) + c.widen())),
        _ => return None,
    })
}

/// Projects a direction on a cube: the face, two coordinates on it, and twice the major axis.
fn cube(name: &str) -> Option<Operation> {
    let part = ["cubeid_f32", "cubesc_f32", "cubetc_f32", "cubema_f32"];
    let part = part.iter().position(|&known| known == name)?;
    Some(each(move |x: f32, y: f32, z: f32| {
        let projected = if z.abs() >= x.abs() && z.abs() >= y.abs() {
            if z < 0.0 {
                [5.0, -x, -y, 2.0 * z]
            } else {
                [4.0, x, -y, 2.0 * z]
            }
        } else if y.abs() >= x.abs() {
            if y < 0.0 {
                [3.0, x, -z, 2.0 * y]
            } else {
                [2.0, x, z, 2.0 * y]
            }
        } else if x < 0.0 {
            [1.0, z, -y, 2.0 * x]
        } else {
            [0.0, -z, -y, 2.0 * x]
        };
        projected[part]
    }))
}
