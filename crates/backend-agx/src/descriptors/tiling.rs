//! Where an image's texels lie in device memory.

use ir_core::dispatch::{Image, TexelAddress};

/// Texel buffers, and multisampled images when written, are seen as planes this wide.
pub const BUFFER_WIDTH: u32 = 1 << 14;

const CACHE_LINE: u64 = 128;
const PAGE: u64 = 1 << 14;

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

impl Surface {
    /// Slices and layers are stored alike.
    pub(super) fn planes(&self) -> u32 {
        self.image.extent[2] * self.image.layers
    }

    pub(super) fn texel_bytes(&self) -> u64 {
        self.image.format.bytes() as u64 * u64::from(self.image.samples)
    }

    /// The side of a level's tiles, and the texels in its rows.
    pub(super) fn tiles(&self, level: u32) -> (u32, u32) {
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

    pub(super) fn plane_bytes(&self) -> u64 {
        match self.tiling {
            Tiling::Linear => self.image.bytes() as u64,
            Tiling::Twiddled => self
                .level_start(self.stored_levels())
                .next_multiple_of(PAGE),
        }
    }

    /// The hardware's stride between planes assumes that an image with mip levels has them all.
    fn stored_levels(&self) -> u32 {
        match self.image.levels {
            1 => 1,
            _ => self.image.extent.into_iter().fold(1, u32::max).ilog2() + 1,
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
    pub(super) fn flattened(&self) -> Self {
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
}
