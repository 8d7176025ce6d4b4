//! Changes of integer width, bit fields, and packing.

use ir_core::{Op as Ir, Type, Value};

use super::Selector;
use super::source::{Field, Shape, Source, Word};
use crate::isa::{Op, Part, SCALAR_FIELD_WIDTH};

fn part_at(offset: u32, count: u32) -> Option<Part> {
    match (offset, count) {
        (0, 8) => Some(Part::Byte0),
        (8, 8) => Some(Part::Byte1),
        (16, 8) => Some(Part::Byte2),
        (24, 8) => Some(Part::Byte3),
        (0, 16) => Some(Part::Word0),
        (16, 16) => Some(Part::Word1),
        _ => None,
    }
}

/// The register that holds the low `bits` of a number, and where they are in it.
fn locate_bits(source: Source, bits: u32) -> (Source, u32) {
    match source.field() {
        Some(field) if field.part.bits().1 >= bits => (field.container.into(), field.part.bits().0),
        _ => (source.word.into(), 0),
    }
}

impl Selector<'_> {
    pub(super) fn resize(&mut self, value: Value) -> Option<Source> {
        let inst = &self.ir[value];
        let (from, to) = (self.ir.ty(inst.args[0]), inst.ty);
        let (source, is_scalar) = (self.source(inst.args[0]), self.survey.is_scalar(value));
        Some(match (inst.op, from) {
            (Ir::Trunc, Type::I64) => source.halves()[0],
            (Ir::High, Type::I64) => source.halves()[1],
            (Ir::Pack, Type::I32) => Source::wide(source.word, self.source(inst.args[1]).word),
            _ if to == Type::I64 => return None,
            (Ir::Pack, _) => {
                let [low, high, _] = inst.args;
                let join = || {
                    self.join_signed([low, high])
                        .or_else(|| self.join_in_place(source, high))
                };
                let joined = (from == Type::I16 && !is_scalar).then(join).flatten();
                joined.unwrap_or_else(|| {
                    self.pack(is_scalar, from.bits(), source, self.source(inst.args[1]))
                })
            }
            (Ir::High, _) => self.bit_field(is_scalar, source, to.bits(), to.bits(), false),
            (Ir::ZExt, Type::BOOL) => self.choose(value, inst.args[0], [1.into(), 0.into()]),
            (Ir::ZExt | Ir::SExt, _) => {
                self.bit_field(is_scalar, source, 0, from.bits(), inst.op == Ir::SExt)
            }
            _ => source,
        })
    }

    /// Extends the low `bits` of a number, in its own register file.
    pub(super) fn extend(&mut self, source: Source, bits: u32, signed: bool) -> Source {
        self.bit_field(!source.is_vgpr(), source, 0, bits, signed)
    }

    /// The `count` bits at `offset`, which lie within the dword.
    pub(super) fn bit_field(
        &mut self,
        is_scalar: bool,
        source: Source,
        offset: u32,
        count: u32,
        signed: bool,
    ) -> Source {
        if count == 32 || offset == 0 && source.is_extended(count, signed) {
            return source;
        }
        let (source, start) = locate_bits(source, offset + count);
        let offset = offset + start;
        if let Some(bits) = source.constant() {
            let top = (bits as u32) << (32 - offset - count);
            return if signed {
                (top as i32 >> (32 - count)) as u32
            } else {
                top >> (32 - count)
            }
            .into();
        }
        let result = match (offset, count, signed) {
            _ if offset + count == 32 => self.binary(
                is_scalar,
                if signed { Ir::SShr } else { Ir::UShr },
                source,
                offset.into(),
            ),
            (0, 8, true) if is_scalar => self.salu(Op::s_sext_i32_i8, &[source]),
            (0, 16, true) if is_scalar => self.salu(Op::s_sext_i32_i16, &[source]),
            (0, _, false) => self.binary(is_scalar, Ir::And, source, ((1 << count) - 1).into()),
            _ if is_scalar => self.salu(
                if signed { Op::s_bfe_i32 } else { Op::s_bfe_u32 },
                &[source, (offset | SCALAR_FIELD_WIDTH.place(count)).into()],
            ),
            _ => self.valu(
                if signed { Op::v_bfe_i32 } else { Op::v_bfe_u32 },
                &[source, offset.into(), count.into()],
            ),
        };
        let shape = match (part_at(offset, count), source.word) {
            (Some(part), Word::Temp(container)) if Some(container.file()) == result.word.file() => {
                Shape::Field(Field {
                    container,
                    part,
                    signed,
                })
            }
            _ => Shape::Extended {
                bits: count as u8,
                signed,
            },
        };
        Source::shaped(result.word, shape)
    }

    /// Joins two numbers of `bits` each.
    pub(super) fn pack(&mut self, is_scalar: bool, bits: u32, low: Source, high: Source) -> Source {
        match (low.word, high.word) {
            (_, Word::Undefined) => return low,
            (_, Word::ZERO) => return self.bit_field(is_scalar, low, 0, bits, false),
            (Word::ZERO | Word::Undefined, _) => {
                return self.binary(is_scalar, Ir::Shl, high, bits.into());
            }
            _ => {}
        }
        let [(low_register, low_at), (high_register, high_at)] =
            [low, high].map(|it| locate_bits(it, bits));
        if low_register == high_register && (low_at, high_at) == (0, bits) {
            return low_register;
        }
        if !is_scalar {
            if high_at == 0
                && low.is_extended(bits, false)
                && low.field().is_none()
                && let Some(packed) =
                    self.try_valu(Op::v_lshl_or_b32, &[high_register, bits.into(), low])
            {
                return packed;
            }
            // Each byte of the selector picks one of the second operand's (0 to 3) or the first's.
            let place = |byte: u32| {
                if bits == 8 {
                    byte
                } else {
                    byte | (byte + 1) << 8
                }
            };
            let selector = place(low_at / 8) | place(4 + high_at / 8) << bits;
            return self.valu(
                Op::v_perm_b32,
                &[high_register, low_register, selector.into()],
            );
        }
        if bits == 16 && self.isa.has(Op::s_pack_ll_b32_b16) {
            return match (low_at, high_at) {
                (16, 16) => self.salu(Op::s_pack_hh_b32_b16, &[low_register, high_register]),
                (_, 16) => self.salu(Op::s_pack_lh_b32_b16, &[low, high_register]),
                _ => self.salu(Op::s_pack_ll_b32_b16, &[low, high]),
            };
        }
        let low = self.bit_field(true, low, 0, bits, false);
        let high = self.binary(true, Ir::Shl, high, bits.into());
        self.binary(true, Ir::Or, low, high)
    }
}
