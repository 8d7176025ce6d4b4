//! How texels and vertex attributes are stored. The names are Vulkan's.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Numeric;
use crate::keyword::keywords;

keywords! {
    /// The channels of a format, and where their bits are.
    pub enum Layout {
        /// One byte.
        R8 = "r8",
        /// Two bytes.
        R8G8 = "r8g8",
        /// Four bytes.
        R8G8B8A8 = "r8g8b8a8",
        /// Four bytes, blue first.
        B8G8R8A8 = "b8g8r8a8",
        /// One half word.
        R16 = "r16",
        /// Two half words.
        R16G16 = "r16g16",
        /// Four half words.
        R16G16B16A16 = "r16g16b16a16",
        /// One word.
        R32 = "r32",
        /// Two words.
        R32G32 = "r32g32",
        /// Three words.
        R32G32B32 = "r32g32b32",
        /// Four words.
        R32G32B32A32 = "r32g32b32a32",
        /// One word, with red in its low bits.
        A2B10G10R10 = "a2b10g10r10",
        /// Three unsigned floats in one word, with red in its low bits.
        B10G11R11 = "b10g11r11",
    }
}

impl Layout {
    /// The width of each channel, from the lowest bits up.
    #[inline]
    pub const fn widths(self) -> &'static [u32] {
        match self {
            Self::R8 => &[8],
            Self::R8G8 => &[8; 2],
            Self::R8G8B8A8 | Self::B8G8R8A8 => &[8; 4],
            Self::R16 => &[16],
            Self::R16G16 => &[16; 2],
            Self::R16G16B16A16 => &[16; 4],
            Self::R32 => &[32],
            Self::R32G32 => &[32; 2],
            Self::R32G32B32 => &[32; 3],
            Self::R32G32B32A32 => &[32; 4],
            Self::A2B10G10R10 => &[10, 10, 10, 2],
            Self::B10G11R11 => &[11, 11, 10],
        }
    }
}

keywords! {
    /// What the bits of a channel mean.
    pub enum Encoding {
        /// A fraction from 0 to 1.
        Unorm = "unorm",
        /// A fraction from -1 to 1.
        Snorm = "snorm",
        /// An unsigned integer.
        Uint = "uint",
        /// A signed integer.
        Sint = "sint",
        /// An f16 or f32.
        Sfloat = "sfloat",
        /// A float with five exponent bits and no sign.
        Ufloat = "ufloat",
        /// A fraction on the sRGB curve. Alpha is linear.
        Srgb = "srgb",
    }
}

/// The format of a texel or an attribute, such as `r8g8b8a8_unorm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Format {
    /// Its channels.
    pub layout: Layout,
    /// What they mean.
    pub encoding: Encoding,
}

impl Format {
    /// A format, which may not be [valid](Self::is_valid).
    pub const fn new(layout: Layout, encoding: Encoding) -> Self {
        Self { layout, encoding }
    }

    /// Four 32-bit channels, which hold all that a shader can read or write as `numeric`.
    pub const fn full_width(numeric: Numeric) -> Self {
        let encoding = match numeric {
            Numeric::Float => Encoding::Sfloat,
            Numeric::Signed => Encoding::Sint,
            Numeric::Unsigned => Encoding::Uint,
        };
        Self::new(Layout::R32G32B32A32, encoding)
    }

    /// Whether Vulkan has this pair of layout and encoding.
    pub fn is_valid(self) -> bool {
        match (self.layout.widths()[0], self.encoding) {
            (11, encoding) => encoding == Encoding::Ufloat,
            (_, Encoding::Uint | Encoding::Sint) => true,
            (width, Encoding::Unorm | Encoding::Snorm) => width < 32,
            (width, Encoding::Sfloat) => width >= 16,
            (width, Encoding::Srgb) => width == 8,
            (_, Encoding::Ufloat) => false,
        }
    }

    /// The number of channels.
    #[inline]
    pub const fn channels(self) -> usize {
        self.layout.widths().len()
    }

    /// The size of one texel.
    #[inline]
    pub fn bytes(self) -> usize {
        self.layout.widths().iter().sum::<u32>() as usize / 8
    }

    /// What a shader sees its channels as.
    #[inline]
    pub const fn numeric(self) -> Numeric {
        match self.encoding {
            Encoding::Uint => Numeric::Unsigned,
            Encoding::Sint => Numeric::Signed,
            _ => Numeric::Float,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}", self.layout, self.encoding)
    }
}

/// Takes either case, with or without `_pack32`. A depth format is its one-channel twin.
impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let lower = name.to_ascii_lowercase();
        let short = lower.trim_end_matches("_pack32");
        let (layout, encoding) = short.split_once('_').unwrap_or((short, ""));
        let unknown = |why| format!("unknown format {name:?}: {why}");
        let layout = match layout {
            "d16" => Layout::R16,
            "d32" => Layout::R32,
            _ => layout.parse().map_err(unknown)?,
        };
        let format = Self::new(layout, encoding.parse().map_err(unknown)?);
        match format.is_valid() {
            true => Ok(format),
            false => Err(unknown(format!("{layout} cannot be {encoding}"))),
        }
    }
}

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Format> for String {
    fn from(format: Format) -> String {
        format.to_string()
    }
}
