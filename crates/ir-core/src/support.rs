//! Which ops a target has. The builder rewrites the others into these.

use crate::{Op, Type};

/// A set of ops, each with the result and first-operand types at which it is native.
///
/// ```
/// use ir_core::{Op, Support, Type};
///
/// let support = Support::ALL.without(&[Op::UDiv, Op::URem], &Type::SCALARS);
/// assert!(!support.has(Op::UDiv, Type::I32));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Support([u32; Op::ALL.len()]);

/// One bit for each pair of result and operand width. A tuple counts as its element.
#[inline]
const fn bit(to: Type, from: Type) -> u32 {
    const fn rank(ty: Type) -> u32 {
        (ty.bits() | 4).ilog2() - 2
    }
    1 << (5 * rank(to) + rank(from))
}

impl Support {
    /// Everything is native.
    pub const ALL: Self = Self([u32::MAX; Op::ALL.len()]);

    /// Removes these ops wherever the result or the first operand has one of these types.
    pub const fn without(self, ops: &[Op], types: &[Type]) -> Self {
        self.set(ops, types, false)
    }

    /// Restores these ops wherever the result or the first operand has one of these types.
    pub const fn with(self, ops: &[Op], types: &[Type]) -> Self {
        self.set(ops, types, true)
    }

    /// Removes one conversion.
    pub const fn without_conversion(mut self, op: Op, from: Type, to: Type) -> Self {
        self.0[op as usize] &= !bit(to, from);
        self
    }

    /// Restores one conversion.
    pub const fn with_conversion(mut self, op: Op, from: Type, to: Type) -> Self {
        self.0[op as usize] |= bit(to, from);
        self
    }

    const fn set(mut self, mut ops: &[Op], mut types: &[Type], native: bool) -> Self {
        let mut bits = 0;
        while let [ty, rest @ ..] = types {
            let mut others = Type::SCALARS.as_slice();
            while let [other, rest @ ..] = others {
                bits |= bit(*ty, *other) | bit(*other, *ty);
                others = rest;
            }
            types = rest;
        }
        while let [op, rest @ ..] = ops {
            let row = &mut self.0[*op as usize];
            *row = if native { *row | bits } else { *row & !bits };
            ops = rest;
        }
        self
    }

    /// Whether an op is native when its result and first operand are both `ty`.
    #[inline]
    pub fn has(&self, op: Op, ty: Type) -> bool {
        self.converts(op, ty, ty)
    }

    /// Whether an op is native with a first operand `from` and a result `to`.
    #[inline]
    pub fn converts(&self, op: Op, from: Type, to: Type) -> bool {
        self.0[op as usize] & bit(to, from) != 0
    }
}
