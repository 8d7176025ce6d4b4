//! Which accesses may touch the same bytes.

use crate::{Function, Inst, Op, Space, Value};

/// Memory that no access to another region can touch. Region 0 is every buffer, device address and
/// image, since bindings may overlap; each array is a region of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Region(pub(super) usize);

impl Region {
    pub(super) fn count(function: &Function) -> usize {
        function.env.arrays.len() + 1
    }

    /// The region of a memory or image instruction.
    pub(super) fn of(function: &Function, inst: &Inst) -> Self {
        Self(function.array_of(inst).map_or(0, |array| array.index() + 1))
    }
}

/// An address less its constant. Two accesses from one origin overlap only if their constants say so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Origin {
    pub(super) space: Space,
    pub(super) base: Value,
    pub(super) offset: Value,
}

/// Whether no access moves across this instruction, and no memory is assumed unchanged by it.
pub(super) fn is_fence(inst: &Inst) -> bool {
    matches!(inst.op, Op::Barrier | Op::Demote)
}
