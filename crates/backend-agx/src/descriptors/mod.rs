//! The hardware's descriptors of images and samplers, and the record that holds them for a slot.

mod fields;
mod packing;
#[cfg(test)]
mod tests;
mod tiling;

use ir_core::dispatch::Sampler;
use ir_core::{Dim, Type, float};

pub use self::fields::{
    BORDERS, CHANNELS, COMPARISONS, Field, TYPES, WRAPS, channel_order, sampler, surface, texture,
    writer,
};
pub use self::packing::{BadImage, FETCH_SAMPLER, sampler_descriptor};
pub use self::tiling::{BUFFER_WIDTH, Surface, Tiling};

/// Where each part of a slot's record is, in bytes. Sizes and strides are 32 bits wide.
pub mod record {
    /// 24 bytes.
    pub const TEXTURE: u32 = 0;
    /// 24 bytes.
    pub const WRITER: u32 = 24;
    /// 8 bytes.
    pub const SAMPLER: u32 = 48;
    /// 16 bits: where the same sampler is in the sampler heap.
    pub const SAMPLER_INDEX: u32 = 56;
    /// An f16, since the hardware's sampler has no bias.
    pub const LOD_BIAS: u32 = 58;
    /// The width, height and depth of level 0.
    pub const EXTENT: u32 = 60;
    /// Layers, counting each face.
    pub const LAYERS: u32 = 72;
    /// Layers, counting each cube once.
    pub const ELEMENTS: u32 = 76;
    pub const LEVELS: u32 = 80;
    pub const SAMPLES: u32 = 84;
    /// This and the rest let atomics and multisampled stores find a texel of level 0.
    pub const ADDRESS: u32 = 88;
    /// 16 bits each: a tile's width and height, less one.
    pub const TILE_MASKS: u32 = 96;
    /// Texels in a row, padded to whole tiles.
    pub const ROW_TEXELS: u32 = 100;
    pub const LAYER_TEXELS: u32 = 104;
    pub const BYTES: u32 = 112;
}

/// One slot's entry in the argument block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record(pub [u8; record::BYTES as usize]);

impl Default for Record {
    fn default() -> Self {
        Self([0; record::BYTES as usize])
    }
}

impl Record {
    /// The record of a slot with no image, which reads as zero. Writes to it land at `sink`, the
    /// address of 16 spare bytes.
    pub fn empty(sink: u64) -> Result<Self, BadImage> {
        let [texture, writer] = packing::null_descriptors(sink)?;
        let mut empty = Self::default();
        empty.put(record::TEXTURE, &texture.to_le_bytes());
        empty.put(record::WRITER, &writer.to_le_bytes());
        Ok(empty)
    }

    fn put(&mut self, offset: u32, bytes: &[u8]) {
        self.0[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Describes an image that passes [`Image::check`](ir_core::dispatch::Image::check). A texel buffer must be linear, and any
    /// other image twiddled.
    pub fn set_image(&mut self, surface: &Surface, is_sampled: bool) -> Result<(), BadImage> {
        let image = surface.image;
        let readable = if image.dim == Dim::Buffer {
            surface.flattened()
        } else {
            *surface
        };
        let writable = if image.samples > 1 {
            surface.flattened()
        } else {
            readable
        };
        self.put(
            record::TEXTURE,
            &readable.texture(is_sampled)?.to_le_bytes(),
        );
        self.put(record::WRITER, &writable.writer()?.to_le_bytes());
        self.put(
            record::EXTENT,
            image.extent.map(u32::to_le_bytes).as_flattened(),
        );
        self.put(record::ADDRESS, &surface.address.to_le_bytes());
        let (tile, row) = surface.tiles(0);
        for (offset, value) in [
            (record::LAYERS, image.layers),
            (
                record::ELEMENTS,
                image.layers / if image.dim == Dim::Cube { 6 } else { 1 },
            ),
            (record::LEVELS, image.levels),
            (record::SAMPLES, image.samples),
            (record::TILE_MASKS, (tile - 1) * 0x1_0001),
            (record::ROW_TEXELS, row),
            (
                record::LAYER_TEXELS,
                (surface.plane_bytes() / surface.texel_bytes()) as u32,
            ),
        ] {
            self.put(offset, &value.to_le_bytes());
        }
        Ok(())
    }

    /// Describes a sampler, whose descriptor the driver also puts at `heap_index` of the sampler heap.
    pub fn set_sampler(&mut self, sampler: &Sampler, heap_index: u16) {
        self.put(record::SAMPLER, &sampler_descriptor(sampler).to_le_bytes());
        self.put(record::SAMPLER_INDEX, &heap_index.to_le_bytes());
        self.put(
            record::LOD_BIAS,
            &(float::encode(Type::I16, sampler.lod_bias.into()) as u16).to_le_bytes(),
        );
    }
}
