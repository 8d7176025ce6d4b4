//! The argument block: everything that a driver passes to a shader.

use ir_core::Interface;
use serde::{Deserialize, Serialize};

use crate::descriptors::record;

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
    /// For a vertex shader, in place of the workgroup counts: three 32-bit numbers.
    pub base_vertex: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    /// For a fragment shader, in the same place: a byte for each sample, with its x in the low four
    /// bits and its y in the high four, in sixteenths of a pixel.
    pub sample_positions: u32,
    /// Also for a fragment shader: a word that is nonzero while drawing a triangle fan whose first
    /// vertex provokes, since the hardware then holds flat inputs differently.
    pub first_vertex_fan: u32,
    /// Also for a fragment shader: an f32 that one with side effects adds to the primitive's depth.
    /// It is 0, or NaN in place of a depth test that never passes, for which the hardware would
    /// not run the shader.
    #[serde(default)]
    pub depth_addend: u32,
    /// For either graphics stage.
    pub view_index: u32,
    pub push_constants: u32,
    /// The 64-bit address of the range in each slot, and in one more slot that stays empty.
    pub buffer_addresses: u32,
    /// The 32-bit size in bytes of the same ranges.
    pub buffer_sizes: u32,
    /// For each of [`VertexLayout::attributes`](crate::VertexLayout::attributes), 16 bytes: the 64-bit
    /// address of its first value, then the 32-bit number of whole values.
    pub attributes: u32,
    /// A record for each of [`FragmentLayout::colors`](crate::FragmentLayout::colors), which only a
    /// target that does not fit the tile buffer needs.
    pub colors: u32,
    /// A [`Record`](crate::descriptors::Record) for each slot and the empty one, if any slot holds an
    /// image or a sampler.
    pub images: u32,
    /// The size of the whole block.
    pub bytes: u32,
}

impl ArgumentLayout {
    /// The most bytes that are copied to uniforms. Addresses must stay in the first 256 halves,
    /// and the preamble needs room there too.
    pub(crate) const PRELOADED: u32 = 384;
    /// Readable bytes that must follow the block, the constants and each buffer range: a checked
    /// vector load starts inside its range, or at its start, and may run over the end. What it reads
    /// there is replaced by zero.
    pub const SLACK: u32 = 16;

    pub const ATTRIBUTE_BYTES: u32 = 16;

    pub(crate) fn new(interface: &Interface, attribute_count: usize, color_count: usize) -> Self {
        let push_constants = 32;
        let slots = interface.slot_count() + 1;
        let buffer_addresses = push_constants + interface.push_constant_bytes.next_multiple_of(8);
        let buffer_sizes = buffer_addresses + 8 * slots;
        let attributes = (buffer_sizes + 4 * slots).next_multiple_of(16);
        let colors = attributes + attribute_count as u32 * Self::ATTRIBUTE_BYTES;
        let images = colors + color_count as u32 * record::BYTES;
        let has_images = interface
            .bindings
            .iter()
            .any(|binding| !binding.kind.is_buffer());
        Self {
            own_address: 0,
            base_vertex: 16,
            base_instance: 20,
            draw_index: 24,
            sample_positions: 16,
            first_vertex_fan: 20,
            depth_addend: 24,
            view_index: 28,
            attributes,
            colors,
            images,
            constants_address: 8,
            workgroup_counts: 16,
            push_constants,
            buffer_addresses,
            buffer_sizes,
            bytes: images + if has_images { slots * record::BYTES } else { 0 },
        }
    }

    /// The slot that an index past the last one stands for.
    pub(crate) fn empty_slot(&self) -> u32 {
        (self.buffer_sizes - self.buffer_addresses) / 8 - 1
    }
}
