//! The fields of the DPP and SDWA dwords that may follow a vector instruction.

use super::bits::{Field, bit, field};
use super::mods::DppPattern;

/// The codes that announce an extension dword, in place of the first operand.
pub(super) mod marker {
    pub(crate) const DPP8: u32 = 233;
    pub(crate) const DPP8_FETCH_INACTIVE: u32 = 234;
    pub(crate) const SDWA: u32 = 249;
    pub(crate) const DPP: u32 = 250;
}

/// The first operand, in any extension dword.
pub(super) const EXTENSION_SRC: Field = field(0, 8);
pub(super) const DPP8_LANES: Field = field(8, 24);

pub(super) mod dpp {
    use super::{Field, bit, field};

    pub(crate) const PATTERN: Field = field(8, 9);
    pub(crate) const FETCH_INACTIVE: Field = bit(18);
    pub(crate) const BOUND_CTRL: Field = bit(19);
    pub(crate) const NEG: [Field; 2] = [bit(20), bit(22)];
    pub(crate) const ABS: [Field; 2] = [bit(21), bit(23)];
    pub(crate) const BANK_MASK: Field = field(24, 4);
    pub(crate) const ROW_MASK: Field = field(28, 4);
}

pub(super) mod sdwa {
    use super::{Field, bit, field};

    pub(crate) const DST: Field = field(8, 3);
    pub(crate) const UNUSED: Field = field(11, 2);
    pub(crate) const CLAMP: Field = bit(13);
    pub(crate) const OMOD: Field = field(14, 2);
    /// A comparison has these two in place of the four above.
    pub(crate) const MASK: Field = field(8, 7);
    pub(crate) const HAS_MASK: Field = bit(15);
    pub(crate) const SRC: [Field; 2] = [field(16, 3), field(24, 3)];
    pub(crate) const SIGN_EXTEND: [Field; 2] = [bit(19), bit(27)];
    pub(crate) const NEG: [Field; 2] = [bit(20), bit(28)];
    pub(crate) const ABS: [Field; 2] = [bit(21), bit(29)];
    pub(crate) const IS_SCALAR: [Field; 2] = [bit(23), bit(31)];
}

macro_rules! dpp_patterns {
    ($($counted:ident $first:literal..=$last:literal,)* ; $($fixed:ident $code:literal,)*) => {
        impl DppPattern {
            pub(super) fn code(self) -> u32 {
                match self {
                    $(Self::$counted(count) => $first + u32::from(count),)*
                    $(Self::$fixed => $code,)*
                }
            }

            pub(super) fn from_code(code: u32) -> Option<Self> {
                match code {
                    $($first..=$last => Some(Self::$counted((code - $first) as u8)),)*
                    $($code => Some(Self::$fixed),)*
                    _ => None,
                }
            }
        }
    };
}

dpp_patterns! {
    QuadPerm 0x000..=0x0ff, RowShiftLeft 0x100..=0x10f, RowShiftRight 0x110..=0x11f, RowRotateRight 0x120..=0x12f,
    RowShare 0x150..=0x15f, RowXor 0x160..=0x16f,
    ;
    WaveShiftLeft 0x130, WaveRotateLeft 0x134, WaveShiftRight 0x138, WaveRotateRight 0x13c,
    RowMirror 0x140, RowHalfMirror 0x141, RowBroadcast15 0x142, RowBroadcast31 0x143,
}
