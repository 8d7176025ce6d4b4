//! Float arithmetic and conversions. f32 flushes denormals, and f16 keeps them.

use std::f64::consts::FRAC_PI_2;

use backend_agx::isa::{Flags, Kind, Modifier, Opcode, Operand, Rounding, Size, minifloat_value};
use ir_core::{Type, float};

use super::registers::Lanes;
use super::simd_group::Step;

pub(super) fn decode(size: Size, bits: u32) -> f32 {
    match size {
        Size::Half => half::f16::from_bits(bits as u16).to_f32(),
        _ => flush(f32::from_bits(bits)),
    }
}

/// Rounds to nearest. Every NaN becomes the same quiet one.
pub(super) fn encode(size: Size, value: f64) -> u32 {
    match size {
        Size::Half if value.is_nan() => 0x7e00,
        Size::Half => float::encode(Type::I16, value) as u32,
        _ if value.is_nan() => 0x7fc0_0000,
        _ => flush(value as f32).to_bits(),
    }
}

fn flush(value: f32) -> f32 {
    f32::from_bits(float::flush(Type::I32, value.to_bits().into()) as u32)
}

/// `a * b + c` in f32. A denormal result is flushed before rounding could make it normal.
fn fused(a: f32, b: f32, c: f32) -> f64 {
    let rounded = f64::from(a.mul_add(b, c));
    let is_least = rounded.abs() == f32::MIN_POSITIVE.into();
    let rounded_up = || (f64::from(a) * f64::from(b) + (f64::from(c) - rounded)) * rounded < 0.0;
    match is_least && rounded_up() {
        true => 0f64.copysign(rounded),
        false => rounded,
    }
}

fn function(opcode: Opcode, x: f64) -> f64 {
    match opcode {
        Opcode::Floor => x.floor(),
        Opcode::Ceil => x.ceil(),
        Opcode::Trunc => x.trunc(),
        Opcode::RoundEven => x.round_ties_even(),
        Opcode::Rcp => x.recip(),
        Opcode::RsqrtForSqrt if x == 0.0 || x == f64::INFINITY => 1.0,
        Opcode::Rsqrt | Opcode::RsqrtForSqrt => x.sqrt().recip(),
        Opcode::Log2 => x.log2(),
        Opcode::Exp2 => x.exp2(),
        Opcode::SineFold => match x {
            0.0..=1.0 => x,
            1.0..=3.0 => 2.0 - x,
            3.0..=4.0 => x - 4.0,
            _ => f64::NAN,
        },
        _ if x == 0.0 => FRAC_PI_2,
        _ => (x * FRAC_PI_2).sin() / x,
    }
}

impl Step<'_, '_> {
    pub(super) fn read_float(&self, operand: Operand) -> Lanes<f32> {
        let bits = self.read(operand);
        let values = match operand.kind {
            Kind::Minifloat => bits.map(minifloat_value),
            _ => bits.map(|bits| decode(operand.size, bits)),
        };
        let sign = |flag| u32::from(operand.flags.contains(flag)) << 31;
        let (cleared, flipped) = (sign(Flags::ABS), sign(Flags::NEG));
        values.map(|value| f32::from_bits(value.to_bits() & !cleared ^ flipped))
    }

    pub(super) fn write_float(&mut self, value: impl Fn(usize) -> f64) {
        let (size, saturate) = (
            self.instruction.dest.size,
            self.get(Modifier::Saturate) == 1,
        );
        self.write_each(|lane| match value(lane) {
            value if !saturate => encode(size, value),
            value if value > 0.0 => encode(size, value.min(1.0)),
            _ => 0,
        });
    }

    /// The 32-bit forms round to f32 first, even when they write a half. A multiplication adds +0.
    pub(super) fn float_arithmetic(&mut self) {
        let [a, b, c] = [0, 1, 2].map(|index| self.read_float(self.instruction.sources[index]));
        let wide = f64::from;
        match self.instruction.opcode() {
            Opcode::Ffma => self.write_float(|i| fused(a[i], b[i], c[i])),
            Opcode::Fadd => self.write_float(|i| wide(a[i] + b[i])),
            Opcode::Fmul => self.write_float(|i| fused(a[i], b[i], 0.0)),
            Opcode::Hfma => self.write_float(|i| wide(a[i]) * wide(b[i]) + wide(c[i])),
            Opcode::Hadd => self.write_float(|i| wide(a[i]) + wide(b[i])),
            _ => self.write_float(|i| wide(a[i]) * wide(b[i]) + 0.0),
        }
    }

    /// The hardware approximates these; here they are correctly rounded.
    pub(super) fn float_function(&mut self) {
        let (opcode, x) = (
            self.instruction.opcode(),
            self.read_float(self.instruction.sources[0]),
        );
        self.write_float(|lane| function(opcode, x[lane].into()));
    }

    pub(super) fn derivative(&mut self) {
        let x = self.read_float(self.instruction.sources[0]);
        let step = if self.instruction.opcode() == Opcode::DerivativeX {
            1
        } else {
            2
        };
        self.write_float(|lane| (x[lane | step] - x[lane & !step]).into());
    }

    fn rounds_toward_zero(&self) -> bool {
        self.get(Modifier::Rounding) == Rounding::TowardZero as u32
    }

    pub(super) fn integer_to_float(&mut self) {
        let (opcode, bits) = (self.instruction.opcode(), self.source(0));
        let (ty, toward_zero) = (
            Type::int(self.instruction.dest.size.bits()),
            self.rounds_toward_zero(),
        );
        self.write_each(|lane| {
            let value = match opcode {
                Opcode::U8ToFloat => f64::from(bits[lane] as u8),
                Opcode::S8ToFloat => f64::from(bits[lane] as i8),
                Opcode::U16ToFloat => f64::from(bits[lane] as u16),
                Opcode::S16ToFloat => f64::from(bits[lane] as i16),
                Opcode::U32ToFloat => f64::from(bits[lane]),
                _ => f64::from(bits[lane] as i32),
            };
            match toward_zero {
                true => float::encode_toward_zero(ty, value, 0.0) as u32,
                false => float::encode(ty, value) as u32,
            }
        });
    }

    /// Out of range the result saturates, and NaN gives 0.
    pub(super) fn float_to_integer(&mut self) {
        let (opcode, mut x) = (
            self.instruction.opcode(),
            self.read_float(self.instruction.sources[0]),
        );
        if !self.rounds_toward_zero() {
            x = x.map(f32::round_ties_even);
        }
        self.write_each(|lane| match opcode {
            Opcode::FloatToU16 => (x[lane] as u16).into(),
            Opcode::FloatToS16 => x[lane] as i16 as u32,
            Opcode::FloatToU32 => x[lane] as u32,
            _ => x[lane] as i32 as u32,
        });
    }
}
