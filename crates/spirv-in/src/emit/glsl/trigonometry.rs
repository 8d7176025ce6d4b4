//! The inverse and hyperbolic functions, from the IR's basic operations.
//!
//! Vulkan allows thousands of ULP here. These stay within a few where the operations that they use
//! do, which costs a polynomial near zero, where the textbook formulas cancel.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use ir_core::{Builder, Strictness, Type, Value};

use crate::emit::arithmetic::copy_sign;
use crate::emit::conversions::float_resize;

/// Minimax fits of `(f(x) / x - 1) / x²` in `x²`, lowest power first: `atan` up to 1, `asin` up
/// to 0.5, `sinh` up to 1, and `asinh` and `atanh` up to 0.5.
const ATAN: [f64; 8] = [
    -3.33331527e-01,
    1.99937725e-01,
    -1.42110526e-01,
    1.06659925e-01,
    -7.55218527e-02,
    4.32114832e-02,
    -1.63676747e-02,
    2.92062375e-03,
];
const ASIN: [f64; 5] = [
    1.66667525e-01,
    7.49529717e-02,
    4.54704413e-02,
    2.41791641e-02,
    4.21669487e-02,
];
const SINH: [f64; 3] = [1.66667160e-01, 8.33028340e-03, 2.03722222e-04];
const ASINH: [f64; 5] = [
    -1.66666436e-01,
    7.49865203e-02,
    -4.43845020e-02,
    2.81690446e-02,
    -1.32373811e-02,
];
const ATANH: [f64; 5] = [
    3.33337301e-01,
    1.99782142e-01,
    1.46691740e-01,
    8.24353716e-02,
    1.81743114e-01,
];

/// Evaluates `function` in f32, whatever the width of `x`.
pub(super) fn in_f32(
    b: &mut Builder,
    x: Value,
    function: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let wide = float_resize(b, x, Type::I32);
    let result = function(b, wide);
    float_resize(b, result, b.ty(x))
}

/// `x + x * square * P(square)`
fn odd_series(b: &mut Builder, x: Value, square: Value, coefficients: &[f64]) -> Value {
    let (&highest, lower) = coefficients.split_last().expect("a series has a term");
    let highest = b.float(Type::I32, highest);
    let sum = lower.iter().rfold(highest, |sum, &coefficient| {
        b.ffma(sum, square, coefficient)
    });
    let cube = b.fmul(x, square);
    b.ffma(sum, cube, x)
}

/// An odd function that is a series below `limit`, and `far` of the magnitude from there on.
fn odd_function(
    b: &mut Builder,
    x: Value,
    (limit, series): (f64, &[f64]),
    far: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let (magnitude, square) = (b.fabs(x), b.fmul(x, x));
    let (near, far) = (odd_series(b, magnitude, square, series), far(b, magnitude));
    let is_near = b.flt(magnitude, limit);
    let result = b.select(is_near, near, far);
    copy_sign(b, result, x)
}

/// `whole - angle` where `condition` holds, and `angle` elsewhere.
fn mirrored(b: &mut Builder, condition: Value, whole: f64, angle: Value) -> Value {
    let rest = b.fsub(whole, angle);
    b.select(condition, rest, angle)
}

pub(super) fn tan(b: &mut Builder, x: Value) -> Value {
    let (sine, cosine) = (b.fsin(x), b.fcos(x));
    b.fdiv(sine, cosine)
}

pub(super) fn atan(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.fabs(x);
    let (inverse, is_steep) = (b.frcp(magnitude), b.flt(1.0, magnitude));
    let slope = b.select(is_steep, inverse, magnitude);
    let angle = first_quadrant(b, slope, is_steep);
    copy_sign(b, angle, x)
}

fn first_quadrant(b: &mut Builder, slope: Value, is_steep: Value) -> Value {
    let square = b.fmul(slope, slope);
    let angle = odd_series(b, slope, square, &ATAN);
    mirrored(b, is_steep, FRAC_PI_2, angle)
}

/// The result, or NaN outside the domain if the instruction must mind NaNs.
fn nan_unless(
    b: &mut Builder,
    result: Value,
    in_domain: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    if !b.strictness.contains(Strictness::SPECIALS) {
        return result;
    }
    let in_domain = in_domain(b);
    b.select(in_domain, result, f64::NAN)
}

/// `shorter / longer`, for any magnitudes.
fn slope(b: &mut Builder, shorter: Value, longer: Value) -> Value {
    // A division holds only for divisors up to 2^126.
    let (is_huge, quarter) = (b.flt(2f64.powi(126), longer), b.float(Type::I32, 0.25));
    let scale = b.select(is_huge, quarter, 1.0);
    let (dividend, divisor) = (b.fmul(shorter, scale), b.fmul(longer, scale));
    // The origin gives an angle of zero, as in C.
    let divisor = b.fmax(divisor, f64::from(f32::MIN_POSITIVE));
    let quotient = b.fdiv(dividend, divisor);
    match b.strictness.contains(Strictness::SPECIALS) {
        // Two infinities give NaN, which a minimum drops.
        true => b.fmin(quotient, 1.0),
        false => quotient,
    }
}

pub(super) fn atan2(b: &mut Builder, y: Value, x: Value) -> Value {
    let x = float_resize(b, x, Type::I32);
    in_f32(b, y, |b, y| {
        let (rise, run) = (b.fabs(y), b.fabs(x));
        let (shorter, longer) = (b.fmin(rise, run), b.fmax(rise, run));
        let (slope, is_steep) = (slope(b, shorter, longer), b.flt(run, rise));
        let angle = first_quadrant(b, slope, is_steep);
        let is_behind = b.slt(x, 0);
        let angle = mirrored(b, is_behind, PI, angle);
        let angle = copy_sign(b, angle, y);
        // The minimum and the maximum have dropped any NaN.
        nan_unless(b, angle, |b| {
            let sum = b.fadd(rise, run);
            b.feq(sum, sum)
        })
    })
}

/// Whether `|x|` is above 0.5, and then `acos |x| / 2`, or else `asin |x|`.
fn reduced_asin(b: &mut Builder, x: Value) -> (Value, Value) {
    let magnitude = b.fabs(x);
    let is_large = b.flt(0.5, magnitude);
    let (small_square, large_square) = (b.fmul(x, x), b.ffma(magnitude, -0.5, 0.5));
    let root = b.fsqrt(large_square);
    let square = b.select(is_large, large_square, small_square);
    let argument = b.select(is_large, root, magnitude);
    (is_large, odd_series(b, argument, square, &ASIN))
}

pub(super) fn asin(b: &mut Builder, x: Value) -> Value {
    let (is_large, angle) = reduced_asin(b, x);
    let large = b.ffma(angle, -2.0, FRAC_PI_2);
    let angle = b.select(is_large, large, angle);
    copy_sign(b, angle, x)
}

pub(super) fn acos(b: &mut Builder, x: Value) -> Value {
    let (is_large, angle) = reduced_asin(b, x);
    let (large, small) = (b.fadd(angle, angle), b.fsub(FRAC_PI_2, angle));
    let (angle, is_behind) = (b.select(is_large, large, small), b.flt(x, 0.0));
    mirrored(b, is_behind, PI, angle)
}

/// `(e^x + sign * e^-x) / 2`
fn half_exponentials(b: &mut Builder, x: Value, sign: f64) -> Value {
    let growing = b.fexp(x);
    let (half, shrinking) = (b.fmul(growing, 0.5), b.frcp(growing));
    b.ffma(shrinking, 0.5 * sign, half)
}

pub(super) fn sinh(b: &mut Builder, x: Value) -> Value {
    odd_function(b, x, (1.0, &SINH), |b, x| half_exponentials(b, x, -1.0))
}

pub(super) fn cosh(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.fabs(x);
    half_exponentials(b, magnitude, 1.0)
}

/// `ln(x + sqrt(x² + one))`, without overflow in the square.
fn area(b: &mut Builder, x: Value, one: f64) -> Value {
    let radicand = b.ffma(x, x, one);
    let root = b.fsqrt(radicand);
    let (sum, is_huge) = (b.fadd(x, root), b.flt(8192.0, x));
    let argument = b.select(is_huge, x, sum);
    let logarithm = b.flog(argument);
    let doubled = b.fadd(logarithm, LN_2);
    b.select(is_huge, doubled, logarithm)
}

pub(super) fn asinh(b: &mut Builder, x: Value) -> Value {
    odd_function(b, x, (0.5, &ASINH), |b, x| area(b, x, 1.0))
}

pub(super) fn acosh(b: &mut Builder, x: Value) -> Value {
    // Near 1 this is `asinh(sqrt(x² - 1))`.
    let square = b.ffma(x, x, -1.0);
    let root = b.fsqrt(square);
    let (near, far) = (odd_series(b, root, square, &ASINH), area(b, x, -1.0));
    let is_near = b.flt(square, 0.25);
    let result = b.select(is_near, near, far);
    nan_unless(b, result, |b| b.fle(1.0, x))
}

pub(super) fn atanh(b: &mut Builder, x: Value) -> Value {
    odd_function(b, x, (0.5, &ATANH), |b, x| {
        let (above, below) = (b.fadd(1.0, x), b.fsub(1.0, x));
        let ratio = b.fdiv(above, below);
        let logarithm = b.flog(ratio);
        b.fmul(logarithm, 0.5)
    })
}
