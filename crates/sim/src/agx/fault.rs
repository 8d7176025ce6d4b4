//! Why a simulation stops.

use backend_agx::descriptors::BadImage;
use backend_agx::isa::DecodeError;

use ir_core::dispatch::{BindError, TimedOut};

use crate::device::{BadAddress, MemoryFault, StepLimitExceeded};

/// Why code could not be launched, or did not finish.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error("the code does not end with `stop` and eight `trap`s")]
    BadEnding,
    #[error("{threads} threads of {registers} register halves do not fit a core")]
    WorkgroupTooLarge { threads: u32, registers: u32 },
    #[error("{0} bytes of threadgroup memory are more than a workgroup can have")]
    ThreadgroupTooLarge(u32),
    #[error("a preamble with a stack must declare every register")]
    PreambleStack,
    #[error("{0} halves are more than the uniform file holds")]
    TooManyUniforms(usize),
    #[error("at {offset:#x}, `{instruction}`: {fault}")]
    Fault {
        offset: usize,
        instruction: String,
        fault: Fault,
    },
    #[error(transparent)]
    StepLimit(#[from] StepLimitExceeded),
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
    #[error(transparent)]
    Bind(#[from] BindError),
    #[error(transparent)]
    BadAddress(#[from] BadAddress),
    #[error(transparent)]
    BadImage(#[from] BadImage),
    #[error(transparent)]
    Memory(#[from] MemoryFault),
    /// No prolog or epilog can be made for the draw.
    #[error("{0}")]
    Link(String),
}

impl Error {
    pub(super) fn link(error: backend_agx::Error) -> Self {
        Self::Link(error.to_string())
    }
}

/// A rule that one instruction breaks. Registers are numbered in halves.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("half {half} is beyond the {declared} that the launch declares")]
    UndeclaredRegister { half: usize, declared: u32 },
    #[error("a 64-bit register must start at a multiple of four halves")]
    MisalignedRegister,
    #[error("this instruction cannot read a uniform there")]
    UniformSource,
    #[error("the jump does not land on an instruction")]
    BadJump,
    #[error("half {half} is used before the wait on slot {slot} that its load needs")]
    MissingWait { half: usize, slot: u8 },
    #[error("slot {0} already has eight instructions in flight")]
    SlotOverflow(u8),
    #[error("slot {0} is still busy at a barrier")]
    BusyAtBarrier(u8),
    #[error("slot {0} still has a load in flight where the active lanes change")]
    LoadAcrossLaneChange(u8),
    #[error("half {0} is read after a discard hint")]
    Discarded(usize),
    #[error("the nesting counter in r0l was never set")]
    CounterUnset,
    #[error("this kind of program may not hold the instruction")]
    Misplaced,
    #[error("no reference establishes what this does")]
    Unestablished,
    #[error("execution reached a trap")]
    Trap,
    #[error("offset {offset} is outside the {size} bytes of {space}")]
    OutOfRange {
        space: &'static str,
        offset: u64,
        size: usize,
    },
    #[error("the stack grows past the {0} words that the launch declares")]
    StackOverflow(u32),
    #[error("{0:#x} is read after a write to it, with no memory barrier that orders the two")]
    Unordered(u64),
    #[error("a descriptor is missing or invalid, or has another dimension than the instruction")]
    BadDescriptor,
    #[error("the vertex has no output marked as its last")]
    UnfinishedVertex,
    #[error("earlier fragments at this pixel have not been waited for")]
    MissingPixelWait,
    #[error("a sample has already had its depth and stencil tests")]
    TestedTwice,
    #[error("a sample has been neither tested nor discarded")]
    Untested,
    #[error(transparent)]
    Memory(#[from] MemoryFault),
}
