//! Packs images and samplers into descriptors.

use ir_core::Dim;
use ir_core::dispatch::{
    AddressMode, Border, CompareOp, Encoding, Filter, Format, Image, Layout, Sampler,
};

use super::fields::{
    BORDERS, CHANNELS, COMPARISONS, TYPES, WRAPS, channel_order, sampler, surface, texture, writer,
};
use super::tiling::{Surface, Tiling};
use crate::isa::Dimension;

/// Descriptors hold an address divided by this, in 36 bits.
const ADDRESS_UNIT: u64 = 16;
const ADDRESS_END: u64 = 1 << 40;
/// The swizzles that give a constant.
const ONE: u64 = 4;
const ZERO: u64 = 5;

/// The sampler that fetches use, which must be in sampler state 0: it gives zero out of bounds.
pub const FETCH_SAMPLER: Sampler = Sampler {
    mag_filter: Filter::Nearest,
    min_filter: Filter::Nearest,
    mip_filter: Filter::Nearest,
    address: [AddressMode::ClampToBorder; 3],
    border: Border::TransparentBlack,
    compare: CompareOp::Never,
    lod_bias: 0.0,
    min_lod: 0.0,
    max_lod: 14.0,
    unnormalized: false,
};

/// An image that the hardware cannot describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadImage {
    #[error("g13g has no images of format {0}")]
    Format(Format),
    #[error("g13g has no images with {0} samples")]
    Samples(u32),
    #[error("an image on g13g must start at a multiple of 16 below 2^40, not at {0:#x}")]
    Address(u64),
}

fn number<T: PartialEq>(table: &[(T, u64)], key: T) -> Option<u64> {
    table
        .iter()
        .find(|entry| entry.0 == key)
        .map(|entry| entry.1)
}

fn position<T: PartialEq>(table: &[T], key: T) -> u64 {
    table.iter().take_while(|&entry| *entry != key).count() as u64
}

fn packed(values: impl IntoIterator<Item = u64>, width: u32) -> u64 {
    (0..)
        .zip(values)
        .map(|(index, value)| value << (width * index))
        .sum()
}

/// The descriptors of an empty slot, for reading and for writing. The first gives zeros, and the
/// second is one byte at `address`. Either serves for any dimension.
pub(super) fn null_descriptors(address: u64) -> Result<[u128; 2], BadImage> {
    let (header, address) = (
        surface::TILING.put(Tiling::Twiddled as u32),
        address_field(address)?,
    );
    Ok([
        header | texture::SWIZZLE.put(packed([ZERO; 4], 3)) | texture::ADDRESS.put(address),
        header
            | writer::SWIZZLE.put(packed(channel_order(Layout::R8), 2))
            | writer::ADDRESS.put(address),
    ])
}

fn address_field(address: u64) -> Result<u64, BadImage> {
    let fits = address.is_multiple_of(ADDRESS_UNIT) && address < ADDRESS_END;
    fits.then_some(address / ADDRESS_UNIT)
        .ok_or(BadImage::Address(address))
}

impl Surface {
    /// The common fields, and the slices, layers or cubes. Shaders see a row as a plane, and a cube
    /// that they do not sample as layers.
    fn header(&self, is_sampled: bool) -> Result<(u128, u32), BadImage> {
        let Image {
            format,
            dim,
            arrayed,
            samples,
            ..
        } = self.image;
        let is_cube = dim == Dim::Cube && is_sampled;
        let dimension = match (arrayed || dim == Dim::Cube, samples) {
            _ if dim == Dim::D3 => Dimension::D3,
            _ if is_cube && arrayed => Dimension::CubeArray,
            _ if is_cube => Dimension::Cube,
            (false, 1) => Dimension::D2,
            (true, 1) => Dimension::D2Array,
            (false, 2 | 4) => Dimension::D2Multisampled,
            (true, 2 | 4) => Dimension::D2MultisampledArray,
            _ => return Err(BadImage::Samples(samples)),
        };
        let numbers = number(&CHANNELS, format.layout).zip(number(&TYPES, format.encoding));
        let (channels, ty) = numbers.ok_or(BadImage::Format(format))?;
        let header = surface::DIMENSION.put(dimension as u32)
            | surface::TILING.put(self.tiling as u32)
            | surface::CHANNELS.put(channels)
            | surface::TYPE.put(ty);
        Ok((header, self.planes() / if is_cube { 6 } else { 1 }))
    }

    fn row_bytes(&self) -> u64 {
        u64::from(self.image.extent[0]) * self.texel_bytes()
    }

    pub(super) fn texture(&self, is_sampled: bool) -> Result<u128, BadImage> {
        use texture::*;
        let (image, format) = (self.image, self.image.format);
        let (header, depth) = self.header(is_sampled)?;
        let mut swizzle = [ZERO, ZERO, ZERO, ONE];
        swizzle[..format.channels()]
            .copy_from_slice(&channel_order(format.layout)[..format.channels()]);
        let is_srgb = format.encoding == Encoding::Srgb;
        Ok(header
            | SWIZZLE.put(packed(swizzle, 3))
            | WIDTH.put(image.extent[0] - 1)
            | HEIGHT.put(image.extent[1] - 1)
            | LAST_LEVEL.put(image.levels - 1)
            | MIPMAPPED.put(image.levels > 1)
            | FOUR_SAMPLES.put(image.samples == 4)
            | ADDRESS.put(address_field(self.address)?)
            | SRGB.put(is_srgb)
            | SRGB_PAIR.put(is_srgb && format.channels() == 2)
            | match self.tiling {
                Tiling::Linear => ROW.put(self.row_bytes() / 16 - 1),
                Tiling::Twiddled => DEPTH.put(depth - 1) | PAGE_ALIGNED_LAYERS.put(true),
            })
    }

    pub(super) fn writer(&self) -> Result<u128, BadImage> {
        use writer::*;
        let image = self.image;
        let (header, depth) = self.header(false)?;
        Ok(header
            | SWIZZLE.put(packed(channel_order(image.format.layout), 2))
            | WIDTH.put(image.extent[0] - 1)
            | HEIGHT.put(image.extent[1] - 1)
            | MIPMAPPED.put(image.levels > 1)
            | ADDRESS.put(address_field(self.address)?)
            | SRGB.put(image.format.encoding == Encoding::Srgb)
            | match self.tiling {
                Tiling::Linear => ROW.put(self.row_bytes() - 4),
                Tiling::Twiddled => {
                    LAST_LEVEL.put(image.levels - 1)
                        | DEPTH.put(depth - 1)
                        | PAGE_ALIGNED_LAYERS.put(true)
                }
            })
    }
}

/// A sampler's descriptor.
pub fn sampler_descriptor(state: &Sampler) -> u64 {
    use sampler::*;
    let lod = |lod: f32| (lod.clamp(0.0, FETCH_SAMPLER.max_lod) * 64.0) as u32;
    let wraps = state
        .address
        .iter()
        .filter_map(|&mode| number(&WRAPS, mode));
    let descriptor = MIN_LOD.put(lod(state.min_lod))
        | MAX_LOD.put(lod(state.max_lod))
        | MAGNIFY_LINEAR.put(state.mag_filter == Filter::Linear)
        | MINIFY_LINEAR.put(state.min_filter == Filter::Linear)
        | MIP_FILTER.put(1 + u32::from(state.mip_filter == Filter::Linear))
        | WRAP.put(packed(wraps, 3))
        | UNNORMALIZED.put(state.unnormalized)
        | COMPARISON.put(position(&COMPARISONS, state.compare))
        | COMPARES.put(state.compare != CompareOp::Never)
        | BORDER.put(position(&BORDERS, state.border));
    descriptor as u64
}
