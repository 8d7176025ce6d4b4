//! Floats of 16, 32 and 64 bits, computed in f64 and rounded once.

use crate::Type;
use crate::keyword::keywords;

keywords! {
    /// What happens to numbers too small to be normal.
    pub enum Denormals {
        /// Whatever is fastest.
        Any = "any",
        /// They are kept.
        Preserve = "preserve",
        /// They become zero.
        Flush = "flush",
    }
}

keywords! {
    /// Where an inexact result goes.
    pub enum Rounding {
        /// To the nearest float, ties to even.
        Nearest = "nearest",
        /// Toward zero.
        TowardZero = "toward_zero",
    }
}

/// How floats of one width behave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode {
    /// Whether denormals survive.
    pub denormals: Denormals,
    /// How results round.
    pub rounding: Rounding,
}

impl Default for FloatMode {
    fn default() -> Self {
        Self {
            denormals: Denormals::Any,
            rounding: Rounding::Nearest,
        }
    }
}

/// The modes of f16, f32 and f64, indexed by [`Type`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatControls([FloatMode; 3]);

/// Types that are not floats share the first mode, which nothing reads for them.
fn mode_index(ty: Type) -> usize {
    ty.bits() as usize / 32
}

impl std::ops::Index<Type> for FloatControls {
    type Output = FloatMode;

    fn index(&self, ty: Type) -> &FloatMode {
        &self.0[mode_index(ty)]
    }
}

impl std::ops::IndexMut<Type> for FloatControls {
    fn index_mut(&mut self, ty: Type) -> &mut FloatMode {
        &mut self.0[mode_index(ty)]
    }
}

/// The stored bits of a float's significand.
pub const fn fraction_bits(ty: Type) -> u32 {
    match ty.bits() {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// The bits of a float's exponent, in place. They are also the bits of infinity.
pub const fn exponent_mask(ty: Type) -> u64 {
    ty.mask() >> 1 >> fraction_bits(ty) << fraction_bits(ty)
}

/// The stored exponent of 1.0.
pub const fn exponent_bias(ty: Type) -> i32 {
    (exponent_mask(ty) >> fraction_bits(ty) >> 1) as i32
}

/// The exact value of a float's bits.
#[inline]
pub fn decode(ty: Type, bits: u64) -> f64 {
    match ty.bits() {
        16 => half::f16::from_bits(bits as u16).to_f64(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the nearest float, ties to even.
#[inline]
pub fn encode(ty: Type, value: f64) -> u64 {
    match ty.bits() {
        16 => half::f16::from_f32(round_to_odd(value)).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The bits of the nearest float that is no farther from zero than `value + error`, where `error`
/// is what f64 lost in computing `value`.
pub fn encode_toward_zero(ty: Type, value: f64, error: f64) -> u64 {
    let nearest = encode(ty, value);
    let rounded = decode(ty, nearest);
    let too_far = rounded.abs() > value.abs() || rounded == value && error * value.signum() < 0.0;
    nearest - u64::from(too_far && rounded != 0.0)
}

/// Zero of the same sign if the bits are a denormal, and otherwise the bits.
#[inline]
pub fn flush(ty: Type, bits: u64) -> u64 {
    match bits & exponent_mask(ty) {
        0 => bits & ty.sign_bit(),
        _ => bits,
    }
}

/// Keeps inexactness in the last bit, so that a second rounding to fewer bits is correct.
fn round_to_odd(value: f64) -> f32 {
    let bits = encode_toward_zero(Type::I32, value, 0.0) as u32;
    let inexact = f64::from(f32::from_bits(bits)) != value;
    f32::from_bits(bits | u32::from(inexact))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f16_is_rounded_once() {
        let just_above_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(encode(Type::I16, just_above_a_tie), 0x3c01);
        assert_eq!(encode(Type::I16, 1.0 + 2f64.powi(-11)), 0x3c00);
        assert_eq!(encode(Type::I16, 1e300), 0x7c00);
        assert_eq!(encode(Type::I16, -1e-300), 0x8000);
    }

    #[test]
    fn rounding_toward_zero_sees_the_lost_part() {
        assert_eq!(encode_toward_zero(Type::I32, 1.0, -1e-30), 0x3f7f_ffff);
        assert_eq!(encode_toward_zero(Type::I32, 1.0, 1e-30), 0x3f80_0000);
        assert_eq!(encode_toward_zero(Type::I16, -1e9, 0.0), 0xfbff);
    }
}
