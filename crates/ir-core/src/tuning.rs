//! What a back end tells the optimiser about its target.

use crate::{Space, Support};

/// The loads and stores that a target has in one space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryShape {
    /// Bit `n` is set if `n` words can move at once. Bit 1 must be.
    pub word_counts: u32,
    /// The alignment that an access of one, two, and more words needs.
    pub aligns: [u8; 3],
    /// The greatest [`Access::offset`](crate::Access::offset) that costs nothing.
    pub max_offset: u32,
}

impl MemoryShape {
    /// Single words, and no offset.
    pub const WORDS: Self = Self {
        word_counts: 1 << 1,
        aligns: [4; 3],
        max_offset: 0,
    };

    /// Up to four words, aligned as one.
    pub const fn quads(max_offset: u32) -> Self {
        Self {
            word_counts: 0b11110,
            aligns: [4; 3],
            max_offset,
        }
    }
}

/// What the optimiser may make, and what is worth making.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The native ops.
    pub support: Support,
    /// The native accesses, for each space, and for whether they load read-only memory at a uniform address.
    pub memory: fn(Space, bool) -> MemoryShape,
    /// Whether buffer accesses out of bounds must read zero and write nothing, to the byte.
    pub bounds_checked: bool,
    /// Whether a checked wide access that starts just below 2^32 goes on at offset 0.
    pub wraps_within_accesses: bool,
    /// Whether a buffer load out of bounds is harmless even when unchecked.
    pub loads_never_fault: bool,
    /// Whether buffer and image slots must be uniform. Others are then taken one at a time.
    /// [`Divergence`](crate::Divergence) may still fail to see that a slot is uniform.
    pub uniform_slots: bool,
    /// Whether stores and atomics must be kept from helper lanes by an `if`. For fragment shaders.
    pub guards_helpers: bool,
    /// Whether the target divides an element's size back out of an offset. If so, no rule may let
    /// that scale swallow an index's top bits.
    pub unscales_offsets: bool,
    /// Whether f16 arithmetic runs on both halves of a word at once, as [`Op::FAddPair`](crate::Op::FAddPair) does.
    pub pairs_halves: bool,
    /// The most instructions that run needlessly when a uniform `if` becomes selects. A divergent
    /// one costs more to keep, and mostly runs both arms anyway, so it may have a few times as many.
    pub flatten_limit: u32,
    /// The most instructions that a loop may unroll to unasked.
    pub unroll_limit: u32,
    /// The most instructions that all unrolling may add, asked for or not.
    pub unroll_budget: u32,
    /// The most values, uniform and divergent, that hoisting may keep alive through a loop.
    pub hoist_limits: [u32; 2],
    /// The most bytes of a private array that run-time indices reach through selects.
    pub select_array_bytes: u32,
}

impl Tuning {
    /// Whether a buffer may be read where the shader would not have read it.
    pub(crate) fn speculates_loads(&self) -> bool {
        self.bounds_checked || self.loads_never_fault
    }

    /// For a target that has every op, as the interpreter does.
    pub const GENERIC: Self = Self {
        support: Support::ALL,
        memory: |_, _| MemoryShape::quads(4095),
        bounds_checked: true,
        wraps_within_accesses: false,
        loads_never_fault: false,
        uniform_slots: false,
        guards_helpers: false,
        unscales_offsets: true,
        pairs_halves: false,
        flatten_limit: 8,
        unroll_limit: 256,
        unroll_budget: 1 << 17,
        hoist_limits: [16, 8],
        select_array_bytes: 256,
    };
}
