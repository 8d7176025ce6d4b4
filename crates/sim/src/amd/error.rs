//! Why a code object does not load or run.

use ir_core::dispatch::{BindError, TimedOut};

use crate::device::{BadAddress, MemoryFault, StepLimitExceeded};

/// Why a simulation stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a readable code object: {0}")]
    Elf(#[from] object::Error),
    #[error("bad code object: {0}")]
    CodeObject(String),
    #[error("bad kernel descriptor: {0}")]
    Descriptor(String),
    #[error("cannot launch: {0}")]
    Launch(String),
    #[error("{0}")]
    Exports(&'static str),
    #[error(transparent)]
    Link(#[from] backend_aco::graphics::LinkError),
    #[error(transparent)]
    Execution(Box<ExecutionError>),
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
    #[error(transparent)]
    Bind(#[from] BindError),
    #[error(transparent)]
    Address(#[from] BadAddress),
}

/// A fault, and the instruction and wave that it happened in.
#[derive(Debug, thiserror::Error)]
#[error("at {offset:#x} `{instruction}`, in wave {wave} of workgroup {workgroup:?}: {fault}")]
pub struct ExecutionError {
    /// In bytes from the entry point, like every offset in a [`Fault`].
    pub offset: u32,
    pub instruction: String,
    pub workgroup: [u32; 3],
    pub wave: u32,
    pub fault: Fault,
}

/// A rule of the hardware that an instruction broke.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Invalid(String),
    #[error("the simulator does not model {0}")]
    Unsupported(&'static str),
    #[error("it needs {needed} {file}s, but the wave has {allocated}")]
    RegisterLimit {
        file: &'static str,
        needed: u32,
        allocated: u32,
    },
    #[error("{register} is in use by the instruction at {by:#x}, with no wait for {counter} since")]
    MissingWait {
        register: String,
        by: u32,
        counter: &'static str,
    },
    #[error("hazard: {0}")]
    Hazard(&'static str),
    #[error("lane {lane}: {fault}")]
    VectorMemory { lane: usize, fault: MemoryFault },
    #[error(transparent)]
    Memory(#[from] MemoryFault),
    #[error("lane {lane} writes at {address:#x}, outside the {limit} bytes of LDS that it may use")]
    LdsLimit {
        lane: usize,
        address: u32,
        limit: u32,
    },
    #[error("it reaches byte {offset} of the wave's scratch memory, which has {bytes}")]
    ScratchLimit { offset: i64, bytes: u64 },
    #[error("lane {lane}: address {address:#x} is not a multiple of {alignment}")]
    Misaligned {
        lane: usize,
        address: u64,
        alignment: u32,
    },
    #[error(
        "it reads what the store at {store:#x} wrote, which was not waited for before its release"
    )]
    MissingRelease { store: u32 },
    #[error(
        "it reads what the store at {store:#x} wrote, through a {cache} cache that may be stale"
    )]
    MissingAcquire { store: u32, cache: &'static str },
    #[error(transparent)]
    StepLimit(#[from] StepLimitExceeded),
}

impl Fault {
    pub(super) fn check_registers(
        file: &'static str,
        needed: u32,
        allocated: u32,
    ) -> Result<(), Self> {
        if needed > allocated {
            Err(Self::RegisterLimit {
                file,
                needed,
                allocated,
            })
        } else {
            Ok(())
        }
    }

    pub(super) fn invalid(reason: impl ToString) -> Self {
        Self::Invalid(reason.to_string())
    }
}
