//! Exponentials, logarithms and trigonometry in f32, from multiply-adds and integer ops.
//!
//! Each reduces its argument to a short interval and evaluates a polynomial there. The
//! coefficients are minimax fits of the relative error, highest power first.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, TAU};

use ir_core::{Builder, Inst, Op, Strictness, Type, Value, build};

const WORD: Type = Type::I32;
const SIGN: u32 = 1 << 31;
const FRACTION_BITS: u32 = 23;

/// `(2^r - 1) / r` for `|r| <= 1/2`.
const EXP2: [f64; 6] = [
    0.000_153_531_54,
    0.001_339_913_2,
    0.009_618_44,
    0.055_503_32,
    0.240_226_48,
    LN_2,
];
/// `(sin(r) / r - 1) / z` and `(cos(r) - 1) / z`, in `z = r^2`, for `|r| <= pi/4`.
const SINE: [f64; 3] = [-0.000_195_108_4, 0.008_332_131, -0.166_666_54];
const COSINE: [f64; 4] = [2.438_225_2e-5, -0.001_388_667_8, 0.041_666_62, -0.5];
/// `(tanh(x) / x - 1) / z`, in `z = x^2`, for `|x| <` [`SMALL_TANH`].
const TANH: [f64; 5] = [
    -0.005_717_044_7,
    0.020_650_586,
    -0.053_743_497,
    0.133_314_91,
    -0.333_332_84,
];
const SMALL_TANH: f64 = 0.625;
/// Two to any power beyond this is zero or infinity.
const POWER_LIMIT: f64 = 160.0;

/// The lowering that the optimiser offers each missing op to.
pub(crate) fn lower(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let function: fn(&mut Builder, [Value; 3]) -> Value = match inst.op {
        _ if inst.ty != WORD => return None,
        Op::FExp2 => |b, [x, ..]| exp2(b, x),
        Op::FExp => |b, [x, ..]| exp(b, x),
        Op::FLog2 => |b, [x, ..]| Logarithm::new(b, x).sum(b),
        Op::FLog => |b, [x, ..]| build!(b, (fmul (flog2 x) LN_2)),
        Op::FPow => |b, [x, y, _]| pow(b, x, y),
        Op::FSin => |b, [x, ..]| sine(b, x, 0),
        Op::FCos => |b, [x, ..]| sine(b, x, 1),
        Op::FSinTurns => |b, [x, ..]| build!(b, (fsin (fmul (fsub x (fround x)) TAU))),
        Op::FCosTurns => |b, [x, ..]| build!(b, (fcos (fmul (fsub x (fround x)) TAU))),
        Op::FTanh => |b, [x, ..]| tanh(b, x),
        _ => return None,
    };
    // The steps depend on how each one rounds.
    let outer = std::mem::replace(&mut b.strictness, Strictness::all());
    let result = function(b, inst.args);
    b.strictness = outer;
    Some(result)
}

/// A constant as a sum of floats, each holding what those before it lost.
pub(crate) fn split<const N: usize>(mut rest: f64) -> [f64; N] {
    std::array::from_fn(|_| {
        let part = f64::from(rest as f32);
        rest -= part;
        part
    })
}

/// Horner's rule in `x^2`, on pairs of terms, halves the chain of dependent steps.
fn polynomial(b: &mut Builder, x: Value, coefficients: &[f64]) -> Value {
    let square = b.fmul(x, x);
    let (highest, pairs) = coefficients.as_rchunks();
    let mut sum = highest.first().map(|&highest| b.float(WORD, highest));
    for &[slope, constant] in pairs {
        let pair = b.ffma(x, slope, constant);
        sum = Some(sum.map_or(pair, |sum| b.ffma(sum, square, pair)));
    }
    sum.expect("there is a coefficient")
}

/// Unlike a minimum and a maximum, this keeps NaN.
fn clamp(b: &mut Builder, x: Value, limit: f64) -> Value {
    let x = build!(b, (select (flt x {-limit}) {-limit} x));
    build!(b, (select (flt limit x) limit x))
}

/// `2^(whole + rest)`. Scaling in two steps reaches denormals and infinity.
fn power_of_two(b: &mut Builder, whole: Value, rest: Value) -> Value {
    let series = polynomial(b, rest, &EXP2);
    let near_one = b.ffma(series, rest, 1.0);
    let exponent = b.f_to_s(whole, WORD);
    let half = b.sshr(exponent, 1);
    let scaled = build!(b, (iadd near_one (shl half FRACTION_BITS)));
    build!(b, (fmul scaled (shl (iadd (isub exponent half) 127) FRACTION_BITS)))
}

fn exp2(b: &mut Builder, x: Value) -> Value {
    let x = clamp(b, x, POWER_LIMIT);
    let whole = b.fround(x);
    let rest = b.fsub(x, whole);
    power_of_two(b, whole, rest)
}

fn exp(b: &mut Builder, x: Value) -> Value {
    let [high, low] = split(LOG2_E);
    let x = clamp(b, x, POWER_LIMIT * LN_2);
    let whole = build!(b, (fround (fmul x high)));
    let rest = build!(b, (ffma x low (ffma x high (fneg whole))));
    power_of_two(b, whole, rest)
}

/// A logarithm to base 2 in three parts, which together have about 30 good bits.
struct Logarithm {
    /// Infinite or NaN where the logarithm is.
    whole: Value,
    high: Value,
    low: Value,
}

impl Logarithm {
    /// With the mantissa `m` between `sqrt(1/2)` and `sqrt(2)` and `s = (m - 1) / (m + 1)`, the
    /// natural logarithm is `2 atanh(s)`, whose series converges quickly.
    fn new(b: &mut Builder, x: Value) -> Self {
        const BOOST: f64 = 24.0;
        let is_tiny = b.flt(x, f64::from(f32::MIN_POSITIVE));
        let normal = build!(b, (select is_tiny (fmul x {BOOST.exp2()}) x));
        let exponent = build!(b, (sshr (isub normal {std::f32::consts::FRAC_1_SQRT_2.to_bits()}) FRACTION_BITS));
        let f = build!(b, (fsub (isub normal (shl exponent FRACTION_BITS)) 1.0));
        let inverse = build!(b, (fdiv 1.0 (fadd f 2.0)));
        let s = b.fmul(f, inverse);
        let s_error = build!(b, (fmul (ffma (fneg s) f (ffma s {-2.0} f)) inverse));
        let [scale, scale_error] = split(2.0 * LOG2_E);
        let z = b.fmul(s, s);
        let series = polynomial(
            b,
            z,
            &[11.0, 9.0, 7.0, 5.0, 3.0].map(|divisor| 2.0 * LOG2_E / divisor),
        );
        let high = b.fmul(s, scale);
        let lost = build!(b, (ffma s_error (ffma z scale scale) (ffma s scale (fneg high))));
        let low = build!(b, (ffma s (ffma series z scale_error) lost));

        let whole = build!(b, (fsub (s_to_f exponent WORD) (select is_tiny BOOST 0.0)));
        let whole = build!(b, (select (flt x {f64::INFINITY}) whole x));
        let whole = build!(b, (select (fle x 0.0) (select (feq x 0.0) {f64::NEG_INFINITY} {f64::NAN}) whole));
        Self { whole, high, low }
    }

    fn sum(&self, b: &mut Builder) -> Value {
        build!(b, (fadd {self.whole} (fadd {self.high} {self.low})))
    }
}

fn pow(b: &mut Builder, x: Value, y: Value) -> Value {
    let log = Logarithm::new(b, x);
    let head = log.sum(b);
    let tail = build!(b, (fadd (fadd (fsub {log.whole} head) {log.high}) {log.low}));
    let power = b.fmul(y, head);
    let limited = clamp(b, power, POWER_LIMIT);
    let whole = b.fround(limited);
    let rest = build!(b, (ffma y tail (ffma y head (fneg whole))));
    let rest = build!(b, (select (flt POWER_LIMIT (fabs power)) 0.0 rest));
    let result = power_of_two(b, whole, rest);
    build!(b, (select (feq y 0.0) 1.0 result))
}

/// The sine of `x` plus some quarter turns. A sine and a cosine of one angle share most of this.
fn sine(b: &mut Builder, x: Value, quarters: u32) -> Value {
    // What an f64 lacks of pi/2.
    const TAIL: f64 = 6.123_233_995_736_766e-17;
    let [first, second, third] = split(FRAC_PI_2);
    let turns = build!(b, (fround (fmul x FRAC_2_PI)));
    let rough = [first, second]
        .iter()
        .fold(x, |r, part| b.ffma(turns, -part, r));
    let r = b.ffma(turns, -(third + TAIL), rough);
    // Far from zero the number of turns is off, and the result must still be at most 1.
    let (r, z) = (clamp(b, r, 1.0), b.fmul(rough, rough));
    let z = build!(b, (select (flt 1.0 z) 1.0 z));
    let (odd, even) = (polynomial(b, z, &SINE), polynomial(b, z, &COSINE));
    let [sine, cosine] = [build!(b, (ffma (fmul r z) odd r)), b.ffma(even, z, 1.0)];
    let quadrant = build!(b, (iadd (f_to_s turns WORD) quarters));
    build!(b, (xor (select (slt (shl quadrant 31) 0) cosine sine) (and (shl quadrant 30) SIGN)))
}

fn tanh(b: &mut Builder, x: Value) -> Value {
    let (size, z) = (b.fabs(x), b.fmul(x, x));
    let series = polynomial(b, z, &TANH);
    let small = build!(b, (ffma (fmul series z) size size));
    let large = build!(b, (fsub 1.0 (fdiv 2.0 (fadd (fexp (fadd size size)) 1.0))));
    build!(b, (or (select (flt size SMALL_TANH) small large) (and x SIGN)))
}
