//! IEEE 754 arithmetic in three widths and four rounding modes.
//!
//! Rounding to nearest runs on the host's doubles, which are wide enough that rounding twice does
//! no harm. Directed rounding is rare, and goes through software quads.

use half::f16;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float as _, FloatConvert, Round};

use super::value::Value;

pub(super) const NEAREST: Round = Round::NearestTiesToEven;

pub(in crate::amd) trait Float: Value + PartialOrd {
    const WIDTH: u32;
    const FRACTION_BITS: u32;
    const BIAS: i32 = (1 << (Self::WIDTH - Self::FRACTION_BITS - 2)) - 1;

    fn widen(self) -> f64;
    fn nearest(value: f64) -> Self;
    fn nearest_fma(a: Self, b: Self, c: Self) -> Self;
    fn narrow(value: Quad, round: Round) -> Self;

    #[inline]
    fn rounded(value: f64, round: Round) -> Self {
        if round == NEAREST {
            Self::nearest(value)
        } else {
            Self::narrow(quad(value), round)
        }
    }

    #[inline]
    fn sum(a: Self, b: Self, round: Round) -> Self {
        if round == NEAREST {
            return Self::nearest(a.widen() + b.widen());
        }
        Self::narrow(quad(a.widen()).add_r(quad(b.widen()), round).value, round)
    }

    #[inline]
    fn product(a: Self, b: Self, round: Round) -> Self {
        if round == NEAREST {
            return Self::nearest(a.widen() * b.widen());
        }
        Self::narrow(quad(a.widen()).mul_r(quad(b.widen()), round).value, round)
    }

    #[inline]
    fn fma(a: Self, b: Self, c: Self, round: Round) -> Self {
        if round == NEAREST {
            Self::nearest_fma(a, b, c)
        } else {
            Self::scaled_fma(a, b, c, 0, round)
        }
    }

    /// `(a * b + c) * 2^exponent`, rounded once.
    fn scaled_fma(a: Self, b: Self, c: Self, exponent: i32, round: Round) -> Self {
        let [a, b, c] = [a, b, c].map(|operand| quad(operand.widen()));
        Self::narrow(a.mul_add_r(b, c, round).value.scalbn(exponent), round)
    }

    fn ldexp(self, exponent: i32, round: Round) -> Self {
        // Beyond this, every double overflows or underflows.
        let exponent = exponent.clamp(-2200, 2200);
        if Self::WIDTH < 64 {
            return Self::rounded(self.widen() * 2f64.powi(exponent.clamp(-400, 400)), round);
        }
        Self::narrow(quad(self.widen()).scalbn(exponent), round)
    }

    /// A fraction from 0.5 to 1 and an exponent. Zeros, infinities and NaNs have exponent 0.
    fn frexp(self) -> (Self, i32) {
        if !self.widen().is_finite() {
            return (self, 0);
        }
        let mut exponent = 0;
        let fraction = quad(self.widen()).frexp(&mut exponent);
        (Self::narrow(fraction, NEAREST), exponent)
    }

    #[inline]
    fn negated(self) -> Self {
        Self::from_word(self.word() ^ 1 << (Self::WIDTH - 1))
    }

    #[inline]
    fn is_negative(self) -> bool {
        self.word() >> (Self::WIDTH - 1) != 0
    }

    #[inline]
    fn biased_exponent(self) -> i32 {
        (self.word() >> Self::FRACTION_BITS) as i32 & (2 * Self::BIAS + 1)
    }

    #[inline]
    fn is_unordered(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    fn is_signalling(self) -> bool {
        self.is_unordered() && self.word() >> (Self::FRACTION_BITS - 1) & 1 == 0
    }

    fn quieted(self) -> Self {
        Self::from_word(self.word() | 1 << (Self::FRACTION_BITS - 1))
    }

    /// A denormal becomes a zero of its sign.
    #[inline]
    fn flushed(self) -> Self {
        match self.biased_exponent() {
            0 => Self::from_word(self.word() & 1 << (Self::WIDTH - 1)),
            _ => self,
        }
    }
}

fn quad(value: f64) -> Quad {
    Double::from_bits(value.to_bits().into())
        .convert(&mut false)
        .value
}

macro_rules! floats {
    ($($type:ty, $soft:ty, $width:literal, $fraction:literal, $nearest:expr, $fma:expr;)*) => {$(
        impl Float for $type {
            const WIDTH: u32 = $width;
            const FRACTION_BITS: u32 = $fraction;
            #[inline]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline]
            fn nearest(value: f64) -> Self {
                $nearest(value)
            }
            #[inline]
            fn nearest_fma(a: Self, b: Self, c: Self) -> Self {
                $fma(a, b, c)
            }
            fn narrow(value: Quad, round: Round) -> Self {
                let narrow: $soft = value.convert_r(round, &mut false).value;
                Self::from_word(narrow.to_bits() as u64)
            }
        }
    )*};
}

floats! {
    f16, Half, 16, 10, nearest_half, |a: f16, b: f16, c: f16| nearest_half(a.widen() * b.widen() + c.widen());
    f32, Single, 32, 23, |value| value as f32, f32::mul_add;
    f64, Double, 64, 52, |value| value, f64::mul_add;
}

fn nearest_half(value: f64) -> f16 {
    f16::from_word(ir_core::float::encode(ir_core::Type::I16, value))
}
