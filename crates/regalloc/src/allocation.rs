//! The allocator's output: the function's instructions with locations, and the copies between.

use machine_ir::{BlockId, Class, File, Function, Inst, InstId, Operand, Reg};

use crate::Usage;

/// An offset into a file's spill area, in its units and aligned like a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub u32);

/// Where an operand or result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// A constant or undefined operand that asked for no register.
    None,
    Reg(Reg),
    /// Only for an operand marked [`Operand::or_slot`].
    Slot(Slot),
}

impl Location {
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) => Some(reg),
            _ => None,
        }
    }
}

/// One thing to emit. The two ranges of a move or swap never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// One of the function's instructions; see [`Allocation::placed`]. One that is
    /// rematerialized appears several times.
    Inst(Placement),
    Move {
        class: Class,
        to: Reg,
        from: Reg,
    },
    Swap {
        class: Class,
        a: Reg,
        b: Reg,
    },
    /// Loads a [`Kind::Constant`](machine_ir::Kind::Constant), with the operand's modifiers.
    Constant {
        class: Class,
        to: Reg,
        bits: u32,
        modifiers: u16,
    },
    Spill {
        class: Class,
        to: Slot,
        from: Reg,
    },
    Reload {
        class: Class,
        to: Reg,
        from: Slot,
    },
}

/// An instruction with one choice of locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub inst: InstId,
    pub(crate) first_location: u32,
}

/// An instruction ready to encode.
pub struct Placed<'a, Op> {
    pub inst: &'a Inst<Op>,
    pub results: &'a [Operand],
    pub result_locations: &'a [Location],
    pub operands: &'a [Operand],
    pub operand_locations: &'a [Location],
}

/// Registers for a whole function.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub(crate) steps: Vec<Step>,
    /// Where each block's steps start, and where the last one's end.
    pub(crate) block_starts: Vec<u32>,
    pub(crate) locations: Vec<Location>,
    pub(crate) usage: Vec<Usage>,
}

impl Allocation {
    /// What to emit for `block`. Its phis have become copies.
    pub fn steps(&self, block: BlockId) -> &[Step] {
        let start = |block: usize| self.block_starts[block] as usize;
        &self.steps[start(block.index())..start(block.index() + 1)]
    }

    pub fn placed<'a, Op>(
        &'a self,
        function: &'a Function<Op>,
        placement: Placement,
    ) -> Placed<'a, Op> {
        let inst = function.inst(placement.inst);
        let (results, operands) = (function.results(inst), function.operands(inst));
        let locations = &self.locations[placement.first_location as usize..];
        let (result_locations, rest) = locations.split_at(results.len());
        Placed {
            inst,
            results,
            result_locations,
            operands,
            operand_locations: &rest[..operands.len()],
        }
    }

    pub fn usage(&self, file: File) -> &Usage {
        &self.usage[file.index()]
    }
}
