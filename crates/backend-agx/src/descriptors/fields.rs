//! The bit fields of the hardware's descriptors, and the numbers that go in them.

use ir_core::dispatch::{AddressMode, Border, CompareOp, Encoding, Layout};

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

    pub(super) fn put(self, value: impl Into<u64>) -> u128 {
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
        /// A [`Tiling`](crate::descriptors::Tiling).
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
        MIPMAPPED 102 1,
        SRGB 108 1,
        /// Set as well for sRGB in two channels.
        SRGB_PAIR 109 1,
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
        MIPMAPPED 58 1,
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

/// The stored channel behind each of red, green, blue and alpha.
pub fn channel_order(layout: Layout) -> [u64; 4] {
    if layout == Layout::B8G8R8A8 {
        [2, 1, 0, 3]
    } else {
        [0, 1, 2, 3]
    }
}
