//! Where each encoding keeps its fields, on each generation. The encoder and decoder both read this.

use super::bits::{Field, bit, field};
use super::op::Format;
use super::target::Generation::{self, *};

macro_rules! layout {
    ($($(#[$doc:meta])* $name:ident)*) => {
        /// The fields of one encoding. Those it lacks are [`Field::ABSENT`].
        #[derive(Clone, Copy)]
        pub(super) struct Layout {
            /// Zero if the generation lacks the encoding.
            pub dwords: u8,
            /// The high bits that mark the encoding, and their value.
            pub tag: (Field, u32),
            /// In the order of [`Inst::src`](super::Inst::src).
            pub src: [Field; 7],
            $($(#[$doc])* pub $name: Field,)*
        }

        const MISSING: Layout =
            Layout { dwords: 0, tag: (Field::ABSENT, 0), src: [Field::ABSENT; 7], $($name: Field::ABSENT,)* };
    };
}

layout! {
    op
    /// The opcode's eighth bit, or VOPD's second opcode.
    op2
    dst
    /// A carry out, or VOPD's second result.
    dst2
    imm neg abs opsel opsel_hi opsel_hi2 clamp omod
    glc slc dlc scope hint offen idxen segment
    /// Set if the offset field holds an immediate, not a register.
    has_imm
    /// Set if the scalar offset (SMEM) or vector offset (scratch) is used.
    has_register
    /// Must be 1.
    one
    dim layered channels unnormalized d16 scattered
    target compressed done valid_mask
    attribute wait skip_memory_wait
}

macro_rules! encodings {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Encoding { $($name),* }

        impl Encoding {
            /// Longer tags come before the shorter ones that they begin with.
            pub(super) const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

encodings! {
    Sop1 Sopc Sopp Sopk Sop2 Smem Vop1 Vopc Vop2 Vop3p Vop3 Vopd Interp InterpInRegister ParamLoad
    Ds Buffer Image Sample Flat Export
}

impl Encoding {
    #[inline]
    pub(super) fn layout(self, generation: Generation) -> &'static Layout {
        &LAYOUTS[generation as usize][self as usize]
    }

    /// What to add to this encoding's opcode to get the VOP3 opcode.
    pub(super) fn vop3_base(self, generation: Generation) -> u16 {
        match self {
            Self::Vop2 => 0x100,
            Self::Vop1 if generation <= Gfx9 => 0x140,
            Self::Vop1 => 0x180,
            _ => 0,
        }
    }

    /// The shortest encoding that has a VOP3 opcode.
    #[inline]
    pub(super) fn shortest(number: u16, generation: Generation) -> Self {
        match number {
            0..0x100 => Self::Vopc,
            0x100..0x140 => Self::Vop2,
            _ if number.wrapping_sub(Self::Vop1.vop3_base(generation)) < 0x80 => Self::Vop1,
            _ => Self::Vop3,
        }
    }
}

static LAYOUTS: [[Layout; Encoding::ALL.len()]; 6] = {
    let generations = [Gfx8, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12];
    let mut table = [[MISSING; Encoding::ALL.len()]; 6];
    let mut at = 0;
    while at < generations.len() * Encoding::ALL.len() {
        let (row, column) = (at / Encoding::ALL.len(), at % Encoding::ALL.len());
        table[row][column] = describe(Encoding::ALL[column], generations[row]);
        at += 1;
    }
    table
};

const NO: Field = Field::ABSENT;

/// An encoding of `dwords` dwords whose first begins with the `width` bits of `tag`.
const fn base(
    dwords: u8,
    tag: u32,
    width: u8,
    op: Field,
    dst: Field,
    operands: &[Field],
) -> Layout {
    let mut src = [NO; 7];
    src.split_at_mut(operands.len()).0.copy_from_slice(operands);
    Layout {
        dwords,
        tag: (field(32 - width as u16, width), tag),
        op,
        dst,
        src,
        ..MISSING
    }
}

const fn describe(encoding: Encoding, generation: Generation) -> Layout {
    let gcn = matches!(generation, Gfx8 | Gfx9);
    let scalar = [field(0, 8), field(8, 8)];
    let short = [field(0, 9), field(9, 8)];
    let long = [field(32, 9), field(41, 9), field(50, 9)];
    let vop3 = Layout {
        abs: field(8, 3),
        dst2: field(8, 7),
        opsel: if matches!(generation, Gfx8) {
            NO
        } else {
            field(11, 4)
        },
        clamp: bit(15),
        omod: field(59, 2),
        neg: field(61, 3),
        ..base(
            2,
            if gcn { 0b110100 } else { 0b110101 },
            6,
            field(16, 10),
            field(0, 8),
            &long,
        )
    };
    let (vop3p_tag, vop3p_tag_width) = if gcn {
        (0b110100111, 9)
    } else {
        (0b11001100, 8)
    };
    match (encoding, generation) {
        (Encoding::Sop2, _) => base(1, 0b10, 2, field(23, 7), field(16, 7), &scalar),
        (Encoding::Sop1, _) => base(1, 0b101111101, 9, field(8, 8), field(16, 7), &[scalar[0]]),
        (Encoding::Sopc, _) => base(1, 0b101111110, 9, field(16, 7), NO, &scalar),
        (Encoding::Sopp, _) => Layout {
            imm: field(0, 16),
            ..base(1, 0b101111111, 9, field(16, 7), NO, &[])
        },
        (Encoding::Sopk, _) => Layout {
            imm: field(0, 16),
            ..base(1, 0b1011, 4, field(23, 5), field(16, 7), &[field(16, 7)])
        },
        (Encoding::Vop2, _) => base(1, 0, 1, field(25, 6), field(17, 8), &short),
        (Encoding::Vop1, _) => base(1, 0b0111111, 7, field(9, 8), field(17, 8), &[short[0]]),
        (Encoding::Vopc, _) => base(1, 0b0111110, 7, field(17, 8), NO, &short),
        (Encoding::Vop3, _) => vop3,
        (Encoding::Vop3p, Gfx8) => MISSING,
        (Encoding::Vop3p, _) => Layout {
            tag: base(2, vop3p_tag, vop3p_tag_width, NO, NO, &[]).tag,
            op: field(16, 7),
            opsel: field(11, 3),
            opsel_hi: field(59, 2),
            opsel_hi2: bit(14),
            omod: NO,
            ..vop3
        },
        (Encoding::Vopd, Gfx11 | Gfx12) => Layout {
            op2: field(17, 5),
            dst2: field(49, 7),
            ..base(
                2,
                0b110010,
                6,
                field(22, 4),
                field(56, 8),
                &[short[0], short[1], field(32, 9), field(41, 8)],
            )
        },
        (Encoding::Interp, Gfx8 | Gfx9 | Gfx10 | Gfx10_3) => Layout {
            channels: field(8, 2),
            attribute: field(10, 6),
            ..base(
                1,
                if gcn { 0b110101 } else { 0b110010 },
                6,
                field(16, 2),
                field(18, 8),
                &[field(0, 8)],
            )
        },
        (Encoding::InterpInRegister, Gfx11 | Gfx12) => Layout {
            opsel_hi: field(8, 3),
            opsel: vop3.opsel,
            clamp: vop3.clamp,
            neg: vop3.neg,
            ..base(2, 0b11001101, 8, field(16, 7), vop3.dst, &long)
        },
        (Encoding::ParamLoad, Gfx11 | Gfx12) => Layout {
            channels: field(8, 2),
            attribute: field(10, 6),
            wait: field(16, 4),
            skip_memory_wait: if matches!(generation, Gfx12) {
                bit(23)
            } else {
                NO
            },
            ..base(1, 0b11001110, 8, field(20, 2), field(0, 8), &[])
        },
        (Encoding::Ds, _) => {
            let operands = [field(32, 8), field(40, 8), field(48, 8)];
            let op = field(if gcn { 17 } else { 18 }, 8);
            Layout {
                imm: field(0, 16),
                ..base(2, 0b110110, 6, op, field(56, 8), &operands)
            }
        }
        (Encoding::Export, _) => {
            let operands = [field(32, 8), field(40, 8), field(48, 8), field(56, 8)];
            let is_old = !matches!(generation, Gfx11 | Gfx12);
            Layout {
                channels: field(0, 4),
                target: field(4, 6),
                compressed: if is_old { bit(10) } else { NO },
                done: bit(11),
                valid_mask: if is_old { bit(12) } else { NO },
                ..base(
                    2,
                    if gcn { 0b110001 } else { 0b111110 },
                    6,
                    NO,
                    NO,
                    &operands,
                )
            }
        }
        (Encoding::Smem, _) => smem(generation),
        (Encoding::Buffer, _) => buffer(generation),
        (Encoding::Flat, _) => flat(generation),
        (Encoding::Image, _) => image(generation),
        (Encoding::Sample, Gfx12) => {
            let mut sample = image(Gfx12);
            sample.tag.1 = 0b111001;
            sample.unnormalized = bit(13);
            sample.src[1] = field(55, 9);
            sample.src[6] = NO;
            sample
        }
        _ => MISSING,
    }
}

const fn smem(generation: Generation) -> Layout {
    let common = base(
        2,
        0b111101,
        6,
        field(18, 8),
        field(6, 7),
        &[field(0, 6), field(57, 7)],
    );
    let gcn = Layout {
        tag: (common.tag.0, 0b110000),
        glc: bit(16),
        has_imm: bit(17),
        ..common
    };
    match generation {
        Gfx8 => Layout {
            imm: field(32, 20),
            ..gcn
        },
        Gfx9 => Layout {
            imm: field(32, 21),
            has_register: bit(14),
            ..gcn
        },
        Gfx10 | Gfx10_3 => Layout {
            imm: field(32, 21),
            glc: bit(16),
            dlc: bit(14),
            ..common
        },
        Gfx11 => Layout {
            imm: field(32, 21),
            glc: bit(14),
            dlc: bit(13),
            ..common
        },
        Gfx12 => Layout {
            imm: field(32, 24),
            op: field(13, 6),
            scope: field(21, 2),
            hint: field(23, 2),
            ..common
        },
    }
}

/// gfx12's three-dword vector memory encodings share their opcode and cache policy.
const fn gfx12_memory(tag: u32, operands: &[Field]) -> Layout {
    Layout {
        scope: field(50, 2),
        hint: field(52, 3),
        ..base(3, tag, 6, field(14, 8), field(32, 8), operands)
    }
}

const fn buffer(generation: Generation) -> Layout {
    let common = Layout {
        imm: field(0, 12),
        offen: bit(12),
        idxen: bit(13),
        glc: bit(14),
        ..base(
            2,
            0b111000,
            6,
            field(18, 8),
            field(40, 8),
            &[field(48, 5), field(32, 8), field(56, 8), field(40, 8)],
        )
    };
    match generation {
        Gfx8 | Gfx9 => Layout {
            slc: bit(17),
            ..common
        },
        Gfx10 | Gfx10_3 => Layout {
            slc: bit(54),
            dlc: bit(15),
            ..common
        },
        Gfx11 => Layout {
            slc: bit(12),
            dlc: bit(13),
            offen: bit(54),
            idxen: bit(55),
            ..common
        },
        Gfx12 => Layout {
            one: bit(55),
            offen: bit(62),
            idxen: bit(63),
            imm: field(72, 24),
            ..gfx12_memory(
                0b110001,
                &[field(41, 9), field(64, 8), field(0, 7), field(32, 8)],
            )
        },
    }
}

const fn flat(generation: Generation) -> Layout {
    let common = Layout {
        glc: bit(16),
        slc: bit(17),
        ..base(
            2,
            0b110111,
            6,
            field(18, 7),
            field(56, 8),
            &[field(32, 8), field(48, 7), field(40, 8)],
        )
    };
    match generation {
        Gfx8 => common,
        Gfx9 => Layout {
            imm: field(0, 13),
            segment: field(14, 2),
            ..common
        },
        Gfx10 | Gfx10_3 => Layout {
            imm: field(0, 12),
            dlc: bit(12),
            segment: field(14, 2),
            ..common
        },
        Gfx11 => Layout {
            imm: field(0, 13),
            dlc: bit(13),
            glc: bit(14),
            slc: bit(15),
            segment: field(16, 2),
            has_register: bit(55),
            ..common
        },
        Gfx12 => Layout {
            segment: field(24, 2),
            has_register: bit(49),
            imm: field(72, 24),
            ..gfx12_memory(0b111011, &[field(64, 8), field(0, 7), field(55, 8)])
        },
    }
}

/// Data goes in `dst` whether it is read or written. Before gfx12, the third dword is there only if
/// `scattered` is set.
const fn image(generation: Generation) -> Layout {
    let more = [field(64, 8), field(72, 8), field(80, 8), field(88, 8)];
    let operands = [
        field(48, 5),
        field(53, 5),
        field(32, 8),
        more[0],
        more[1],
        more[2],
        more[3],
    ];
    let common = Layout {
        channels: field(8, 4),
        unnormalized: bit(12),
        glc: bit(13),
        slc: bit(25),
        d16: bit(63),
        ..base(2, 0b111100, 6, field(18, 7), field(40, 8), &operands)
    };
    match generation {
        Gfx8 => Layout {
            layered: bit(14),
            d16: NO,
            ..common
        },
        Gfx9 => Layout {
            layered: bit(14),
            ..common
        },
        Gfx10 | Gfx10_3 => Layout {
            op2: bit(0),
            scattered: field(1, 2),
            dim: field(3, 3),
            dlc: bit(7),
            ..common
        },
        Gfx11 => {
            let mut image = Layout {
                scattered: bit(0),
                dim: field(2, 3),
                unnormalized: bit(7),
                slc: bit(12),
                dlc: bit(13),
                glc: bit(14),
                d16: bit(17),
                op: field(18, 8),
                ..common
            };
            image.src[1] = field(58, 5);
            image
        }
        Gfx12 => Layout {
            dim: field(0, 3),
            d16: bit(5),
            channels: field(22, 4),
            ..gfx12_memory(
                0b110100,
                &[
                    field(41, 9),
                    NO,
                    more[0],
                    more[1],
                    more[2],
                    more[3],
                    field(56, 8),
                ],
            )
        },
    }
}

/// The formats that the values of a flat encoding's `segment` stand for.
pub(super) const SEGMENTS: [Format; 3] = [Format::Flat, Format::Scratch, Format::Global];

/// A flat encoding's scalar operand when there is none, before gfx10's null register.
pub(super) const NO_SCALAR_ADDRESS: u32 = 0x7f;
