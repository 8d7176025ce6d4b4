//! Turns a function on one lane's typed values into an [`Operation`] on rows of lanes.

use std::ops::Range;

use half::f16;

/// One operand or result for every lane, each in the low bits of a word.
pub(super) type Row = [u64; 64];
pub(super) const MAX_OPERANDS: usize = 4;

/// What reading or writing an operand has to know of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::amd) enum Class {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
    /// Two f16 that the operation takes together.
    Halves,
    /// The lane's bit of a lane mask.
    Flag,
    /// No operand, but the lane's number.
    Lane,
}

impl Class {
    pub(super) fn width(self) -> u32 {
        match self {
            Self::Unsigned(width) | Self::Signed(width) | Self::Float(width) => width,
            _ => 32,
        }
    }
}

pub(in crate::amd) trait Value: Copy + 'static {
    const CLASS: Class;
    /// Ignores bits beyond the type's own.
    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

#[derive(Clone, Copy)]
pub(super) struct Lane(pub u32);

#[derive(Clone, Copy)]
pub(super) struct Halves(pub f16, pub f16);

macro_rules! values {
    ($($type:ty: $class:expr, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const CLASS: Class = $class;
            #[inline(always)]
            fn from_word(word: u64) -> Self {
                $from(word)
            }
            #[inline(always)]
            fn word(self) -> u64 {
                $to(self) as u64
            }
        }
    )*};
}

values! {
    u16: Class::Unsigned(16), |word| word as u16, |value| value;
    u32: Class::Unsigned(32), |word| word as u32, |value| value;
    u64: Class::Unsigned(64), |word| word, |value| value;
    i16: Class::Signed(16), |word| word as i16, |value| value as u16;
    i32: Class::Signed(32), |word| word as i32, |value| value as u32;
    i64: Class::Signed(64), |word| word as i64, |value| value;
    f16: Class::Float(16), |word| f16::from_bits(word as u16), f16::to_bits;
    f32: Class::Float(32), |word| f32::from_bits(word as u32), f32::to_bits;
    f64: Class::Float(64), f64::from_bits, f64::to_bits;
    bool: Class::Flag, |word| word & 1 != 0, u8::from;
    Lane: Class::Lane, |word| Lane(word as u32), |lane: Lane| lane.0;
    Halves: Class::Halves,
        |word| Halves(f16::from_word(word), f16::from_word(word >> 16)),
        |pair: Halves| pair.0.word() | pair.1.word() << 16;
}

/// What a lane computes: a value, a flag, or both.
pub(super) trait Outcome {
    /// [`Class::Flag`] if there is only a flag.
    const CLASS: Class;
    fn parts(self) -> (u64, bool);
}

impl<T: Value> Outcome for T {
    const CLASS: Class = T::CLASS;
    #[inline(always)]
    fn parts(self) -> (u64, bool) {
        (
            self.word(),
            matches!(T::CLASS, Class::Flag) && self.word() != 0,
        )
    }
}

impl<T: Value> Outcome for (T, bool) {
    const CLASS: Class = T::CLASS;
    #[inline(always)]
    fn parts(self) -> (u64, bool) {
        (self.0.word(), self.1)
    }
}

/// Computes some lanes of the result from the operands, and returns their flags as a lane mask.
type Compute = dyn Fn(&[Row; MAX_OPERANDS], &mut Row, Range<usize>) -> u64;

/// When an operation treats denormals as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flush {
    ByMode,
    Always,
    Never,
}

pub(super) struct Operation {
    pub operands: &'static [Class],
    pub result: Class,
    pub flush: Flush,
    /// Whether an integer operation has taken the `clamp` modifier into account.
    pub saturates: bool,
    pub compute: Box<Compute>,
}

impl Operation {
    pub(super) fn flushing(self, flush: Flush) -> Self {
        Self { flush, ..self }
    }

    pub(super) fn saturating(self) -> Self {
        Self {
            saturates: true,
            ..self
        }
    }
}

/// A function of one to four [`Value`]s.
pub(super) trait LaneFunction<Operands>: 'static {
    fn into_operation(self) -> Operation;
}

macro_rules! lane_function {
    ($($operand:ident $index:literal),*) => {
        impl<F, R, $($operand: Value),*> LaneFunction<($($operand,)*)> for F
        where
            F: Fn($($operand),*) -> R + 'static,
            R: Outcome,
        {
            fn into_operation(self) -> Operation {
                let compute = move |rows: &[Row; MAX_OPERANDS], result: &mut Row, lanes: Range<usize>| {
                    let mut flags = 0;
                    for lane in lanes.start..lanes.end.min(64) {
                        let (word, flag) = self($($operand::from_word(rows[$index][lane])),*).parts();
                        result[lane] = word;
                        flags |= u64::from(flag) << lane;
                    }
                    flags
                };
                Operation {
                    operands: const { &[$(<$operand as Value>::CLASS),*] },
                    result: R::CLASS,
                    flush: Flush::ByMode,
                    saturates: false,
                    compute: Box::new(compute),
                }
            }
        }
    };
}

lane_function!(A 0);
lane_function!(A 0, B 1);
lane_function!(A 0, B 1, C 2);
lane_function!(A 0, B 1, C 2, D 3);

/// The operation that applies `function` to each lane.
pub(super) fn each<Operands>(function: impl LaneFunction<Operands>) -> Operation {
    function.into_operation()
}
