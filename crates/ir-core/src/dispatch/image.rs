//! Images and samplers, as a dispatch describes them.

use serde::{Deserialize, Serialize};

use super::{BufferRange, Format};
use crate::keyword::keywords;
use crate::{Dim, ImageView, Numeric};

/// The shape and format of an image or texel buffer.
///
/// Its memory has no padding. Levels come one after another, the largest first; within a level,
/// layers, then slices, rows, texels, and the samples of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The format of its texels.
    pub format: Format,
    /// Its shape.
    pub dim: Dim,
    /// Whether the shader sees it as an array.
    pub arrayed: bool,
    /// Width, height and depth at level 0. An axis that it lacks is 1.
    pub extent: [u32; 3],
    /// Its layers. A cube takes six: +x, -x, +y, -y, +z, -z.
    pub layers: u32,
    /// Its mip levels.
    pub levels: u32,
    /// Samples in a texel.
    pub samples: u32,
}

/// Names one sample of one texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TexelAddress {
    /// Its column, row and slice. A negative one is out of bounds like any large one.
    pub position: [u32; 3],
    /// Its layer, which counts the faces of cubes.
    pub layer: u32,
    /// Its mip level.
    pub level: u32,
    /// The sample.
    pub sample: u32,
}

impl Image {
    /// The most texels on one axis, except in a texel buffer.
    pub const MAX_EXTENT: u32 = 16384;
    /// The most layers, or slices of a volume.
    pub const MAX_LAYERS: u32 = 2048;
    /// The most texels in a texel buffer.
    pub const MAX_BUFFER_TEXELS: u32 = 1 << 27;

    /// A 2D image with one layer, level and sample.
    pub const fn plane(format: Format, width: u32, height: u32) -> Self {
        Self {
            format,
            dim: Dim::D2,
            arrayed: false,
            extent: [width, height, 1],
            layers: 1,
            levels: 1,
            samples: 1,
        }
    }

    /// How a shader sees it, if it declares just this kind of image.
    pub fn view(&self) -> ImageView {
        ImageView {
            dim: self.dim,
            arrayed: self.arrayed,
            multisampled: self.samples > 1,
            integer: self.format.numeric() != Numeric::Float,
        }
    }

    /// The same texels under another view, if they fit it: one row is also a 2D image, and six
    /// square layers a cube.
    pub fn seen_as(self, view: ImageView) -> Option<Self> {
        let seen = Self {
            dim: view.dim,
            arrayed: view.arrayed,
            ..self
        };
        (seen.view() == view && seen.check().is_ok()).then_some(seen)
    }

    /// Width, height and depth at a level.
    #[inline]
    pub fn extent_at(&self, level: u32) -> [u32; 3] {
        (self.extent).map(|size| size.unbounded_shr(level).max(1))
    }

    /// Where a level starts in the image's memory.
    #[inline]
    pub fn level_start(&self, level: u32) -> usize {
        let texels = |level| self.extent_at(level).map(|size| size as usize);
        let texels = (0..level).map(|level| texels(level).iter().product::<usize>());
        texels.sum::<usize>() * (self.layers * self.samples) as usize * self.format.bytes()
    }

    /// The size of its memory.
    pub fn bytes(&self) -> usize {
        self.level_start(self.levels)
    }

    /// Where a texel starts in the image's memory, unless it is out of bounds.
    #[inline]
    pub fn locate(&self, address: TexelAddress) -> Option<usize> {
        let ([x, y, z], [width, height, depth]) = (address.position, self.extent_at(address.level));
        let digits = [
            (address.layer, self.layers),
            (z, depth),
            (y, height),
            (x, width),
            (address.sample, self.samples),
        ];
        let append = |index: usize, (digit, base): (u32, u32)| {
            (digit < base).then(|| index * base as usize + digit as usize)
        };
        let index = digits.into_iter().try_fold(0, append)?;
        let start = || self.level_start(address.level) + index * self.format.bytes();
        (address.level < self.levels).then(start)
    }

    /// Says which of Vulkan's rules it breaks, if any. The other methods assume that it keeps them.
    pub fn check(&self) -> Result<(), &'static str> {
        let [width, height, depth] = self.extent;
        let (most, cube) = (Self::MAX_EXTENT, self.dim == Dim::Cube);
        let limits = match self.dim {
            Dim::Buffer => [Self::MAX_BUFFER_TEXELS, 1, 1],
            Dim::D1 => [most, 1, 1],
            Dim::D2 | Dim::Cube => [most, most, 1],
            Dim::D3 => [Self::MAX_LAYERS; 3],
        };
        let fits = (self.extent.iter().zip(limits)).all(|(size, most)| (1..=most).contains(size));
        let most_levels = match self.dim == Dim::Buffer || self.samples > 1 {
            true => 1,
            false => u32::BITS - width.max(height).max(depth).leading_zeros(),
        };
        let unit = if cube { 6 } else { 1 };
        let most_layers = if self.arrayed { Self::MAX_LAYERS } else { unit };
        let whole_layers =
            (1..=most_layers).contains(&self.layers) && self.layers.is_multiple_of(unit);
        let layered = self.arrayed && matches!(self.dim, Dim::D3 | Dim::Buffer);
        let rules = [
            (self.format.is_valid(), "its format does not exist"),
            (fits, "its size is zero, or too large for its shape"),
            (!cube || width == height, "a cube's faces must be square"),
            (
                whole_layers && !layered,
                "its shape cannot have that many layers",
            ),
            (
                (1..=most_levels).contains(&self.levels),
                "it cannot have that many levels",
            ),
            (
                matches!(self.samples, 1 | 2 | 4 | 8),
                "it must have 1, 2, 4 or 8 samples",
            ),
            (
                self.samples == 1 || self.dim == Dim::D2,
                "only a 2D image has several samples",
            ),
        ];
        let broken = rules.into_iter().find(|(kept, _)| !kept);
        broken.map_or(Ok(()), |(_, rule)| Err(rule))
    }
}

/// An image and its memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BoundImage {
    /// Its shape and format.
    pub image: Image,
    /// Its texels.
    pub memory: BufferRange,
}

keywords! {
    /// How to choose between neighbouring texels or levels.
    pub enum Filter {
        /// Take the nearest.
        Nearest = "nearest",
        /// Blend them.
        Linear = "linear",
    }
}

keywords! {
    /// What lies outside an image.
    pub enum AddressMode {
        /// Copies of it.
        Repeat = "repeat",
        /// Copies of it, every other one mirrored.
        MirroredRepeat = "mirrored_repeat",
        /// Its nearest edge.
        ClampToEdge = "clamp_to_edge",
        /// The sampler's border colour.
        ClampToBorder = "clamp_to_border",
        /// One mirror image, and then the edge.
        MirrorClampToEdge = "mirror_clamp_to_edge",
    }
}

keywords! {
    /// The colour of [`AddressMode::ClampToBorder`].
    pub enum Border {
        /// 0, 0, 0, 0
        TransparentBlack = "transparent_black",
        /// 0, 0, 0, 1
        OpaqueBlack = "opaque_black",
        /// 1, 1, 1, 1
        OpaqueWhite = "opaque_white",
    }
}

keywords! {
    /// When a reference passes against a texel's depth. The order is Vulkan's, in which bits 0, 1
    /// and 2 stand for less, equal and greater.
    pub enum CompareOp {
        /// Never.
        Never = "never",
        /// `reference < depth`
        Less = "less",
        /// `reference == depth`
        Equal = "equal",
        /// `reference <= depth`
        LessOrEqual = "less_or_equal",
        /// `reference > depth`
        Greater = "greater",
        /// `reference != depth`
        NotEqual = "not_equal",
        /// `reference >= depth`
        GreaterOrEqual = "greater_or_equal",
        /// Always.
        Always = "always",
    }
}

/// How to filter and address an image. The default is nearest and repeating, on every level.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sampler {
    /// For a level of detail of at most 0.
    pub mag_filter: Filter,
    /// For a greater one.
    pub min_filter: Filter,
    /// Between levels.
    pub mip_filter: Filter,
    /// On each axis. A cube has no outside: filters go on to the next face.
    pub address: [AddressMode; 3],
    /// The colour outside.
    pub border: Border,
    /// For instructions that compare depth.
    pub compare: CompareOp,
    /// Added to the level of detail.
    pub lod_bias: f32,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// Whether coordinates count texels instead of running from 0 to 1.
    pub unnormalized: bool,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            mag_filter: Filter::Nearest,
            min_filter: Filter::Nearest,
            mip_filter: Filter::Nearest,
            address: [AddressMode::Repeat; 3],
            border: Border::TransparentBlack,
            compare: CompareOp::Never,
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: 1000.0,
            unnormalized: false,
        }
    }
}

/// What one of a shader's slots holds, if not a buffer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImageSlot {
    /// Its image or texel buffer.
    pub image: Option<BoundImage>,
    /// Its sampler.
    pub sampler: Option<Sampler>,
}
