//! Holds the rules, the facts and the lowerings to `eval`, on random expressions.

use fastrand::Rng;
use ir_core::float::{decode, encode};
use ir_core::*;

use crate::harness::{optimized, poorest_target, run};

/// A value in the IR, and the bits that it must have.
#[derive(Clone, Copy)]
struct Known {
    value: Value,
    bits: u64,
}

struct Expressions {
    rng: Rng,
    b: Builder,
    inputs: Vec<u8>,
    recent: Vec<Known>,
    /// What each result is, for the message, with its type and bits.
    results: Vec<(String, Type, u64)>,
}

impl Expressions {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Bits that favour the edges at which rules apply.
    fn bits(&mut self, ty: Type, is_float: bool) -> u64 {
        let power = 1_u64 << self.rng.u32(..ty.bits());
        let any = self.rng.u64(..);
        let special = self.pick(&[
            0.0,
            -0.0,
            1.0,
            -1.0,
            0.5,
            2.0,
            -2.5,
            3e9,
            1e-6,
            1e19,
            f64::INFINITY,
        ]);
        let bits = match self.rng.u8(..8) {
            0..4 if is_float => encode(ty, special),
            4..7 if is_float => encode(ty, ty.signed(any & (power - 1)) as f64 / 8.0 - 3.0),
            0 => self.pick(&[0, 1, 2, 3, 7, 8, 16, 24, 31, 32, 33, 255]),
            1 => any % 32,
            2 => power,
            3 => power - 1,
            4 => power.wrapping_neg(),
            5 => any & (power - 1),
            _ => any,
        };
        bits & ty.mask()
    }

    fn operand(&mut self, ty: Type, is_float: bool) -> Known {
        let bits = self.bits(ty, is_float);
        let matching = self
            .recent
            .iter()
            .rev()
            .filter(|known| self.b.ty(known.value) == ty);
        let recent: Vec<Known> = matching.take(3).copied().collect();
        let value = match self.rng.u8(..7) {
            0 | 1 => self.b.constant(ty, bits),
            2 | 3 if !recent.is_empty() => return recent[0],
            4 | 5 if !recent.is_empty() => return self.pick(&recent),
            _ => {
                let stored = Type::int(ty.bits().max(8));
                let loaded = self.b.load(
                    stored,
                    Access::new(Space::Push, 8),
                    0,
                    self.inputs.len() as u32,
                );
                self.inputs.extend(bits.to_le_bytes());
                let value = if ty == stored {
                    loaded
                } else {
                    self.b.ine(loaded, 0)
                };
                self.recent.push(Known { value, bits });
                value
            }
        };
        Known { value, bits }
    }

    /// The result and operand types of `op` on a `ty`, if it has such a form.
    fn types(&mut self, op: Op, ty: Type) -> Option<(Type, Vec<Type>)> {
        let other = self.pick(&Type::SCALARS[1..]);
        let (result, operands) = match op.signature() {
            Signature::Compare => (Type::BOOL, vec![ty; 2]),
            Signature::Shift => (ty, vec![ty, Type::I32]),
            Signature::Count => (Type::I32, vec![ty]),
            Signature::Convert => (other, vec![ty]),
            _ if op == Op::Select => (ty, vec![Type::BOOL, ty, ty]),
            _ if op == Op::Pack => (other, vec![ty; 2]),
            _ => (ty, vec![ty; op.arity()?]),
        };
        let undefined: Vec<String> = operands.iter().map(|ty| format!("undef:{ty}")).collect();
        let text = format!(
            "b0:\nv = {} {result} {}\nreturn",
            op.name(),
            undefined.join(" ")
        );
        text.parse::<Function>()
            .is_ok()
            .then_some((result, operands))
    }

    fn add(&mut self, op: Op, ty: Type) {
        let Some((to, types)) = self.types(op, ty) else {
            return;
        };
        let is_float = |&ty: &Type| op.is(Traits::FLOAT) && ty == types[0];
        let operands: Vec<Known> = types
            .iter()
            .map(|ty| self.operand(*ty, is_float(ty)))
            .collect();
        let bits = std::array::from_fn(|index| operands.get(index).map_or(0, |known| known.bits));
        let expected = eval(op, to, types[0], bits, &self.b.env().float_controls);
        if !is_defined(op, to, types[0], bits, expected) {
            return;
        }
        let value = self.b.op(
            op,
            to,
            &operands.iter().map(|known| known.value).collect::<Vec<_>>(),
        );
        let facts = self.b.function().facts(value);
        let fits = (facts.min..=facts.max).contains(&(expected as u32))
            && expected as u32 & !facts.bits == 0;
        let name = format!("{op:?} {types:?} {bits:x?}");
        assert!(
            to == Type::I64 || fits,
            "{name} is {expected:#x}, against {facts:x?}"
        );
        let stored = if to == Type::BOOL {
            self.b.zext(value, Type::I8)
        } else {
            value
        };
        self.b.store(
            Access::new(Space::Buffer, 8),
            0,
            8 * self.results.len() as u32,
            stored,
        );
        self.results.push((name, to, expected));
        self.recent.push(Known {
            value,
            bits: expected,
        });
    }
}

/// Whether every target must give these very bits.
fn is_defined(op: Op, to: Type, from: Type, [a, b, c]: [u64; 3], result: u64) -> bool {
    let float = |bits| decode(from, bits);
    let range = f64::from(to.bits()).exp2();
    match op {
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => b != 0,
        Op::SBitField => b % 32 + c % 32 <= 32,
        Op::FToU => (0.0..range).contains(&float(a)),
        Op::FToS => float(a).abs() < range / 2.0,

        // Scaling in steps may round a denormal twice.
        Op::FLdexp => result & float::exponent_mask(to) != 0 && !decode(to, result).is_nan(),
        _ => !op.is(Traits::FLOAT) || to == Type::BOOL || !decode(to, result).is_nan(),
    }
}

fn check(ops: &[Op], types: &[Type], controls: FloatControls) {
    let targets = [Tuning::GENERIC, poorest_target()];
    for seed in 0..SEEDS {
        let mut b = Builder::new(Environment::new([1; 3], 1));
        b.env_mut().float_controls = controls;
        b.strictness = Strictness::all();
        let mut made = Expressions {
            rng: Rng::with_seed(seed),
            b,
            inputs: Vec::new(),
            recent: Vec::new(),
            results: Vec::new(),
        };
        // A few ops at a time meet each other often enough for rules to fire.
        let favourites = [(); 5].map(|()| made.pick(ops));
        let favourite_types = [(); 2].map(|()| made.pick(types));
        for _ in 0..48 {
            let (op, ty) = (made.pick(&favourites), made.pick(&favourite_types));
            made.add(op, ty);
        }
        let function = made.b.finish();
        for tuning in &targets {
            let output = run(
                optimized(&function, tuning),
                &made.inputs,
                8 * made.results.len(),
            );
            for ((name, ty, expected), got) in made.results.iter().zip(output.as_chunks().0) {
                assert_eq!(
                    u64::from_le_bytes(*got),
                    *expected,
                    "seed {seed}: {name} as {ty} in\n{function}"
                );
            }
        }
    }
}

fn ops_where(keep: impl Fn(Op) -> bool) -> Vec<Op> {
    Op::ALL
        .iter()
        .copied()
        .filter(|&op| {
            op.is(Traits::ALU) && op != Op::AnyExt && op.on_each_half().is_none() && keep(op)
        })
        .collect()
}

const SEEDS: u64 = 1500;

#[test]
fn integer_ops_keep_their_meaning() {
    let ops = ops_where(|op| !op.is(Traits::FLOAT));
    check(
        &ops,
        &[
            Type::BOOL,
            Type::I8,
            Type::I16,
            Type::I32,
            Type::I32,
            Type::I64,
        ],
        FloatControls::default(),
    );
}

#[test]
fn bit_manipulation_keeps_its_meaning() {
    use Op::*;
    let ops = [
        IAdd, ISub, IMul, And, Or, Xor, Not, Shl, UShr, SShr, UBitField, SBitField, Trunc, ZExt,
        SExt, High, Pack,
    ];
    check(
        &ops,
        &[
            Type::I8,
            Type::I16,
            Type::I32,
            Type::I32,
            Type::I32,
            Type::I64,
        ],
        FloatControls::default(),
    );
}

#[test]
fn exact_float_ops_keep_their_meaning() {
    let ops = ops_where(|op| {
        op.is(Traits::FLOAT) && !op.is(Traits::SLOW) || matches!(op, Op::SToF | Op::UToF)
    });
    check(&ops, &Type::SCALARS[1..], FloatControls::default());
}

#[test]
fn halves_round_toward_zero_by_way_of_f32() {
    let mut controls = FloatControls::default();
    controls[Type::I16].rounding = float::Rounding::TowardZero;
    check(
        &[Op::FAdd, Op::FSub, Op::FMul, Op::FFma],
        &[Type::I16],
        controls,
    );
}

#[test]
fn a_denormal_product_rounds_toward_zero() {
    let mut controls = FloatControls::default();
    controls[Type::I64].rounding = float::Rounding::TowardZero;
    let operands = [3, 0.5_f64.to_bits(), 0];
    assert_eq!(eval(Op::FMul, Type::I64, Type::I64, operands, &controls), 1);
}
