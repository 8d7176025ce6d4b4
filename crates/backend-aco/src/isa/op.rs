//! What the opcode table says about an opcode.

use super::table::{INFOS, Op};
use super::target::{Generation, Wave};

/// A family of encodings. It also fixes the order of an instruction's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Scalar ALU with two operands. `s_fmac`, `s_fmaak` and `s_fmamk` have three.
    Sop2,
    /// Scalar ALU with a register and [`Mods::Imm`](super::Mods::Imm).
    Sopk,
    /// Scalar ALU with one operand.
    Sop1,
    /// Scalar comparison into SCC.
    Sopc,
    /// Program control, with [`Mods::Imm`](super::Mods::Imm) or a label.
    Sopp,
    /// Scalar memory: `[base, offset?]`.
    Smem,
    /// Vector ALU: VOP1, VOP2, VOPC or VOP3, whichever is shortest.
    Valu,
    /// VOP3P: packed 16-bit math, mixed precision and dot products.
    Packed,
    /// Interpolation from LDS, before gfx11: `[barycentric, partial result]`.
    Interp,
    /// Interpolation of a parameter that is in a VGPR, from gfx11.
    InterpInRegister,
    /// Loads the parameter for [`Format::InterpInRegister`].
    ParamLoad,
    /// Shared memory: `[address, data0, data1]`.
    Ds,
    /// `[descriptor, index and/or offset?, scalar offset?, data]`.
    Buffer,
    /// `[descriptor, sampler or data, address...]`. The last address operand starts a run of
    /// registers that holds all the remaining addresses.
    Image,
    /// `[address, none, data]`.
    Flat,
    /// `[address, none, data]` or `[32-bit offset, scalar base, data]`.
    Global,
    /// `[offset?, scalar offset?, data]`.
    Scratch,
    /// Four VGPRs, any of which may be absent.
    Export,
    /// VOPD: two vector instructions, with three operands each.
    Dual,
    /// Understood by [`finish`](crate::finish) alone.
    Pseudo,
}

impl Format {
    /// Whether the scalar ALU computes it.
    #[inline]
    pub const fn is_salu(self) -> bool {
        matches!(self, Self::Sop1 | Self::Sop2 | Self::Sopk | Self::Sopc)
    }

    /// Whether the vector ALU computes it.
    #[inline]
    pub const fn is_valu(self) -> bool {
        matches!(
            self,
            Self::Valu | Self::Packed | Self::Dual | Self::Interp | Self::InterpInRegister
        )
    }

    /// Whether it goes through the vector memory pipeline.
    #[inline]
    pub const fn is_vmem(self) -> bool {
        matches!(
            self,
            Self::Buffer | Self::Image | Self::Flat | Self::Global | Self::Scratch
        )
    }
}

/// The type of an operand or result. `I` marks only operands whose sign affects comparisons or
/// constants; other integers are `B`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    B16,
    I16,
    F16,
    B32,
    I32,
    F32,
    B64,
    I64,
    F64,
    PackedB16,
    PackedF16,
    B96,
    B128,
    B256,
    B512,
    /// One bit a lane, in scalar registers.
    Mask,
    /// The width depends on the instruction's modifiers or its other operands.
    Varying,
}

impl Type {
    /// How many registers it takes; 1 for [`Type::Varying`].
    #[inline]
    pub const fn dwords(self, wave: Wave) -> u8 {
        match self {
            Self::B64 | Self::I64 | Self::F64 => 2,
            Self::B96 => 3,
            Self::B128 => 4,
            Self::B256 => 8,
            Self::B512 => 16,
            Self::Mask => wave.mask_dwords(),
            _ => 1,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::PackedF16)
    }

    #[inline]
    pub(crate) const fn is_16_bit(self) -> bool {
        matches!(self, Self::B16 | Self::I16 | Self::F16)
    }

    #[inline]
    pub(crate) const fn is_64_bit(self) -> bool {
        matches!(self, Self::B64 | Self::I64 | Self::F64)
    }
}

/// A comparison, as the set of outcomes for which it holds: less (1), equal (2), greater (4) and
/// unordered (8). Integers have the first six. For floats, `Ne` is false on NaN and `NotEq` true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Lt = 1,
    Eq,
    Le,
    Gt,
    Ne,
    Ge,
    Ordered,
    Unordered,
    NotGe,
    NotNe,
    NotGt,
    NotLe,
    NotEq,
    NotLt,
}

impl Condition {
    /// Whether it holds for two values so ordered.
    pub const fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let outcome = match order {
            Some(order) => 1 << (order as i8 + 1),
            None => 8,
        };
        self as u8 & outcome != 0
    }
}

/// What a load or store moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// As many dwords as the data operand has.
    Dwords,
    U8,
    I8,
    U16,
    I16,
    /// Extended to the low half of the register; the other half stays.
    LowU8,
    LowI8,
    LowU16,
    /// In the high half of the register; the other half stays.
    HighU8,
    HighI8,
    HighU16,
    /// Two elements at two offsets, which count elements.
    Pair,
    /// Like `Pair`, with offsets that count 64 elements.
    Pair64,
    /// This many channels, converted by the buffer descriptor's format.
    Texels(u8),
    /// The channels of an image's texel that the modifiers name.
    Texel,
}

/// A read-modify-write operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Swap,
    /// The data is the new value, then the value to compare; `ds_cmpst` has them the other way.
    CompareSwap,
    Add,
    Sub,
    MinI,
    MinU,
    MaxI,
    MaxU,
    And,
    Or,
    Xor,
    Inc,
    Dec,
    AddF,
    MinF,
    MaxF,
}

/// What an opcode does, where a family of opcodes shares a description.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Plain,
    Branch,
    Compare(Condition),
    Load(Element),
    Store(Element),
    /// Outside shared memory, one opcode serves with and without a result.
    Atomic(Atomic),
    Sample,
    Gather,
}

bitflags::bitflags! {
    /// Implicit operands and other properties of an opcode.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const READS_SCC = 1;
        const WRITES_SCC = 1 << 1;
        /// Set on scalar opcodes; vector instructions all read EXEC.
        const READS_EXEC = 1 << 2;
        const WRITES_EXEC = 1 << 3;
        const READS_VCC = 1 << 4;
        const READS_M0 = 1 << 5;
        /// The first two operands may trade places.
        const COMMUTATIVE = 1 << 6;
        const TRANSCENDENTAL = 1 << 7;
        /// The last operand is the result's register, and is not encoded.
        const TIED = 1 << 8;
        /// Writes half of its result's register and keeps the other half.
        const MERGES = 1 << 9;
        /// A vector opcode whose result is an SGPR, and not a lane mask.
        const SCALAR_RESULT = 1 << 10;
        /// A vector opcode with no VOP3 encoding.
        const SHORT_ONLY = 1 << 11;
        /// `a * b + c` with the literal as `c` (`..ak`) or as `b` (`..mk`).
        const EMBEDS_LITERAL = 1 << 12;
        const NO_IMMEDIATE = 1 << 13;
        /// An image opcode with a sampler. The flags after it name the addresses that it takes
        /// besides coordinates, in order; the coordinates come after the gradients.
        const SAMPLER = 1 << 14;
        const OFFSET = 1 << 15;
        const BIAS = 1 << 16;
        const REFERENCE = 1 << 17;
        const GRADIENTS = 1 << 18;
        const LEVEL = 1 << 19;
        const MIN_LEVEL = 1 << 20;
        /// Samples level 0, with no address for it.
        const LEVEL_ZERO = 1 << 21;
    }
}

/// How many instruction sets the table has a column of numbers for.
pub(super) const COLUMNS: usize = 8;
/// The number of an opcode that an instruction set lacks.
pub(super) const NO: u16 = u16::MAX;

/// One row of the opcode table.
#[derive(Debug)]
pub struct Info {
    pub format: Format,
    pub kind: Kind,
    pub flags: Flags,
    /// Results, apart from SCC and EXEC.
    pub dst: &'static [Type],
    /// Operands, apart from those that `flags` names.
    pub src: &'static [Type],
    /// The name of the [`Op`] variant.
    pub name: &'static str,
    pub(super) shape: Shape,
    pub(super) numbers: [u16; COLUMNS],
    pub(super) other_names: &'static [(Generation, Generation, &'static str)],
}

/// What follows from a row's types and flags, worked out once.
#[derive(Debug)]
pub(super) struct Shape {
    /// For each wave size: every operand and result is one register, and only SCC is implicit.
    pub is_narrow: [bool; 2],
    /// The `opsel` bits of its 16-bit operands and result.
    pub halves: u8,
    /// Its third operand is a lane mask.
    pub reads_mask: bool,
}

impl Shape {
    pub(super) const fn new(format: Format, flags: Flags, dst: &[Type], src: &[Type]) -> Self {
        let implicit = Flags::READS_EXEC
            .union(Flags::WRITES_EXEC)
            .union(Flags::READS_VCC)
            .union(Flags::READS_M0);
        let is_plain =
            !flags.intersects(implicit) && !format.is_vmem() && !matches!(format, Format::Ds);
        let mut shape = Self {
            is_narrow: [is_plain; 2],
            halves: 0,
            reads_mask: matches!(src, [_, _, Type::Mask]),
        };
        let mut at = 0;
        while at < src.len() + dst.len() {
            let (ty, bit) = if at < src.len() {
                (src[at], at)
            } else {
                (dst[at - src.len()], 3)
            };
            shape.is_narrow[0] &= ty.dwords(Wave::W32) == 1;
            shape.is_narrow[1] &= ty.dwords(Wave::W64) == 1;
            shape.halves |= (ty.is_16_bit() as u8) << bit;
            at += 1;
        }
        shape
    }
}

macro_rules! opcodes {
    (@kind) => { Kind::Plain };
    (@kind $($kind:tt)+) => { $($kind)+ };
    ($($format:ident {$(
        $name:ident [$($number:tt)*] ($($dst:ident),*) <- ($($src:ident),*)
        $(= $kind:ident $(($($detail:tt)*))?)? $({$($flag:ident)|*})?
        $(, $from:ident..=$to:ident $other:literal)*;
    )*})*) => {
        /// An opcode, under the name that LLVM's assembler has for it on gfx11.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Op { $($($name,)*)* }

        impl Op {
            /// Every opcode, in the table's order.
            pub const ALL: &[Op] = &[$($(Op::$name,)*)*];
        }

        pub(super) static INFOS: [Info; Op::ALL.len()] = [$($(Info {
            format: Format::$format,
            kind: opcodes!(@kind $($kind $(($($detail)*))?)?),
            flags: Flags::empty()$($(.union(Flags::$flag))*)?,
            dst: &[$(Type::$dst),*],
            src: &[$(Type::$src),*],
            name: stringify!($name),
            shape: Shape::new(Format::$format, Flags::empty()$($(.union(Flags::$flag))*)?, &[$(Type::$dst),*], &[$(Type::$src),*]),
            numbers: [$($number),*],
            other_names: &[$((Generation::$from, Generation::$to, $other)),*],
        },)*)*];
    };
}
pub(super) use opcodes;

impl Op {
    #[inline]
    pub const fn info(self) -> &'static Info {
        &INFOS[self as usize]
    }

    #[inline]
    pub fn format(self) -> Format {
        self.info().format
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.info().kind
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub fn has(self, flags: Flags) -> bool {
        self.info().flags.intersects(flags)
    }

    /// Whether its third operand is a lane mask.
    #[inline]
    pub(crate) fn reads_mask(self) -> bool {
        self.info().shape.reads_mask
    }

    /// Its name in LLVM's assembler for a generation.
    pub fn mnemonic(self, generation: Generation) -> &'static str {
        let info = self.info();
        let other = info
            .other_names
            .iter()
            .find(|(from, to, _)| (*from..=*to).contains(&generation));
        other.map_or(info.name, |other| other.2)
    }
}
