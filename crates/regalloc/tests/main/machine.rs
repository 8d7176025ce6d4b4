//! A made-up machine with a masked file and a whole-wave file.

use machine_ir::{Class, Effects, File, Flow, Function, Opcode, Reg};
use regalloc::{Allocation, Budget, RegSet, RegisterFile, Target, Usage};

pub(crate) const FLOWS: [Flow; 2] = [Flow::Linear, Flow::Logical];
pub(crate) const SCALAR: File = File(0);
pub(crate) const VECTOR: File = File(1);
pub(crate) const S1: Class = Class::new(SCALAR, 1, 1);
pub(crate) const V1: Class = Class::new(VECTOR, 1, 1);
/// A special register, and a pair that is taken on request.
pub(crate) const FLAG: Reg = Reg(253);
pub(crate) const CARRY: Reg = Reg(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Compute,
    Constant,
    Load,
    /// From a buffer that is declared read-only.
    Fetch,
    Store,
    Branch,
    Copy,
    Ballot,
    Demote,
}

impl Opcode for Op {
    fn effects(&self) -> Effects {
        match self {
            Op::Compute | Op::Fetch => Effects::empty(),
            Op::Constant => Effects::REMATERIALIZABLE,
            Op::Load => Effects::READS_DEVICE,
            Op::Store => Effects::WRITES_DEVICE,
            Op::Branch => Effects::PINNED,
            Op::Copy => Effects::COPY,
            Op::Ballot => Effects::SEES_LANES,
            Op::Demote => Effects::SETS_LANES,
        }
    }

    fn latency(&self) -> u16 {
        if matches!(self, Op::Load | Op::Fetch) {
            100
        } else {
            1
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine {
    pub(crate) reserved: u32,
    pub(crate) can_swap: bool,
    pub(crate) rotates: bool,
    pub(crate) budget: Budget,
}

impl Machine {
    pub(crate) fn with(budget: Budget) -> Self {
        Self {
            reserved: 0,
            can_swap: true,
            rotates: false,
            budget,
        }
    }

    /// Allocates and checks.
    pub(crate) fn allocate(self, function: &Function<Op>) -> Allocation {
        let allocation = regalloc::allocate(function, &self).unwrap();
        if let Err(error) = regalloc::check(function, &self, &allocation) {
            panic!(
                "{self:?}\n{function}\n{}\n{error}",
                allocation.display(function)
            );
        }
        allocation
    }
}

impl Target for Machine {
    fn file(&self, _: File) -> RegisterFile {
        RegisterFile {
            allocatable: RegSet::below(160) - RegSet::below(self.reserved),
            on_request: RegSet::range(CARRY, 2),
            can_swap: self.can_swap,
        }
    }

    fn rotates(&self, _: File) -> bool {
        self.rotates
    }

    fn budget(&self, _: File, _: u32, _: &[Usage]) -> Budget {
        self.budget
    }
}
