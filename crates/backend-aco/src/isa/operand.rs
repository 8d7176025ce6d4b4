//! Physical registers and inline constants.

use super::op::Type;

/// A register (the first of a run), an inline constant, or the instruction's literal.
///
/// The code is the hardware's source-operand code, as gfx10 has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operand(u16);

const FIRST_VGPR: u16 = 256;
const FIRST_NEGATIVE: u16 = 193;
const FIRST_FLOAT: u16 = 240;

/// 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1 / 2π, in half, single and double precision.
const FLOATS: [[u64; 9]; 3] = [
    [
        0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118,
    ],
    [
        0x3f00_0000,
        0xbf00_0000,
        0x3f80_0000,
        0xbf80_0000,
        0x4000_0000,
        0xc000_0000,
        0x4080_0000,
        0xc080_0000,
        0x3e22_f983,
    ],
    [
        0x3fe0 << 48,
        0xbfe0 << 48,
        0x3ff0 << 48,
        0xbff0 << 48,
        0x4000 << 48,
        0xc000 << 48,
        0x4010 << 48,
        0xc010 << 48,
        0x3fc4_5f30_6dc9_c882,
    ],
];

/// The float constants as an operand of this type reads them. 16-bit integers see single precision.
#[inline]
fn floats(ty: Type) -> &'static [u64; 9] {
    match ty {
        Type::F16 | Type::PackedF16 => &FLOATS[0],
        _ if ty.is_64_bit() => &FLOATS[2],
        _ => &FLOATS[1],
    }
}

/// How many of a `u64`'s high bits an operand of this type lacks.
#[inline]
fn unused_bits(ty: Type) -> u32 {
    match ty {
        _ if ty.is_16_bit() => 48,
        _ if ty.is_64_bit() => 0,
        _ => 32,
    }
}

impl Operand {
    /// `flat_scratch` on gfx8 and gfx9; ordinary SGPRs later.
    pub const FLAT_SCRATCH: Self = Self(102);
    pub const VCC: Self = Self(106);
    pub const VCC_HI: Self = Self(107);
    pub const M0: Self = Self(124);
    /// Reads as zero and drops writes. From gfx10.
    pub const NULL: Self = Self(125);
    pub const EXEC: Self = Self(126);
    pub const EXEC_HI: Self = Self(127);
    pub const ZERO: Self = Self(128);
    pub const SHARED_BASE: Self = Self(235);
    pub const PRIVATE_BASE: Self = Self(237);
    pub const VCCZ: Self = Self(251);
    pub const EXECZ: Self = Self(252);
    pub const SCC: Self = Self(253);
    /// Stands for [`Inst::literal`](super::Inst::literal).
    pub const LITERAL: Self = Self(255);
    /// No operand.
    pub const NONE: Self = Self(254);

    /// One more than the greatest [`code`](Self::code).
    pub const CODES: usize = 512;

    #[inline]
    pub const fn sgpr(index: u16) -> Self {
        Self(index)
    }

    #[inline]
    pub const fn vgpr(index: u16) -> Self {
        Self(FIRST_VGPR + index)
    }

    /// A trap temporary, as gfx9 and later number them.
    #[inline]
    pub const fn ttmp(index: u16) -> Self {
        Self(108 + index)
    }

    /// An integer from -16 to 64.
    #[inline]
    pub const fn int(value: i32) -> Self {
        debug_assert!(-16 <= value && value <= 64);
        Self(if value < 0 {
            FIRST_NEGATIVE as i32 - 1 - value
        } else {
            Self::ZERO.0 as i32 + value
        } as u16)
    }

    #[inline]
    pub const fn from_code(code: u16) -> Self {
        Self(code)
    }

    #[inline]
    pub const fn code(self) -> u16 {
        self.0
    }

    /// The register `count` places on.
    #[inline]
    pub const fn offset(self, count: u16) -> Self {
        Self(self.0 + count)
    }

    #[inline]
    pub const fn is_some(self) -> bool {
        self.0 != Self::NONE.0
    }

    #[inline]
    pub const fn is_vgpr(self) -> bool {
        self.0 >= FIRST_VGPR
    }

    /// Whether it is an SGPR, VCC, a trap temporary, M0 or EXEC.
    #[inline]
    pub const fn is_scalar_register(self) -> bool {
        self.0 < Self::ZERO.0 && self.0 != Self::NULL.0
    }

    /// Whether it is a vector or scalar register, or SCC.
    #[inline]
    pub const fn is_register(self) -> bool {
        self.is_vgpr() | self.is_scalar_register() | (self.0 == Self::SCC.0)
    }

    #[inline]
    pub(crate) const fn is_inline_constant(self) -> bool {
        matches!(self.0, 128..=208 | FIRST_FLOAT..=248)
    }

    /// Whether it is an inline constant or the literal.
    #[inline]
    pub const fn is_constant(self) -> bool {
        self.is_inline_constant() || self.0 == Self::LITERAL.0
    }

    /// Whether a vector instruction that reads it uses one of its few scalar inputs.
    #[inline]
    pub(crate) const fn uses_constant_bus(self) -> bool {
        !self.is_vgpr() && !self.is_inline_constant() && self.is_some() && self.0 != Self::NULL.0
    }

    #[inline]
    pub(crate) const fn vgpr_index(self) -> Option<u16> {
        self.0.checked_sub(FIRST_VGPR)
    }

    /// The inline constant that an operand of type `ty` reads as `bits`, if there is one.
    ///
    /// For a packed type, `bits` is both halves as they are before `opsel`. A 64-bit lane mask
    /// should be asked for as `B64`.
    #[inline]
    pub fn inline(bits: u64, ty: Type) -> Option<Self> {
        let unused = unused_bits(ty);
        let signed = (bits << unused) as i64 >> unused;
        if (-16..=64).contains(&signed) {
            return Some(Self::int(signed as i32));
        }
        // Generations disagree on what 16-bit integer operands make of the float constants.
        if matches!(ty, Type::B16 | Type::I16 | Type::PackedB16) {
            return None;
        }
        let at = floats(ty)
            .iter()
            .position(|&float| float == bits << unused >> unused)?;
        Some(Self(FIRST_FLOAT + at as u16))
    }

    /// The bits that an operand of type `ty` reads from this inline constant.
    pub fn inline_value(self, ty: Type) -> Option<u64> {
        let bits = match self.0 {
            128..FIRST_NEGATIVE => u64::from(self.0 - Self::ZERO.0),
            FIRST_NEGATIVE..=208 => !u64::from(self.0 - FIRST_NEGATIVE),
            FIRST_FLOAT..=248 => floats(ty)[usize::from(self.0 - FIRST_FLOAT)],
            _ => return None,
        };
        Some(bits << unused_bits(ty) >> unused_bits(ty))
    }

    /// The literal that an operand of type `ty` reads as `bits`, if there is one.
    ///
    /// A double's literal is its high half. Generations disagree on how 64-bit integers extend
    /// theirs, so only those below 2^31 have one.
    #[inline]
    pub(crate) fn literal_for(bits: u64, ty: Type) -> Option<u32> {
        match ty {
            Type::F64 => (bits as u32 == 0).then_some((bits >> 32) as u32),
            Type::B64 | Type::I64 => (bits < 1 << 31).then_some(bits as u32),
            _ => Some((bits << unused_bits(ty) >> unused_bits(ty)) as u32),
        }
    }
}

impl std::fmt::Debug for Operand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            0..106 => write!(f, "s{}", self.0),
            FIRST_VGPR.. => write!(f, "v{}", self.0 - FIRST_VGPR),
            _ if !self.is_some() => f.write_str("_"),
            code => write!(f, "#{code}"),
        }
    }
}
