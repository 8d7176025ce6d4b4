//! Modifiers: all of an instruction apart from its opcode and operands.

use super::table::Op;

/// An instruction's modifiers. `None` stands for the default of whichever kind the opcode takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mods {
    #[default]
    None,
    /// The 16-bit immediate of SOPK and SOPP. For a branch, signed dwords past the next instruction.
    Imm(u16),
    /// The name of an [`Op::label`], or a branch's target before the code is laid out.
    Label(Label),
    Valu(Valu),
    Memory(Memory),
    Image(Image),
    Export(Export),
    Attribute(Attribute),
    /// The two opcodes of an [`Op::v_dual`].
    Dual([Op; 2]),
    Fence(Fence),
    /// The literal is relative to the last `s_getpc_b64`, and is filled in when the code is laid out.
    DataOffset,
}

const _: () = assert!(size_of::<Mods>() == 12);

/// A place in the code. Labels index a table, so number them densely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// Modifiers of vector ALU instructions. Bit `n` of a mask is for operand `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Valu {
    /// Negates. In packed math, for the result's low half.
    pub neg: u8,
    /// Takes the absolute value before `neg`. In packed math other than `v_fma_mix`, it is
    /// `neg_hi` instead, and negates for the result's high half.
    pub abs: u8,
    /// Reads an operand's high half; bit 3 writes the result's. In packed math, for the result's
    /// low half. In `v_permlane`, bit 0 fetches inactive lanes and bit 1 is bound control.
    pub opsel: u8,
    /// Packed math: reads an operand's high half for the result's high half, so plain packed math
    /// needs [`Valu::PACKED`]. `v_fma_mix`: the operand is an f16. Interpolation: how many
    /// parameter loads may still be pending.
    pub opsel_hi: u8,
    pub clamp: bool,
    pub omod: Omod,
    pub ext: Ext,
}

impl Valu {
    /// No modifiers.
    pub const PLAIN: Self = Self {
        neg: 0,
        abs: 0,
        opsel: 0,
        opsel_hi: 0,
        clamp: false,
        omod: Omod::None,
        ext: Ext::None,
    };
    /// Packed math on matching halves.
    pub const PACKED: Self = Self {
        opsel_hi: 0b111,
        ..Self::PLAIN
    };
    /// The bit of `opsel` for the result.
    pub const RESULT_HIGH: u8 = 0b1000;

    /// The modifiers after the first two operands have traded places.
    pub fn swapped(mut self) -> Self {
        let swap = |mask: &mut u8| *mask = *mask & !3 | (*mask & 1) << 1 | (*mask & 2) >> 1;
        [
            &mut self.neg,
            &mut self.abs,
            &mut self.opsel,
            &mut self.opsel_hi,
        ]
        .into_iter()
        .for_each(swap);
        if let Ext::Sdwa(sdwa) = &mut self.ext {
            sdwa.src.reverse();
            swap(&mut sdwa.sign_extend);
        }
        self
    }
}

/// Scales a float result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Omod {
    #[default]
    None,
    Mul2,
    Mul4,
    Div2,
}

/// An extension word that changes how a vector instruction reads its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ext {
    #[default]
    None,
    Dpp(Dpp),
    Dpp8(Dpp8),
    Sdwa(Sdwa),
}

/// Reads the first operand from another lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp {
    pub pattern: DppPattern,
    /// Which rows of 16 lanes are written.
    pub row_mask: u8,
    /// Which groups of 4 lanes in each row are written.
    pub bank_mask: u8,
    /// A lane with no source reads zero; otherwise it is not written.
    pub bound_ctrl: bool,
    /// Inactive lanes are sources too. From gfx10.
    pub fetch_inactive: bool,
}

impl Dpp {
    /// Writes every lane, and reads zero where there is no source.
    pub const fn new(pattern: DppPattern) -> Self {
        Self {
            pattern,
            row_mask: 0xf,
            bank_mask: 0xf,
            bound_ctrl: true,
            fetch_inactive: false,
        }
    }
}

/// Which lane each lane reads. A row is 16 lanes; shifting right reads from lower lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DppPattern {
    /// Two bits for each lane of a quad, lowest first.
    QuadPerm(u8),
    RowShiftLeft(u8),
    RowShiftRight(u8),
    RowRotateRight(u8),
    RowMirror,
    RowHalfMirror,
    /// This and the next five are on gfx8 and gfx9 only.
    WaveShiftLeft,
    WaveRotateLeft,
    WaveShiftRight,
    WaveRotateRight,
    RowBroadcast15,
    RowBroadcast31,
    /// This and the next are from gfx10.
    RowShare(u8),
    RowXor(u8),
}

/// Permutes the first operand within groups of 8 lanes. From gfx10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp8 {
    /// Three bits for each lane, little-endian.
    pub lanes: [u8; 3],
    pub fetch_inactive: bool,
}

impl Dpp8 {
    /// The lane of its group that `lane` reads.
    pub fn source(self, lane: usize) -> u32 {
        let [a, b, c] = self.lanes;
        u32::from_le_bytes([a, b, c, 0]) >> (3 * (lane % 8)) & 7
    }
}

/// Sub-dword operands and result, up to gfx10.3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sdwa {
    pub dst: Part,
    pub unused: Unused,
    pub src: [Part; 2],
    /// A bit for each operand whose part is sign-extended.
    pub sign_extend: u8,
}

/// A part of a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Part {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl Part {
    /// The part's lowest bit and its width.
    pub const fn bits(self) -> (u32, u32) {
        match self {
            Self::Word0 => (0, 16),
            Self::Word1 => (16, 16),
            Self::Dword => (0, 32),
            byte => (8 * byte as u32, 8),
        }
    }
}

/// What becomes of the bits outside an SDWA result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unused {
    #[default]
    Zero,
    SignExtend,
    Preserve,
}

/// Modifiers of scalar, shared, buffer and flat memory instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memory {
    /// In bytes. For two-address DS instructions, `offset0 | offset1 << 8`.
    pub offset: i32,
    pub cache: Cache,
    /// The buffer address operand ends with an offset.
    pub offen: bool,
    /// The buffer address operand starts with an index.
    pub idxen: bool,
}

impl Memory {
    pub fn at(offset: i32) -> Self {
        Self {
            offset,
            ..Self::default()
        }
    }
}

bitflags::bitflags! {
    /// Cache policy bits. An atomic's "return" bit is not among them: it follows from the result.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Cache: u8 {
        /// This and the next two are before gfx12.
        const GLC = 1;
        const SLC = 1 << 1;
        const DLC = 1 << 2;
        /// gfx12's scope, when it is wider than a compute unit.
        const SCOPE_ENGINE = 1 << 3;
        const SCOPE_DEVICE = 2 << 3;
        const SCOPE_SYSTEM = 3 << 3;
        /// gfx12's three bits of temporal hint.
        const HINT = 7 << 5;
    }
}

impl Cache {
    /// gfx12's policy, from the values of its two fields.
    pub const fn gfx12(scope: u8, hint: u8) -> Self {
        Self::from_bits_retain(scope << 3 | hint << 5)
    }

    /// gfx12's scope field: compute unit (0), shader engine, device or system (3).
    pub const fn scope(self) -> u8 {
        self.bits() >> 3 & 3
    }

    /// gfx12's temporal hint field.
    pub const fn hint(self) -> u8 {
        self.bits() >> 5
    }
}

/// An image's shape, as an instruction addresses it. gfx8 and gfx9 take it from the descriptor and
/// encode only whether it has layers, so there it decodes as `D1` or `D1Array`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dim {
    #[default]
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2MsaaArray,
}

impl Dim {
    /// How many coordinates address a texel, with the layer and the sample.
    pub const fn coordinates(self) -> u8 {
        match self {
            Self::D1 => 1,
            Self::D2 | Self::D1Array => 2,
            Self::D3 | Self::Cube | Self::D2Array | Self::D2Msaa => 3,
            Self::D2MsaaArray => 4,
        }
    }

    /// How many coordinates have gradients.
    pub const fn axes(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    pub const fn has_layers(self) -> bool {
        matches!(
            self,
            Self::Cube | Self::D1Array | Self::D2Array | Self::D2MsaaArray
        )
    }
}

/// Modifiers of image instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Image {
    pub dim: Dim,
    /// The channels moved, packed into consecutive registers; the one channel that a gather reads;
    /// or one bit for each dword of an atomic's data.
    pub channels: u8,
    /// Coordinates count texels. Stores and atomics need it.
    pub unnormalized: bool,
    /// The data is packed 16-bit values. From gfx9.
    pub d16: bool,
    pub cache: Cache,
}

/// Modifiers of an export.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Export {
    pub target: u8,
    /// Two bits for each operand if `compressed`, otherwise one.
    pub channels: u8,
    /// Two operands hold four 16-bit values. Before gfx11.
    pub compressed: bool,
    pub done: bool,
    /// EXEC says which pixels survive. Before gfx11.
    pub valid_mask: bool,
}

impl Export {
    /// The first of 8 colour targets.
    pub const COLOR: u8 = 0;
    pub const DEPTH: u8 = 8;
    /// Before gfx11.
    pub const NULL: u8 = 9;
    /// The first of 4 position targets.
    pub const POSITION: u8 = 12;
    /// From gfx10.
    pub const PRIMITIVE: u8 = 20;
    /// The first of 2 dual-source blend targets, from gfx11.
    pub const DUAL_SOURCE: u8 = 21;
    /// The first of 32 parameter targets, before gfx11.
    pub const PARAMETER: u8 = 32;

    /// Whether `channels` takes anything from an operand.
    pub fn uses(self, operand: usize) -> bool {
        self.channels
            & if self.compressed {
                3 << (2 * operand)
            } else {
                1 << operand
            }
            != 0
    }
}

/// The fragment input that an interpolation or parameter load reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub index: u8,
    pub channel: u8,
    /// `v_interp_mov_f32`: P10 (0), P20 (1) or P0 (2).
    pub vertex: u8,
    /// A parameter load first waits until at most this many vector ALU results are pending.
    pub wait_valu: u8,
    /// On gfx12, a parameter load does not wait for memory instructions to read their operands.
    pub skip_memory_wait: bool,
}

/// The invocations that a memory ordering covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    #[default]
    Wave,
    Workgroup,
    Device,
}

/// A request for memory ordering, which becomes waits and cache invalidations.
///
/// Put a release before an `s_barrier` or atomic, and an acquire after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fence {
    /// Earlier accesses finish before later stores.
    pub release: bool,
    /// Earlier loads finish before later accesses, which see no stale cache.
    pub acquire: bool,
    pub scope: Scope,
    /// Orders shared memory.
    pub shared: bool,
    /// Orders buffers, images and device addresses.
    pub global: bool,
}

macro_rules! accessors {
    ($($variant:ident $getter:ident,)*) => {$(
        impl Mods {
            #[doc = concat!("The [`", stringify!($variant), "`] modifiers, or their default.")]
            #[inline]
            pub fn $getter(self) -> $variant {
                if let Self::$variant(mods) = self { mods } else { $variant::default() }
            }
        }

        impl From<$variant> for Mods {
            /// Default modifiers become [`Mods::None`], so that equal instructions compare equal.
            #[inline]
            fn from(mods: $variant) -> Self {
                if mods == $variant::default() { Self::None } else { Self::$variant(mods) }
            }
        }
    )*};
}

accessors! { Valu valu, Memory memory, Image image, Export export, Attribute attribute, Fence fence, }

impl Mods {
    /// The immediate, or zero.
    #[inline]
    pub fn imm(self) -> u16 {
        if let Self::Imm(imm) = self { imm } else { 0 }
    }

    #[inline]
    pub fn label(self) -> Option<Label> {
        if let Self::Label(label) = self {
            Some(label)
        } else {
            None
        }
    }
}

impl From<Label> for Mods {
    fn from(label: Label) -> Self {
        Self::Label(label)
    }
}

impl From<Dpp> for Mods {
    fn from(dpp: Dpp) -> Self {
        Self::Valu(Valu {
            ext: Ext::Dpp(dpp),
            ..Valu::PLAIN
        })
    }
}

impl From<Sdwa> for Mods {
    fn from(sdwa: Sdwa) -> Self {
        Self::Valu(Valu {
            ext: Ext::Sdwa(sdwa),
            ..Valu::PLAIN
        })
    }
}
