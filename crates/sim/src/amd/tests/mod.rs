//! Runs code that clang compiled, on every generation and wave size.
//!
//! Each test lists, in plain Rust, the results that a kernel in `kernels/` writes for one case.

/// The files with this extension, one for each generation and wave size.
macro_rules! fixtures {
    ($extension:literal) => {
        fixtures!($extension: "gfx803-64" "gfx900-64" "gfx1010-32" "gfx1010-64" "gfx1030-32"
            "gfx1030-64" "gfx1100-32" "gfx1100-64" "gfx1201-32" "gfx1201-64")
    };
    ($extension:literal: $($name:literal)*) => {
        [$(include_bytes!(concat!("kernels/", $name, $extension)).as_slice()),*]
    };
}

mod float;
mod graphics;
mod hazards;
mod integer;
mod lanes;
mod limits;
mod memory;
mod primitive_id;
mod rules;
mod snippet;
mod waits;

use backend_aco::isa::Isa;

use super::{Error, Kernel, Launch, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::device::{DeviceMemory, Protection, Report, StepLimit};

const CODE_OBJECTS: [&[u8]; 10] = fixtures!(".hsaco");

/// These two are in `kernels/common.h` too.
const ROW: usize = 128;
const GROUP: usize = 128;
const CASES: usize = 2 * GROUP;

/// The three inputs of a case.
type Case = [u64; 3];

/// One kernel, as compiled for each generation and wave size.
fn kernels(name: &str) -> impl Iterator<Item = Kernel> {
    CODE_OBJECTS
        .into_iter()
        .map(move |bytes| Kernel::load(bytes, Some(name)).unwrap())
}

fn next_random(state: &mut u64) -> u64 {
    *state = state
        .wrapping_mul(0x5851_f42d_4c95_7f2d)
        .wrapping_add(0x1405_7b7e_f767_814f);
    *state ^ *state >> 29
}

/// Seeded cases whose inputs are what `shape` makes of random bits, and now and then equal.
fn cases(shape: impl Fn(u64) -> u64) -> Vec<Case> {
    let mut state = 1;
    let mut input = || shape(next_random(&mut state));
    let case = |index| match (index % 16, [input(), input(), input()]) {
        (0, [a, _, c]) => [a, a, c],
        (1, [a, b, _]) => [a, b, a],
        (_, case) => case,
    };
    (0..CASES).map(case).collect()
}

/// Random integers, with the small and extreme ones that find faults.
fn integers() -> Vec<Case> {
    const EDGES: [i64; 8] = [0, 1, -1, 31, 32, 0x7fff_ffff, -0x8000_0000, i64::MIN];
    cases(|bits| match bits >> 60 {
        0..3 => EDGES[bits as usize % 8] as u64,
        3..5 => bits as i8 as u64,
        _ => bits.rotate_left(17),
    })
}

/// Runs a kernel and returns its output.
fn run(
    kernel: &Kernel,
    cases: &[Case],
    groups: [u32; 3],
    workgroup_size: [u32; 3],
) -> Result<(Vec<u32>, Report), Error> {
    let inputs = cases
        .as_flattened()
        .iter()
        .flat_map(|input| input.to_le_bytes());
    run_on(
        DeviceMemory::new(),
        kernel,
        inputs.collect(),
        groups,
        workgroup_size,
    )
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect()
}

fn run_on(
    mut memory: DeviceMemory,
    kernel: &Kernel,
    inputs: Vec<u8>,
    groups: [u32; 3],
    workgroup_size: [u32; 3],
) -> Result<(Vec<u32>, Report), Error> {
    let out = memory.allocate("out", vec![0; 4 * ROW * CASES], Protection::ReadWrite);
    let inputs = memory.allocate("in", inputs, Protection::ReadOnly);
    // gfx8 finds the apertures 192 bytes into the hidden arguments that follow the kernel's own.
    let mut arguments = [0; 34];
    arguments[..2].copy_from_slice(&[out, inputs]);
    arguments[2 + 24] = u64::from(SHARED_APERTURE) << 32 | u64::from(PRIVATE_APERTURE);
    let arguments = arguments.map(u64::to_le_bytes);
    let launch = Launch {
        groups,
        workgroup_size,
        arguments: arguments.as_flattened(),
        step_limit: StepLimit(1 << 20),
        deadline: None,
    };
    let report = kernel.run(&launch, &mut memory)?;
    Ok((words(&memory.release(out).unwrap()), report))
}

fn run_by_lane(kernel: &Kernel, cases: &[Case]) -> Result<(Vec<u32>, Report), Error> {
    run(kernel, cases, [2, 1, 1], [GROUP as u32, 1, 1])
}

/// What one case should write.
#[derive(Default)]
struct Row(Vec<Expected>);

enum Expected {
    Word(u32),
    /// A float of this many bits, and the absolute error allowed. All NaNs are alike.
    Float(u32, f64, f64),
    Halves([f64; 2]),
}

impl Row {
    fn words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.0.extend(words.into_iter().map(Expected::Word));
    }

    fn longs(&mut self, longs: impl IntoIterator<Item = u64>) {
        self.words(
            longs
                .into_iter()
                .flat_map(|long| [long as u32, (long >> 32) as u32]),
        );
    }

    fn floats(&mut self, width: u32, floats: impl IntoIterator<Item = f64>) {
        self.0.extend(
            floats
                .into_iter()
                .map(|float| Expected::Float(width, float, 0.0)),
        );
    }

    /// Describes the first result that differs.
    fn compare(&self, mut words: &[u32]) -> Result<(), String> {
        let is_same = |got: f64, float: f64| {
            got.to_bits() == float.to_bits() || got.is_nan() && float.is_nan()
        };
        let half = |bits: u32| half::f16::from_bits(bits as u16).to_f64();
        for (index, expected) in self.0.iter().enumerate() {
            let low = *words.split_off_first().unwrap();
            match *expected {
                Expected::Word(word) if word == low => {}
                Expected::Word(word) => {
                    return Err(format!("result {index} is {low:#x}, not {word:#x}"));
                }
                Expected::Halves([first, second])
                    if is_same(half(low), first) && is_same(half(low >> 16), second) => {}
                Expected::Halves(pair) => {
                    return Err(format!("result {index} is {low:#x}, not {pair:?}"));
                }
                Expected::Float(width, float, error) => {
                    let got = match width {
                        16 => half(low),
                        32 => f32::from_bits(low).into(),
                        _ => f64::from_bits(
                            u64::from(*words.split_off_first().unwrap()) << 32 | u64::from(low),
                        ),
                    };
                    if !(is_same(got, float) || (got - float).abs() < error) {
                        return Err(format!("result {index} is {got:e}, not {float:e}"));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Checks every row of a kernel's output against what `expect` gives for its index.
fn check(name: &str, cases: &[Case], expect: impl Fn(&mut Row, Isa, usize)) {
    for kernel in kernels(name) {
        let isa = kernel.isa();
        let outcome = match name.ends_with("_scalar") {
            true => run(&kernel, cases, [CASES as u32, 1, 1], [1; 3]),
            false => run_by_lane(&kernel, cases),
        };
        let (output, _) = outcome.unwrap_or_else(|error| panic!("{name} on {isa:?}: {error}"));
        for (index, words) in output.chunks(ROW).enumerate() {
            let mut row = Row::default();
            expect(&mut row, isa, index);
            assert!(!row.0.is_empty());
            if let Err(difference) = row.compare(words) {
                panic!(
                    "{name} on {isa:?}, case {index} {:x?}: {difference}",
                    cases[index]
                );
            }
        }
    }
}

/// Checks a function of one case, as compiled for the vector ALU and for the scalar ALU.
fn check_both(name: &str, cases: &[Case], expect: impl Fn(&mut Row, Case)) {
    for unit in ["vector", "scalar"] {
        check(&format!("{name}_{unit}"), cases, |row, _, index| {
            expect(row, cases[index])
        });
    }
}
