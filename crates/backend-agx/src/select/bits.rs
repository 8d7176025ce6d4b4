//! Integer sources, extensions, shifts, bit fields and bitwise logic.

use ir_core::{Inst, Op, Space, Type, Value};

use super::{Derived, Selector, part_size};
use crate::error::Unsupported;
use crate::isa::{Flags, Modifier, Opcode, Size};
use crate::machine::{Place, Source};

/// How an instruction widens a source that is a half.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    Zero,
    Sign,
    /// As the source's own flag says.
    Either,
}

const ZERO: Source = Source::immediate(0);

impl Source {
    /// An immediate if this is a constant of eight bits.
    pub(super) fn or_immediate(self) -> Self {
        match self.place {
            Place::Literal(bits @ ..=0xff) => Self::immediate(bits),
            _ => self,
        }
    }

    /// The cheapest source that any extension turns into this one.
    pub(super) fn as_integer(self) -> Self {
        match self.place {
            Place::Literal(bits @ 0x100..=0x7fff) => Self::literal(bits, Size::Half),
            _ => self.or_immediate(),
        }
    }
}

/// The number of set bits in a mask of low bits.
fn mask_width(mask: u32) -> Option<u32> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then_some(mask.count_ones())
}

impl Selector<'_> {
    /// An integer source, which is a half if that only needs `extension`.
    #[inline]
    pub(super) fn integer(&self, value: Value, extension: Extension) -> Source {
        match (self.extended_half(value), extension) {
            (Some((half, false)), Extension::Zero | Extension::Either)
            | (Some((half, true)), Extension::Sign) => half,
            (Some((half, true)), Extension::Either) => half.with(Flags::SIGN_EXTEND),
            _ => self.part(value, 0),
        }
        .as_integer()
    }

    pub(super) fn unsigned(&self, value: Value) -> Source {
        self.integer(value, Extension::Zero)
    }

    /// The half that a word merely extends, and whether it does so with the sign.
    #[inline]
    fn extended_half(&self, value: Value) -> Option<(Source, bool)> {
        let inst = &self.ir[value];
        let x = inst.args[0];
        let operand = |index| self.constant_operand(inst, index);
        let (offset, signed) = match inst.op {
            _ if inst.ty != Type::I32 => return None,
            Op::AnyExt => (0, false),
            Op::ZExt if self.ir.ty(x) == Type::I16 || self.is_clean_byte(x) => (0, false),
            Op::SExt if self.ir.ty(x) == Type::I16 => (0, true),
            Op::And if operand(1) == Some(0xffff) => (0, false),
            Op::UShr | Op::SShr if operand(1) == Some(16) => (1, inst.op == Op::SShr),
            Op::UBitField | Op::SBitField if operand(2) == Some(16) => {
                let offset = operand(1).filter(|offset| matches!(offset, 0 | 16))?;
                (offset as u8 / 16, inst.op == Op::SBitField)
            }
            _ => return None,
        };
        Some((self.part(x, 0).view(offset, Size::Half), signed))
    }

    /// Whether a byte came straight from memory, which clears the rest of its half.
    fn is_clean_byte(&self, value: Value) -> bool {
        let inst = &self.ir[value];
        let load = if inst.op == Op::Extract {
            &self.ir[inst.args[0]]
        } else {
            inst
        };
        inst.ty == Type::I8
            && load
                .access()
                .is_some_and(|access| access.space != Space::Push)
    }

    /// A byte with zeros above it.
    pub(super) fn clean_byte(&mut self, value: Value, size: Size) -> Source {
        let byte = self.part(value, 0);
        if size == Size::Half && self.is_clean_byte(value) {
            return byte;
        }
        match self
            .ir
            .matches(value, Op::Trunc)
            .and_then(|[x, ..]| self.ir.matches(x, Op::UShr))
        {
            Some([x, count, _]) if self.ir.ty(x).bits() <= 32 => self.field(x, count, 8, size),
            _ => self.emit(
                Opcode::And,
                size,
                [byte.as_integer(), Source::immediate(0xff)],
            ),
        }
    }

    /// A shift count, which the hardware reads modulo 128 and the IR modulo the width.
    fn count(&mut self, count: Value, width: u32) -> Source {
        let mask = width - 1;
        match self.ir.constant(count) {
            Some(bits) => Source::immediate(bits as u32 & mask),
            None if self.ir.facts(count).max < width => self.unsigned(count),
            None => self.masked(count, mask),
        }
    }

    /// The bits of `value` under a mask of at most eight low bits.
    pub(super) fn masked(&mut self, value: Value, mask: u32) -> Source {
        self.derive(value, Derived::Masked(mask), |s| {
            s.emit(
                Opcode::And,
                Size::Half,
                [s.unsigned(value), Source::immediate(mask)],
            )
        })
    }

    /// `width` bits of `x`, from bit `offset` on.
    pub(super) fn field(&mut self, x: Value, offset: Value, width: u32, size: Size) -> Source {
        let offset = self.count(offset, self.ir.ty(x).bits());
        let extract = Opcode::Bfeil.with(Modifier::FieldWidth, width % 32);
        self.emit(extract, size, [ZERO, self.unsigned(x), offset])
    }

    pub(super) fn shift_right(
        &mut self,
        x: Source,
        count: Source,
        signed: bool,
        size: Size,
    ) -> Source {
        match signed {
            true => self.emit(Opcode::Asr, size, [x, count, ZERO]),
            false => self.emit(Opcode::Shr, size, [x, count]),
        }
    }

    /// Extends the sign of a field whose top bit is `above` below that of `work`, and which is
    /// `spare` bits narrower than that.
    fn signed_field(
        &mut self,
        x: Source,
        above: Source,
        spare: Source,
        work: Size,
        size: Size,
    ) -> Source {
        let raised = match above.constant() {
            Some(0) if x.size == work => x,
            _ => self.emit(Opcode::Shl, work, [x, above]),
        };
        self.shift_right(raised, spare, true, size)
    }

    pub(super) fn select_bits(&mut self, value: Value, inst: &Inst) -> Result<Source, Unsupported> {
        let ([x, y, _], size) = (inst.args, part_size(inst.ty));
        let opcode = match inst.op {
            Op::ZExt | Op::SExt | Op::AnyExt => return Ok(self.select_extension(inst)),
            Op::And | Op::Or | Op::Xor => return Ok(self.select_bitwise(value, inst)),
            Op::UBitField | Op::SBitField => return Ok(self.select_field(inst)),
            Op::Shl if self.ir.constant(y).is_some_and(|count| count <= 4) => {
                return Ok(self.select_sum(value, inst));
            }
            Op::Shl => {
                let count = self.count(y, inst.ty.bits());
                return Ok(self.emit(Opcode::Shl, size, [self.unsigned(x), count]));
            }
            Op::UShr | Op::SShr => {
                let (count, signed) = (self.count(y, inst.ty.bits()), inst.op == Op::SShr);
                let x = self.integer(
                    x,
                    if signed {
                        Extension::Sign
                    } else {
                        Extension::Zero
                    },
                );
                return Ok(self.shift_right(x, count, signed, size));
            }
            Op::Not => Opcode::Not,
            Op::BitReverse => Opcode::BitReverse,
            Op::BitCount => Opcode::PopCount,
            Op::FindMsb => Opcode::FindMsb,
            op => return Err(Unsupported::Op(op.name())),
        };
        Ok(self.emit(opcode, size, [self.unsigned(x)]))
    }

    fn select_extension(&mut self, inst: &Inst) -> Source {
        let (x, size) = (inst.args[0], part_size(inst.ty));
        let source = self.part(x, 0);
        match (inst.op, self.ir.ty(x)) {
            (_, Type::BOOL) => self.select_widened_truth(x, inst.ty),
            (Op::ZExt, Type::I8) => self.clean_byte(x, size),
            (Op::SExt, Type::I8) => {
                let eight = Source::immediate(8);
                self.signed_field(source, eight, eight, Size::Half, size)
            }
            (Op::SExt, _) => self.emit(Opcode::Iadd, size, [source.with(Flags::SIGN_EXTEND), ZERO]),
            _ if size == Size::Half => source,
            _ => self.emit(Opcode::Mov, size, [source.as_integer()]),
        }
    }

    fn select_field(&mut self, inst: &Inst) -> Source {
        let [x, offset, width] = inst.args;
        let constants =
            [1, 2].map(|index| self.constant_operand(inst, index).map(|bits| bits % 32));
        let signed = inst.op == Op::SBitField;
        match (constants, signed) {
            ([_, Some(width @ 1..)], false) => return self.field(x, offset, width, Size::Word),
            ([Some(offset), Some(width @ 1..)], true) => {
                // A field that ends with a half needs only one shift.
                let end = (offset + width).min(32);
                let (half, work) = match (offset, end) {
                    (16.., _) => (1, Size::Half),
                    (_, ..=16) => (0, Size::Half),
                    _ => (0, Size::Word),
                };
                let above = work.bits() + 16 * half - end;
                let [above, spare] = [above, work.bits() - (end - offset)].map(Source::immediate);
                return self.signed_field(
                    self.part(x, 0).view(half as u8, work),
                    above,
                    spare,
                    work,
                    Size::Word,
                );
            }
            _ => {}
        }
        let (offset, width) = (self.count(offset, 32), self.count(width, 32));
        let lowered = self.shift_right(self.part(x, 0), offset, signed, Size::Word);
        let spare = self.emit(Opcode::Isub, Size::Half, [Source::immediate(32), width]);
        let raised = self.emit(Opcode::Shl, Size::Word, [lowered, spare]);
        self.shift_right(raised, spare, signed, Size::Word)
    }

    fn select_bitwise(&mut self, value: Value, inst: &Inst) -> Source {
        let ([x, y, _], size) = (inst.args, part_size(inst.ty));
        if inst.op == Op::And
            && let Some(width) = self.constant_operand(inst, 1).and_then(mask_width)
            && let Some([shifted, offset, _]) = self.ir.matches(x, Op::UShr)
        {
            return self.field(shifted, offset, width, size);
        }
        if inst.op != Op::And && inst.ty != Type::BOOL {
            if let Some(inserted) = self.insertion(x, y).or_else(|| self.insertion(y, x)) {
                return inserted;
            }
            if self.is_disjoint_union(inst) {
                return self.select_sum(value, inst);
            }
        }
        let complement = |value| {
            self.ir
                .matches(value, Op::Not)
                .filter(|_| inst.ty != Type::BOOL)
                .map(|[x, ..]| x)
        };
        let (a, b) = (complement(x), complement(y));
        let opcode = match (inst.op, a.is_some(), b.is_some()) {
            (Op::And, false, false) => Opcode::And,
            (Op::And, true, false) => Opcode::AndNotFirst,
            (Op::And, false, true) => Opcode::AndNotSecond,
            (Op::And, true, true) => Opcode::Nor,
            (Op::Or, false, false) => Opcode::Or,
            (Op::Or, true, false) => Opcode::OrNotFirst,
            (Op::Or, false, true) => Opcode::OrNotSecond,
            (Op::Or, true, true) => Opcode::Nand,
            (_, first, second) if first == second => Opcode::Xor,
            _ => Opcode::Xnor,
        };
        self.emit(
            opcode,
            size,
            [self.unsigned(a.unwrap_or(x)), self.unsigned(b.unwrap_or(y))],
        )
    }

    /// Whether an `or` or `xor` is also a sum.
    pub(super) fn is_disjoint_union(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Or | Op::Xor)
            && self.ir.facts(inst.args[0]).bits & self.ir.facts(inst.args[1]).bits == 0
    }

    /// `base | field` as one insertion, if `field` is masked or shifted into bits that `base` lacks.
    fn insertion(&mut self, base: Value, field: Value) -> Option<Source> {
        let (inst, ty) = (&self.ir[field], self.ir.ty(field));
        let low_bits = |value: Value| {
            let [x, mask, _] = self
                .ir
                .matches(value, Op::And)
                .filter(|_| self.use_counts[value] == 1)?;
            Some((x, mask_width(self.ir.constant(mask)? as u32)?))
        };
        let (opcode, x, from, at, width) = match inst.op {
            _ if !self.is_absorbable(field) => return None,
            Op::Shl => {
                let at = self.constant_operand(inst, 1)? % ty.bits();
                let significant = 32 - self.ir.facts(inst.args[0]).bits.leading_zeros();
                let (x, width) = low_bits(inst.args[0]).unwrap_or((inst.args[0], significant));
                (Opcode::Bfi, x, at, at, width.min(ty.bits() - at))
            }
            Op::And => low_bits(field).map(|(x, width)| (Opcode::Bfeil, x, 0, 0, width))?,
            Op::UBitField => {
                let [from, width] = [1, 2].map(|index| self.constant_operand(inst, index));
                (Opcode::Bfeil, inst.args[0], from? % 32, 0, width? % 32)
            }
            _ => return None,
        };
        let covered = (((1u64 << width) - 1) << at) as u32;
        if !(1..32).contains(&width) || self.ir.facts(base).bits & covered != 0 {
            return None;
        }
        // The insertion clears its own bits, which may be all that a mask on the base was for.
        let base = match self.ir.matches(base, Op::And) {
            Some([unmasked, mask, _])
                if self.ir.constant(mask) == Some(u64::from(!covered) & ty.mask()) =>
            {
                unmasked
            }
            _ => base,
        };
        let sources = [
            self.unsigned(base),
            self.unsigned(x),
            Source::immediate(from),
        ];
        Some(self.emit(
            opcode.with(Modifier::FieldWidth, width),
            part_size(ty),
            sources,
        ))
    }

    /// Two halves as a word. That is free if each can be made in its place.
    pub(super) fn select_pack(&mut self, low: Value, high: Value) -> Source {
        let halves = [low, high].map(|half| self.part(half, 0));
        let is_free = |half: Value, source: Source| {
            self.use_counts[half] == 1
                && matches!(source.place, Place::Value(..))
                && !source.is_partial()
        };
        if is_free(low, halves[0]) || is_free(high, halves[1]) {
            return self.join(halves[0], halves[1]);
        }
        self.insert_high_half(halves[0], halves[1])
    }

    pub(super) fn insert_high_half(&mut self, low: Source, high: Source) -> Source {
        let [low, high] = [low, high].map(Source::as_integer);
        let insert = Opcode::Bfi.with(Modifier::FieldWidth, 16u32);
        self.emit(insert, Size::Word, [low, high, Source::immediate(16)])
    }
}
