//! Emits vector ALU instructions, after making their operands legal on the chip.

use machine_ir::{Effects, Operand};
use smallvec::SmallVec;

use super::Selector;
use super::emit::{Encoded, Operands, encoded};
use super::source::{Shape, Source, Word};
use crate::isa::{self, Ext, Generation, Op, Part, Sdwa, Type, Valu};
use crate::machine::{NULL, Opcode, S1, V1, VCC, VGPR};

/// Applies float modifiers to a constant's bits, where they cost nothing.
fn without_constant_modifiers(source: Source, ty: Type) -> Source {
    let Some(bits) = source.constant().filter(|_| source.neg || source.abs) else {
        return source;
    };
    let sign = match ty {
        Type::F16 => 1 << 15,
        Type::F64 => 1 << 63,
        _ => 1 << 31,
    };
    let bits = if source.abs { bits & !sign } else { bits } ^ if source.neg { sign } else { 0 };
    if ty.is_64_bit() {
        Source::wide_constant(bits)
    } else {
        (bits as u32).into()
    }
}

/// A vector instruction whose operands the chip can encode.
struct Legal {
    opcode: Opcode,
    operands: Operands,
    /// Only the short encoding will do, so lane masks must be in VCC.
    must_be_short: bool,
}

/// A sum in its addend's register has a short form, which can also issue in a pair.
fn accumulates(op: Op, sources: &[Source]) -> bool {
    matches!(op, Op::v_fma_f32 | Op::v_fma_f16 | Op::v_mad_f32) && sources[2].is_vgpr()
}

impl Selector<'_> {
    pub(super) fn valu(&mut self, op: Op, sources: &[Source]) -> Source {
        self.valu_with(op, Valu::PLAIN, sources)
    }

    pub(super) fn valu_with(&mut self, op: Op, mods: Valu, sources: &[Source]) -> Source {
        self.valu_as_given(op, mods, sources)
            .unwrap_or_else(|| self.valu_with_carry(op, mods, sources).0)
    }

    /// The common case: one result, from dwords that need no copy and no extension word.
    #[inline]
    fn valu_as_given(&mut self, mut op: Op, mut mods: Valu, sources: &[Source]) -> Option<Source> {
        let (info, isa) = (op.info(), self.isa);
        let &[result_type] = info.dst else {
            return None;
        };
        if result_type.is_64_bit() || self.low_half.is_some() || mods.ext != Ext::None {
            return None;
        }
        let mut operands = [Operand::UNDEFINED; 3];
        let (mut scalars, mut literals) = (0, 0);
        for ((index, source), &ty) in sources.iter().enumerate().zip(info.src) {
            match source.shape {
                Shape::Plain | Shape::Extended { .. } => {}
                Shape::Field(_) if !ty.is_16_bit() && isa.generation() >= Generation::Gfx11 => {}
                _ => return None,
            }
            operands[index] = match source.word {
                Word::Temp(temp) => {
                    scalars += usize::from(temp.file() != VGPR);
                    mods.neg |= u8::from(source.neg) << index;
                    mods.abs |= u8::from(source.abs) << index;
                    if ty == Type::Mask {
                        temp.operand().prefer(VCC)
                    } else {
                        temp.operand()
                    }
                }
                Word::Const(bits)
                    if !source.neg && !source.abs && ty != Type::Mask && !ty.is_64_bit() =>
                {
                    literals += usize::from(isa::Operand::inline(bits.into(), ty).is_none());
                    Operand::constant(bits)
                }
                _ => return None,
            };
        }
        if literals > usize::from(isa.has_long_literals())
            || scalars + literals > isa.constant_bus_limit(op)
        {
            return None;
        }
        if let Some(swapped) = self.swapped_to_shorten(op, sources) {
            operands.swap(0, 1);
            (op, mods) = (swapped, mods.swapped());
        }
        let is_mask = result_type == Type::Mask;
        let temp = self.out.value(if is_mask { self.mask_class } else { V1 });
        let (result, effects) = match temp.operand() {
            result if is_mask => (result.prefer(VCC), Effects::SEES_LANES),
            result if accumulates(op, sources) => (result.prefer_tied(2), Effects::empty()),
            result => (result, Effects::empty()),
        };
        self.out.push(
            Opcode::machine(op, effects).with(mods),
            &[result],
            &operands[..sources.len()],
        );
        Some(temp.into())
    }

    /// The opcode with its first two operands swapped, if the second is one that only the first can
    /// be in a short encoding: anything but a VGPR, or one that DPP could read.
    #[inline]
    fn swapped_to_shorten(&self, op: Op, sources: &[Source]) -> Option<Op> {
        let [first, second, ..] = sources else {
            return None;
        };
        let must_come_first = !second.is_vgpr() || matches!(second.shape, Shape::Shuffled(..));
        (first.is_vgpr() && must_come_first)
            .then(|| op.swapped().filter(|&swapped| self.isa.has(swapped)))?
    }

    /// Emits a vector instruction only if the chip has it and no operand needs a copy.
    pub(super) fn try_valu(&mut self, op: Op, sources: &[Source]) -> Option<Source> {
        self.fits(op, sources).then(|| self.valu(op, sources))
    }

    /// Whether the chip has a long vector opcode, and it can read these operands as they are.
    pub(super) fn fits(&self, op: Op, sources: &[Source]) -> bool {
        let (mut scalars, mut literals) = (0, 0);
        for (index, (&source, &ty)) in sources.iter().zip(op.info().src).enumerate() {
            match encoded(source, ty) {
                _ if sources[..index]
                    .iter()
                    .any(|earlier| earlier.word == source.word) => {}
                Encoded::Vgpr | Encoded::Inline => {}
                Encoded::Sgpr => scalars += 1,
                Encoded::Literal(_) | Encoded::Unencodable => literals += 1,
            }
        }
        self.isa.has(op)
            && literals <= usize::from(self.isa.has_long_literals())
            && scalars + literals <= self.isa.constant_bus_limit(op)
    }

    /// Modifiers that put an f16 result in the upper half of its register, and keep the lower.
    fn writing_high_half(&self, op: Op, mut mods: Valu) -> Valu {
        if op.is_mix() {
            return mods;
        }
        if self.isa.has_opsel(op) {
            mods.opsel |= Valu::RESULT_HIGH;
        } else {
            mods.ext = Ext::Sdwa(Sdwa {
                dst: Part::Word1,
                unused: isa::Unused::Preserve,
                ..Sdwa::default()
            });
        }
        mods
    }

    /// A vector instruction's result, and its carry if it has one.
    pub(super) fn valu_with_carry(
        &mut self,
        op: Op,
        mods: Valu,
        sources: &[Source],
    ) -> (Source, Word) {
        let info = op.info();
        let low_half = self.low_half.take_if(|_| info.dst[0] == Type::F16);
        let mods = if low_half.is_some() {
            self.writing_high_half(op, mods)
        } else {
            mods
        };
        let Legal {
            opcode,
            mut operands,
            must_be_short,
        } = self.legalize(op, mods, sources);
        let new_mask = |this: &mut Self| {
            let mask = this.out.value(this.mask_class);
            let operand = mask.operand();
            (
                Word::Temp(mask),
                if must_be_short {
                    operand.fixed(VCC)
                } else {
                    operand.prefer(VCC)
                },
            )
        };
        let mut results = Operands::new();
        let result = match info.dst[0] {
            Type::Mask => {
                let (mask, operand) = new_mask(self);
                results.push(operand);
                mask.into()
            }
            ty if ty.is_64_bit() => Source::of_words(&self.push_new_run(&mut results, VGPR, 2)),
            _ => {
                let result = self.out.value(V1);
                results.push(match low_half {
                    Some(_) => result.operand().tied(operands.len()),
                    None if accumulates(op, sources) => result.operand().prefer_tied(2),
                    None => result.operand(),
                });
                operands.extend(low_half.map(|word| self.operand(word)));
                result.into()
            }
        };
        let mut carry = Word::Undefined;
        if op == Op::v_mad_u64_u32 && self.isa.is_rdna() {
            let errata = self.isa.target.errata();
            if errata.contains(isa::Errata::MAD_64_FORWARDING) {
                for result in &mut results {
                    *result = result.exclusive();
                }
            }
            results.push(Operand::physical(S1, NULL));
        } else if info.dst.len() > 1 {
            let operand;
            (carry, operand) = new_mask(self);
            results.push(operand);
        }
        self.out.push(opcode, &results, &operands);
        (result, carry)
    }

    fn legalize(&mut self, mut op: Op, mut mods: Valu, given: &[Source]) -> Legal {
        let mut sources = [Source::from(0); 3];
        let sources = &mut sources[..given.len()];
        let types = op.info().src;
        for (index, source) in sources.iter_mut().enumerate() {
            *source = without_constant_modifiers(given[index], types[index]);
        }
        if let Some(swapped) = self.swapped_to_shorten(op, sources) {
            sources.swap(0, 1);
            (op, mods) = (swapped, mods.swapped());
        }
        for (index, source) in sources.iter().enumerate() {
            mods.neg |= u8::from(source.neg) << index;
            mods.abs |= u8::from(source.abs) << index;
        }
        if sources.iter().any(|source| source.field().is_some()) {
            self.read_fields(op, &mut mods, sources);
        } else if let Shape::Shuffled(register, pattern, epoch) = sources[0].shape
            && epoch == self.exec.epoch
            && self.takes_dpp(op, mods, sources)
        {
            sources[0] = register.into();
            mods.ext = Ext::Dpp(isa::Dpp::new(pattern));
        }
        let has_short_literal = !sources.iter().all(|source| source.word.is_vgpr())
            && self.fit_constant_bus(op, mods, sources);
        let is_old_sdwa =
            matches!(mods.ext, Ext::Sdwa(_)) && self.isa.generation() == Generation::Gfx8;
        let must_be_short = has_short_literal || is_old_sdwa;

        let mut operands = Operands::new();
        for (&source, &ty) in sources.iter().zip(types) {
            self.push_source(&mut operands, source, ty);
            if let (Type::Mask, Some(mask)) = (ty, operands.last_mut()) {
                *mask = mask.prefer(VCC);
            }
        }
        let sees_lanes = op.info().dst.contains(&Type::Mask)
            || matches!(mods.ext, Ext::Dpp(_) | Ext::Dpp8(_))
            || sources.iter().any(|source| source.word == Word::Exec);
        let effects = if sees_lanes {
            Effects::SEES_LANES
        } else {
            Effects::empty()
        };
        Legal {
            opcode: Opcode::machine(op, effects).with(mods),
            operands,
            must_be_short,
        }
    }

    /// Whether an instruction can read its first operand from another lane.
    fn takes_dpp(&self, op: Op, mods: Valu, sources: &[Source]) -> bool {
        let without_signs = Valu {
            neg: 0,
            abs: 0,
            ..mods
        };
        self.isa.has_dpp(op)
            && self.isa.has_short_form(op)
            && without_signs == Valu::PLAIN
            && !op.info().dst.contains(&Type::Mask)
            && sources.iter().all(|source| source.is_vgpr())
    }

    /// Reads bytes and halves straight from their registers, where `opsel` or SDWA can.
    fn read_fields(&self, op: Op, mods: &mut Valu, sources: &mut [Source]) {
        let (info, isa) = (op.info(), self.isa);
        let is_old = isa.generation() == Generation::Gfx8;
        let kinds = || {
            sources
                .iter()
                .zip(info.src)
                .map(|(&source, &ty)| encoded(source, ty))
        };
        let takes_sdwa = isa.has_sdwa(op)
            && sources.len() <= 2
            && matches!(
                *mods,
                Valu {
                    ext: Ext::None | Ext::Sdwa(_),
                    omod: isa::Omod::None,
                    opsel: 0,
                    ..
                }
            )
            && kinds().all(|kind| {
                kind == Encoded::Vgpr || !is_old && matches!(kind, Encoded::Inline | Encoded::Sgpr)
            })
            && kinds().any(|kind| kind != Encoded::Sgpr);
        let mut sdwa = if let Ext::Sdwa(sdwa) = mods.ext {
            sdwa
        } else {
            Sdwa::default()
        };
        for (index, (source, ty)) in sources.iter_mut().zip(info.src).enumerate() {
            let Some(field) = source.field() else {
                continue;
            };
            match field.part {
                Part::Word0 if ty.is_16_bit() => {}
                Part::Word1 if ty.is_16_bit() && isa.has_opsel(op) => mods.opsel |= 1 << index,
                part if takes_sdwa && (!ty.is_float() || !field.signed) => {
                    sdwa.src[index] = part;
                    sdwa.sign_extend |= u8::from(field.signed) << index;
                    mods.ext = Ext::Sdwa(sdwa);
                }
                _ => continue,
            }
            *source = field.container.into();
        }
    }

    /// Copies the scalar operands that are too many. Returns whether a literal is left that only
    /// the short encoding can hold.
    fn fit_constant_bus(&mut self, op: Op, mods: Valu, sources: &mut [Source]) -> bool {
        let types = op.info().src;
        let has_mask = types.last() == Some(&Type::Mask);
        let count = sources.len() - usize::from(has_mask);
        if has_mask {
            sources[count] = self.in_mask_register(sources[count].word).into();
        }
        let mut room = self.isa.constant_bus_limit(op) - usize::from(has_mask);
        let is_short = !self.isa.has_long_literals()
            && mods == Valu::PLAIN
            && self.isa.has_short_form(op)
            && sources[1..].iter().all(|source| source.is_vgpr());
        // An operand that already has a copy in a VGPR is the first to give way.
        let mut order = [0, 1, 2];
        let order = &mut order[..count];
        let scalars = sources[..count].iter().zip(types).filter(|(source, ty)| {
            !matches!(encoded(**source, **ty), Encoded::Vgpr | Encoded::Inline)
        });
        if scalars.count() > room {
            order.sort_by_key(|&index| self.has_vector_copy(sources[index].word));
        }
        let mut kept: SmallVec<[(Word, Option<Word>); 2]> = SmallVec::new();
        let mut literal = None;
        for &index in order.iter() {
            let (source, ty) = (sources[index], types[index]);
            let kind = encoded(source, ty);
            let key = (source.word, source.high());
            let is_read = source.high().is_none()
                && kept.contains(&key)
                && (kind == Encoded::Sgpr || ty == types[0]);
            if matches!(kind, Encoded::Vgpr | Encoded::Inline) || is_read {
                continue;
            }
            if room == 0 {
                let high = source.high().map(|high| self.in_vgpr(high));
                sources[index] = Source::shaped(
                    self.in_vgpr(source.word),
                    high.map_or(Shape::Plain, Shape::Wide),
                );
                continue;
            }
            room -= 1;
            match kind {
                Encoded::Literal(bits)
                    if (is_short || self.isa.has_long_literals()) && literal.is_none() =>
                {
                    literal = Some(bits)
                }
                Encoded::Sgpr => {}
                _ => sources[index] = self.constant_in_sgprs(source, ty),
            }
            kept.push((sources[index].word, sources[index].high()));
        }
        is_short && literal.is_some()
    }
}
