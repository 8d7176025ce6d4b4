//! Dwords to instructions.

use super::bits::Field;
use super::encode::{descriptor_shift, hardware_code};
use super::extension::{DPP8_LANES, EXTENSION_SRC, dpp, marker, sdwa};
use super::form::HIGH_HALF;
use super::inst::Inst;
use super::layout::{Encoding, Layout, NO_SCALAR_ADDRESS, SEGMENTS};
use super::mods::*;
use super::op::{Flags, Format, Kind, Type};
use super::operand::Operand;
use super::table::Op;
use super::target::{Generation, Isa};

/// Why dwords are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("{0:#010x} begins no known instruction")]
    Unknown(u32),
}

impl Isa {
    /// Decodes the instruction that `code` begins with, and tells how many dwords it has.
    pub fn decode(self, code: &[u32]) -> Result<(Inst, usize), DecodeError> {
        let unknown = DecodeError::Unknown(*code.first().ok_or(DecodeError::Truncated)?);
        let generation = self.generation();
        let matches = |encoding: &Encoding| {
            let layout = encoding.layout(generation);
            layout.dwords != 0 && layout.tag.0.get(code) == layout.tag.1
        };
        let encoding = Encoding::ALL.iter().copied().find(matches).ok_or(unknown)?;
        let layout = encoding.layout(generation);
        let mut decoder = Decoder {
            isa: self,
            layout,
            dwords: std::array::from_fn(|at| code.get(at).copied().unwrap_or(0)),
            len: layout.dwords.into(),
            inst: Inst::new(Op::v_dual, &[], &[]),
        };
        decoder.run(encoding).ok_or(unknown)?;
        if decoder.len > code.len() {
            Err(DecodeError::Truncated)
        } else {
            Ok((decoder.inst, decoder.len))
        }
    }
}

struct Decoder {
    isa: Isa,
    layout: &'static Layout,
    dwords: [u32; 5],
    len: usize,
    inst: Inst,
}

impl Decoder {
    fn run(&mut self, encoding: Encoding) -> Option<()> {
        if encoding != Encoding::Vopd {
            self.inst.op = self.opcode(encoding)?;
        }
        match encoding {
            Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc | Encoding::Sopk | Encoding::Sopp => {
                self.scalar()
            }
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => self.short()?,
            Encoding::Vop3 | Encoding::Vop3p | Encoding::InterpInRegister => self.long()?,
            Encoding::Vopd => self.dual()?,
            Encoding::Smem => self.smem(),
            Encoding::Ds => self.ds(),
            Encoding::Buffer => self.buffer(),
            Encoding::Flat => self.flat(),
            Encoding::Image | Encoding::Sample => self.image()?,
            Encoding::Export => self.export(),
            Encoding::Interp | Encoding::ParamLoad => self.attribute(),
        }
        fill_implied(&mut self.inst);
        if self.inst.has_literal() {
            self.inst.literal = self.take();
        }
        Some(())
    }

    fn opcode(&self, encoding: Encoding) -> Option<Op> {
        let layout = self.layout;
        let format = match encoding {
            Encoding::Sop1 => Format::Sop1,
            Encoding::Sop2 => Format::Sop2,
            Encoding::Sopc => Format::Sopc,
            Encoding::Sopk => Format::Sopk,
            Encoding::Sopp => Format::Sopp,
            Encoding::Smem => Format::Smem,
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc | Encoding::Vop3 => Format::Valu,
            Encoding::Vop3p => Format::Packed,
            Encoding::Vopd => Format::Dual,
            Encoding::Interp => Format::Interp,
            Encoding::InterpInRegister => Format::InterpInRegister,
            Encoding::ParamLoad => Format::ParamLoad,
            Encoding::Ds => Format::Ds,
            Encoding::Buffer => Format::Buffer,
            Encoding::Image | Encoding::Sample => Format::Image,
            Encoding::Flat => *SEGMENTS.get(self.get(layout.segment) as usize)?,
            Encoding::Export => Format::Export,
        };
        let number = self.get(layout.op) | self.get(layout.op2) << layout.op.width();
        let number = number as u16 + encoding.vop3_base(self.isa.generation());
        Op::of_format(format)
            .iter()
            .copied()
            .find(|&op| self.isa.target.number(op) == number)
    }

    fn get(&self, field: Field) -> u32 {
        field.get(&self.dwords)
    }

    fn byte(&self, field: Field) -> u8 {
        self.get(field) as u8
    }

    fn flag(&self, field: Field) -> bool {
        field.is_set(&self.dwords)
    }

    /// The dword after those read so far.
    fn take(&mut self) -> u32 {
        self.len += 1;
        self.dwords[self.len - 1]
    }

    fn named(&self, code: u32) -> Operand {
        Operand::from_code(hardware_code(code, self.isa.generation()) as u16)
    }

    fn operand(&self, field: Field) -> Operand {
        self.named(self.get(field))
    }

    /// An operand for which null or zero means none.
    fn optional(&self, field: Field) -> Operand {
        Some(self.operand(field))
            .filter(|&it| it != Operand::NULL && it != Operand::ZERO)
            .unwrap_or(Operand::NONE)
    }

    fn vgpr(&self, field: Field) -> Operand {
        Operand::vgpr(self.get(field) as u16)
    }

    fn descriptor(&self, field: Field) -> Operand {
        self.named(self.get(field) << descriptor_shift(field))
    }

    fn vector_result(&self) -> Operand {
        let op = self.inst.op;
        match op.info().dst.first() {
            None => Operand::NONE,
            Some(Type::Mask) if !self.layout.dst.exists() => self.isa.implicit_mask(op),
            Some(Type::Mask) if op.has(Flags::WRITES_EXEC) && self.isa.is_rdna() => Operand::EXEC,
            Some(&ty) if ty == Type::Mask || op.has(Flags::SCALAR_RESULT) => {
                self.operand(self.layout.dst)
            }
            Some(_) => self.vgpr(self.layout.dst),
        }
    }

    /// Reads a memory instruction's cache policy and its result, which for atomics depends on that.
    fn result_and_cache(&mut self) -> Cache {
        let layout = self.layout;
        let (mut glc, mut hint) = (self.flag(layout.glc), self.byte(layout.hint));
        let mut returns = !self.inst.op.info().dst.is_empty();
        if matches!(self.inst.op.kind(), Kind::Atomic(_)) {
            returns = std::mem::take(&mut glc) || hint & 1 != 0;
            hint &= !1;
        }
        if returns {
            self.inst.dst[0] = self.vgpr(layout.dst);
        }
        let mut cache = Cache::gfx12(self.byte(layout.scope), hint);
        cache.set(Cache::GLC, glc);
        cache.set(Cache::SLC, self.flag(layout.slc));
        cache.set(Cache::DLC, self.flag(layout.dlc));
        cache
    }

    fn scalar(&mut self) {
        let (layout, op) = (self.layout, self.inst.op);
        if !op.info().dst.is_empty() {
            self.inst.dst[0] = self.operand(layout.dst);
        }
        if op.encoded_operands() > 0 {
            self.inst.src[0] = self.operand(layout.src[0]);
        }
        if layout.src[1].exists() {
            self.inst.src[op.second_encoded()] = self.operand(layout.src[1]);
        }
        if layout.imm.exists() && !op.has(Flags::NO_IMMEDIATE) {
            self.inst.mods = Mods::Imm(self.get(layout.imm) as u16);
        }
    }

    fn short(&mut self) -> Option<()> {
        let (layout, op) = (self.layout, self.inst.op);
        let info = op.info();
        self.inst.dst[0] = self.vector_result();
        if info.dst.get(1) == Some(&Type::Mask) {
            self.inst.dst[1] = Operand::VCC;
        }
        if layout.src[1].exists() {
            self.inst.src[op.second_encoded()] = self.vgpr(layout.src[1]);
        }
        let mut mods = self.first_operand(Valu::PLAIN)?;
        if self.isa.generation() >= Generation::Gfx11 {
            let operands = info.src.iter().zip(&mut self.inst.src).zip([1, 2, 4]);
            let result_bits = if op.has(Flags::TIED) {
                Valu::RESULT_HIGH | 4
            } else {
                Valu::RESULT_HIGH
            };
            for ((ty, operand), bit) in
                operands.chain(info.dst.iter().zip(&mut self.inst.dst).zip([result_bits]))
            {
                let low = operand
                    .vgpr_index()
                    .and_then(|index| index.checked_sub(HIGH_HALF as u16));
                if let Some(low) = low.filter(|_| ty.is_16_bit()) {
                    *operand = Operand::vgpr(low);
                    mods.opsel |= bit;
                }
            }
        }
        self.inst.mods = mods.into();
        Some(())
    }

    fn long(&mut self) -> Option<()> {
        let (layout, op) = (self.layout, self.inst.op);
        let has_carry = op.info().dst.len() == 2;
        self.inst.dst = [
            self.vector_result(),
            if has_carry {
                self.operand(layout.dst2)
            } else {
                Operand::NONE
            },
        ];
        for index in 1..op.encoded_operands() {
            self.inst.src[index] = self.operand(layout.src[index]);
        }
        let mods = Valu {
            neg: self.byte(layout.neg),
            abs: if has_carry { 0 } else { self.byte(layout.abs) },
            opsel: if has_carry {
                0
            } else {
                self.byte(layout.opsel)
            },
            opsel_hi: self.byte(layout.opsel_hi) | self.byte(layout.opsel_hi2) << 2,
            clamp: self.flag(layout.clamp),
            omod: OMODS[self.get(layout.omod) as usize],
            ext: Ext::None,
        };
        self.inst.mods = self.first_operand(mods)?.into();
        Some(())
    }

    /// Reads the first operand, and adds to `mods` the extension dword that it may announce.
    fn first_operand(&mut self, mut mods: Valu) -> Option<Valu> {
        let code = self.get(self.layout.src[0]);
        if self.inst.op.info().src.is_empty() {
            return Some(mods);
        }
        if !matches!(
            code,
            marker::DPP | marker::DPP8 | marker::DPP8_FETCH_INACTIVE | marker::SDWA
        ) {
            self.inst.src[0] = self.named(code);
            return Some(mods);
        }
        let dword = &[self.take()];
        let pair = |fields: [Field; 2]| (fields[0].get(dword) | fields[1].get(dword) << 1) as u8;
        self.inst.src[0] = Operand::vgpr(EXTENSION_SRC.get(dword) as u16);
        mods.ext = match code {
            marker::DPP => {
                mods.neg |= pair(dpp::NEG);
                mods.abs |= pair(dpp::ABS);
                Ext::Dpp(Dpp {
                    pattern: DppPattern::from_code(dpp::PATTERN.get(dword))?,
                    row_mask: dpp::ROW_MASK.get(dword) as u8,
                    bank_mask: dpp::BANK_MASK.get(dword) as u8,
                    bound_ctrl: dpp::BOUND_CTRL.is_set(dword),
                    fetch_inactive: dpp::FETCH_INACTIVE.is_set(dword),
                })
            }
            marker::SDWA => {
                mods.neg = pair(sdwa::NEG);
                mods.abs = pair(sdwa::ABS);
                Ext::Sdwa(Sdwa {
                    sign_extend: pair(sdwa::SIGN_EXTEND),
                    ..self.sdwa(dword, &mut mods)?
                })
            }
            _ => {
                let [a, b, c, _] = DPP8_LANES.get(dword).to_le_bytes();
                Ext::Dpp8(Dpp8 {
                    lanes: [a, b, c],
                    fetch_inactive: code == marker::DPP8_FETCH_INACTIVE,
                })
            }
        };
        Some(mods)
    }

    fn sdwa(&mut self, dword: &[u32], mods: &mut Valu) -> Option<Sdwa> {
        use Part::*;
        let part = |field: Field| {
            [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword]
                .get(field.get(dword) as usize)
                .copied()
        };
        let mut parts = Sdwa::default();
        for index in 0..self.inst.op.info().src.len().min(2) {
            parts.src[index] = part(sdwa::SRC[index])?;
            if sdwa::IS_SCALAR[index].is_set(dword) {
                self.inst.src[index] = self.named(self.inst.src[index].vgpr_index()?.into());
            }
        }
        if self.layout.dst.exists() {
            parts.dst = part(sdwa::DST)?;
            parts.unused = *[Unused::Zero, Unused::SignExtend, Unused::Preserve]
                .get(sdwa::UNUSED.get(dword) as usize)?;
            mods.clamp = sdwa::CLAMP.is_set(dword);
            mods.omod = OMODS[sdwa::OMOD.get(dword) as usize];
        } else if sdwa::HAS_MASK.is_set(dword) {
            self.inst.dst[0] = self.named(sdwa::MASK.get(dword));
        }
        Some(parts)
    }

    fn dual(&mut self) -> Option<()> {
        let layout = self.layout;
        let first = self.get(layout.dst);
        let results = [first, self.get(layout.dst2) << 1 | !first & 1];
        let [x, y] = [0, 1].map(|half| {
            let op = Op::from_dual_number(self.get([layout.op, layout.op2][half]))?;
            let mut inst = Inst::new(
                op,
                &[Operand::vgpr(results[half] as u16)],
                &[self.operand(layout.src[2 * half])],
            );
            if op != Op::v_mov_b32 {
                inst.src[op.second_encoded()] = self.vgpr(layout.src[2 * half + 1]);
            }
            fill_implied(&mut inst);
            Some(inst)
        });
        self.inst = Inst::dual(&x?, &y?);
        Some(())
    }

    fn smem(&mut self) {
        let layout = self.layout;
        if self.inst.op.kind() == Kind::Plain {
            return;
        }
        let mut memory = Memory {
            cache: self.result_and_cache(),
            ..Memory::default()
        };
        self.inst.dst[0] = self.operand(layout.dst);
        self.inst.src[0] = self.descriptor(layout.src[0]);
        if layout.has_imm.exists() && !self.flag(layout.has_imm) {
            self.inst.src[1] = self.named(self.get(layout.imm) & layout.src[1].max());
        } else if self.isa.generation() == Generation::Gfx8 {
            memory.offset = self.get(layout.imm) as i32;
        } else {
            memory.offset = layout.imm.get_signed(&self.dwords);
        }
        if !layout.has_imm.exists() || self.flag(layout.has_register) {
            self.inst.src[1] = self.optional(layout.src[1]);
        }
        self.inst.mods = memory.into();
    }

    fn ds(&mut self) {
        self.inst.dst[0] = self.vector_result();
        for index in 0..self.inst.op.info().src.len() {
            self.inst.src[index] = self.vgpr(self.layout.src[index]);
        }
        self.inst.mods = Memory::at(self.get(self.layout.imm) as i32).into();
    }

    fn buffer(&mut self) {
        let layout = self.layout;
        let operands = self.inst.op.info().src.len();
        if operands == 0 {
            return;
        }
        let (offen, idxen) = (self.flag(layout.offen), self.flag(layout.idxen));
        self.inst.src[0] = self.descriptor(layout.src[0]);
        if offen || idxen {
            self.inst.src[1] = self.vgpr(layout.src[1]);
        }
        self.inst.src[2] = self.optional(layout.src[2]);
        if operands > 3 {
            self.inst.src[3] = self.vgpr(layout.src[3]);
        }
        let cache = self.result_and_cache();
        self.inst.mods = Memory {
            offset: self.get(layout.imm) as i32,
            cache,
            offen,
            idxen,
        }
        .into();
    }

    fn flat(&mut self) {
        let layout = self.layout;
        let info = self.inst.op.info();
        let is_off = self.get(layout.src[1]) == NO_SCALAR_ADDRESS;
        if info.format != Format::Flat && !is_off {
            self.inst.src[1] = self.optional(layout.src[1]);
        }
        let has_vector = match info.format {
            Format::Scratch if layout.has_register.exists() => self.flag(layout.has_register),
            Format::Scratch => !(self.inst.src[1].is_some() || is_off && self.isa.is_rdna()),
            _ => !info.src.is_empty(),
        };
        if has_vector {
            self.inst.src[0] = self.vgpr(layout.src[0]);
        }
        if info.src.len() > 2 {
            self.inst.src[2] = self.vgpr(layout.src[2]);
        }
        let cache = self.result_and_cache();
        self.inst.mods = Memory {
            cache,
            ..Memory::at(layout.imm.get_signed(&self.dwords))
        }
        .into();
    }

    fn image(&mut self) -> Option<()> {
        let (layout, op) = (self.layout, self.inst.op);
        let image = Image {
            dim: if self.flag(layout.layered) {
                Dim::D1Array
            } else {
                Dim::ALL[self.get(layout.dim) as usize]
            },
            channels: self.byte(layout.channels),
            unnormalized: self.flag(layout.unnormalized),
            d16: self.flag(layout.d16),
            cache: self.result_and_cache(),
        };
        self.inst.mods = image.into();
        self.inst.src[0] = self.descriptor(layout.src[0]);
        if op.has(Flags::SAMPLER) {
            self.inst.src[1] = self.descriptor(layout.src[1]);
        } else if matches!(op.kind(), Kind::Store(_) | Kind::Atomic(_)) {
            self.inst.src[1] = self.vgpr(layout.dst);
        }
        self.len += self.get(layout.scattered) as usize;
        let named = if self.len == 3 {
            self.inst.image_addresses().into()
        } else {
            1
        };
        for index in (2..layout.src.len())
            .take(named)
            .filter(|&index| layout.src[index].exists())
        {
            self.inst.src[index] = self.vgpr(layout.src[index]);
        }
        (self.len <= 3).then_some(())
    }

    fn export(&mut self) {
        let layout = self.layout;
        let export = Export {
            target: self.byte(layout.target),
            channels: self.byte(layout.channels),
            compressed: self.flag(layout.compressed),
            done: self.flag(layout.done),
            valid_mask: self.flag(layout.valid_mask),
        };
        for index in (0..4).filter(|&index| export.uses(index)) {
            self.inst.src[index] = self.vgpr(layout.src[index]);
        }
        self.inst.mods = export.into();
    }

    fn attribute(&mut self) {
        let (layout, op) = (self.layout, self.inst.op);
        let is_move = op == Op::v_interp_mov_f32;
        self.inst.dst[0] = self.vgpr(layout.dst);
        if layout.src[0].exists() && !is_move {
            self.inst.src[0] = self.vgpr(layout.src[0]);
        }
        self.inst.mods = Mods::from(Attribute {
            index: self.byte(layout.attribute),
            channel: self.byte(layout.channels),
            vertex: if is_move { self.byte(layout.src[0]) } else { 0 },
            wait_valu: self.byte(layout.wait),
            skip_memory_wait: self.flag(layout.skip_memory_wait),
        });
    }
}

const OMODS: [Omod; 4] = [Omod::None, Omod::Mul2, Omod::Mul4, Omod::Div2];

/// Fills in the operands that have no field.
fn fill_implied(inst: &mut Inst) {
    let info = inst.op.info();
    if inst.op.has(Flags::TIED) {
        inst.src[info.src.len() - 1] = inst.dst[0];
    } else if let Some(index) = inst.op.embedded_literal() {
        inst.src[index] = Operand::LITERAL;
    } else if matches!(inst.op, Op::v_swap_b32 | Op::v_swap_b16) {
        (inst.dst[1], inst.src[1]) = (inst.src[0], inst.dst[0]);
    } else if info.src.get(2) == Some(&Type::Mask) && !inst.src[2].is_some() {
        inst.src[2] = Operand::VCC;
    }
}
