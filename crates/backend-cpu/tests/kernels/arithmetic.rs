//! The functions that are computed in software.

use ir_core::float::Rounding;
use ir_core::{Builder, Op, Type, Value, build};

use crate::{input, kernel, output, push_constant, run};

/// Applies an op to pairs of words, a pair to each lane.
fn apply(pairs: &[[u32; 2]], op: impl FnOnce(&mut Builder, Value, Value) -> Value) -> Vec<u32> {
    let kernel = kernel(64, |b| {
        let id = b.global_id(0);
        let [x, y] = [0, 1].map(|half| {
            let index = build!(b, (iadd (shl id 1) half));
            input(b, index)
        });
        let result = op(b, x, y);
        output(b, id, result);
    });
    run(
        &kernel,
        pairs.len().div_ceil(64) as u32,
        &[],
        pairs.as_flattened(),
        pairs.len(),
    )
}

fn assert_within(
    ulps: f64,
    op: Op,
    exact: impl Fn(f64, f64) -> f64,
    arguments: impl Iterator<Item = [f32; 2]>,
) {
    assert_rounded_within(Rounding::Nearest, ulps, op, exact, arguments);
}

fn assert_rounded_within(
    rounding: Rounding,
    ulps: f64,
    op: Op,
    exact: impl Fn(f64, f64) -> f64,
    arguments: impl Iterator<Item = [f32; 2]>,
) {
    let pairs: Vec<_> = arguments.map(|pair| pair.map(f32::to_bits)).collect();
    let arity = op.arity().unwrap();
    let results = apply(&pairs, |b, x, y| {
        b.env_mut().float_controls[Type::I32].rounding = rounding;
        b.op(op, Type::I32, &[x, y][..arity])
    });
    for (pair, bits) in pairs.iter().zip(results) {
        let [x, y] = pair.map(f32::from_bits);
        let (got, want) = (f32::from_bits(bits), exact(x.into(), y.into()));
        let size = (want as f32).abs().min(f32::MAX.next_down());
        let error = (f64::from(got) - want).abs() / f64::from(size.next_up() - size);
        let is_same = got == want as f32 || got.is_nan() && want.is_nan();
        assert!(
            is_same || error <= ulps,
            "{op:?}({x:e}, {y:e}) = {got:e}, not {want:e}: {error} ULP"
        );
    }
}

/// Floats of every sign and size, and the special ones.
fn floats() -> impl Iterator<Item = f32> + Clone {
    let special = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
        f32::MAX,
    ];
    (0..=u32::MAX)
        .step_by(10_007)
        .map(f32::from_bits)
        .chain(special)
}

#[test]
fn exponentials_and_logarithms_are_accurate_everywhere() {
    let all = || floats().map(|x| [x, 0.0]);
    assert_within(1.5, Op::FExp2, |x, _| x.exp2(), all());
    assert_within(1.5, Op::FExp, |x, _| x.exp(), all());
    assert_within(1.5, Op::FLog2, |x, _| x.log2(), all());
    assert_within(2.0, Op::FLog, |x, _| x.ln(), all());
    assert_within(2.0, Op::FTanh, |x, _| x.tanh(), all());
}

#[test]
fn rounding_toward_zero_keeps_within_vulkans_bounds() {
    let check = |ulps, op, exact: fn(f64) -> f64, range: std::ops::Range<f32>| {
        let arguments = floats().filter(|x| range.contains(x)).map(|x| [x, 0.0]);
        assert_rounded_within(Rounding::TowardZero, ulps, op, |x, _| exact(x), arguments);
    };
    check(3.0, Op::FExp2, f64::exp2, -150.0..128.0);
    check(3.0, Op::FExp, f64::exp, -104.0..88.0);
    check(3.0, Op::FLog2, f64::log2, 0.0..f32::MAX);
    check(3.0, Op::FLog, f64::ln, 0.0..f32::MAX);
    check(2.0, Op::FRsqrt, |x| x.sqrt().recip(), 0.0..f32::MAX);
    check(8.0, Op::FSin, f64::sin, -4.0..4.0);
    check(8.0, Op::FCos, f64::cos, -4.0..4.0);
}

#[test]
fn powers_are_accurate_even_when_large() {
    let bases = floats().filter(|&x| x >= 0.0 && x.is_sign_positive());
    let powers = [0.0, 1.0, 2.0, -1.0, 0.5, 2.2, -7.3, 63.0, 200.5]
        .into_iter()
        .cycle();
    assert_within(4.0, Op::FPow, f64::powf, bases.zip(powers).map(Into::into));
}

#[test]
fn sines_are_accurate_far_from_zero_and_near_their_roots() {
    let roots = (1..40_000).map(|turns| (f64::from(turns) * std::f64::consts::FRAC_PI_2) as f32);
    let angles = || {
        floats()
            .filter(|x| x.abs() <= 65_536.0 || !x.is_finite())
            .chain(roots.clone())
            .map(|x| [x, 0.0])
    };
    assert_within(2.5, Op::FSin, |x, _| x.sin(), angles());
    assert_within(2.5, Op::FCos, |x, _| x.cos(), angles());
    assert_within(0.0, Op::FCos, |_, _| 1.0, [[0.0; 2]].into_iter());
}

#[test]
fn the_sine_of_a_huge_angle_is_at_most_one() {
    let angles: Vec<_> = floats()
        .filter(|x| x.is_finite())
        .map(|x| [x.to_bits(), 0])
        .collect();
    let sines = apply(&angles, |b, x, _| b.fsin(x));
    assert!(
        sines
            .into_iter()
            .all(|bits| f32::from_bits(bits).abs() <= 1.0)
    );
}

fn divisors() -> impl Iterator<Item = u32> {
    let near_powers = (0..32).flat_map(|bit| [(1 << bit) + 1, 1 << bit, u32::MAX >> bit]);
    near_powers.chain((1..200).map(|n: u32| (n.wrapping_mul(0x9e37_79b9) >> (n % 31)).max(1)))
}

/// The dividends at which a quotient steps.
fn dividends(divisor: u32) -> [u32; 8] {
    let last = u32::MAX - u32::MAX % divisor;
    [
        0,
        1,
        divisor - 1,
        divisor,
        divisor.wrapping_mul(3),
        last - 1,
        last,
        u32::MAX,
    ]
}

#[test]
fn division_is_exact_in_both_rounding_modes() {
    let pairs: Vec<_> = divisors()
        .flat_map(|d| dividends(d).map(|n| [n, d]))
        .collect();
    let exact: Vec<_> = pairs.iter().map(|[n, d]| n / d).collect();
    for rounding in [Rounding::Nearest, Rounding::TowardZero] {
        let quotients = apply(&pairs, |b, n, d| {
            b.env_mut().float_controls[Type::I32].rounding = rounding;
            b.udiv(n, d)
        });
        assert_eq!(quotients, exact);
    }
}

#[test]
fn long_division_is_exact_and_zero_does_not_trap() {
    let long = |b: &mut Builder, word| build!(b, (pack word (not word)));
    let pairs: Vec<_> = divisors()
        .flat_map(|d| dividends(d).map(|n| [n, d]))
        .chain([[1, 0]; 8])
        .collect();
    let mixed = apply(&pairs, |b, n, d| {
        let (n, d) = (long(b, n), b.zext(d, Type::I64));
        let [low, high] = build!(b, (halves (xor (udiv n d) (urem n d))));
        b.iadd(low, high)
    });
    for (&[n, d], got) in pairs.iter().zip(mixed).filter(|(pair, _)| pair[1] != 0) {
        let (n, d) = (u64::from(!n) << 32 | u64::from(n), u64::from(d));
        let both = (n / d) ^ (n % d);
        assert_eq!(
            got,
            (both as u32).wrapping_add((both >> 32) as u32),
            "{n} / {d}"
        );
    }
}

#[test]
fn a_uniform_divisor_is_inverted_once_and_may_be_zero() {
    let kernel = kernel(8, |b| {
        let (id, divisor) = (b.local_id(0), push_constant(b, 0));
        let dividend = input(b, id);
        let sum = build!(b, (iadd (udiv dividend divisor) (sdiv {push_constant(b, 1)} divisor)));
        output(b, id, sum);
    });
    assert_eq!(kernel.listing().matches("vdivpd").count(), 1);
    for divisor in divisors() {
        let quotients = run(&kernel, 1, &[divisor, 0], &dividends(divisor), 8);
        assert_eq!(quotients, dividends(divisor).map(|n| n / divisor));
    }
    run(&kernel, 1, &[0, 7], &[7; 8], 8);
    let overflowed = run(&kernel, 1, &[u32::MAX, i32::MIN as u32], &[0; 8], 8);
    assert_eq!(overflowed, [i32::MIN as u32; 8]);
}
