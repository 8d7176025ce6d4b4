//! The argument block: everything that a driver passes to a shader.

use ir_core::Interface;
use serde::{Deserialize, Serialize};

/// Where each argument is in the block, in bytes. All numbers in it are little-endian.
///
/// The block lies in device memory, aligned to 16 bytes. Its start is also copied to the uniform
/// file; see [`Launch::argument_halves`](crate::Launch::argument_halves).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentLayout {
    /// The block's own 64-bit address.
    pub own_address: u32,
    /// The 64-bit address of [`Launch::constants`](crate::Launch::constants).
    pub constants_address: u32,
    /// The number of workgroups on each axis, 32 bits each.
    pub workgroup_counts: u32,
    pub push_constants: u32,
    /// The 64-bit address of the range in each slot, and in one more slot that stays empty.
    pub buffer_addresses: u32,
    /// The 32-bit size in bytes of the same ranges.
    pub buffer_sizes: u32,
    /// The size of the whole block.
    pub bytes: u32,
}

impl ArgumentLayout {
    /// The most bytes that are copied to uniforms. Addresses must stay in the first 256 halves,
    /// and the preamble needs room there too.
    pub(crate) const PRELOADED: u32 = 384;
    /// Readable bytes that must follow the block, the constants and each buffer range: a checked
    /// vector load starts inside its range, or at its start, and may run over the end.
    pub const SLACK: u32 = 16;

    pub(crate) fn new(interface: &Interface) -> Self {
        let push_constants = 32;
        let slots = interface.slot_count() + 1;
        let buffer_addresses = push_constants + interface.push_constant_bytes.next_multiple_of(8);
        let buffer_sizes = buffer_addresses + 8 * slots;
        Self {
            own_address: 0,
            constants_address: 8,
            workgroup_counts: 16,
            push_constants,
            buffer_addresses,
            buffer_sizes,
            bytes: buffer_sizes + 4 * slots,
        }
    }

    /// The slot that an index past the last one stands for.
    pub(crate) fn empty_slot(&self) -> u32 {
        (self.buffer_sizes - self.buffer_addresses) / 8 - 1
    }
}
