//! Rounding and denormal modes, each width with its own, against the meaning of each op.

use ir_core::float::{self, Denormals, FloatControls, Rounding};
use ir_core::{Access, Builder, Op, Space, Strictness, Type, Value, build, eval};

use crate::{kernel, run};

const FLOATS: [Type; 3] = [Type::I16, Type::I32, Type::I64];

/// Every set of widths in each other mode, with the rest in the default one.
fn mixed_controls() -> impl Iterator<Item = FloatControls> {
    let modes = [
        (Rounding::TowardZero, Denormals::Preserve),
        (Rounding::Nearest, Denormals::Flush),
    ];
    let changed = modes.into_iter().flat_map(|(rounding, denormals)| {
        (1..8).map(move |widths: u32| {
            let mut controls = FloatControls::default();
            for index in (0..3).filter(|index| widths >> index & 1 == 1) {
                controls[FLOATS[index]] = float::FloatMode {
                    denormals,
                    rounding,
                };
            }
            controls
        })
    });
    changed.chain([FloatControls::default()])
}

/// Numbers of both signs, whose sums and products are inexact, denormal or zero.
fn numbers(ty: Type) -> Vec<u64> {
    let least_normal = 1 << float::fraction_bits(ty);
    let ordinary = [0.1, 0.3, 1.0, 3.0, 200.0].map(|number| float::encode(ty, number));
    let sizes = [0, 1, least_normal / 2, least_normal, least_normal + 3].into_iter();
    let sizes = sizes.chain(ordinary);
    sizes
        .flat_map(|bits| [bits, bits | ty.sign_bit()])
        .collect()
}

/// The result of `build` for each pair.
fn apply(
    controls: FloatControls,
    ty: Type,
    pairs: &[[u64; 2]],
    build: impl FnOnce(&mut Builder, Value, Value) -> Value,
) -> Vec<u64> {
    let kernel = kernel(8, |b| {
        b.env_mut().float_controls = controls;
        b.strictness = Strictness::all();
        let (access, id) = (Access::new(Space::Buffer, 8), b.global_id(0));
        let [x, y] = [0, 8].map(|at| build!(b, (load ty {access.advanced(at)} 0 (shl id 4))));
        let result = build(b, x, y);
        build!(b, (store access 1 (shl id 3) result));
    });
    let halves = |&bits: &u64| [bits as u32, (bits >> 32) as u32];
    let input: Vec<_> = pairs.as_flattened().iter().flat_map(halves).collect();
    let output = run(
        &kernel,
        pairs.len().div_ceil(8) as u32,
        &[],
        &input,
        2 * pairs.len(),
    );
    let results = output.chunks(2);
    results
        .map(|words| u64::from(words[0]) | u64::from(words[1]) << 32)
        .collect()
}

fn pairs_of(numbers: &[u64]) -> Vec<[u64; 2]> {
    let with_each = |&x| numbers.iter().map(move |&y| [x, y]);
    numbers.iter().flat_map(with_each).collect()
}

fn assert_as_defined(op: Op, from: Type, to: Type, pairs: &[[u64; 2]]) {
    let arity = op.arity().unwrap();
    for controls in mixed_controls() {
        let results = apply(controls, from, pairs, |b, x, y| {
            b.op(op, to, &[x, y, x][..arity])
        });
        for (&[x, y], got) in pairs.iter().zip(results) {
            let want = eval(op, to, from, [x, y, x], &controls);
            assert_eq!(
                got, want,
                "{op:?} of {from} {x:#x}, {y:#x} to {to} with {controls:?}"
            );
        }
    }
}

#[test]
fn arithmetic_follows_the_mode_of_its_own_width() {
    for ty in FLOATS {
        let pairs = pairs_of(&numbers(ty));
        for op in [Op::FAdd, Op::FSub, Op::FFloor] {
            assert_as_defined(op, ty, ty, &pairs);
        }
        // The f64 that defines a product cannot tell which way a denormal f64 was rounded.
        let is_clear = |pair: &[u64; 2]| {
            ty != Type::I64
                || pair
                    .iter()
                    .all(|&bits| float::decode(ty, bits).abs() > 0.01)
        };
        assert_as_defined(
            Op::FMul,
            ty,
            ty,
            &Vec::from_iter(pairs.into_iter().filter(is_clear)),
        );
    }
}

#[test]
fn conversions_follow_the_modes_of_both_widths() {
    let integers = [
        0,
        1,
        2049,
        0x0100_0003,
        0x7fff_ffff,
        0xffff_ff7f,
        u64::MAX / 3,
        u64::MAX - 9,
    ];
    for to in FLOATS {
        for from in FLOATS.into_iter().filter(|&from| from != to) {
            let pairs: Vec<_> = numbers(from).into_iter().map(|x| [x, 0]).collect();
            assert_as_defined(Op::FConvert, from, to, &pairs);
        }
        for from in [Type::I32, Type::I64] {
            let pairs = integers.map(|x| [x & from.mask(), 0]);
            assert_as_defined(Op::SToF, from, to, &pairs);
            assert_as_defined(Op::UToF, from, to, &pairs);
        }
    }
    let pairs = pairs_of(&integers[1..]);
    assert_as_defined(Op::UDiv, Type::I64, Type::I64, &pairs);
}

#[test]
fn a_select_never_flushes() {
    let mut controls = FloatControls::default();
    controls[Type::I32].denormals = Denormals::Flush;
    let lesser = |b: &mut Builder, x, y| build!(b, (select (flt x y) x y));
    assert_eq!(
        apply(controls, Type::I32, &[[5, 1_f32.to_bits().into()]], lesser),
        [5]
    );
}

#[test]
fn extremes_order_the_zeros_and_skip_nan() {
    for ty in FLOATS {
        let (minus, nan, one) = (
            ty.sign_bit(),
            float::encode(ty, f64::NAN),
            float::encode(ty, 1.0),
        );
        let pairs = [[0, minus], [minus, 0], [nan, one], [one, nan]];
        let controls = FloatControls::default();
        assert_eq!(
            apply(controls, ty, &pairs, Builder::fmin),
            [minus, minus, one, one]
        );
        assert_eq!(apply(controls, ty, &pairs, Builder::fmax), [0, 0, one, one]);
        assert_eq!(
            apply(controls, ty, &pairs[1..2], |b, x, _| b.fmin(x, 0.0)),
            [minus]
        );
    }
}
