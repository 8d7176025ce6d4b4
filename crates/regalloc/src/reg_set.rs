//! Sets of the registers of one file.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Sub, SubAssign};

use machine_ir::Reg;

const WORDS: usize = 4;

/// A set of the 256 units of a register file. It is plain words, since the allocator combines
/// several such sets for each instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet([u64; WORDS]);

impl RegSet {
    pub const EMPTY: Self = Self([0; WORDS]);
    /// The most units that a file can have.
    pub const CAPACITY: u32 = WORDS as u32 * u64::BITS;

    /// The units from 0 up to, but without, `end`.
    #[inline]
    pub const fn below(end: u32) -> Self {
        let mut words = [0; WORDS];
        let mut word = 0;
        while word < WORDS {
            let bits = end.saturating_sub(word as u32 * u64::BITS);
            words[word] = !u64::MAX.unbounded_shl(bits);
            word += 1;
        }
        Self(words)
    }

    /// `size` units from `first` on.
    #[inline]
    pub fn range(first: Reg, size: u32) -> Self {
        let mut set = Self::EMPTY;
        set.insert(first, size);
        set
    }

    /// The word that holds a range and its bits there, unless it spans several.
    #[inline]
    fn within_word(first: Reg, size: u32) -> Option<(usize, u64)> {
        let bit = u32::from(first.0) % u64::BITS;
        (bit + size <= u64::BITS && size < u64::BITS)
            .then(|| (first.index() / 64, ((1 << size) - 1) << bit))
    }

    #[cold]
    fn across_words(first: Reg, size: u32) -> Self {
        Self::below(u32::from(first.0) + size) - Self::below(first.0.into())
    }

    /// Every unit whose number is a multiple of `step`, a power of two up to 32.
    #[inline]
    const fn multiples_of(step: u32) -> Self {
        const PATTERNS: [u64; 6] = [
            u64::MAX,
            0x5555_5555_5555_5555,
            0x1111_1111_1111_1111,
            0x0101_0101_0101_0101,
            0x0001_0001_0001_0001,
            0x0000_0001_0000_0001,
        ];
        Self([PATTERNS[step.trailing_zeros() as usize]; WORDS])
    }

    #[inline]
    pub fn contains(&self, reg: Reg) -> bool {
        self.0[reg.index() / 64] >> (reg.index() % 64) & 1 != 0
    }

    /// Whether the set has all `size` units from `first` on.
    #[inline]
    pub(crate) fn contains_all(&self, first: Reg, size: u32) -> bool {
        match Self::within_word(first, size) {
            Some((word, bits)) => self.0[word] & bits == bits,
            None => {
                u32::from(first.0) + size <= Self::CAPACITY
                    && self.covers(Self::across_words(first, size))
            }
        }
    }

    #[inline]
    pub fn insert(&mut self, first: Reg, size: u32) {
        match Self::within_word(first, size) {
            Some((word, bits)) => self.0[word] |= bits,
            None => *self |= Self::across_words(first, size),
        }
    }

    #[inline]
    pub fn remove(&mut self, first: Reg, size: u32) {
        match Self::within_word(first, size) {
            Some((word, bits)) => self.0[word] &= !bits,
            None => *self -= Self::across_words(first, size),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        let [a, b, c, d] = self.0;
        a | b | c | d == 0
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// Whether all of `other` is in this set.
    #[inline]
    pub fn covers(self, other: Self) -> bool {
        (other - self).is_empty()
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    pub fn first(&self) -> Option<Reg> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(Reg((word * 64) as u8 + self.0[word].trailing_zeros() as u8))
    }

    /// One more than the highest member, or 0.
    #[inline]
    pub fn end(&self) -> u32 {
        let word = self.0.iter().rposition(|&word| word != 0);
        word.map_or(0, |word| word as u32 * 64 + self.0[word].ilog2() + 1)
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        let mut word = 0;
        std::iter::from_fn(move || {
            while *self.0.get(word)? == 0 {
                word += 1;
            }
            let bit = self.0[word].trailing_zeros();
            self.0[word] &= self.0[word] - 1;
            Some(Reg((word * 64) as u8 + bit as u8))
        })
    }

    /// The multiples of `align` at which `size` consecutive members start.
    #[inline]
    pub fn starts(self, size: u32, align: u32) -> Self {
        if size == 1 && align == 1 {
            return self;
        }
        let mut starts = self;
        let mut run = 1;
        while run < size {
            let step = run.min(size - run).min(u64::BITS - 1);
            starts &= starts.shifted_down(step);
            run += step;
        }
        starts & Self::multiples_of(align)
    }

    #[inline]
    fn shifted_down(self, units: u32) -> Self {
        let Self([a, b, c, d]) = self;
        let join = |low: u64, high: u64| low >> units | high << (u64::BITS - units);
        Self([join(a, b), join(b, c), join(c, d), d >> units])
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Self {
        let add = |set, reg| set | Self::range(reg, 1);
        regs.into_iter().fold(Self::EMPTY, add)
    }
}

impl Not for RegSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self([u64::MAX; WORDS]) - self
    }
}

macro_rules! word_operator {
    ($Op:ident $op:ident, $Assign:ident $assign:ident, $combine:expr) => {
        impl $Op for RegSet {
            type Output = Self;

            #[inline]
            fn $op(self, other: Self) -> Self {
                let combine: fn(u64, u64) -> u64 = $combine;
                let (Self([a, b, c, d]), Self([w, x, y, z])) = (self, other);
                Self([combine(a, w), combine(b, x), combine(c, y), combine(d, z)])
            }
        }

        impl $Assign for RegSet {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = $Op::$op(*self, other);
            }
        }
    };
}

word_operator!(BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b);
word_operator!(BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b);
word_operator!(Sub sub, SubAssign sub_assign, |a, b| a & !b);
