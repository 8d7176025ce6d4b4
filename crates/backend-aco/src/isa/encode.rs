//! Instructions to dwords.

use super::bits::Field;
use super::extension::{DPP8_LANES, EXTENSION_SRC, dpp, marker, sdwa};
use super::form::HIGH_HALF;
use super::inst::Inst;
use super::layout::{Encoding, Layout, NO_SCALAR_ADDRESS, SEGMENTS};
use super::mods::{Cache, Dpp, Ext, Mods, Sdwa, Valu};
use super::op::{Flags, Format, Kind};
use super::operand::Operand;
use super::table::Op;
use super::target::{Generation, Isa};

/// An instruction's dwords.
#[derive(Clone, Copy, Debug)]
pub struct Encoded {
    dwords: [u32; 4],
    len: u8,
    /// Bits that found no field.
    lost: u32,
}

impl Encoded {
    #[inline]
    pub fn dwords(&self) -> &[u32] {
        &self.dwords[..usize::from(self.len)]
    }

    #[inline]
    pub(crate) fn append_to(&self, code: &mut Vec<u32>) {
        // A copy of fixed size is quicker than one of just the right size.
        let end = code.len() + usize::from(self.len);
        code.extend_from_slice(&self.dwords);
        code.truncate(end);
    }

    pub(super) fn is_exact(&self) -> bool {
        self.lost == 0
    }
}

impl Isa {
    /// Encodes an instruction in its shortest form. It must pass [`Isa::check`].
    #[inline]
    pub fn encode(self, inst: &Inst) -> Encoded {
        let generation = self.generation();
        let encoding = self.encoding(inst);
        let layout = encoding.layout(generation);
        let out = Encoded {
            dwords: [layout.tag.0.place(layout.tag.1), 0, 0, 0],
            len: layout.dwords,
            lost: 0,
        };
        let mut encoder = Encoder {
            inst,
            layout,
            generation,
            out,
        };
        let number = u32::from(self.target.number(inst.op) - encoding.vop3_base(generation));
        match encoding {
            Encoding::Vopd => encoder.dual(),
            Encoding::Image | Encoding::Sample => encoder.image(number),
            _ => encoder.put(layout.op, number),
        }
        match encoding {
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc | Encoding::Sopk | Encoding::Sopp => {
                encoder.scalar()
            }
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => encoder.short(),
            Encoding::Vop3 | Encoding::Vop3p | Encoding::InterpInRegister => encoder.long(),
            Encoding::Smem => encoder.smem(),
            Encoding::Ds => encoder.ds(),
            Encoding::Buffer => encoder.buffer(),
            Encoding::Flat => encoder.flat(),
            Encoding::Export => encoder.export(),
            Encoding::Interp | Encoding::ParamLoad => encoder.attribute(),
            Encoding::Vopd | Encoding::Image | Encoding::Sample => {}
        }
        if inst.has_literal() {
            encoder.append(inst.literal);
        }
        encoder.out
    }
}

/// gfx11 swaps the codes of M0 and the null register. This converts either way.
#[inline]
pub(super) fn hardware_code(code: u32, generation: Generation) -> u32 {
    let is_swapped = generation >= Generation::Gfx11 && code | 1 == u32::from(Operand::NULL.code());
    code ^ u32::from(is_swapped)
}

/// How many low bits of a descriptor's register number its field leaves out.
pub(super) fn descriptor_shift(field: Field) -> u32 {
    7u32.saturating_sub(field.width())
}

struct Encoder<'a> {
    inst: &'a Inst,
    layout: &'static Layout,
    generation: Generation,
    out: Encoded,
}

impl Encoder<'_> {
    #[inline]
    fn put(&mut self, field: Field, value: impl Into<u32>) {
        let value = value.into();
        self.out.lost |= value & !field.max();
        self.out.dwords[field.dword() % 4] |= field.place(value);
    }

    #[inline]
    fn append(&mut self, dword: u32) {
        self.out.dwords[usize::from(self.out.len) % 4] = dword;
        self.out.len += 1;
    }

    #[inline]
    fn code(&self, operand: Operand) -> u32 {
        hardware_code(operand.code().into(), self.generation)
    }

    /// A field that takes any operand code.
    #[inline]
    fn operand(&mut self, field: Field, operand: Operand) {
        if operand.is_some() {
            self.put(field, self.code(operand));
        }
    }

    /// A field that takes only VGPRs.
    #[inline]
    fn vgpr(&mut self, field: Field, operand: Operand) {
        if operand.is_some() {
            self.put(field, operand.code() ^ Operand::vgpr(0).code());
        }
    }

    fn descriptor(&mut self, field: Field, operand: Operand) {
        self.put(field, self.code(operand) >> descriptor_shift(field));
    }

    fn offset(&mut self) {
        self.put(
            self.layout.imm,
            self.inst.mods.memory().offset as u32 & self.layout.imm.max(),
        );
    }

    fn cache(&mut self, cache: Cache) {
        let layout = self.layout;
        let returns = matches!(self.inst.op.kind(), Kind::Atomic(_)) && self.inst.dst[0].is_some();
        self.put(
            if layout.hint.exists() {
                layout.hint
            } else {
                layout.glc
            },
            returns,
        );
        if !cache.is_empty() {
            self.put(layout.glc, cache.contains(Cache::GLC));
            self.put(layout.slc, cache.contains(Cache::SLC));
            self.put(layout.dlc, cache.contains(Cache::DLC));
            self.put(layout.scope, cache.scope());
            self.put(layout.hint, cache.hint());
        }
    }

    #[inline]
    fn scalar(&mut self) {
        let Self { inst, layout, .. } = *self;
        self.operand(layout.dst, inst.dst[0]);
        if inst.op != Op::s_setreg_imm32_b32 {
            self.operand(layout.src[0], inst.src[0]);
        }
        if layout.src[1].exists() {
            self.operand(layout.src[1], inst.src[inst.op.second_encoded()]);
        }
        self.put(layout.imm, inst.mods.imm());
    }

    #[inline]
    fn short(&mut self) {
        let Self { inst, layout, .. } = *self;
        let mods = inst.mods.valu();
        let half = |index: usize| u32::from(mods.opsel >> index & 1) * HIGH_HALF;
        if layout.dst.exists() && inst.dst[0].is_some() {
            self.put(
                layout.dst,
                self.code(inst.dst[0]) & layout.dst.max() | half(3),
            );
        }
        if layout.src[1].exists() {
            let second = inst.op.second_encoded();
            self.put(
                layout.src[1],
                self.code(inst.src[second]) & layout.src[1].max() | half(second),
            );
        }
        if inst.src[0].is_some() {
            self.first_operand(self.code(inst.src[0]) | half(0), mods);
        }
    }

    #[inline]
    fn long(&mut self) {
        let Self { inst, layout, .. } = *self;
        let info = inst.op.info();
        let mods = inst.mods.valu();
        if inst.dst[0].is_some() {
            self.put(layout.dst, self.code(inst.dst[0]) & layout.dst.max());
        }
        self.operand(layout.dst2, inst.dst[1]);
        for index in 1..inst.op.encoded_operands() {
            self.operand(layout.src[index], inst.src[index]);
        }
        if inst.src[0].is_some() {
            self.first_operand(
                self.code(inst.src[0]),
                Valu {
                    neg: 0,
                    abs: 0,
                    ..mods
                },
            );
        }
        if info.format == Format::Packed {
            let opsel_hi = mods.opsel_hi | inst.op.fixed_opsel_hi();
            self.put(layout.opsel_hi, opsel_hi & 3);
            self.put(layout.opsel_hi2, opsel_hi >> 2);
        } else {
            self.put(layout.opsel_hi, mods.opsel_hi);
        }
        if !matches!(inst.mods, Mods::None) {
            self.put(
                if info.dst.len() == 2 {
                    Field::ABSENT
                } else {
                    layout.abs
                },
                mods.abs,
            );
            self.put(layout.neg, mods.neg);
            self.put(layout.opsel, mods.opsel);
            self.put(layout.clamp, mods.clamp);
            self.put(layout.omod, mods.omod as u32);
        }
    }

    /// Puts the first operand in its field, or in an extension dword along with `mods`.
    #[inline]
    fn first_operand(&mut self, code: u32, mods: Valu) {
        let (marker, extension) = match mods.ext {
            Ext::None => return self.put(self.layout.src[0], code),
            Ext::Dpp(dpp) => (marker::DPP, dpp_dword(dpp, mods)),
            Ext::Dpp8(dpp) => {
                let [a, b, c] = dpp.lanes;
                let marker = if dpp.fetch_inactive {
                    marker::DPP8_FETCH_INACTIVE
                } else {
                    marker::DPP8
                };
                (marker, DPP8_LANES.place(u32::from_le_bytes([a, b, c, 0])))
            }
            Ext::Sdwa(sdwa) => (marker::SDWA, self.sdwa_dword(sdwa, mods)),
        };
        self.put(self.layout.src[0], marker);
        self.append(extension | EXTENSION_SRC.place(code));
    }

    fn sdwa_dword(&self, parts: Sdwa, mods: Valu) -> u32 {
        let inst = self.inst;
        let is_cmpx = inst.op.has(Flags::WRITES_EXEC) && self.generation >= Generation::Gfx10;
        let is_implicit = inst.dst[0] == Operand::VCC || is_cmpx;
        let mut dword = sdwa::CLAMP.place(mods.clamp.into());
        if self.layout.dst.exists() {
            dword |= sdwa::DST.place(parts.dst as u32) | sdwa::UNUSED.place(parts.unused as u32);
            dword |= sdwa::OMOD.place(mods.omod as u32);
        } else if !is_implicit {
            dword |= sdwa::HAS_MASK.place(1) | sdwa::MASK.place(self.code(inst.dst[0]));
        }
        for index in 0..inst.op.info().src.len().min(2) {
            dword |= sdwa::SRC[index].place(parts.src[index] as u32)
                | sdwa::SIGN_EXTEND[index].place((parts.sign_extend >> index).into())
                | sdwa::NEG[index].place((mods.neg >> index).into())
                | sdwa::ABS[index].place((mods.abs >> index).into())
                | sdwa::IS_SCALAR[index].place((!inst.src[index].is_vgpr()).into());
        }
        dword
    }

    fn dual(&mut self) {
        let Self { inst, layout, .. } = *self;
        let Mods::Dual(ops) = inst.mods else {
            return self.put(Field::ABSENT, true);
        };
        for (half, op) in ops.into_iter().enumerate() {
            self.put(
                [layout.op, layout.op2][half],
                op.dual_number().unwrap_or(u32::MAX),
            );
            self.operand(layout.src[2 * half], inst.src[3 * half]);
            self.vgpr(
                layout.src[2 * half + 1],
                inst.src[3 * half + op.second_encoded()],
            );
        }
        self.vgpr(layout.dst, inst.dst[0]);
        // The second result's low bit is the opposite of the first's.
        self.put(
            layout.dst2,
            (inst.dst[1].code() ^ Operand::vgpr(0).code()) >> 1,
        );
    }

    fn smem(&mut self) {
        let Self { inst, layout, .. } = *self;
        if !inst.dst[0].is_some() {
            return;
        }
        let (register, memory) = (inst.src[1], inst.mods.memory());
        self.operand(layout.dst, inst.dst[0]);
        self.descriptor(layout.src[0], inst.src[0]);
        self.cache(memory.cache);
        if !layout.has_imm.exists() {
            self.operand(
                layout.src[1],
                if register.is_some() {
                    register
                } else {
                    Operand::NULL
                },
            );
        } else if register.is_some() && memory.offset == 0 {
            self.operand(layout.imm, register);
        } else {
            self.put(layout.has_imm, true);
            self.put(layout.has_register, register.is_some());
            self.operand(layout.src[1], register);
        }
        self.offset();
    }

    fn ds(&mut self) {
        let Self { inst, layout, .. } = *self;
        self.vgpr(layout.dst, inst.dst[0]);
        for index in 0..3 {
            self.vgpr(layout.src[index], inst.src[index]);
        }
        self.offset();
    }

    fn buffer(&mut self) {
        let Self { inst, layout, .. } = *self;
        if inst.op.kind() == Kind::Plain {
            return;
        }
        let memory = inst.mods.memory();
        let zero = if self.generation == Generation::Gfx12 {
            Operand::NULL
        } else {
            Operand::ZERO
        };
        let has_register = inst.src[2].is_some() && inst.src[2] != Operand::ZERO;
        self.vgpr(layout.dst, inst.dst[0]);
        self.descriptor(layout.src[0], inst.src[0]);
        self.vgpr(layout.src[1], inst.src[1]);
        self.operand(layout.src[2], if has_register { inst.src[2] } else { zero });
        self.vgpr(layout.src[3], inst.src[3]);
        self.put(layout.offen, memory.offen);
        self.put(layout.idxen, memory.idxen);
        self.put(layout.one, layout.one.exists());
        self.cache(memory.cache);
        self.offset();
    }

    fn flat(&mut self) {
        let Self {
            inst,
            layout,
            generation,
            ..
        } = *self;
        let format = inst.op.format();
        let is_scratch = format == Format::Scratch;
        self.put(
            layout.segment,
            SEGMENTS
                .iter()
                .position(|&segment| segment == format)
                .unwrap_or(0) as u32,
        );
        self.vgpr(layout.dst, inst.dst[0]);
        self.vgpr(layout.src[0], inst.src[0]);
        self.vgpr(layout.src[2], inst.src[2]);
        let scalar = match generation {
            _ if inst.src[1].is_some() => self.code(inst.src[1]),
            Generation::Gfx8 | Generation::Gfx9 if format == Format::Flat => 0,
            Generation::Gfx8 | Generation::Gfx9 => NO_SCALAR_ADDRESS,
            Generation::Gfx10_3 if is_scratch && !inst.src[0].is_some() => NO_SCALAR_ADDRESS,
            _ => self.code(Operand::NULL),
        };
        self.put(layout.src[1], scalar);
        self.put(
            layout.has_register,
            layout.has_register.exists() && is_scratch && inst.src[0].is_some(),
        );
        self.cache(inst.mods.memory().cache);
        self.offset();
    }

    fn image(&mut self, number: u32) {
        let Self { inst, layout, .. } = *self;
        let image = inst.mods.image();
        self.put(layout.op, number & layout.op.max());
        self.put(layout.op2, number >> layout.op.width());
        self.vgpr(layout.dst, inst.dst[0]);
        self.descriptor(layout.src[0], inst.src[0]);
        if inst.op.has(Flags::SAMPLER) {
            self.descriptor(layout.src[1], inst.src[1]);
        } else {
            self.vgpr(layout.dst, inst.src[1]);
        }

        let is_scattered = inst.src[3].is_some() && self.generation != Generation::Gfx12;
        self.put(layout.scattered, is_scattered);
        self.out.len += u8::from(is_scattered);
        let named = if self.out.len == 3 {
            inst.image_addresses().into()
        } else {
            1
        };
        let mut address = inst.src[2];
        for (&field, &operand) in layout.src.iter().zip(&inst.src).skip(2).take(named) {
            address = if operand.is_some() {
                operand
            } else {
                address.offset(1)
            };
            self.vgpr(field, if field.exists() { address } else { operand });
        }

        self.put(layout.channels, image.channels);
        self.put(layout.dim, image.dim as u32 & layout.dim.max());
        self.put(
            layout.layered,
            image.dim.has_layers() && layout.layered.exists(),
        );
        self.put(
            layout.unnormalized,
            image.unnormalized && layout.unnormalized.exists(),
        );
        self.put(layout.d16, image.d16);
        self.cache(image.cache);
    }

    fn export(&mut self) {
        let Self { inst, layout, .. } = *self;
        let export = inst.mods.export();
        for index in 0..4 {
            self.vgpr(layout.src[index], inst.src[index]);
        }
        self.put(layout.channels, export.channels);
        self.put(layout.target, export.target);
        self.put(layout.compressed, export.compressed);
        self.put(layout.done, export.done);
        self.put(layout.valid_mask, export.valid_mask);
    }

    fn attribute(&mut self) {
        let Self { inst, layout, .. } = *self;
        let attribute = inst.mods.attribute();
        self.vgpr(layout.dst, inst.dst[0]);
        self.vgpr(layout.src[0], inst.src[0]);
        self.put(layout.src[0], attribute.vertex);
        self.put(layout.attribute, attribute.index);
        self.put(layout.channels, attribute.channel);
        self.put(layout.wait, attribute.wait_valu);
        self.put(layout.skip_memory_wait, attribute.skip_memory_wait);
    }
}

fn dpp_dword(lanes: Dpp, mods: Valu) -> u32 {
    let signs = [0, 1].map(|at| {
        dpp::NEG[at].place((mods.neg >> at).into()) | dpp::ABS[at].place((mods.abs >> at).into())
    });
    dpp::PATTERN.place(lanes.pattern.code())
        | dpp::FETCH_INACTIVE.place(lanes.fetch_inactive.into())
        | dpp::BOUND_CTRL.place(lanes.bound_ctrl.into())
        | dpp::BANK_MASK.place(lanes.bank_mask.into())
        | dpp::ROW_MASK.place(lanes.row_mask.into())
        | signs[0]
        | signs[1]
}
