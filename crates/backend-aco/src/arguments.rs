//! The argument block: buffer descriptors, push constants, workgroup counts, then other descriptors.

use std::ops::Range;

use ir_core::{Binding, BindingKind, Interface, PortKind, Stage};
use serde::{Deserialize, Serialize};

use crate::finish::{Argument, ArgumentKind};
use crate::isa::{BufferDescriptor, Generation, ImageDescriptor, SamplerDescriptor, Target};

/// Bytes of device memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceRange {
    /// The device address of the first byte.
    pub address: u64,
    /// How many there are. Accesses beyond them read zero and write nothing.
    pub bytes: u32,
}

/// Descriptors of one size, for a run of consecutive slots.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DescriptorTable {
    /// Where the first one is, in bytes.
    pub offset: u32,
    /// The bytes of each.
    pub stride: u32,
    /// The slots, as [`Binding::first_slot`] numbers them.
    pub slots: Range<u32>,
}

impl DescriptorTable {
    fn new(offset: u32, stride: u32, interface: &Interface, holds: fn(&Binding) -> bool) -> Self {
        let mut bindings = interface.bindings.iter().filter(|binding| holds(binding));
        let slots = bindings.next().map_or(0..0, |first| {
            let last = bindings.next_back().unwrap_or(first);
            first.first_slot..last.first_slot + last.count
        });
        Self {
            offset,
            stride,
            slots,
        }
    }

    /// Where a slot's descriptor is, in bytes, if the table has it.
    pub fn offset_of(&self, slot: u32) -> Option<u32> {
        self.slots
            .contains(&slot)
            .then(|| self.offset + (slot - self.slots.start) * self.stride)
    }

    fn set(&self, block: &mut [u8], slot: u32, words: &[u32]) {
        if let Some(offset) = self.offset_of(slot) {
            write_words(block, offset, words);
        }
    }

    fn end(&self) -> u32 {
        self.offset + self.slots.len() as u32 * self.stride
    }
}

/// Where a shader finds its arguments. Offsets and sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentLayout {
    /// The chip, which decides the format of descriptors.
    pub target: Target,
    /// Uniform and storage buffers.
    pub buffers: DescriptorTable,
    /// The push constants.
    pub push_constants: Range<u32>,
    /// Three `u32`: the workgroups on each axis.
    pub workgroup_counts: u32,
    /// The descriptor of an empty buffer, which stands in for slots that are out of range.
    pub empty_buffer: u32,
    /// Images and texel buffers.
    pub images: DescriptorTable,
    /// Samplers, alone or with an image.
    pub samplers: DescriptorTable,
    /// If there are any of those, zeros that stand in for slots that are out of range.
    pub empty_image: u32,
    /// A vertex shader's attributes. The slots count those that its launch lists.
    pub attributes: DescriptorTable,
    /// From gfx11, the descriptor of a vertex shader's attribute ring.
    pub attribute_ring: u32,
    /// The size of the block.
    pub bytes: u32,
}

impl ArgumentLayout {
    /// Loads are rounded up to a power of two, and may read this far past what they want.
    const SLACK: u32 = 32;
    /// In a texel buffer's slot, the dword after its descriptor holds its number of texels.
    pub(crate) const TEXEL_COUNT_DWORD: u32 = 4;

    pub(crate) fn new(target: Target, interface: &Interface) -> Self {
        let buffers = DescriptorTable::new(0, 16, interface, |binding| binding.kind.is_buffer());
        let push_start = buffers.end();
        let push_constants = push_start..push_start + interface.push_constant_bytes;
        let workgroup_counts = push_constants.end.next_multiple_of(4);
        let empty_buffer = (workgroup_counts + 12).next_multiple_of(buffers.stride);
        let is_vertex = interface.stage == Stage::Vertex;
        let attribute_ring = empty_buffer + buffers.stride + Self::SLACK;
        let has_ring = is_vertex && target.generation() >= Generation::Gfx11;
        let locations = interface
            .ports
            .inputs
            .iter()
            .filter(|input| is_vertex && input.kind == PortKind::Location);
        let attributes = DescriptorTable {
            offset: attribute_ring + 16 * u32::from(has_ring),
            stride: 16,
            slots: 0..locations.count() as u32,
        };
        let samplers = DescriptorTable::new(attributes.end(), 16, interface, |binding| {
            matches!(
                binding.kind,
                BindingKind::Sampler | BindingKind::CombinedImageSampler
            )
        });
        let images = DescriptorTable::new(samplers.end(), 32, interface, |binding| {
            !binding.kind.is_buffer() && binding.kind != BindingKind::Sampler
        });
        let empty_image = images.end();
        let bytes = empty_image
            + if images.slots.is_empty() {
                0
            } else {
                images.stride
            };
        Self {
            target,
            buffers,
            push_constants,
            workgroup_counts,
            empty_buffer,
            images,
            samplers,
            empty_image,
            attributes,
            attribute_ring,
            bytes,
        }
    }

    pub(crate) fn as_kernel_argument(&self) -> Argument {
        Argument {
            name: "arguments".into(),
            offset: 0,
            size: self.bytes,
            kind: ArgumentKind::ByValue,
        }
    }

    /// The part of the block that is fetched in wide loads. Other descriptors are loaded singly.
    pub(crate) fn fetched_bytes(&self) -> u32 {
        self.attribute_ring
    }

    /// Where the descriptor of a buffer slot is.
    pub(crate) fn buffer_at(&self, slot: u32) -> u32 {
        self.buffers.offset_of(slot).unwrap_or(self.empty_buffer)
    }

    /// The size of the descriptor that a dword of the block belongs to, or else 1.
    pub(crate) fn piece_dwords(&self, dword: u32) -> u32 {
        let is_buffer = 4 * dword < self.buffers.end() || dword / 4 == self.empty_buffer / 16;
        if is_buffer { 4 } else { 1 }
    }

    /// Whether a dword is not inside a descriptor.
    pub(crate) fn starts_piece(&self, dword: u32) -> bool {
        dword.is_multiple_of(self.piece_dwords(dword))
    }

    /// Makes the argument block for one dispatch.
    ///
    /// `buffer` gives the memory behind each buffer slot; a slot with none reads as zeros. Push
    /// constants that are missing are zero, and those beyond the shader's are ignored.
    pub fn fill(
        &self,
        groups: [u32; 3],
        push_constants: &[u8],
        mut buffer: impl FnMut(u32) -> Option<DeviceRange>,
    ) -> Vec<u8> {
        let mut block = vec![0; self.bytes as usize];
        let bound = self
            .buffers
            .slots
            .clone()
            .map(|slot| (self.buffer_at(slot), buffer(slot)));
        for (offset, range) in bound.chain([(self.empty_buffer, None)]) {
            let DeviceRange { address, bytes } = range.unwrap_or_default();
            let descriptor = BufferDescriptor::raw(self.target.generation(), address, bytes);
            write_words(&mut block, offset, &descriptor.0);
        }
        let given = &push_constants[..push_constants.len().min(self.push_constants.len())];
        block[self.push_constants.start as usize..][..given.len()].copy_from_slice(given);
        write_words(&mut block, self.workgroup_counts, &groups);
        block
    }

    /// Binds an image in a filled block. A slot that is never bound reads as zeros.
    pub fn set_image(&self, block: &mut [u8], slot: u32, image: ImageDescriptor) {
        self.images.set(block, slot, &image.0);
    }

    /// Binds a texel buffer of `texels` texels.
    pub fn set_texel_buffer(
        &self,
        block: &mut [u8],
        slot: u32,
        buffer: BufferDescriptor,
        texels: u32,
    ) {
        self.images
            .set(block, slot, &[&buffer.0[..], &[texels]].concat());
    }

    /// Binds a sampler.
    pub fn set_sampler(&self, block: &mut [u8], slot: u32, sampler: SamplerDescriptor) {
        self.samplers.set(block, slot, &sampler.0);
    }

    /// Binds the vertex attribute at `index` of the launch's list.
    pub fn set_attribute(&self, block: &mut [u8], index: u32, buffer: BufferDescriptor) {
        self.attributes.set(block, index, &buffer.0);
    }

    /// Binds the attribute ring of a primitive shader. Other shaders have no place for one.
    pub fn set_attribute_ring(&self, block: &mut [u8], ring: BufferDescriptor) {
        write_words(
            &mut block[..self.attributes.offset as usize],
            self.attribute_ring,
            &ring.0,
        );
    }
}

fn write_words(block: &mut [u8], offset: u32, words: &[u32]) {
    for (place, word) in block[offset as usize..].chunks_exact_mut(4).zip(words) {
        place.copy_from_slice(&word.to_le_bytes());
    }
}
