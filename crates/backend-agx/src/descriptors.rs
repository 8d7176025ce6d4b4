//! The hardware's descriptors of images and samplers, and the record that holds them for a slot.

use ir_core::dispatch::{
    self, AddressMode, Border, CompareOp, Encoding, Filter, Format, Image, Layout, Sampler,
    TexelAddress,
};
use ir_core::{Dim, Type, float};

use crate::isa::Dimension;

/// A bit field in the first 16 bytes of a descriptor.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    start: u32,
    width: u32,
}

impl Field {
    pub fn get(self, descriptor: u128) -> u64 {
        (descriptor >> self.start) as u64 & ((1 << self.width) - 1)
    }

    fn put(self, value: impl Into<u64>) -> u128 {
        u128::from(value.into() & ((1 << self.width) - 1)) << self.start
    }
}

macro_rules! fields {
    ($(#[$doc:meta])* $module:ident { $($(#[$note:meta])* $name:ident $start:literal $width:literal,)* }) => {
        $(#[$doc])*
        pub mod $module {
            $($(#[$note])* pub const $name: super::Field = super::Field { start: $start, width: $width };)*
        }
    };
}

fields!(
    /// What the descriptors for reading and for writing share.
    surface {
        DIMENSION 0 4,
        /// A [`Tiling`](super::Tiling).
        TILING 4 2,
        /// An entry of [`CHANNELS`](super::CHANNELS).
        CHANNELS 6 7,
        /// An entry of [`TYPES`](super::TYPES).
        TYPE 13 3,
    }
);

fields!(
    /// An image to sample or fetch from. Sizes are stored less one, and addresses divided by 16.
    texture {
        /// Three bits for each channel: the stored one that it reads, or 4 for one, or 5 for zero.
        SWIZZLE 16 12,
        WIDTH 28 14,
        HEIGHT 42 14,
        LAST_LEVEL 60 4,
        FOUR_SAMPLES 64 1,
        ADDRESS 66 36,
        SRGB 108 1,
        /// If linear: the bytes of a row divided by 16, less one.
        ROW 110 18,
        /// If not: the slices, layers or cubes.
        DEPTH 110 14,
        PAGE_ALIGNED_LAYERS 126 1,
    }
);

fields!(
    /// An image to write, through the pixel back end.
    writer {
        /// Two bits for each stored channel: the one of the shader's that it takes.
        SWIZZLE 16 8,
        WIDTH 24 14,
        HEIGHT 38 14,
        ADDRESS 64 36,
        /// If linear: the bytes of a row, less four.
        ROW 104 21,
        LAST_LEVEL 104 4,
        DEPTH 108 14,
        PAGE_ALIGNED_LAYERS 124 1,
        SRGB 125 1,
    }
);

fields!(
    /// A sampler. Levels of detail count sixty-fourths.
    sampler {
        MIN_LOD 0 10,
        MAX_LOD 10 10,
        MAGNIFY_LINEAR 23 2,
        MINIFY_LINEAR 25 2,
        /// 1 for the nearest level, 2 to blend two.
        MIP_FILTER 27 2,
        /// Three bits for each axis: an entry of [`WRAPS`](super::WRAPS).
        WRAP 29 9,
        UNNORMALIZED 38 1,
        /// An index into [`COMPARISONS`](super::COMPARISONS).
        COMPARISON 39 3,
        COMPARES 42 1,
        /// An index into [`BORDERS`](super::BORDERS).
        BORDER 55 2,
    }
);

/// The hardware's number for each layout. Blue comes first by a swizzle.
pub const CHANNELS: [(Layout, u64); 12] = [
    (Layout::R8, 0x00),
    (Layout::R16, 0x09),
    (Layout::R8G8, 0x0a),
    (Layout::R32, 0x21),
    (Layout::R16G16, 0x23),
    (Layout::B10G11R11, 0x25),
    (Layout::A2B10G10R10, 0x26),
    (Layout::R8G8B8A8, 0x28),
    (Layout::B8G8R8A8, 0x28),
    (Layout::R32G32, 0x31),
    (Layout::R16G16B16A16, 0x32),
    (Layout::R32G32B32A32, 0x38),
];
pub const TYPES: [(Encoding, u64); 7] = [
    (Encoding::Unorm, 0),
    (Encoding::Srgb, 0),
    (Encoding::Snorm, 1),
    (Encoding::Uint, 2),
    (Encoding::Sint, 3),
    (Encoding::Sfloat, 4),
    (Encoding::Ufloat, 4),
];
pub const WRAPS: [(AddressMode, u64); 5] = [
    (AddressMode::ClampToEdge, 0),
    (AddressMode::Repeat, 1),
    (AddressMode::MirroredRepeat, 2),
    (AddressMode::ClampToBorder, 3),
    (AddressMode::MirrorClampToEdge, 5),
];
pub const COMPARISONS: [CompareOp; 8] = {
    use CompareOp::*;
    [
        LessOrEqual,
        GreaterOrEqual,
        Less,
        Greater,
        Equal,
        NotEqual,
        Always,
        Never,
    ]
};
pub const BORDERS: [Border; 3] = [
    Border::TransparentBlack,
    Border::OpaqueBlack,
    Border::OpaqueWhite,
];

/// Texel buffers, and multisampled images when written, are seen as planes this wide.
pub const BUFFER_WIDTH: u32 = 1 << 14;
const CACHE_LINE: u64 = 128;
const PAGE: u64 = 1 << 14;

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

/// How texels are arranged in memory. The hardware has two more ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiling {
    /// Row after row. Only for a plane with one level.
    Linear = 0,
    /// Layer after layer, each with all its levels; a level is square tiles in Morton order.
    Twiddled = 1,
}

/// An image in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surface {
    pub image: Image,
    pub tiling: Tiling,
    /// A multiple of 16 below 2^40.
    pub address: u64,
}

/// An image that the hardware cannot describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadImage {
    #[error("g13g has no images of format {0}")]
    Format(Format),
    #[error("g13g has no images with {0} samples")]
    Samples(u32),
}

fn number<T: PartialEq>(table: &[(T, u64)], key: T) -> Option<u64> {
    table
        .iter()
        .find(|entry| entry.0 == key)
        .map(|entry| entry.1)
}

fn packed(values: impl IntoIterator<Item = u64>, width: u32) -> u64 {
    (0..)
        .zip(values)
        .map(|(index, value)| value << (width * index))
        .sum()
}

/// The stored channel behind each of red, green, blue and alpha.
pub fn channel_order(layout: Layout) -> [u64; 4] {
    if layout == Layout::B8G8R8A8 {
        [2, 1, 0, 3]
    } else {
        [0, 1, 2, 3]
    }
}

impl Surface {
    /// Slices and layers are stored alike.
    fn planes(&self) -> u32 {
        self.image.extent[2] * self.image.layers
    }

    fn texel_bytes(&self) -> u64 {
        self.image.format.bytes() as u64 * u64::from(self.image.samples)
    }

    /// The side of a level's tiles, and the texels in its rows.
    fn tiles(&self, level: u32) -> (u32, u32) {
        let [width, height, _] = self.image.extent_at(level);
        match self.tiling {
            Tiling::Linear => (1, width),
            Tiling::Twiddled => (
                width.min(height).next_power_of_two(),
                width.next_power_of_two(),
            ),
        }
    }

    fn level_start(&self, level: u32) -> u64 {
        let side = |axis: usize, level: u32| {
            u64::from((self.image.extent[axis].next_power_of_two() >> level).max(1))
        };
        let bytes = |level| {
            (side(0, level) * side(1, level) * self.texel_bytes()).next_multiple_of(CACHE_LINE)
        };
        (0..level).map(bytes).sum()
    }

    fn plane_bytes(&self) -> u64 {
        match self.tiling {
            Tiling::Linear => self.image.bytes() as u64,
            Tiling::Twiddled => self.level_start(self.image.levels).next_multiple_of(PAGE),
        }
    }

    /// The size of its memory.
    pub fn bytes(&self) -> u64 {
        self.plane_bytes() * u64::from(self.planes())
    }

    /// The offset of a texel in its memory, unless that is out of bounds.
    pub fn locate(&self, texel: TexelAddress) -> Option<u64> {
        self.image.locate(texel)?;
        let ([x, y, z], (tile, row)) = (texel.position.map(u64::from), self.tiles(texel.level));
        let spread = |bits: u64| {
            (0..tile.ilog2())
                .map(|bit| (bits >> bit & 1) << (2 * bit))
                .sum::<u64>()
        };
        let (tile, row) = (u64::from(tile), u64::from(row));
        let index = y / tile * tile * row + x / tile * tile * tile + spread(x) + 2 * spread(y);
        let plane =
            (z + u64::from(texel.layer)) * self.plane_bytes() + self.level_start(texel.level);
        Some(
            plane
                + index * self.texel_bytes()
                + u64::from(texel.sample) * self.image.format.bytes() as u64,
        )
    }

    /// Its samples as one linear plane, [`BUFFER_WIDTH`] wide.
    fn flattened(&self) -> Self {
        let samples = self.bytes() / self.image.format.bytes() as u64;
        let image = Image::plane(
            self.image.format,
            BUFFER_WIDTH,
            samples.div_ceil(BUFFER_WIDTH.into()) as u32,
        );
        Self {
            image,
            tiling: Tiling::Linear,
            ..*self
        }
    }

    /// The common fields. Shaders see a row as a plane, and a cube that they do not sample as layers.
    fn header(&self, is_sampled: bool) -> Result<(u128, u32), BadImage> {
        let Image {
            format,
            dim,
            arrayed,
            samples,
            ..
        } = self.image;
        let cube = dim == Dim::Cube;
        let dimension = match (arrayed || cube, samples) {
            _ if dim == Dim::D3 => Dimension::D3,
            _ if cube && is_sampled => {
                if arrayed {
                    Dimension::CubeArray
                } else {
                    Dimension::Cube
                }
            }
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
        Ok((
            header,
            self.planes() / if cube && is_sampled { 6 } else { 1 },
        ))
    }

    fn row_bytes(&self) -> u64 {
        u64::from(self.image.extent[0]) * self.texel_bytes()
    }

    fn texture(&self, is_sampled: bool) -> Result<u128, BadImage> {
        use texture::*;
        let (
            Image {
                format,
                extent,
                levels,
                samples,
                ..
            },
            (header, depth),
        ) = (self.image, self.header(is_sampled)?);
        let source = |(channel, stored)| {
            if channel < format.channels() {
                stored
            } else {
                5 - channel as u64 / 3
            }
        };
        Ok(header
            | SWIZZLE.put(packed(
                channel_order(format.layout)
                    .into_iter()
                    .enumerate()
                    .map(source),
                3,
            ))
            | WIDTH.put(extent[0] - 1)
            | HEIGHT.put(extent[1] - 1)
            | LAST_LEVEL.put(levels - 1)
            | FOUR_SAMPLES.put(samples == 4)
            | ADDRESS.put(self.address / 16)
            | SRGB.put(format.encoding == Encoding::Srgb)
            | match self.tiling {
                Tiling::Linear => ROW.put(self.row_bytes() / 16 - 1),
                Tiling::Twiddled => DEPTH.put(depth - 1) | PAGE_ALIGNED_LAYERS.put(true),
            })
    }

    fn writer(&self) -> Result<u128, BadImage> {
        use writer::*;
        let (
            Image {
                format,
                extent,
                levels,
                ..
            },
            (header, depth),
        ) = (self.image, self.header(false)?);
        Ok(header
            | SWIZZLE.put(packed(channel_order(format.layout), 2))
            | WIDTH.put(extent[0] - 1)
            | HEIGHT.put(extent[1] - 1)
            | ADDRESS.put(self.address / 16)
            | SRGB.put(format.encoding == Encoding::Srgb)
            | match self.tiling {
                Tiling::Linear => ROW.put(self.row_bytes() - 4),
                Tiling::Twiddled => {
                    LAST_LEVEL.put(levels - 1)
                        | DEPTH.put(depth - 1)
                        | PAGE_ALIGNED_LAYERS.put(true)
                }
            })
    }
}

/// A sampler's descriptor.
pub fn sampler_descriptor(state: &dispatch::Sampler) -> u64 {
    use sampler::*;
    let lod = |lod: f32| (lod.clamp(0.0, FETCH_SAMPLER.max_lod) * 64.0) as u32;
    let descriptor = MIN_LOD.put(lod(state.min_lod))
        | MAX_LOD.put(lod(state.max_lod))
        | MAGNIFY_LINEAR.put(state.mag_filter == Filter::Linear)
        | MINIFY_LINEAR.put(state.min_filter == Filter::Linear)
        | MIP_FILTER.put(1 + u32::from(state.mip_filter == Filter::Linear))
        | WRAP.put(packed(
            state
                .address
                .iter()
                .filter_map(|&mode| number(&WRAPS, mode)),
            3,
        ))
        | UNNORMALIZED.put(state.unnormalized)
        | COMPARISON.put(
            COMPARISONS
                .iter()
                .take_while(|&&op| op != state.compare)
                .count() as u64,
        )
        | COMPARES.put(state.compare != CompareOp::Never)
        | BORDER.put(
            BORDERS
                .iter()
                .take_while(|&&border| border != state.border)
                .count() as u64,
        );
    descriptor as u64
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
    fn put(&mut self, offset: u32, bytes: &[u8]) {
        self.0[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Describes an image that passes [`Image::check`]. A texel buffer must be linear, and any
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

#[cfg(test)]
mod tests {
    use super::*;

    fn surface(image: Image) -> Surface {
        Surface {
            image,
            tiling: Tiling::Twiddled,
            address: 0,
        }
    }

    #[test]
    fn texels_lie_in_morton_order_within_square_tiles() {
        let format = Format::new(Layout::R8, Encoding::Unorm);
        let wide = surface(Image {
            levels: 2,
            ..Image::plane(format, 7, 3)
        });
        let at = |x, y, level| {
            wide.locate(TexelAddress {
                position: [x, y, 0],
                level,
                ..TexelAddress::default()
            })
        };
        assert_eq!(
            [
                at(1, 0, 0),
                at(0, 1, 0),
                at(2, 0, 0),
                at(3, 2, 0),
                at(4, 0, 0)
            ],
            [1, 2, 4, 13, 16].map(Some)
        );
        assert_eq!(
            [at(2, 0, 1), at(7, 0, 0), at(0, 1, 1)],
            [Some(130), None, None]
        );
    }

    #[test]
    fn images_that_the_hardware_lacks_are_refused() {
        let [rgb, red] =
            [Layout::R32G32B32, Layout::R32].map(|layout| Format::new(layout, Encoding::Sfloat));
        let describe = |image| Record::default().set_image(&surface(image), true);
        assert_eq!(
            describe(Image::plane(rgb, 4, 4)),
            Err(BadImage::Format(rgb))
        );
        assert_eq!(
            describe(Image {
                samples: 8,
                ..Image::plane(red, 4, 4)
            }),
            Err(BadImage::Samples(8))
        );
    }
}
