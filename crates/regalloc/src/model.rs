//! What a back end tells the allocator about its registers.

use machine_ir::File;

use crate::RegSet;

/// A back end's register model. Files are allocated one after another, in order.
pub trait Target {
    fn file(&self, file: File) -> RegisterFile;

    /// How many registers `file` should get, given the most units that are ever live at once.
    /// `earlier` is the outcome for the files before it.
    fn budget(&self, file: File, pressure: u32, earlier: &[Usage]) -> Budget;

    /// The rounds in which a block's phis pick registers, before the rest take any.
    fn phi_choices(&self) -> &[PhiChoice] {
        &[PhiChoice::Shared, PhiChoice::Affinity, PhiChoice::Input]
    }

    /// Whether results with no better choice take the registers of `file` in rotation, instead of
    /// the lowest. Neighbouring instructions are then seldom tied by a reused register, and their
    /// results fall in different banks, which helps scheduling and dual issue after allocation.
    fn rotates(&self, _file: File) -> bool {
        false
    }
}

/// The registers of one file.
///
/// A register in neither set is *special* (a condition flag, `m0`): a value gets there only by a
/// `Fixed` or `Prefer` constraint that names it, and is moved to an ordinary register before any
/// other operand reads it or anything overwrites it.
#[derive(Clone, Copy, Debug)]
pub struct RegisterFile {
    /// The registers to choose from, lowest first. The end of this set is the hard limit.
    pub allocatable: RegSet,
    /// Ordinary registers beyond the budget that are taken only on a hint (`vcc`).
    pub on_request: RegSet,
    /// Whether [`Step::Swap`](crate::Step::Swap) is available. If not, cycles go through a free
    /// register or a slot.
    pub can_swap: bool,
}

impl RegisterFile {
    /// The registers that are not special.
    pub fn ordinary(&self) -> RegSet {
        self.allocatable | self.on_request
    }
}

/// How much of a file to use. Both figures are one past the highest register number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Values are moved about rather than exceed this.
    pub preferred: u32,
    /// Values are spilled rather than exceed this, unless a single instruction needs more.
    pub spill_above: u32,
}

impl Budget {
    /// The fewest registers that the instructions allow.
    pub const FEWEST: Self = Self::exactly(0);

    pub const fn exactly(registers: u32) -> Self {
        Self {
            preferred: registers,
            spill_above: registers,
        }
    }
}

/// A way for a phi to pick its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhiChoice {
    /// The register that all of its inputs so far are in.
    Shared,
    /// The register of the phis, ties and groups that it flows into.
    Affinity,
    /// The register of any one input.
    Input,
}

/// What the allocation of one file came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The most units live at once, before spilling.
    pub pressure: u32,
    /// Every register that is read or written.
    pub touched: RegSet,
    /// One past the highest allocatable register in `touched`.
    pub registers: u32,
    /// The size of the spill area, in the file's units.
    pub slots: u32,
    pub spills: u32,
    pub reloads: u32,
    /// Register moves and swaps.
    pub copies: u32,
}
