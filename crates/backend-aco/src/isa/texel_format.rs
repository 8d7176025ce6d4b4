//! Texel formats, as descriptors name them.

use ir_core::dispatch::{Encoding, Format, Layout};

use super::target::Generation;

/// What a descriptor says of its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    /// From gfx10, the format's number. Before, its data format.
    pub data: u32,
    /// Before gfx10, its number format.
    pub number: u32,
    /// For each channel of the result: 0, 1, or 4 plus the channel in memory.
    pub select: [u32; 4],
}

/// Each layout with its GCN data format, and the number of its `Uint` format on gfx10 and gfx11.
/// From gfx10, a layout's other encodings lie at fixed distances from that one.
const LAYOUTS: [(Layout, u32, [u32; 2]); 13] = [
    (Layout::R8, 1, [5, 5]),
    (Layout::R16, 2, [11, 11]),
    (Layout::R8G8, 3, [18, 18]),
    (Layout::R32, 4, [20, 20]),
    (Layout::R16G16, 5, [27, 27]),
    (Layout::B10G11R11, 6, [34, 28]),
    (Layout::A2B10G10R10, 9, [54, 40]),
    (Layout::R8G8B8A8, TexelFormat::FOUR_BYTES, [60, 46]),
    (Layout::B8G8R8A8, TexelFormat::FOUR_BYTES, [60, 46]),
    (Layout::R32G32, 11, [62, 48]),
    (Layout::R16G16B16A16, 12, [69, 55]),
    (Layout::R32G32B32, 13, [72, 58]),
    (Layout::R32G32B32A32, 14, [75, 61]),
];

/// Each encoding with its GCN number format, and its distance from `Uint` from gfx10.
const ENCODINGS: [(Encoding, u32, i32); 7] = [
    (Encoding::Unorm, 0, -4),
    (Encoding::Snorm, 1, -3),
    (Encoding::Uint, TexelFormat::INTEGER_NUMBERS[0], 0),
    (Encoding::Sint, TexelFormat::INTEGER_NUMBERS[1], 1),
    (Encoding::Sfloat, 7, 2),
    (Encoding::Ufloat, 7, 2),
    (Encoding::Srgb, 9, 0),
];

impl TexelFormat {
    /// GCN's data format for four channels of a byte each.
    pub const FOUR_BYTES: u32 = 10;
    /// GCN's number formats for unsigned and signed integers.
    pub const INTEGER_NUMBERS: [u32; 2] = [4, 5];
    /// This far below each of those is the one that gives the same integers as floats.
    pub const SCALED_BELOW_INTEGER: u32 = 2;

    /// Gives nothing for a format that does not exist.
    pub fn new(generation: Generation, format: Format) -> Option<Self> {
        let &(_, data, uint) = LAYOUTS
            .iter()
            .find(|row| row.0 == format.layout && format.is_valid())?;
        let &(_, number, distance) = ENCODINGS.iter().find(|row| row.0 == format.encoding)?;
        let channels = format.channels() as u32;
        let mut select = [0, 1, 2, 3].map(|channel| {
            if channel < channels {
                4 + channel
            } else {
                u32::from(channel == 3)
            }
        });
        if format.layout == Layout::B8G8R8A8 {
            select.swap(0, 2);
        }
        if generation < Generation::Gfx10 {
            return Some(Self {
                data,
                number,
                select,
            });
        }
        let column = usize::from(generation >= Generation::Gfx11);
        let data = match format.encoding {
            Encoding::Srgb => [128, 64][column] + channels.ilog2(),
            _ => uint[column].wrapping_add_signed(distance),
        };
        Some(Self {
            data,
            number: 0,
            select,
        })
    }

    /// The format that [`TexelFormat::new`] makes this from.
    pub fn format(self, generation: Generation) -> Option<Format> {
        let mut formats = LAYOUTS
            .iter()
            .flat_map(|layout| ENCODINGS.map(|encoding| Format::new(layout.0, encoding.0)));
        formats.find(|&format| Self::new(generation, format) == Some(self))
    }
}
