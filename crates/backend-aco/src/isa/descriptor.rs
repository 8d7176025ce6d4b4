//! Buffer descriptors: the four dwords that tell a buffer instruction where its memory is.

use ir_core::dispatch::{Encoding, Format};

use super::bits::{Field, bit, field};
use super::target::{Generation, Isa, Wave};
use super::texel_format::TexelFormat;

/// Where a generation keeps the fields of a buffer descriptor.
#[derive(Clone, Copy, Debug)]
pub struct BufferFields {
    pub address: [Field; 2],
    pub stride: Field,
    /// Interleaves the records of neighbouring indices; from gfx11 it also gives the element size.
    pub swizzle: Field,
    /// The size: in bytes if the stride is zero (and always on gfx8), otherwise in records.
    pub records: Field,
    /// For each channel: 0, 1, or 4 plus the channel of the data.
    pub select: [Field; 4],
    /// On gfx8 and gfx9, the number format is its low three bits, and the data format the rest.
    pub format: Field,
    /// The interleaved element has `2 << n` bytes. gfx8 only.
    pub element_size: Field,
    /// `8 << n` indices are interleaved.
    pub index_stride: Field,
    /// Adds the lane's number to the index.
    pub add_lane: Field,
    /// Must be 1 where it exists.
    pub resource_level: Field,
    /// Which range check applies. From gfx10.
    pub bounds: Field,
}

impl BufferFields {
    /// A value of `bounds`: the index is checked, and the offset against the stride.
    pub const BOUNDS_STRUCTURED: u32 = 0;
    /// A value of `bounds`: only the index is checked.
    pub const BOUNDS_INDEX: u32 = 1;
    /// A value of `bounds`: the offset is checked against the size in bytes.
    pub const BOUNDS_RAW: u32 = 3;

    pub fn of(generation: Generation) -> Self {
        let only = |exists: bool, field: Field| if exists { field } else { Field::ABSENT };
        Self {
            address: [field(0, 32), field(32, 16)],
            stride: field(48, 14),
            swizzle: if generation >= Generation::Gfx11 {
                field(62, 2)
            } else {
                bit(63)
            },
            records: field(64, 32),
            select: [96, 99, 102, 105].map(|first| field(first, 3)),
            format: field(
                108,
                if generation >= Generation::Gfx11 {
                    6
                } else {
                    7
                },
            ),
            element_size: only(generation == Generation::Gfx8, field(115, 2)),
            index_stride: field(117, 2),
            add_lane: bit(119),
            resource_level: only(
                matches!(generation, Generation::Gfx10 | Generation::Gfx10_3),
                bit(120),
            ),
            bounds: only(generation >= Generation::Gfx10, field(124, 2)),
        }
    }
}

/// A buffer descriptor's dwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferDescriptor(pub [u32; 4]);

impl BufferDescriptor {
    /// `bytes` bytes at `address`, with offsets checked against that size.
    pub fn raw(generation: Generation, address: u64, bytes: u32) -> Self {
        // No format is applied, but a descriptor without one is invalid. This is one 32-bit float.
        let format = if generation >= Generation::Gfx10 {
            22
        } else {
            4 << 3 | 7
        };
        let fields = BufferFields::of(generation);
        let mut dwords = [0; 4];
        fields.address[0].set(&mut dwords, address as u32);
        fields.address[1].set(&mut dwords, (address >> 32) as u32);
        fields.records.set(&mut dwords, bytes);
        (4..)
            .zip(fields.select)
            .for_each(|(channel, field)| field.set(&mut dwords, channel));
        fields.format.set(&mut dwords, format);
        fields.resource_level.set(&mut dwords, 1);
        fields.bounds.set(&mut dwords, BufferFields::BOUNDS_RAW);
        Self(dwords)
    }

    /// Elements of `format` that lie `stride` bytes apart within `bytes` bytes at `address`: a texel
    /// buffer or a vertex attribute. Gives nothing if the hardware cannot address them so.
    pub fn typed(
        generation: Generation,
        address: u64,
        bytes: u32,
        stride: u32,
        format: Format,
    ) -> Option<Self> {
        let fields = BufferFields::of(generation);
        let texel = TexelFormat::new(generation, format)
            .filter(|_| format.encoding != Encoding::Srgb && stride <= fields.stride.max())?;
        let size = format.bytes() as u32;
        let count = bytes.checked_sub(size).map_or(0, |rest| {
            rest.checked_div(stride).map_or(u32::MAX, |more| more + 1)
        });
        let records = match generation {
            Generation::Gfx8 if count > 0 => (count - 1).wrapping_mul(stride) + size,
            _ => count,
        };
        let Self(mut dwords) = Self::raw(generation, address, records);
        fields.stride.set(&mut dwords, stride);
        fields
            .select
            .into_iter()
            .zip(texel.select)
            .for_each(|(field, channel)| field.set(&mut dwords, channel));
        fields.format.set(
            &mut dwords,
            if generation >= Generation::Gfx10 {
                texel.data
            } else {
                texel.data << 3 | texel.number
            },
        );
        fields.bounds.set(&mut dwords, BufferFields::BOUNDS_INDEX);
        Some(Self(dwords))
    }

    /// The format that [`BufferDescriptor::typed`] was given.
    pub fn format(&self, generation: Generation) -> Option<Format> {
        let fields = BufferFields::of(generation);
        let format = fields.format.get(&self.0);
        let (data, number) = if generation >= Generation::Gfx10 {
            (format, 0)
        } else {
            (format >> 3, format & 7)
        };
        TexelFormat {
            data,
            number,
            select: fields.select.map(|field| field.get(&self.0)),
        }
        .format(generation)
    }

    /// The ring in which primitive shaders leave each vertex's `parameters`, from gfx11. A parameter
    /// of 32 neighbouring vertices lies together.
    pub fn attribute_ring(
        generation: Generation,
        address: u64,
        bytes: u32,
        parameters: u32,
    ) -> Self {
        const FOUR_FLOATS: u32 = 63;
        let fields = BufferFields::of(generation);
        let Self(mut dwords) = Self::raw(generation, address, bytes);
        fields.stride.set(&mut dwords, 16 * parameters.max(1));
        fields.format.set(&mut dwords, FOUR_FLOATS);
        fields.swizzle.set(&mut dwords, 3);
        fields.index_stride.set(&mut dwords, 2);
        fields
            .bounds
            .set(&mut dwords, BufferFields::BOUNDS_STRUCTURED);
        Self(dwords)
    }

    /// A wave's scratch at `address`, in which each lane's dwords are interleaved with the others'.
    pub fn scratch(isa: Isa, address: u64) -> Self {
        let fields = BufferFields::of(isa.generation());
        let Self(mut dwords) = Self::raw(isa.generation(), address, u32::MAX);
        fields.swizzle.set(&mut dwords, 1);
        fields.element_size.set(&mut dwords, 1);
        fields
            .index_stride
            .set(&mut dwords, if isa.wave == Wave::W64 { 3 } else { 2 });
        fields.add_lane.set(&mut dwords, 1);
        if !isa.is_rdna() {
            // With `add_lane`, the data format's bits extend the stride.
            fields.format.set(&mut dwords, 0);
        }
        Self(dwords)
    }
}
