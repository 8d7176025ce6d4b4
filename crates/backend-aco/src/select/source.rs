//! What an IR value has become, in a form that its users can fold into themselves.

use machine_ir::{File, Value as Temp};

use crate::isa::{DppPattern, Part};
use crate::machine::{SGPR, VGPR};

/// A dword, or a lane mask or descriptor that stays in one piece.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Word {
    Temp(Temp),
    /// Sign-extended where 64 bits are read.
    Const(u32),
    Exec,
    #[default]
    Undefined,
}

impl Word {
    pub(super) const ZERO: Self = Self::Const(0);
    pub(super) const ONES: Self = Self::Const(u32::MAX);

    pub(super) fn file(self) -> Option<File> {
        match self {
            Self::Temp(temp) => Some(temp.file()),
            Self::Exec => Some(SGPR),
            Self::Const(_) | Self::Undefined => None,
        }
    }

    pub(super) fn is_vgpr(self) -> bool {
        self.file() == Some(VGPR)
    }
}

/// A byte or half of a register, extended to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub(super) container: Temp,
    pub(super) part: Part,
    pub(super) signed: bool,
}

/// What else is known of a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Plain,
    /// The value has 64 bits, and this is its upper half.
    Wide(Word),
    /// The word equals this field. A user that reads the field itself leaves the extraction dead.
    Field(Field),
    /// The word is this register, read across lanes. A user with the same active lanes can do that itself.
    Shuffled(Temp, DppPattern, Epoch),
    /// The word is the extension of its low `bits`, as a narrow load leaves it.
    Extended {
        bits: u8,
        signed: bool,
    },
}

/// A number. The bits above an 8- or 16-bit one are garbage unless its shape says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Source {
    pub(super) word: Word,
    pub(super) shape: Shape,
    /// Float modifiers, for vector instructions only. `abs` applies first.
    pub(super) neg: bool,
    pub(super) abs: bool,
}

impl From<Word> for Source {
    fn from(word: Word) -> Self {
        Self::shaped(word, Shape::Plain)
    }
}

impl From<Temp> for Source {
    fn from(temp: Temp) -> Self {
        Word::Temp(temp).into()
    }
}

impl From<u32> for Source {
    fn from(bits: u32) -> Self {
        Word::Const(bits).into()
    }
}

impl Source {
    pub(super) fn shaped(word: Word, shape: Shape) -> Self {
        Self {
            word,
            shape,
            neg: false,
            abs: false,
        }
    }

    pub(super) fn wide(low: Word, high: Word) -> Self {
        Self::shaped(low, Shape::Wide(high))
    }

    pub(super) fn wide_constant(bits: u64) -> Self {
        Self::wide(Word::Const(bits as u32), Word::Const((bits >> 32) as u32))
    }

    /// One or two dwords.
    pub(super) fn of_words(words: &[Word]) -> Self {
        match *words {
            [low, high] => Self::wide(low, high),
            _ => words[0].into(),
        }
    }

    pub(super) fn high(self) -> Option<Word> {
        match self.shape {
            Shape::Wide(high) => Some(high),
            _ => None,
        }
    }

    /// The two dwords of a 64-bit value.
    pub(super) fn halves(self) -> [Source; 2] {
        [
            self.word.into(),
            self.high().unwrap_or(Word::Undefined).into(),
        ]
    }

    pub(super) fn words(self) -> impl Iterator<Item = Word> {
        std::iter::once(self.word).chain(self.high())
    }

    pub(super) fn field(self) -> Option<Field> {
        match self.shape {
            Shape::Field(field) => Some(field),
            _ => None,
        }
    }

    /// The register whose upper half this 16-bit value is.
    pub(super) fn as_high_half(self) -> Option<Temp> {
        self.field()
            .filter(|field| field.part == Part::Word1)
            .map(|field| field.container)
    }

    /// Whether the word already is the extension of its low `bits`.
    pub(super) fn is_extended(self, bits: u32, signed: bool) -> bool {
        let (width, has_sign) = match self.shape {
            Shape::Field(field) => (field.part.bits().1, field.signed),
            Shape::Extended { bits, signed } => (bits.into(), signed),
            Shape::Plain | Shape::Wide(_) | Shape::Shuffled(..) => return false,
        };
        width <= bits && has_sign == signed || width < bits && !has_sign
    }

    pub(super) fn is_vgpr(self) -> bool {
        self.word.is_vgpr() || self.high().is_some_and(Word::is_vgpr)
    }

    /// Its bits as an operand of 64 bits reads them, if it is a constant.
    pub(super) fn constant(self) -> Option<u64> {
        let bits = |word| match word {
            Word::Const(bits) => Some(bits),
            Word::Undefined => Some(0),
            _ => None,
        };
        let low = bits(self.word)?;
        Some(match self.high() {
            Some(high) => u64::from(low) | u64::from(bits(high)?) << 32,
            None => low as i32 as u64,
        })
    }

    pub(super) fn negated(self) -> Self {
        Self {
            neg: !self.neg,
            ..self
        }
    }
}

/// Counts the changes of EXEC. Two places with one epoch have the same active lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Epoch(pub(super) u32);

/// What a lane mask holds for the lanes that were inactive when it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inactive {
    Garbage,
    /// Zeros, as a vector comparison leaves them.
    Zero(Epoch),
    /// The same as all other lanes: the mask is 0 or -1.
    Alike,
}

/// A boolean, as a bit for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mask {
    pub(super) word: Word,
    /// The boolean is the complement of the word. Most users absorb that.
    pub(super) inverted: bool,
    /// Describes the word, before inversion.
    pub(super) inactive: Inactive,
}

impl Mask {
    pub(super) fn new(word: Word, inactive: Inactive) -> Self {
        Self {
            word,
            inverted: false,
            inactive,
        }
    }

    pub(super) fn constant(value: bool) -> Self {
        Self::new(if value { Word::ONES } else { Word::ZERO }, Inactive::Alike)
    }
}

impl std::ops::Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        match self.word {
            Word::Const(bits) => Self {
                word: Word::Const(!bits),
                ..self
            },
            _ => Self {
                inverted: !self.inverted,
                ..self
            },
        }
    }
}

/// A uniform boolean in SCC.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flag {
    pub(super) scc: Temp,
    pub(super) inverted: bool,
}

impl Flag {
    pub(super) fn inverted_if(self, invert: bool) -> Self {
        Self {
            inverted: self.inverted != invert,
            ..self
        }
    }
}

/// The outcome of selecting one IR value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Selected {
    Nothing,
    Number(Source),
    Mask(Mask),
    /// Where its dwords start in the selector's list.
    Tuple(u32),
}

impl From<Source> for Selected {
    fn from(source: Source) -> Self {
        Self::Number(source)
    }
}

impl From<Word> for Selected {
    fn from(word: Word) -> Self {
        Self::Number(word.into())
    }
}

impl From<Mask> for Selected {
    fn from(mask: Mask) -> Self {
        Self::Mask(mask)
    }
}
