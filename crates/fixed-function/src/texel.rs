//! Converts between the bytes of a format and the four channels that a shader sees.

use std::ops::Deref;

use ir_core::dispatch::{Encoding, Format, Layout};
use ir_core::{Numeric, Type, float};

/// Red, green, blue and alpha: the bits of f32s, or integers if the format holds integers.
pub type Texel = [u32; 4];

/// The last channel of a [`Texel`].
pub const ALPHA: usize = 3;
/// The width of an f16 less its sign. An unsigned float is the top of those bits.
pub const HALF_MAGNITUDE_BITS: u32 = 15;

/// The bytes of one texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoded {
    bytes: [u8; 16],
    length: usize,
}

impl Deref for Encoded {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

/// The number 1, as a channel of this format.
#[inline]
pub fn one(format: Format) -> u32 {
    match format.numeric() {
        Numeric::Float => 1f32.to_bits(),
        _ => 1,
    }
}

/// Each stored channel's place in a [`Texel`], its lowest bit and its type.
#[inline]
pub fn fields(layout: Layout) -> impl Iterator<Item = (usize, u32, Type)> {
    let order = match layout {
        Layout::B8G8R8A8 => [2, 1, 0, 3],
        _ => [0, 1, 2, 3],
    };
    let mut end = 0;
    (order.into_iter().zip(layout.widths())).map(move |(channel, &width)| {
        end += width;
        (channel, end - width, Type::int(width))
    })
}

/// The texel at the start of `bytes`. Bytes that are missing count as zero, and channels that the
/// format lacks are 0, 0, 0, 1.
#[inline]
pub fn decode(format: Format, bytes: &[u8]) -> Texel {
    let packed = match bytes.first_chunk() {
        Some(&chunk) => u128::from_le_bytes(chunk),
        None => (bytes.iter().rev()).fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
    };
    let mut texel = [0, 0, 0, one(format)];
    for (channel, start, ty) in fields(format.layout) {
        let bits = (packed >> start) as u64 & ty.mask();
        let fraction = || bits as f32 / ty.mask() as f32;
        let half = |bits| (float::decode(Type::I16, bits) as f32).to_bits();
        texel[channel] = match format.encoding {
            Encoding::Srgb if channel != ALPHA => srgb_to_linear(fraction()).to_bits(),
            Encoding::Unorm | Encoding::Srgb => fraction().to_bits(),
            Encoding::Snorm => {
                let fraction = ty.signed(bits) as f32 / (ty.mask() >> 1) as f32;
                fraction.max(-1.0).to_bits()
            }
            Encoding::Sint => ty.signed(bits) as u32,
            Encoding::Sfloat if ty == Type::I16 => half(bits),
            Encoding::Uint | Encoding::Sfloat => bits as u32,
            Encoding::Ufloat => half(bits << HALF_MAGNITUDE_BITS.saturating_sub(ty.bits())),
        };
    }
    texel
}

/// The bytes of a texel. A channel outside the format's range is clamped to it.
#[inline]
pub fn encode(format: Format, texel: Texel) -> Encoded {
    let mut packed = 0;
    for (channel, start, ty) in fields(format.layout) {
        let (raw, most_signed) = (texel[channel], (ty.mask() >> 1) as i64);
        let value = f32::from_bits(raw);
        let unorm =
            |value: f32| (value.clamp(0.0, 1.0) * ty.mask() as f32).round_ties_even() as u64;
        let bits = match format.encoding {
            Encoding::Srgb if channel != ALPHA => unorm(linear_to_srgb(value)),
            Encoding::Unorm | Encoding::Srgb => unorm(value),
            Encoding::Snorm => {
                (value.clamp(-1.0, 1.0) * most_signed as f32).round_ties_even() as i64 as u64
            }
            Encoding::Uint => u64::from(raw).min(ty.mask()),
            Encoding::Sint => i64::from(raw as i32).clamp(!most_signed, most_signed) as u64,
            Encoding::Sfloat if ty == Type::I16 => float::encode(ty, value.into()),
            Encoding::Sfloat => raw.into(),
            Encoding::Ufloat if value.is_nan() => ty.mask(),
            Encoding::Ufloat if value <= 0.0 => 0,
            Encoding::Ufloat => {
                let half = float::encode_toward_zero(Type::I16, value.into(), 0.0);
                half >> HALF_MAGNITUDE_BITS.saturating_sub(ty.bits())
            }
        };
        packed |= u128::from(bits & ty.mask()) << start;
    }
    Encoded {
        bytes: packed.to_le_bytes(),
        length: format.bytes(),
    }
}

fn srgb_to_linear(value: f32) -> f32 {
    match value <= 0.04045 {
        true => value / 12.92,
        false => ((value + 0.055) / 1.055).powf(2.4),
    }
}

fn linear_to_srgb(value: f32) -> f32 {
    match value <= 0.003_130_8 {
        true => value * 12.92,
        false => 1.055 * value.powf(1.0 / 2.4) - 0.055,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(values: [f32; 4]) -> Texel {
        values.map(f32::to_bits)
    }

    #[test]
    fn known_texels_convert_both_ways() {
        let cases: [(&str, &[u8], Texel); 6] = [
            (
                "b8g8r8a8_unorm",
                &[255, 0, 51, 0],
                floats([0.2, 0.0, 1.0, 0.0]),
            ),
            ("r8g8_snorm", &[0x81, 0x7f], floats([-1.0, 1.0, 0.0, 1.0])),
            ("r16_sint", &[0xfe, 0xff], [-2_i32 as u32, 0, 0, 1]),
            (
                "r16g16_sfloat",
                &[0, 0x3c, 0, 0xc1],
                floats([1.0, -2.5, 0.0, 1.0]),
            ),
            ("A2B10G10R10_UINT_PACK32", &[1, 8, 0x30, 0x80], [1, 2, 3, 2]),
            (
                "b10g11r11_ufloat",
                &[0xc0, 3, 0x20, 0x70],
                floats([1.0, 2.0, 0.5, 1.0]),
            ),
        ];
        for (name, bytes, texel) in cases {
            let format = name.parse().unwrap();
            assert_eq!(decode(format, bytes), texel, "{name}");
            assert_eq!(*encode(format, texel), *bytes, "{name}");
        }
    }

    #[test]
    fn srgb_keeps_every_byte_and_leaves_alpha_linear() {
        let format = "r8g8b8a8_srgb".parse().unwrap();
        for byte in 0..=255 {
            assert_eq!(*encode(format, decode(format, &[byte; 4])), [byte; 4]);
        }
        assert_eq!(*encode(format, floats([0.5; 4])), [188, 188, 188, 128]);
    }

    #[test]
    fn values_out_of_range_are_clamped() {
        let encoded = |name: &str, texel| encode(name.parse().unwrap(), texel).to_vec();
        let wild = floats([2.0, -1.0, f32::NAN, 0.0]);
        assert_eq!(encoded("r8g8b8a8_unorm", wild), [255, 0, 0, 0]);
        assert_eq!(
            encoded("r8g8_sint", [300, -300_i32 as u32, 0, 0]),
            [127, 128]
        );
    }
}
