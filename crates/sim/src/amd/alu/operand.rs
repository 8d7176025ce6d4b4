//! Reads operands into rows and writes results back, with their modifiers.

use std::ops::Range;

use backend_aco::isa::{Omod, Operand, Type, Unused};
use half::f16;

use super::arithmetic::Float;
use super::value::{Class, Row, Value};
use crate::amd::bits::{bit, join, low_bits, ones, sign_extend, split};
use crate::amd::wave::Wave;

/// Some of the bits of a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub first: u32,
    pub width: u32,
}

impl Field {
    pub(super) const fn half(is_high: bool) -> Self {
        Self {
            first: 16 * is_high as u32,
            width: 16,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Register(Operand),
    Constant(u64),
}

impl Origin {
    /// Resolves constants, whose bits depend on the type that reads them.
    pub(super) fn new(operand: Operand, literal: u32, class: Class) -> Self {
        let ty = match class {
            Class::Float(16) | Class::Halves => Type::PackedF16,
            _ if class.width() == 64 => Type::B64,
            _ => Type::B32,
        };
        match (operand, class) {
            (Operand::LITERAL, Class::Float(64)) => Self::Constant(join(0, literal)),
            (Operand::LITERAL, Class::Signed(64)) => Self::Constant(literal as i32 as u64),
            (Operand::LITERAL, _) => Self::Constant(literal.into()),
            _ => operand
                .inline_value(ty)
                .map_or(Self::Register(operand), Self::Constant),
        }
    }

    /// The value of anything but a VGPR.
    #[inline]
    pub(super) fn uniform(self, wave: &Wave, is_wide: bool) -> u64 {
        match self {
            Self::Constant(bits) => bits,
            Self::Register(operand) if is_wide => wave.scalar64(operand),
            Self::Register(operand) => wave.scalar(operand).into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub origin: Origin,
    pub class: Class,
    /// The part to take, and whether to extend its sign.
    pub part: Option<(Field, bool)>,
    /// Sign bits to clear, and then to flip.
    pub cleared: u64,
    pub flipped: u64,
    pub flushes: bool,
    /// Converts an f16 to f32, for mixed precision.
    pub widens: bool,
}

fn update(row: &mut [u64], change: impl Fn(u64) -> u64) {
    for word in row {
        *word = change(*word);
    }
}

fn flush(row: &mut [u64], class: Class) {
    fn flushed<F: Float>(word: u64) -> u64 {
        F::from_word(word).flushed().word()
    }
    match class {
        Class::Float(16) => update(row, flushed::<f16>),
        Class::Float(32) => update(row, flushed::<f32>),
        Class::Float(_) => update(row, flushed::<f64>),
        _ => update(row, |word| {
            flushed::<f16>(word) | flushed::<f16>(word >> 16) << 16
        }),
    }
}

impl Source {
    /// Fills some lanes of `row` with the operand as it is stored.
    #[inline]
    pub(super) fn read(&self, wave: &Wave, row: &mut Row, lanes: Range<usize>) {
        let is_wide = self.class.width() == 64;
        let words = &mut row[lanes.clone()];
        match (self.origin, self.class) {
            (_, Class::Lane) => words
                .iter_mut()
                .zip(lanes)
                .for_each(|(word, lane)| *word = lane as u64),
            (origin, Class::Flag) => {
                let mask = origin.uniform(wave, true);
                words
                    .iter_mut()
                    .zip(lanes)
                    .for_each(|(word, lane)| *word = mask >> lane);
            }
            (Origin::Register(vgpr), _) if vgpr.is_vgpr() && is_wide => {
                words
                    .iter_mut()
                    .zip(lanes)
                    .for_each(|(word, lane)| *word = wave.lane64(vgpr, lane));
            }
            (Origin::Register(vgpr), _) if vgpr.is_vgpr() => {
                words
                    .iter_mut()
                    .zip(&wave.vgpr(vgpr)[lanes])
                    .for_each(|(word, &value)| *word = value.into());
            }
            (origin, _) => words.fill(origin.uniform(wave, is_wide)),
        }
    }

    #[inline]
    pub(super) fn modify(&self, row: &mut [u64]) {
        match self.part {
            Some((part, true)) => update(row, |word| {
                sign_extend(word >> part.first, part.width) as u64
            }),
            Some((part, false)) => update(row, |word| word >> part.first & low_bits(part.width)),
            None => {}
        }
        if self.cleared | self.flipped != 0 {
            update(row, |word| word & !self.cleared ^ self.flipped);
        }
        if self.flushes {
            flush(row, self.class);
        }
        if self.widens {
            update(row, |word| f16::from_word(word).to_f32().word());
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Destination {
    pub register: Operand,
    pub class: Class,
    /// Where the result goes if it does not fill the register, and what becomes of the rest.
    pub part: Option<(Field, Unused)>,
    pub omod: Omod,
    /// Clamps a float between 0 and 1, and NaN to 0 if this holds `true`.
    pub clamp: Option<bool>,
    pub flushes: bool,
}

impl Destination {
    #[inline]
    pub(super) fn modify(&self, row: &mut [u64]) {
        if self.omod != Omod::None || self.clamp.is_some() {
            match self.class.width() {
                16 => self.scale_and_clamp::<f16>(row),
                32 => self.scale_and_clamp::<f32>(row),
                _ => self.scale_and_clamp::<f64>(row),
            }
        }
        if self.flushes {
            flush(row, self.class);
        }
    }

    fn scale_and_clamp<F: Float>(&self, row: &mut [u64]) {
        update(row, |word| {
            let value = F::from_word(word).widen();
            // Both modifiers turn -0 into +0.
            let scaled = value * [1.0, 2.0, 4.0, 0.5][self.omod as usize] + 0.0;
            let clamped = match self.clamp {
                Some(true) if scaled.is_nan() => 0.0,
                Some(_) => scaled.clamp(0.0, 1.0),
                None => scaled,
            };
            F::nearest(clamped).word()
        });
    }

    /// Writes the lanes of `mask`, which all lie in `lanes`. A scalar register takes lane 0.
    #[inline]
    pub(super) fn write(&self, wave: &mut Wave, row: &Row, mask: u64, lanes: Range<usize>) {
        if !self.register.is_vgpr() {
            return wave.set_scalar(self.register, row[0] as u32);
        }
        if self.class.width() == 64 {
            for half in 0..2 {
                let vgpr = wave.vgpr_mut(self.register.offset(half as u16));
                ones(mask).for_each(|lane| vgpr[lane] = split(row[lane])[half]);
            }
            return;
        }
        let vgpr = wave.vgpr_mut(self.register);
        match self.part {
            Some((part, rest)) => {
                ones(mask).for_each(|lane| vgpr[lane] = merge(vgpr[lane], row[lane], part, rest))
            }
            None if mask >> lanes.start == low_bits(lanes.len() as u32) => {
                vgpr[lanes.clone()]
                    .iter_mut()
                    .zip(&row[lanes])
                    .for_each(|(lane, &word)| *lane = word as u32);
            }
            None => ones(mask).for_each(|lane| vgpr[lane] = row[lane] as u32),
        }
    }
}

#[inline]
pub(in crate::amd) fn merge_half(old: u32, value: u64, is_high: bool) -> u32 {
    merge(old, value, Field::half(is_high), Unused::Preserve)
}

#[inline]
fn merge(old: u32, value: u64, part: Field, rest: Unused) -> u32 {
    let mask = (low_bits(part.width) << part.first) as u32;
    let placed = (value << part.first) as u32 & mask;
    match rest {
        Unused::Preserve => old & !mask | placed,
        Unused::SignExtend if bit(value, part.width as usize - 1) => {
            placed | !low_bits(part.first + part.width) as u32
        }
        _ => placed,
    }
}
