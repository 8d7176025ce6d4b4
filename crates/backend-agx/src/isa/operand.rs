//! Sources and destinations.

/// Where an operand's value is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Absent, or the constant zero where only zero can be encoded.
    #[default]
    None,
    /// A lane's register, numbered in halves.
    Register,
    /// A uniform register, numbered in halves.
    Uniform,
    Immediate,
    /// A 16-bit memory index that is sign-extended.
    SignedImmediate,
    /// An 8-bit float; see [`minifloat_value`].
    Minifloat,
    /// The plane equation of a fragment shader's input.
    Coefficient,
    TextureState,
    SamplerState,
}

impl Kind {
    /// Every kind, in the order of their declaration.
    pub const ALL: [Self; 9] = [
        Self::None,
        Self::Register,
        Self::Uniform,
        Self::Immediate,
        Self::SignedImmediate,
        Self::Minifloat,
        Self::Coefficient,
        Self::TextureState,
        Self::SamplerState,
    ];
}

/// The width of an operand, or of each of its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Size {
    #[default]
    Half,
    Word,
    Double,
}

impl Size {
    pub const fn halves(self) -> u32 {
        1 << self as u32
    }

    pub const fn bits(self) -> u32 {
        16 * self.halves()
    }
}

bitflags::bitflags! {
    /// What an instruction does to an operand besides reading or writing it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        const ABS = 1;
        /// Applied after `ABS`.
        const NEG = 2;
        const SIGN_EXTEND = 4;
        /// A hint that the register is read again soon.
        const CACHE = 8;
        /// A hint that this is the register's last read. It leaves the register undefined.
        const DISCARD = 16;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operand {
    pub kind: Kind,
    pub size: Size,
    /// Elements in consecutive registers.
    pub count: u8,
    pub flags: Flags,
    /// The first register, or an immediate's bits.
    pub value: u32,
}

impl Operand {
    pub const NONE: Self = Self::new(Kind::None, 0, Size::Half);

    pub const fn new(kind: Kind, value: u32, size: Size) -> Self {
        Self {
            kind,
            size,
            count: 1,
            flags: Flags::empty(),
            value,
        }
    }

    pub const fn register(half: u32, size: Size) -> Self {
        Self::new(Kind::Register, half, size)
    }

    pub const fn uniform(half: u32, size: Size) -> Self {
        Self::new(Kind::Uniform, half, size)
    }

    pub const fn immediate(value: u32) -> Self {
        Self::new(Kind::Immediate, value, Size::Half)
    }

    /// The float immediate that equals `value`, if there is one.
    pub fn minifloat(value: f32) -> Option<Self> {
        let magnitude = value.abs();
        let code = if magnitude < 0.25 {
            (magnitude * 64.0) as u32
        } else {
            // The exponent and four bits of the fraction, rebiased so that 0.25 is 0x10.
            (magnitude.to_bits() >> 19).wrapping_sub(124 << 4) & 0x7f
        };
        let code = code | u32::from(value.is_sign_negative()) << 7;
        (minifloat_value(code).to_bits() == value.to_bits())
            .then(|| Self::new(Kind::Minifloat, code, Size::Half))
    }

    pub const fn with(mut self, flags: Flags) -> Self {
        self.flags = self.flags.union(flags);
        self
    }

    pub const fn negated(mut self) -> Self {
        self.flags = self.flags.symmetric_difference(Flags::NEG);
        self
    }

    pub const fn repeated(mut self, count: u8) -> Self {
        self.count = count;
        self
    }

    /// Element `index` of a vector.
    pub const fn element(mut self, index: u32) -> Self {
        self.value += index * self.size.halves();
        self.repeated(1)
    }

    /// The register halves that the operand covers; none unless it is a register.
    pub const fn halves(self) -> std::ops::Range<usize> {
        let start = self.value as usize;
        match self.kind {
            Kind::Register => start..start + self.count as usize * self.size.halves() as usize,
            _ => 0..0,
        }
    }
}

/// The value of a float immediate: a sign, three bits of exponent and four of fraction.
pub fn minifloat_value(code: u32) -> f32 {
    let (exponent, fraction) = (code >> 4 & 7, code & 15);
    let sixty_fourths = match exponent {
        0 => fraction,
        _ => (16 + fraction) << (exponent - 1),
    };
    let magnitude = sixty_fourths as f32 / 64.0;
    if code & 0x80 == 0 {
        magnitude
    } else {
        -magnitude
    }
}
