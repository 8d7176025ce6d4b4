//! The forms that each sort of operand can take within its field.
//!
//! Layouts order a field's bits so that the register number or immediate comes first. The bits
//! above it tell the forms apart.

use super::operand::Kind::{
    self, Coefficient, Immediate, Minifloat, Register, SamplerState, SignedImmediate, TextureState,
    Uniform,
};
use super::operand::Size::{self, Double, Half, Word};
use super::operand::{Flags, Operand};

pub(super) struct Codec {
    forms: &'static [Form],
    /// Flags that have a bit of their own in every form.
    flags: &'static [(Flags, u32)],
    /// Whether register forms carry a cache hint in `HINT`.
    hinted: bool,
    /// Low bits of the value that are zero and not stored.
    shift: u32,
}

#[derive(Clone, Copy)]
struct Form {
    kind: Kind,
    size: Size,
    count: u8,
    /// Flags that the form implies.
    flags: Flags,
    /// The bits that hold the value. A clear low bit demands alignment.
    value: u32,
    /// What all other bits must be.
    tag: u32,
}

const fn form(kind: Kind, size: Size, value: u32, tag: u32) -> Form {
    Form {
        kind,
        size,
        count: 1,
        flags: Flags::empty(),
        value,
        tag,
    }
}

const fn absent(tag: u32) -> Form {
    form(Kind::None, Half, 0, tag)
}

impl Form {
    const fn times(self, count: u8) -> Self {
        Self { count, ..self }
    }

    const fn implying(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }
}

const HINT: u32 = 0x300;
const HINTS: [(Flags, u32); 3] = [
    (Flags::empty(), 0x100),
    (Flags::CACHE, 0x200),
    (Flags::DISCARD, 0x300),
];

impl Codec {
    const fn new(forms: &'static [Form]) -> Self {
        Self {
            forms,
            flags: &[],
            hinted: false,
            shift: 0,
        }
    }

    const fn flags(self, flags: &'static [(Flags, u32)]) -> Self {
        Self { flags, ..self }
    }

    const fn hinted(self) -> Self {
        Self {
            hinted: true,
            ..self
        }
    }

    const fn shifted(self, shift: u32) -> Self {
        Self { shift, ..self }
    }

    /// The field's bits, or `None` if the operand has no form here.
    #[inline]
    pub(super) fn encode(&self, operand: Operand) -> Option<u32> {
        let (mut field, mut rest) = (0, operand.flags);
        if self.hinted && operand.kind == Register {
            let hint = rest & (Flags::CACHE | Flags::DISCARD);
            field = HINTS.iter().find(|(flags, _)| *flags == hint)?.1;
            rest -= hint;
        }
        for &(flag, bit) in self.flags {
            if rest.contains(flag) {
                field |= bit;
                rest -= flag;
            }
        }
        let form = self.forms.iter().find(|form| {
            form.kind == operand.kind && form.size == operand.size && form.flags == rest
        })?;
        let fits = operand.value & !(form.value << self.shift) == 0;
        fits.then_some(field | form.tag | operand.value >> self.shift)
    }

    pub(super) fn decode(&self, mut field: u32) -> Option<Operand> {
        let mut flags = Flags::empty();
        for &(flag, bit) in self.flags {
            flags.set(flag, field & bit != 0);
            field &= !bit;
        }
        self.forms.iter().find_map(|form| {
            let (hint, hint_bits) = match form.kind {
                Register if self.hinted => *HINTS.iter().find(|hint| hint.1 == field & HINT)?,
                _ => (Flags::empty(), 0),
            };
            (field & !form.value == form.tag | hint_bits).then_some(Operand {
                kind: form.kind,
                size: form.size,
                count: form.count,
                flags: flags | form.flags | hint,
                value: (field & form.value) << self.shift,
            })
        })
    }
}

const HALF: Form = form(Register, Half, 0xff, 0);
const BYTE: Form = form(Immediate, Half, 0xff, 0);
const CACHED: &[(Flags, u32)] = &[(Flags::CACHE, 0x200)];
const EXTENDED: &[(Flags, u32)] = &[(Flags::SIGN_EXTEND, 0x1000)];

const ALU_WORD: Form = form(Register, Word, 0xfe, 0x800);
const ALU_UNIFORM_WORD: Form = form(Uniform, Word, 0x1fe, 0x600);
const ALU_UNIFORM_HALF: Form = form(Uniform, Half, 0x1ff, 0x400);
const ALU_MINIFLOAT: Form = form(Minifloat, Half, 0xff, 0);
const ALU_FORMS: &[Form] = &[ALU_WORD, BYTE, HALF, ALU_UNIFORM_WORD, ALU_UNIFORM_HALF];

pub(super) static VECTOR: Codec = Codec::new(&[form(Register, Word, 0xfe, 0x100), HALF]);
pub(super) static DEST: Codec = Codec::new(VECTOR.forms).flags(CACHED);
pub(super) static HALF_DEST: Codec = Codec::new(&[HALF]).flags(CACHED);
pub(super) static WORD_DEST: Codec = Codec::new(&[form(Register, Word, 0xfe, 0x100)]).flags(CACHED);
pub(super) static WIDE_DEST: Codec = Codec::new(&[
    form(Register, Word, 0xfe, 0x100),
    HALF,
    form(Register, Double, 0xfe, 0x101),
])
.flags(CACHED);

pub(super) static INTEGER: Codec = Codec::new(ALU_FORMS).hinted();
pub(super) static FACTOR: Codec = Codec::new(ALU_FORMS).hinted().flags(EXTENDED);
pub(super) static ADDEND: Codec = Codec::new(&[
    ALU_WORD,
    BYTE,
    HALF,
    ALU_UNIFORM_WORD,
    ALU_UNIFORM_HALF,
    form(Register, Double, 0xfe, 0xc00),
])
.hinted()
.flags(EXTENDED);
pub(super) static FLOAT: Codec = Codec::new(&[
    ALU_WORD,
    ALU_MINIFLOAT,
    HALF,
    ALU_UNIFORM_WORD,
    ALU_UNIFORM_HALF,
])
.hinted()
.flags(&[(Flags::ABS, 0x1000), (Flags::NEG, 0x2000)]);
pub(super) static HALF_FLOAT: Codec = Codec::new(&[HALF, ALU_MINIFLOAT, ALU_UNIFORM_HALF])
    .hinted()
    .flags(&[(Flags::ABS, 0x800), (Flags::NEG, 0x1000)]);
/// What a select chooses between. The top bit is the destination's size.
pub(super) static CHOICE: Codec = Codec::new(&[
    ALU_WORD,
    HALF,
    form(Immediate, Half, 0xff, 0x400),
    form(Immediate, Half, 0xff, 0xc00),
    form(Uniform, Word, 0x1fe, 0xe00),
    form(Uniform, Half, 0x1ff, 0x600),
])
.hinted();

pub(super) static WORD: Codec = Codec::new(&[form(Register, Word, 0xfe, 0)]);
pub(super) static EVEN_WORD: Codec = Codec::new(&[form(Register, Word, 0x7f, 0)]).shifted(1);
pub(super) static HALF_OR_BYTE: Codec = Codec::new(&[HALF, form(Immediate, Half, 0xff, 0x100)]);
pub(super) static BYTE_OR_HALF: Codec = Codec::new(&[BYTE, form(Register, Half, 0xff, 0x100)]);

pub(super) static DEVICE_BASE: Codec = Codec::new(&[
    form(Uniform, Double, 0xfe, 0x100),
    form(Register, Double, 0xfe, 0),
]);
pub(super) static DEVICE_INDEX: Codec = Codec::new(&[
    form(Register, Word, 0xfe, 0x20000),
    form(Immediate, Half, 0xffff, 0x30000),
    form(Register, Word, 0xfe, 0).implying(Flags::SIGN_EXTEND),
    form(SignedImmediate, Half, 0xffff, 0x10000),
]);
pub(super) static LOCAL_BASE: Codec =
    Codec::new(&[HALF, absent(0x100), form(Uniform, Half, 0x1ff, 0x200)]);
pub(super) static LOCAL_INDEX: Codec =
    Codec::new(&[form(SignedImmediate, Half, 0xffff, 0x10000), HALF]);
pub(super) static ATOMIC_DEST: Codec = Codec::new(&[form(Register, Word, 0xfe, 0x100), absent(0)]);
pub(super) static LOCAL_ATOMIC_DEST: Codec =
    Codec::new(&[form(Register, Word, 0xfe, 0x300), absent(0)]);

/// Either side of a store to uniforms: one to four halves, shown as one register where they align.
const fn stored_halves(kind: Kind, value: u32, mask: u32) -> [Form; 6] {
    [
        form(kind, Double, value & !1, 15 * mask),
        form(kind, Word, value & !1, 3 * mask),
        form(kind, Half, value, mask),
        form(kind, Half, value, 3 * mask).times(2),
        form(kind, Half, value, 7 * mask).times(3),
        form(kind, Half, value, 15 * mask).times(4),
    ]
}
pub(super) static UNIFORM_DEST: Codec = Codec::new(&stored_halves(Uniform, 0xffff, 0x10000));
pub(super) static UNIFORM_DATA: Codec = Codec::new(&stored_halves(Register, 0xff, 0x100));

pub(super) static COEFFICIENT: Codec = Codec::new(&[
    form(Coefficient, Half, 0xff, 0),
    form(Register, Half, 0xff, 0x100),
]);
/// The top bits are the interpolation mode.
pub(super) static SAMPLE_INDEX: Codec = Codec::new(&[
    absent(0),
    absent(0x200),
    form(Immediate, Half, 0xff, 0x100),
    form(Register, Half, 0xff, 0x300),
]);
pub(super) static TILE_POSITION: Codec =
    Codec::new(&[BYTE, form(Register, Half, 0xff, 0x100).times(2)]);
/// Depth and stencil, or a sample's reference value and offsets. The top bits say which are there.
pub(super) static WORD_AND_HALF: Codec = Codec::new(&[
    absent(0),
    form(Register, Word, 0xfe, 0x100),
    form(Register, Half, 0xff, 0x200),
    form(Register, Half, 0xff, 0x300).times(3),
]);

pub(super) static HEAP: Codec =
    Codec::new(&[absent(0), form(Uniform, Double, 0x1f, 0x20)]).shifted(2);
pub(super) static TEXTURE: Codec = Codec::new(&[
    form(TextureState, Half, 0xff, 0),
    form(Register, Half, 0xff, 0x100),
    form(Immediate, Half, 0xff, 0x200),
    form(Register, Word, 0xfe, 0x300),
]);
pub(super) static SAMPLER: Codec = Codec::new(&[
    form(SamplerState, Half, 0xff, 0),
    form(Register, Half, 0xff, 0x100),
]);
pub(super) static COORDINATES: Codec = Codec::new(&[
    form(Register, Word, 0xfe, 0),
    form(Register, Half, 0xff, 0x200),
])
.flags(&[(Flags::DISCARD, 0x100)]);
/// The top bits are the level-of-detail mode.
pub(super) static LOD: Codec = Codec::new(&[
    form(Immediate, Half, 0, 0),
    form(Uniform, Half, 0xff, 0x100),
    form(Uniform, Half, 0xff, 0x200),
    form(Register, Word, 0xfe, 0x400).times(2),
    form(Register, Half, 0xff, 0x500),
    form(Register, Half, 0xff, 0x600),
    form(Uniform, Half, 0xff, 0x900).times(2),
    form(Register, Half, 0xff, 0xc00).times(5),
    form(Register, Half, 0xff, 0xd00).times(2),
]);
pub(super) static STATE_HEAP: Codec = Codec::new(&[form(Uniform, Double, 0x1f, 0)]).shifted(2);
pub(super) static HEAP_OFFSET: Codec = Codec::new(&[
    form(Immediate, Half, 0x7fff_ffff, 0x8000_0000),
    form(Register, Word, 0xfe, 0),
]);
pub(super) static TEXTURE_STATE: Codec = Codec::new(&[form(TextureState, Half, 0x7f, 0)]);
pub(super) static SAMPLER_STATE: Codec = Codec::new(&[form(SamplerState, Half, 0x7f, 0)]);
/// The three coefficients of an input's plane.
pub(super) static PLANE: Codec =
    Codec::new(&[form(Register, Word, 0xfe, 0x100).times(3), HALF.times(3)]);
pub(super) static TEXEL: Codec =
    Codec::new(&[form(Register, Word, 0xfe, 0x100).times(4), HALF.times(4)]);
