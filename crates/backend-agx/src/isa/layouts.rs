//! Where each family of instructions keeps its operands and modifiers.
//!
//! Register numbers have six bits near the start of an instruction and two more in its long form,
//! which the helpers here call the extension.

use self::Length::Fixed;
use super::bits::{Bits, bit, bits, run};
use super::codecs::{self as c, Codec};
use super::modifier::Modifier::{self, *};

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) codec: &'static Codec,
    pub(super) bits: Bits,
    /// The modifier that gives the number of elements, if one does.
    pub(super) counted_by: Option<Modifier>,
}

/// An instruction's length in bytes.
#[derive(Clone, Copy)]
pub(super) enum Length {
    Fixed(u8),
    /// Long if `bit` is set. The short form is the long one cut off, and stands for zeros.
    Either {
        short: u8,
        long: u8,
        bit: u8,
        /// Clear where only the long form is known to work.
        shorten: bool,
    },
}

pub(super) struct Layout {
    pub(super) length: Length,
    pub(super) dest: Option<Field>,
    pub(super) sources: &'static [Field],
    /// In the order of listings. Together they fit 32 bits.
    pub(super) modifiers: &'static [Setting],
    pub(super) modifier_bits: u128,
    /// The bits that are no part of the opcode.
    pub(super) variable_bits: u128,
}

/// A modifier's place in an instruction.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub(super) modifier: Modifier,
    pub(super) bits: Bits,
    pub(super) width: u32,
}

const fn at(modifier: Modifier, bits: Bits) -> Setting {
    Setting {
        modifier,
        bits,
        width: bits.width(),
    }
}

const fn layout(
    length: Length,
    dest: Option<Field>,
    sources: &'static [Field],
    modifiers: &'static [Setting],
) -> Layout {
    let (mut modifier_bits, mut index) = (0u128, 0);
    while index < modifiers.len() {
        modifier_bits |= modifiers[index].bits.mask();
        index += 1;
    }
    assert!(modifier_bits.count_ones() <= u32::BITS);
    let (mut variable_bits, mut index) = (modifier_bits, 0);
    while index < sources.len() {
        variable_bits |= sources[index].bits.mask();
        index += 1;
    }
    if let Some(dest) = dest {
        variable_bits |= dest.bits.mask();
    }
    if let Length::Either { bit, .. } = length {
        variable_bits |= 1 << bit;
    }
    Layout {
        length,
        dest,
        sources,
        modifiers,
        modifier_bits,
        variable_bits,
    }
}

const fn either(short: u8, long: u8) -> Length {
    Length::Either {
        short,
        long,
        bit: 15,
        shorten: true,
    }
}

const fn long(short: u8, long: u8, bit: u8) -> Length {
    Length::Either {
        short,
        long,
        bit,
        shorten: false,
    }
}

const fn field(codec: &'static Codec, bits: Bits) -> Field {
    Field {
        codec,
        bits,
        counted_by: None,
    }
}

const fn vector(codec: &'static Codec, bits: Bits, count: Modifier) -> Field {
    Field {
        counted_by: Some(count),
        ..field(codec, bits)
    }
}

const fn dest(codec: &'static Codec, extension: u8) -> Option<Field> {
    Some(field(
        codec,
        bits(&[9..15, extension..extension + 2, 8..9, 7..8]),
    ))
}

/// Source `index` of an arithmetic instruction, with `flags` bits after its register number.
const fn source(codec: &'static Codec, index: u8, flags: u8, extension: u8) -> Field {
    let start = 16 + 12 * index;
    let runs = [
        start..start + 6,
        extension..extension + 2,
        start + 6..start + 6 + flags,
    ];
    field(codec, bits(&runs))
}

const fn integer(index: u8, extension: u8) -> Field {
    source(&c::INTEGER, index, 4, extension)
}

const fn float(index: u8, extension: u8) -> Field {
    source(&c::FLOAT, index, 6, extension)
}

const fn half_float(index: u8, extension: u8) -> Field {
    source(&c::HALF_FLOAT, index, 5, extension)
}

const SATURATE: Setting = at(Saturate, bit(6));
const ADDEND_SHIFT: Setting = at(Shift, bits(&[39..40, 52..54]));
const FACTORS: [Field; 2] = [source(&c::FACTOR, 0, 5, 58), source(&c::FACTOR, 1, 5, 56)];
const INTEGER_PAIR: [Field; 2] = [integer(0, 42), integer(1, 40)];
const FLOAT_PAIR: [Field; 2] = [float(0, 42), float(1, 40)];
const CHOICES: [Field; 2] = [
    field(&c::CHOICE, bits(&[40..46, 70..72, 46..49, 8..9])),
    field(&c::CHOICE, bits(&[52..58, 68..70, 58..61, 8..9])),
];
const NEST: Setting = at(Nest, run(11..13));
const CACHE_COUNTER: Setting = at(CacheCounter, bit(7));
const EXEC_CONDITION: Bits = bits(&[13..16, 8..9]);
const BALLOT_CONDITION: Bits = bits(&[61..64, 47..48]);

const DEVICE_DATA: Field = vector(&c::VECTOR, bits(&[10..16, 40..42, 49..50]), Mask);
const DEVICE_BASE: Field = field(&c::DEVICE_BASE, bits(&[16..20, 36..40, 27..28]));
const DEVICE_INDEX: Field = field(&c::DEVICE_INDEX, bits(&[20..24, 32..36, 56..64, 24..26]));
const INDEX_SHIFT: Setting = at(Shift, run(42..44));
const DEVICE_MASK: Setting = at(Mask, run(52..56));
const COHERENCY: Setting = at(Coherency, run(44..46));
const SLOT: Setting = at(Slot, bit(30));
const DEVICE_ACCESS: &[Setting] = &[
    INDEX_SHIFT,
    at(Format, bits(&[7..10, 48..49])),
    DEVICE_MASK,
    COHERENCY,
    SLOT,
];
const STACK_ACCESS: &[Setting] = &[
    INDEX_SHIFT,
    at(Format, bits(&[8..10, 50..52])),
    DEVICE_MASK,
    SLOT,
];

const LOCAL_DATA: Field = vector(&c::VECTOR, bits(&[9..15, 60..62, 8..9]), Mask);
const LOCAL_BASE: Field = field(&c::LOCAL_BASE, bits(&[16..22, 58..60, 23..24, 22..23]));
const LOCAL_INDEX: Field = field(&c::LOCAL_INDEX, bits(&[28..34, 48..58, 34..35]));
const LOCAL_FORMAT: Setting = at(Format, run(24..28));
const LOCAL_MASK: Setting = at(Mask, run(36..40));

const TILE_POSITION: Field = field(&c::TILE_POSITION, bits(&[16..22, 58..60, 55..56]));
const TILE_SAMPLES: Field = field(&c::BYTE_OR_HALF, bits(&[42..48, 56..58, 22..23]));
const TILE_OFFSET: Setting = at(TileOffset, bits(&[28..35, 40..42]));
const TARGET_SAMPLES: Field = field(&c::HALF_OR_BYTE, bits(&[9..15, 24..26, 8..9]));
const LOW_HALF_OR_BYTE: Field = field(&c::HALF_OR_BYTE, bits(&[16..22, 26..28, 23..24]));

const INPUT_DEST: Option<Field> = Some(vector(&c::VECTOR, bits(&[9..15, 56..58, 8..9]), Channels));
const COEFFICIENT: Field = field(&c::COEFFICIENT, bits(&[16..22, 58..60, 23..24]));
const SAMPLE_INDEX: Field = field(&c::SAMPLE_INDEX, bits(&[32..40, 48..50]));
const ITERATION: &[Setting] = &[
    at(Channels, run(30..32)),
    at(Forward, bit(22)),
    at(Elide, bit(46)),
    at(Interpolation, run(48..50)),
    at(Kill, bit(52)),
];
const STATE_SOURCES: &[Field] = &[
    field(&c::STATE_HEAP, run(59..64)),
    field(&c::HEAP_OFFSET, bits(&[26..57, 58..59])),
];

/// Declares layouts as `NAME: length, destination, sources, modifiers;`.
macro_rules! layouts {
    ($($name:ident: $length:expr, $dest:expr, $sources:expr, $modifiers:expr;)*) => {
        $(pub(super) static $name: Layout = layout($length, $dest, $sources, $modifiers);)*
    };
}

layouts! {
    BARE: Fixed(2), None, &[], &[];
    BARE_LONG: Fixed(4), None, &[], &[];
    LITERAL_16: either(4, 6), dest(&c::HALF_DEST, 44), &[], &[at(Literal, run(16..32))];
    LITERAL_32: either(6, 8), dest(&c::WORD_DEST, 60), &[], &[at(Literal, run(16..48))];
    SPECIAL: Fixed(4), dest(&c::DEST, 28), &[], &[at(SpecialRegister, bits(&[16..22, 26..28]))];

    ADD: Fixed(8), dest(&c::WIDE_DEST, 44),
        &[source(&c::ADDEND, 0, 5, 42), source(&c::ADDEND, 1, 5, 40)], &[ADDEND_SHIFT, SATURATE];
    MULTIPLY: Fixed(8), dest(&c::WIDE_DEST, 60), &FACTORS, &[SATURATE];
    MULTIPLY_ADD: Fixed(8), dest(&c::WIDE_DEST, 60),
        &[FACTORS[0], FACTORS[1], source(&c::ADDEND, 2, 5, 54)], &[ADDEND_SHIFT, SATURATE];
    CONVERT: Fixed(6), dest(&c::DEST, 44), &[INTEGER_PAIR[1]], &[at(Rounding, run(26..28))];
    SHIFT: Fixed(8), dest(&c::DEST, 60), &[integer(1, 56), integer(2, 54)], &[];
    BIT_FIELD: Fixed(8), dest(&c::DEST, 60), &[integer(0, 58), integer(1, 56), integer(2, 54)],
        &[at(FieldWidth, bits(&[38..40, 50..52, 63..64]))];
    INTEGER_1: Fixed(6), dest(&c::DEST, 44), &[INTEGER_PAIR[0]], &[];
    INTEGER_2: Fixed(6), dest(&c::DEST, 44), &INTEGER_PAIR, &[];

    FLOAT_1: either(4, 6), dest(&c::DEST, 44), &[FLOAT_PAIR[0]], &[SATURATE];
    FLOAT_2: either(4, 6), dest(&c::DEST, 44), &FLOAT_PAIR, &[SATURATE];
    FLOAT_3: either(6, 8), dest(&c::DEST, 60), &[float(0, 58), float(1, 56), float(2, 54)], &[SATURATE];
    HALF_2: either(4, 6), dest(&c::HALF_DEST, 44), &[half_float(0, 42), half_float(1, 40)], &[SATURATE];
    HALF_3: either(6, 8), dest(&c::HALF_DEST, 60),
        &[half_float(0, 58), half_float(1, 56), half_float(2, 54)], &[SATURATE];
    INTEGER_SELECT: either(8, 10), dest(&c::DEST, 76),
        &[integer(0, 74), integer(1, 72), CHOICES[0], CHOICES[1]], &[at(IntCondition, run(61..64))];
    FLOAT_SELECT: either(8, 10), dest(&c::DEST, 76),
        &[float(0, 74), float(1, 72), CHOICES[0], CHOICES[1]], &[at(FloatCondition, run(61..64))];

    JUMP: Fixed(6), None, &[], &[at(JumpOffset, run(16..48))];
    POP: Fixed(6), None, &[], &[NEST, CACHE_COUNTER];
    UPDATE: Fixed(6), None, &[], &[CACHE_COUNTER];
    INTEGER_EXEC: Fixed(6), None, &INTEGER_PAIR, &[NEST, CACHE_COUNTER, at(IntCondition, EXEC_CONDITION)];
    FLOAT_EXEC: Fixed(6), None, &FLOAT_PAIR, &[NEST, CACHE_COUNTER, at(FloatCondition, EXEC_CONDITION)];

    ACTIVE_LANES: Fixed(8), dest(&c::DEST, 44), &[], &[];
    BALLOT: Fixed(8), dest(&c::DEST, 44), &INTEGER_PAIR,
        &[at(WholeGroup, bit(48)), at(IntCondition, BALLOT_CONDITION)];
    FLOAT_BALLOT: Fixed(8), dest(&c::DEST, 44), &FLOAT_PAIR,
        &[at(WholeGroup, bit(48)), at(FloatCondition, BALLOT_CONDITION)];
    SHUFFLE: Fixed(6), dest(&c::DEST, 44), &INTEGER_PAIR,
        &[at(WholeGroup, bit(26)), at(Rotate, bit(47)), at(ShuffleOp, run(38..40))];
    REDUCE: Fixed(6), dest(&c::DEST, 44), &[INTEGER_PAIR[0]],
        &[at(Prefix, bit(30)), at(ReduceOp, bits(&[28..29, 38..41, 47..48]))];

    WAIT: Fixed(2), None, &[], &[at(Slot, bit(8))];
    DEVICE_LOAD: long(6, 8, 47), Some(DEVICE_DATA), &[DEVICE_BASE, DEVICE_INDEX], DEVICE_ACCESS;
    DEVICE_STORE: long(6, 8, 47), None, &[DEVICE_DATA, DEVICE_BASE, DEVICE_INDEX], DEVICE_ACCESS;
    DEVICE_ATOMIC: Fixed(8), Some(field(&c::ATOMIC_DEST, bits(&[10..16, 40..42, 47..48]))),
        &[vector(&c::WORD, run(48..56), AtomicOp), DEVICE_BASE, DEVICE_INDEX],
        &[at(AtomicOp, run(6..10)), COHERENCY, SLOT];
    UNIFORM_STORE: long(6, 8, 47), Some(field(&c::UNIFORM_DEST, bits(&[20..24, 32..36, 56..64, 52..56]))),
        &[field(&c::UNIFORM_DATA, bits(&[10..16, 40..42, 52..56]))], &[at(UniformMask, run(52..56))];
    STACK_LOAD: long(6, 8, 47), Some(DEVICE_DATA), &[DEVICE_INDEX], STACK_ACCESS;
    STACK_STORE: long(6, 8, 47), None, &[DEVICE_DATA, DEVICE_INDEX], STACK_ACCESS;
    STACK_ADJUST: long(6, 8, 47), None, &[DEVICE_INDEX], &[];
    LOCAL_LOAD: long(6, 8, 15), Some(LOCAL_DATA), &[LOCAL_BASE, LOCAL_INDEX], &[LOCAL_FORMAT, LOCAL_MASK];
    LOCAL_STORE: long(6, 8, 15), None, &[LOCAL_DATA, LOCAL_BASE, LOCAL_INDEX], &[LOCAL_FORMAT, LOCAL_MASK];
    LOCAL_ATOMIC: long(6, 10, 15), Some(field(&c::LOCAL_ATOMIC_DEST, bits(&[9..15, 60..62, 38..39, 8..9]))),
        &[vector(&c::WORD, run(64..72), AtomicOp), LOCAL_BASE, LOCAL_INDEX], &[at(AtomicOp, run(24..28))];

    VERTEX_OUTPUT: Fixed(4), None, &[field(&c::EVEN_WORD, bits(&[10..15, 24..26])), LOW_HALF_OR_BYTE],
        &[at(Last, bit(7))];
    ITERATE: long(4, 8, 15), INPUT_DEST, &[COEFFICIENT, SAMPLE_INDEX], ITERATION;
    ITERATE_PROJECTED: long(4, 8, 15), INPUT_DEST,
        &[COEFFICIENT, field(&c::COEFFICIENT, bits(&[24..30, 60..62])), SAMPLE_INDEX], ITERATION;
    LOAD_COEFFICIENTS: long(4, 8, 15), Some(field(&c::PLANE, bits(&[9..15, 56..58, 8..9]))), &[COEFFICIENT], &[];
    PIXEL_FENCE: Fixed(4), None, &[], &[at(PixelFences, run(8..18)), at(PixelMode, run(22..24))];
    SAMPLE_MASK: Fixed(4), None, &[TARGET_SAMPLES, LOW_HALF_OR_BYTE], &[];
    DEPTH_STENCIL: Fixed(4), None,
        &[TARGET_SAMPLES, field(&c::WORD_AND_HALF, bits(&[16..22, 26..28, 29..31]))],
        &[at(DepthStencil, run(29..31))];
    TILE_LOAD: either(8, 10), Some(LOCAL_DATA), &[TILE_POSITION, TILE_SAMPLES],
        &[TILE_OFFSET, LOCAL_FORMAT, LOCAL_MASK];
    TILE_STORE: either(8, 10), None, &[LOCAL_DATA, TILE_POSITION, TILE_SAMPLES],
        &[TILE_OFFSET, at(ExplicitPosition, bit(35)), LOCAL_FORMAT, LOCAL_MASK];

    TEXTURE_STATE: Fixed(8), Some(field(&c::TEXTURE_STATE, run(8..15))), STATE_SOURCES, &[at(Slot, bit(16))];
    SAMPLER_STATE: Fixed(8), Some(field(&c::SAMPLER_STATE, run(8..15))), STATE_SOURCES, &[at(Slot, bit(16))];
    SAMPLE: either(8, 12), Some(vector(&c::VECTOR, bits(&[9..15, 72..74, 8..9]), Mask)),
        &[
            field(&c::HEAP, bits(&[64..69, 39..40])),
            field(&c::TEXTURE, bits(&[32..38, 78..80, 38..40])),
            field(&c::SAMPLER, bits(&[56..62, 92..94, 62..63])),
            field(&c::COORDINATES, bits(&[16..22, 74..76, 22..23, 47..48])),
            field(&c::LOD, bits(&[24..30, 76..78, 52..56])),
            field(&c::WORD_AND_HALF, bits(&[80..86, 94..96, 23..24, 91..92])),
        ],
        &[
            at(Shadow, bit(23)), at(TexelOffset, bit(91)), at(QueryLod, bit(31)), at(ReadWrite, bit(43)),
            at(CoherentImage, bit(44)), at(Sparse, bit(70)), at(Kill, bit(69)),
            at(Dimension, bits(&[40..43, 71..72])), at(Mask, run(48..52)), at(LodMode, run(52..56)),
            at(Gather, run(87..91)), at(Slot, bit(63)),
        ];
    IMAGE_WRITE: either(6, 8), None,
        &[
            field(&c::TEXEL, bits(&[9..15, 56..58, 8..9])),
            field(&c::HEAP, bits(&[48..53, 39..40])),
            field(&c::TEXTURE, bits(&[32..38, 62..64, 38..40])),
            field(&c::COORDINATES, bits(&[16..22, 58..60, 22..23, 47..48])),
            field(&c::HALF_OR_BYTE, bits(&[24..30, 60..62, 31..32])),
        ],
        &[at(Dimension, bits(&[40..43, 55..56])), at(RoundToZero, bit(53)), COHERENCY];
}
