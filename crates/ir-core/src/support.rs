//! Which ops a target has. The builder rewrites the others into these.

use crate::{AtomicOp, Builder, Inst, Op, Space, Type, Value};

/// A set of ops, each with the result and first-operand types at which it is native.
///
/// ```
/// use ir_core::{Op, Support, Type};
///
/// let support = Support::ALL.without(&[Op::UDiv, Op::URem], &Type::SCALARS);
/// assert!(!support.has(Op::UDiv, Type::I32));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Support {
    ops: [u32; Op::ALL.len()],
    /// A bit for each [`AtomicOp`], by whether the memory is shared, and by width.
    atomics: [[u16; 3]; 2],
    image_atomics: u16,
    own_lowering: Lowering,
}

/// A target's own replacement for an instruction that it lacks, or nothing to use the shared one.
pub type Lowering = fn(&mut Builder, &Inst) -> Option<Value>;

/// In an op's row: subgroup reductions and scans with this op are native.
const REDUCES: u32 = 1 << 31;

/// One bit for each pair of result and operand width. A tuple counts as its element.
#[inline]
const fn bit(to: Type, from: Type) -> u32 {
    const fn rank(ty: Type) -> u32 {
        (ty.bits() | 4).ilog2() - 2
    }
    1 << (5 * rank(to) + rank(from))
}

const fn atomic_bits(ops: &[AtomicOp]) -> u16 {
    match ops {
        [op, rest @ ..] => 1 << *op as u16 | atomic_bits(rest),
        [] => 0,
    }
}

impl Support {
    /// Everything is native.
    pub const ALL: Self = Self {
        ops: [u32::MAX; Op::ALL.len()],
        atomics: [[u16::MAX; 3]; 2],
        image_atomics: u16::MAX,
        own_lowering: |_, _| None,
    };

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
        self.ops[op as usize] &= !bit(to, from);
        self
    }

    /// Restores one conversion.
    pub const fn with_conversion(mut self, op: Op, from: Type, to: Type) -> Self {
        self.ops[op as usize] |= bit(to, from);
        self
    }

    /// Removes these atomics at one width, in shared memory or else in buffers and device memory.
    pub const fn without_atomics(mut self, ops: &[AtomicOp], shared: bool, ty: Type) -> Self {
        self.atomics[shared as usize][ty.bits() as usize / 32] &= !atomic_bits(ops);
        self
    }

    /// Removes these atomics on images.
    pub const fn without_image_atomics(mut self, ops: &[AtomicOp]) -> Self {
        self.image_atomics &= !atomic_bits(ops);
        self
    }

    pub(crate) fn has_image_atomic(&self, op: AtomicOp) -> bool {
        self.image_atomics & atomic_bits(&[op]) != 0
    }

    /// Removes the subgroup reductions and scans that combine with these ops.
    pub const fn without_reductions(mut self, mut ops: &[Op]) -> Self {
        while let [op, rest @ ..] = ops {
            self.ops[*op as usize] &= !REDUCES;
            ops = rest;
        }
        self
    }

    /// Offers each missing op to the target before the shared lowerings.
    pub const fn lowered_by(self, own_lowering: Lowering) -> Self {
        Self {
            own_lowering,
            ..self
        }
    }

    pub(crate) fn own_lowering(&self) -> Lowering {
        self.own_lowering
    }

    /// Whether an atomic is native.
    pub(crate) fn has_atomic(&self, op: AtomicOp, space: Space, ty: Type) -> bool {
        let ops = self.atomics[usize::from(space == Space::Shared)][ty.bits() as usize / 32];
        self.has(Op::Atomic, ty) && ops & atomic_bits(&[op]) != 0
    }

    /// Whether reductions and scans may combine with this op.
    pub fn reduces(&self, op: Op) -> bool {
        self.ops[op as usize] & REDUCES != 0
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
            let row = &mut self.ops[*op as usize];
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
        self.ops[op as usize] & bit(to, from) != 0
    }
}
