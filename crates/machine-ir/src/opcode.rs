//! What the shared passes need to know about a back end's instructions.

use std::fmt::Debug;
use std::hash::Hash;

/// A back end's opcode together with its modifiers. Keep it small: each instruction holds one.
pub trait Opcode: Copy + Eq + Hash + Debug {
    /// What the instruction does besides turning operands into results.
    fn effects(&self) -> Effects;

    /// About how many instructions can issue before the results are ready.
    fn latency(&self) -> u16 {
        1
    }
}

bitflags::bitflags! {
    /// An instruction with no effects may be removed, merged with its like, and reordered.
    ///
    /// A load from memory that the shader does not write has no `READS_` flag. The scheduler still
    /// keeps it before later stores, in case one buffer is bound twice, if its latency marks it as a load.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u16 {
        const READS_DEVICE = 1 << 0;
        const READS_SHARED = 1 << 1;
        const READS_PRIVATE = 1 << 2;
        const WRITES_DEVICE = 1 << 3;
        const WRITES_SHARED = 1 << 4;
        const WRITES_PRIVATE = 1 << 5;
        /// Never removed, and nothing moves across it: branches, barriers, inputs, and whatever
        /// writes a register outside allocation.
        const PINNED = 1 << 6;
        /// The result depends on which lanes are active, as when `exec` is an operand. Other
        /// physical operands are taken to hold the same contents everywhere.
        const SEES_LANES = 1 << 7;
        /// Changes which lanes are active. Implies [`Self::PINNED`].
        const SETS_LANES = 1 << 8 | 1 << 6;
        /// Copies its one operand to its one result.
        const COPY = 1 << 9;
        /// Cheaper to run again than to spill. Honoured if it has one result and reads no value.
        const REMATERIALIZABLE = 1 << 10;

        const READS = Self::READS_DEVICE.bits() | Self::READS_SHARED.bits() | Self::READS_PRIVATE.bits();
        const WRITES = Self::WRITES_DEVICE.bits() | Self::WRITES_SHARED.bits() | Self::WRITES_PRIVATE.bits();
    }
}

impl Effects {
    /// Whether the instruction must stay even if nothing uses its results.
    #[inline]
    pub fn is_observable(self) -> bool {
        self.intersects(Self::WRITES | Self::PINNED)
    }
}
