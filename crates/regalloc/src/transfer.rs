//! The copies that the scan asks for, before slots have numbers and copies an order.

use std::ops::Range;

use machine_ir::{BlockId, Class, InstId, Reg, Value};

use crate::RegSet;

/// When copies run, among those before the same instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// Stores what the phis or the previous instruction defined.
    Store,
    /// Prepares the instruction, or repairs the edge out of the block.
    Prepare,
}

/// A place between instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Point {
    pub(crate) block: BlockId,
    /// The index of the next instruction, which may be one past the block.
    pub(crate) before: u32,
    pub(crate) phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Reg(Reg),
    SlotOf(Value),
    Constant { bits: u32, modifiers: u16 },
    Recipe(InstId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Reg(Reg),
    /// The slot of `owner`. Nothing is copied if `input` turns out to be stored there already.
    SlotOf {
        owner: Value,
        input: Option<Value>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub(crate) class: Class,
    pub(crate) to: Destination,
    pub(crate) from: Source,
}

/// Transfers that all read before any writes.
#[derive(Clone, Debug)]
pub(crate) struct ParallelCopy {
    pub(crate) point: Point,
    pub(crate) transfers: Range<usize>,
    /// Registers that hold nothing of use once the copy is done.
    pub(crate) spare: RegSet,
}

#[derive(Default)]
pub(crate) struct Copies {
    pub(crate) parallel: Vec<ParallelCopy>,
    pub(crate) transfers: Vec<Transfer>,
}

impl Copies {
    pub(crate) fn add(&mut self, class: Class, to: Destination, from: Source) {
        self.transfers.push(Transfer { class, to, from });
    }

    /// Makes the transfers added since the last call into one parallel copy.
    #[inline]
    pub(crate) fn close(&mut self, point: Point, spare: RegSet) {
        let first = self.parallel.last().map_or(0, |copy| copy.transfers.end);
        let transfers = first..self.transfers.len();
        if !transfers.is_empty() {
            self.parallel.push(ParallelCopy {
                point,
                transfers,
                spare,
            });
        }
    }
}
