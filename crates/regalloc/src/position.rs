//! One numbering of all instructions and block ends, in structured order.

use machine_ir::{BlockId, Function};

/// Each block has one position after its instructions, where its phi inputs are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position(pub(crate) u32);

impl Position {
    pub(crate) const NEVER: Self = Self(u32::MAX);

    pub(crate) fn of(block: BlockId, inst: usize) -> Self {
        Self((inst + block.index()) as u32)
    }

    pub(crate) fn start<Op>(function: &Function<Op>, block: BlockId) -> Self {
        Self::of(block, function.inst_range(block).start)
    }

    pub(crate) fn end<Op>(function: &Function<Op>, block: BlockId) -> Self {
        Self::of(block, function.inst_range(block).end)
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}
