//! Ranges and known bits of integers, worked out as each instruction is made.

use crate::{Environment, Function, Inst, Op, Type, Value};

/// What is known of a value of at most 32 bits, read as unsigned. Wider values have no facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// It is at least this.
    pub min: u32,
    /// It is at most this.
    pub max: u32,
    /// The bits that may be set.
    pub bits: u32,
}

/// All bits up to the highest one set.
#[inline]
fn smear(bits: u32) -> u32 {
    u32::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

impl Facts {
    /// Any value of the type.
    #[inline]
    pub fn unknown(ty: Type) -> Self {
        Self::with_bits(ty.mask() as u32)
    }

    /// Exactly this value.
    #[inline]
    pub fn exactly(value: u32) -> Self {
        Self {
            min: value,
            max: value,
            bits: value,
        }
    }

    #[inline]
    fn with_bits(bits: u32) -> Self {
        Self {
            min: 0,
            max: bits,
            bits,
        }
    }

    #[inline]
    pub(crate) fn new(min: u32, max: u32, bits: u32) -> Self {
        let bits = bits & smear(max);
        let low_zeros = bits.wrapping_neg() | bits;
        Self {
            min,
            max: max.min(bits) & low_zeros,
            bits,
        }
    }

    fn below(limit: u32) -> Self {
        Self::new(0, limit.saturating_sub(1), u32::MAX)
    }

    /// The value, if only one is possible.
    #[inline]
    pub fn single(self) -> Option<u32> {
        (self.min == self.max).then_some(self.min)
    }

    /// How many low bits are surely zero.
    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.bits.trailing_zeros()
    }

    /// Whether its sign bit is surely clear.
    #[inline]
    pub fn is_non_negative(self, ty: Type) -> bool {
        ty != Type::I64 && u64::from(self.max) < ty.sign_bit()
    }

    /// What holds for a value that is one of the two.
    pub fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            bits: self.bits | other.bits,
        }
    }

    /// What holds for the sum of a 32-bit value and a constant.
    pub(crate) fn plus(self, constant: u32) -> Self {
        let operands = [self, Self::exactly(constant), Self::exactly(0)];
        Self::of_op(Op::IAdd, Type::I32, Type::I32, operands)
    }

    /// What holds for a value that both describe.
    pub(crate) fn intersection(self, other: Self) -> Self {
        Self::new(
            self.min.max(other.min),
            self.max.min(other.max),
            self.bits & other.bits,
        )
    }

    /// The exact range of an op, cut to `ty`. It is useless if only one end wraps.
    #[inline]
    fn wrapped(ty: Type, min: u64, max: u64, trailing_zeros: u32) -> Self {
        let mask = ty.mask() as u32;
        let bits = mask & u32::MAX.checked_shl(trailing_zeros).unwrap_or(0);
        match min >> ty.bits() == max >> ty.bits() {
            true => Self::new(min as u32 & mask, max as u32 & mask, bits),
            false => Self::with_bits(bits),
        }
    }

    fn truth(always: bool, never: bool) -> Self {
        Self::new(always.into(), (!never).into(), 1)
    }

    /// The facts of `op`'s result, a `ty`, when its first operand is a `from`.
    pub(crate) fn of_op(op: Op, ty: Type, from: Type, [a, b, c]: [Self; 3]) -> Self {
        let unknown = Self::unknown(ty);
        if ty == Type::I64 || from == Type::I64 {
            return if op == Op::BitCount {
                Self::below(65)
            } else {
                unknown
            };
        }
        let (a_min, a_max, b_min, b_max) = (
            u64::from(a.min),
            u64::from(a.max),
            u64::from(b.min),
            u64::from(b.max),
        );
        let common_zeros = (a.bits | b.bits).trailing_zeros();
        let shift = b.single().map(|count| count & from.bits().wrapping_sub(1));
        let unsigned = || a.is_non_negative(from) && b.is_non_negative(from);
        match op {
            Op::IAdd | Op::Or | Op::Xor if a.bits & b.bits == 0 => {
                Self::new(a.min + b.min, a.max + b.max, a.bits | b.bits)
            }
            Op::IAdd => Self::wrapped(ty, a_min + b_min, a_max + b_max, common_zeros),
            Op::ISub => Self::wrapped(
                ty,
                a_min.wrapping_sub(b_max),
                a_max.wrapping_sub(b_min),
                common_zeros,
            ),
            Op::IMul => Self::wrapped(
                ty,
                a_min * b_min,
                a_max * b_max,
                a.trailing_zeros() + b.trailing_zeros(),
            ),
            Op::UMulHigh => Self::wrapped(
                ty,
                (a_min * b_min) >> ty.bits(),
                (a_max * b_max) >> ty.bits(),
                0,
            ),
            Op::UDiv if b.min > 0 => Self::new(a.min / b.max, a.max / b.min, u32::MAX),
            Op::URem if b.min > 0 => Self::new(0, a.max.min(b.max - 1), u32::MAX),
            Op::UMin => Self::new(a.min.min(b.min), a.max.min(b.max), a.bits | b.bits),
            Op::UMax => Self::new(a.min.max(b.min), a.max.max(b.max), a.bits | b.bits),
            Op::SMax if a.is_non_negative(ty) || b.is_non_negative(ty) => {
                Self::new(0, a.max.max(b.max), (a.bits | b.bits) & unknown.bits >> 1)
            }
            Op::SMin | Op::SMax => a.union(b),
            Op::And => Self::new(0, a.max.min(b.max), a.bits & b.bits),
            Op::Or => Self {
                min: a.min.max(b.min),
                ..Self::with_bits(a.bits | b.bits)
            },
            Op::Xor => Self::with_bits(a.bits | b.bits),
            Op::Not => Self::new(unknown.max - a.max, unknown.max - a.min, u32::MAX),
            Op::Shl => match shift {
                Some(count) => {
                    let range = Self::wrapped(ty, a_min << count, a_max << count, 0);
                    Self::new(range.min, range.max, a.bits << count)
                }
                None if b.max < ty.bits() => {
                    Self::wrapped(ty, a_min, a_max << b.max, a.trailing_zeros())
                }
                None => Self::wrapped(ty, 0, u64::MAX, a.trailing_zeros()),
            },
            Op::UShr => match shift {
                Some(count) => Self::new(a.min >> count, a.max >> count, a.bits >> count),
                None => Self::new(0, a.max, u32::MAX),
            },
            Op::UBitField => {
                let shifted = Self::of_op(Op::UShr, ty, ty, [a, b, c]);
                Self::new(0, shifted.max, shifted.bits & ((1 << c.max.min(31)) - 1))
            }
            Op::BitSelect => Self::with_bits(b.bits | c.bits),
            Op::BitCount => Self::below(a.bits.count_ones() + 1),
            Op::Select => b.union(c),
            Op::ZExt => a,
            Op::Trunc if a.max <= unknown.max => a,
            Op::Trunc => Self::with_bits(a.bits & unknown.bits),
            Op::High => Self::with_bits(a.bits >> ty.bits()),
            Op::Pack => Self::with_bits(a.bits | b.bits << from.bits()),
            Op::IEq => Self::truth(false, a.max < b.min || b.max < a.min),
            Op::INe => Self::truth(a.max < b.min || b.max < a.min, false),
            Op::ULt => Self::truth(a.max < b.min, a.min >= b.max),
            Op::ULe => Self::truth(a.max <= b.min, a.min > b.max),
            Op::SLt if unsigned() => Self::of_op(Op::ULt, ty, from, [a, b, c]),
            Op::SLe if unsigned() => Self::of_op(Op::ULe, ty, from, [a, b, c]),
            _ => unknown,
        }
    }

    fn of_source(inst: &Inst, env: &Environment) -> Self {
        match inst.op {
            Op::LocalId => Self::below(env.workgroup_size[inst.index()]),
            Op::LocalIndex => Self::below(env.invocations()),
            Op::SubgroupId => Self::below(env.subgroups()),
            Op::LaneId => Self::below(env.subgroup_size),
            _ => Self::unknown(inst.ty),
        }
    }
}

impl Function {
    /// The range of `max(min(x, high), low)`, which unsigned ranges lose after the first step.
    #[inline]
    fn clamp_range(&self, inst: &Inst) -> Option<Facts> {
        let [_, high, _] =
            (inst.op == Op::SMax).then(|| self.matches(inst.args[0], Op::SMin))??;
        let [low, high] = [inst.args[1], high].map(|bound| self.facts(bound));
        let is_non_negative = low.is_non_negative(inst.ty) && high.is_non_negative(inst.ty);
        is_non_negative.then(|| Facts::new(low.min, low.max.max(high.max), u32::MAX))
    }

    /// The facts of an instruction whose operands are in this function.
    #[inline]
    pub(crate) fn derive_facts(&self, inst: &Inst) -> Facts {
        if let Some(clamped) = self.clamp_range(inst) {
            return clamped;
        }
        match inst.op.arity() {
            Some(0) => match inst.bits() {
                Some(bits) if inst.ty != Type::I64 => Facts::exactly(bits as u32),
                _ => Facts::of_source(inst, &self.env),
            },
            Some(_) if inst.op.is(crate::Traits::ALU) && !inst.op.is(crate::Traits::FLOAT) => {
                let facts = |arg: Value| self.facts.get(arg).copied().unwrap_or(Facts::exactly(0));
                Facts::of_op(
                    inst.op,
                    inst.ty,
                    self.ty(inst.args[0]),
                    inst.args.map(facts),
                )
            }
            _ => Facts::unknown(inst.ty),
        }
    }
}
