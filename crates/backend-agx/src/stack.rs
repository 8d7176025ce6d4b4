//! The layout of a lane's stack, which holds private arrays and spilled registers.
//!
//! Spills need immediate offsets, which reach 32 KiB. They follow small arrays, and get a fixed
//! area in front of large ones.

use ir_core::{Environment, Space};

use crate::error::Limit;
use crate::limits::{MAX_STACK_WORDS, RESERVED_STACK_WORDS};

const IMMEDIATE_REACH: u32 = 1 << 15;
const FRONT_AREA: u32 = IMMEDIATE_REACH / 2;

fn private_bytes(env: &Environment) -> u32 {
    env.space_bytes(Space::Private).next_multiple_of(16)
}

/// Where the private arrays start.
pub(crate) fn private_start(env: &Environment) -> u32 {
    if private_bytes(env) > FRONT_AREA {
        FRONT_AREA
    } else {
        0
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Stack {
    pub(crate) spill_start: u32,
    /// The bytes in use.
    pub(crate) bytes: u32,
}

impl Stack {
    /// The stack of a program with the private arrays of `env`, if any, and this much spilled.
    pub(crate) fn new(env: Option<&Environment>, spill_bytes: u32) -> Result<Self, Limit> {
        let (start, bytes) = env.map_or((0, 0), |env| (private_start(env), private_bytes(env)));
        let (stack, spill_room) = match start {
            0 => (
                Self {
                    spill_start: bytes,
                    bytes: bytes + spill_bytes,
                },
                IMMEDIATE_REACH - bytes,
            ),
            _ => (
                Self {
                    spill_start: 0,
                    bytes: start.saturating_add(bytes),
                },
                start,
            ),
        };
        Limit::check("bytes of spilled registers", spill_bytes, spill_room)?;
        Limit::check("words of stack", stack.words(), MAX_STACK_WORDS)?;
        Ok(stack)
    }

    /// What `stack_adjust` asks for.
    pub(crate) fn words(self) -> u32 {
        match self.bytes {
            0 => 0,
            bytes => (bytes.div_ceil(4) + RESERVED_STACK_WORDS).next_multiple_of(4),
        }
    }
}
