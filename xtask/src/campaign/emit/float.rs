//! Float arithmetic whose result every correct compiler agrees on.
//!
//! Values are kept to so few bits that no operation rounds. The compiler is then free to fuse and
//! reorder, and any difference in the result is its fault.

use ir_core::float::{encode, exponent_bias, exponent_mask, fraction_bits};
use spirv::{Decoration, GlslStd450Op as Glsl, Op};

use super::Emitter;
use super::expression::Value;
use super::module::Id;
use crate::campaign::program::{Kind, Ty, WORD};

/// A float that is a multiple of `2^-fraction`, and at most `2^whole` in magnitude.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    whole: u32,
    fraction: u32,
}

fn ir_type(ty: Ty) -> ir_core::Type {
    ir_core::Type::int(ty.bits())
}

impl Extent {
    const fn new(whole: u32, fraction: u32) -> Self {
        Self { whole, fraction }
    }

    /// Small enough for any one operation to be exact.
    pub(super) fn of_variables(ty: Ty) -> Self {
        match ty.bits() {
            16 => Self::new(3, 1),
            32 => Self::new(7, 3),
            _ => Self::new(16, 8),
        }
    }

    pub(super) fn covering<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        values
            .into_iter()
            .fold(Self::default(), |extent, value| extent.or(value.extent))
    }

    fn or(self, other: Self) -> Self {
        Self::new(
            self.whole.max(other.whole),
            self.fraction.max(other.fraction),
        )
    }

    fn times(self, other: Self) -> Self {
        Self::new(self.whole + other.whole, self.fraction + other.fraction)
    }

    fn doubled(self, times: u32) -> Self {
        Self::new(self.whole + times, self.fraction)
    }

    /// Of an operation's result, and of all that it computes on the way.
    fn of_result(kind: Kind, args: &[Value]) -> Self {
        let extent = |index: usize| args[index].extent;
        match kind {
            Kind::Core(Op::FAdd | Op::FSub) => extent(0).or(extent(1)).doubled(1),
            Kind::Core(Op::FMul) => extent(0).times(extent(1)),
            Kind::Glsl(Glsl::Fma) => extent(0).times(extent(1)).or(extent(2)).doubled(1),
            Kind::Glsl(Glsl::FMix) => extent(0).or(extent(1)).times(extent(2)).doubled(2),
            Kind::Glsl(Glsl::Ldexp) => extent(0).doubled(3),
            Kind::Combine(Op::GroupNonUniformFAdd, ..) => extent(0).doubled(6),
            _ => Self::covering(args),
        }
    }
}

impl Emitter<'_> {
    pub(super) fn float(&mut self, ty: Ty, value: f64) -> Id {
        self.module.constant(ty, encode(ir_type(ty), value))
    }

    /// The low five bits, signed, count halves.
    pub(super) fn float_constant(&mut self, ty: Ty, bits: u64) -> Value {
        let id = self.float(ty, f64::from((bits as i8) << 3 >> 3) / 2.0);
        Value {
            id,
            ty,
            extent: Extent::new(3, 1),
        }
    }

    fn scaled(&mut self, ty: Ty, value: Id, exponent: i32) -> Id {
        let factor = self.float(ty, 2f64.powi(exponent));
        self.module.op(Op::FMul, ty, &[value, factor])
    }

    /// Clamps and rounds a float until it is within `limit`.
    fn confine(
        &mut self,
        Value {
            mut id,
            ty,
            mut extent,
        }: Value,
        limit: Extent,
    ) -> Value {
        if extent.whole > limit.whole {
            let [low, high] =
                [-1.0, 1.0].map(|sign| self.float(ty, sign * f64::from(1 << limit.whole)));
            (id, extent.whole) = (
                self.module.glsl(Glsl::FClamp, ty, &[id, low, high]),
                limit.whole,
            );
        }
        if extent.fraction > limit.fraction {
            let steps = self.scaled(ty, id, limit.fraction as i32);
            let steps = self.module.glsl(Glsl::Floor, ty, &[steps]);
            (id, extent.fraction) = (
                self.scaled(ty, steps, -(limit.fraction as i32)),
                limit.fraction,
            );
        }
        Value { id, ty, extent }
    }

    /// Brings a value within what a variable of its type may hold.
    pub(super) fn for_variable(&mut self, value: Value) -> Value {
        match value.ty {
            Ty::Float(_) => self.confine(value, Extent::of_variables(value.ty)),
            _ => value,
        }
    }

    pub(super) fn float_operation(&mut self, kind: Kind, ty: Ty, mut args: Vec<Value>) -> Value {
        let Extent { whole, fraction } = Extent::of_result(kind, &args);
        if whole + fraction > fraction_bits(ir_type(ty)) + 1 {
            args = args.into_iter().map(|arg| self.for_variable(arg)).collect();
        }
        let mut ids: Vec<Id> = args.iter().map(|arg| arg.id).collect();
        let id = match kind {
            Kind::Core(op) => self.module.op(op, ty, &ids),
            Kind::Combine(op, operation, cluster) => {
                self.combine(op, operation, cluster, ty, ids[0])
            }
            Kind::Glsl(Glsl::Sqrt) => {
                // The root of a small integer is far from every tie.
                let integer = self.confine(args[0], Extent::new(5, 0)).id;
                [Glsl::FAbs, Glsl::Sqrt, Glsl::RoundEven]
                    .into_iter()
                    .fold(integer, |id, op| self.module.glsl(op, ty, &[id]))
            }
            Kind::Glsl(op) => {
                match op {
                    Glsl::NClamp => ids.extend([0.0, 1.0].map(|bound| self.float(ty, bound))),
                    Glsl::Ldexp => {
                        ids[1] = self.module.with_constant(Op::BitwiseAnd, WORD, ids[1], 3)
                    }
                    _ => {}
                }
                self.module.glsl(op, ty, &ids)
            }
            _ => unreachable!("{kind:?} is no float operation"),
        };
        Value {
            id,
            ty,
            extent: Extent::of_result(kind, &args),
        }
    }

    /// A conversion from or to a float.
    pub(super) fn convert_float(&mut self, value: Value, to: Ty, signed: bool) -> Value {
        let (from, mut limit) = (value.ty, Extent::of_variables(to));
        let (op, operand) = match (from, to) {
            (Ty::Int(bits), _) => {
                limit = Extent::new(limit.whole.min(bits - 1), 0);
                let shift = self.module.word(bits - limit.whole);
                let (op, shifter) = match signed {
                    true => (Op::ConvertSToF, Op::ShiftRightArithmetic),
                    false => (Op::ConvertUToF, Op::ShiftRightLogical),
                };
                let high = self
                    .module
                    .op(Op::ShiftLeftLogical, from, &[value.id, shift]);
                (op, self.module.op(shifter, from, &[high, shift]))
            }
            (_, Ty::Int(bits)) => {
                let fitting = self
                    .confine(value, Extent::new((bits - 2).min(30), u32::MAX))
                    .id;
                match signed {
                    true => (Op::ConvertFToS, fitting),
                    false => (
                        Op::ConvertFToU,
                        self.module.glsl(Glsl::FAbs, from, &[fitting]),
                    ),
                }
            }
            _ => {
                let fitting = self.confine(value, limit);
                limit = fitting.extent;
                (Op::FConvert, fitting.id)
            }
        };
        Value {
            id: self.module.op(op, to, &[operand]),
            ty: to,
            extent: limit,
        }
    }

    /// Makes the bits of a `ty` those of floats from 2 to 32 in magnitude, with any fraction. `ones`
    /// has the lowest bit of each float.
    pub(super) fn moderate_bits(&mut self, bits: Id, ty: Ty, float: Ty, ones: u64) -> Id {
        let (float, fraction) = (ir_type(float), fraction_bits(ir_type(float)));
        let kept = float.sign_bit() | ((4 << fraction) - 1);
        let least = (exponent_bias(float) as u64 + 1) << fraction;
        let bits = self
            .module
            .with_constant(Op::BitwiseAnd, ty, bits, ones * kept);
        self.module
            .with_constant(Op::BitwiseOr, ty, bits, ones * least)
    }

    fn moderate(&mut self, bits: Id, ty: Ty) -> Id {
        let bits = self.moderate_bits(bits, ty, ty, 1);
        self.module.op(Op::Bitcast, Ty::Float(ty.bits()), &[bits])
    }

    pub(super) fn rounded_convert(
        &mut self,
        op: Op,
        Value { id, ty: from, .. }: Value,
        to: Ty,
    ) -> Id {
        let (source, result) = (Ty::Float(from.bits()), Ty::Float(to.bits()));
        let operand = match op {
            Op::ConvertFToS | Op::ConvertFToU => {
                // As large as both types allow.
                let float = self.moderate(id, from);
                let float = self.scaled(
                    source,
                    float,
                    (to.bits() as i32 - 7).min(exponent_bias(ir_type(from)) - 5),
                );
                let float = if op == Op::ConvertFToU {
                    self.module.glsl(Glsl::FAbs, source, &[float])
                } else {
                    float
                };
                return self.module.op(op, to, &[float]);
            }
            Op::FConvert => self.moderate(id, from),
            // An f16 would overflow.
            _ if to.bits() == 16 && from.bits() >= 16 => {
                self.module.with_constant(Op::BitwiseAnd, from, id, 0x7fff)
            }
            _ => id,
        };
        let float = self.module.op(op, result, &[operand]);
        self.module.op(Op::Bitcast, to, &[float])
    }

    pub(super) fn compare_bits(&mut self, op: Op, modifiers: u32, operands: [Value; 2]) -> Id {
        let (ty, float) = (operands[0].ty, Ty::Float(operands[0].ty.bits()));
        let [mut first, second] = operands.map(|Value { id, .. }| {
            if !self.program.keeps_specials {
                return self.moderate(id, ty);
            }
            // With all of the exponent but one bit set, half are infinite or NaN, and none is denormal.
            let (exponent, lowest) = (exponent_mask(ir_type(ty)), 1 << fraction_bits(ir_type(ty)));
            let bits = self.module.with_constant(
                Op::BitwiseAnd,
                ty,
                id,
                ir_type(ty).sign_bit() | lowest | lowest >> 1,
            );
            let bits = self
                .module
                .with_constant(Op::BitwiseOr, ty, bits, exponent ^ lowest);
            self.module.op(Op::Bitcast, float, &[bits])
        });
        if modifiers & 2 != 0 {
            first = self.module.glsl(Glsl::FAbs, float, &[first]);
        }
        if modifiers & 1 != 0 {
            first = self.module.op(Op::FNegate, float, &[first]);
        }
        self.module.op(op, Ty::Bool, &[first, second])
    }

    /// One operation that does round.
    pub(super) fn rounded(&mut self, op: Op, ty: Ty, operands: [Id; 2]) -> Id {
        let (float, operands) = (
            Ty::Float(ty.bits()),
            operands.map(|bits| self.moderate(bits, ty)),
        );
        let result = self.module.op(op, float, &operands);
        self.module.decorate(result, Decoration::NoContraction, &[]);
        // The sign is dropped, since Vulkan does not keep that of a zero.
        let bits = self.module.op(Op::Bitcast, ty, &[result]);
        self.module.with_constant(Op::ShiftLeftLogical, ty, bits, 1)
    }
}
