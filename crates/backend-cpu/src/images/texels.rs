//! Converts between a texel as it is stored and its four channels, as [`texel`] does.

use fixed_function::texel::{self, ALPHA, HALF_MAGNITUDE_BITS};
use ir_core::dispatch::{Encoding, Format};
use ir_core::{Builder, Type, Value, build};
use smallvec::{SmallVec, smallvec};

use super::{Texel, WORD, look_up};
use crate::math::split;

/// A byte, a half or some words.
pub(super) fn stored_type(format: Format) -> Type {
    match format.bytes() {
        bytes @ ..=4 => Type::int(8 * bytes as u32),
        bytes => WORD.tuple(bytes / 4),
    }
}

/// `bits / most`. With the reciprocal in two parts, this rounds as a division would.
fn fraction(b: &mut Builder, bits: Value, most: u64) -> Value {
    let ([high, low], number) = (split((most as f64).recip()), b.s_to_f(bits, WORD));
    build!(b, (ffma number high (fmul number low)))
}

fn widen_half(b: &mut Builder, bits: Value) -> Value {
    build!(b, (fconvert (trunc bits {Type::I16}) WORD))
}

pub(super) fn decode(b: &mut Builder, format: Format, stored: Value) -> Texel {
    let mut texel = [0, 0, 0, texel::one(format)].map(|bits| b.u32(bits));
    for (channel, start, ty) in texel::fields(format.layout) {
        let word = build!(b, (resize (extract stored {start as usize / 32}) WORD false));
        let (shift, width) = (start % 32, ty.bits());
        let bits = match format.encoding {
            _ if ty == WORD => word,
            Encoding::Snorm | Encoding::Sint => b.sbit_field(word, shift, width),
            _ => b.ubit_field(word, shift, width),
        };
        texel[channel] = match format.encoding {
            Encoding::Srgb if channel != ALPHA => {
                let linear = |byte| texel::decode(format, &[byte; 4])[0];
                look_up(b, (0..=u8::MAX).map(linear), bits)
            }
            Encoding::Unorm | Encoding::Srgb => fraction(b, bits, ty.mask()),
            Encoding::Snorm => build!(b, (fmax {fraction(b, bits, ty.mask() >> 1)} {-1.0})),
            Encoding::Sfloat if ty == Type::I16 => {
                let half = b.ushr(word, shift);
                widen_half(b, half)
            }
            Encoding::Uint | Encoding::Sint | Encoding::Sfloat => bits,
            Encoding::Ufloat => {
                let half = b.shl(bits, HALF_MAGNITUDE_BITS - width);
                widen_half(b, half)
            }
        };
    }
    texel
}

/// Gives nothing for sRGB, whose curve only the host computes.
pub(super) fn encode(b: &mut Builder, format: Format, channels: Value) -> Option<Value> {
    let stored = stored_type(format);
    let mut words: SmallVec<[Value; 4]> = smallvec![b.u32(0); stored.count()];
    for (channel, start, ty) in texel::fields(format.layout) {
        let given = channel < b.ty(channels).count();
        let value = if given {
            b.extract(channels, channel)
        } else {
            b.u32(0)
        };
        let (bits, word) = (
            encode_channel(b, format.encoding, ty, value)?,
            start as usize / 32,
        );
        words[word] = build!(b, (or {words[word]} (shl (and bits {ty.mask()}) {start % 32})));
    }
    words[0] = b.resize(words[0], stored.element(), false);
    Some(b.tuple(&words))
}

fn encode_channel(b: &mut Builder, encoding: Encoding, ty: Type, value: Value) -> Option<Value> {
    let (most, most_signed) = (ty.mask(), ty.mask() >> 1);
    let scaled = |b: &mut Builder, value, least: f64, most: u64| build!(b, (f_to_s (fround (fmul (fmin (fmax value least) 1.0) {most as f64})) WORD));
    Some(match encoding {
        _ if ty == WORD => value,
        Encoding::Srgb => return None,
        Encoding::Unorm => scaled(b, value, 0.0, most),
        Encoding::Snorm => {
            let number = build!(b, (select (feq value value) value 0.0));
            scaled(b, number, -1.0, most_signed)
        }
        Encoding::Uint => b.umin(value, most),
        Encoding::Sint => build!(b, (smin (smax value {!most_signed}) most_signed)),
        Encoding::Sfloat => build!(b, (zext (fconvert value {Type::I16}) WORD)),
        Encoding::Ufloat => {
            let half = build!(b, (zext (fconvert_toward_zero value {Type::I16}) WORD));
            let positive = b.ushr(half, HALF_MAGNITUDE_BITS - ty.bits());
            build!(b, (select (flt 0.0 value) positive (select (feq value value) 0 most)))
        }
    })
}
