//! Chooses the shortest encoding that an instruction fits, and the fields that its operands go in.

use super::inst::Inst;
use super::layout::Encoding;
use super::mods::{Ext, Mods, Omod};
use super::op::{Flags, Format, Type};
use super::operand::Operand;
use super::table::Op;
use super::target::{Generation, Isa};

/// In gfx11's short encodings, this bit of a 16-bit operand's VGPR number picks the high half.
pub(super) const HIGH_HALF: u32 = 0x80;

impl Isa {
    #[inline]
    pub(super) fn encoding(self, inst: &Inst) -> Encoding {
        match inst.op.format() {
            Format::Valu => self.short_encoding(inst).unwrap_or(Encoding::Vop3),
            Format::Sop1 => Encoding::Sop1,
            Format::Sop2 => Encoding::Sop2,
            Format::Sopc => Encoding::Sopc,
            Format::Sopk => Encoding::Sopk,
            Format::Sopp | Format::Pseudo => Encoding::Sopp,
            Format::Smem => Encoding::Smem,
            Format::Packed => Encoding::Vop3p,
            Format::Interp => Encoding::Interp,
            Format::InterpInRegister => Encoding::InterpInRegister,
            Format::ParamLoad => Encoding::ParamLoad,
            Format::Ds => Encoding::Ds,
            Format::Buffer => Encoding::Buffer,
            Format::Image
                if self.generation() == Generation::Gfx12 && inst.op.has(Flags::SAMPLER) =>
            {
                Encoding::Sample
            }
            Format::Image => Encoding::Image,
            Format::Flat | Format::Global | Format::Scratch => Encoding::Flat,
            Format::Export => Encoding::Export,
            Format::Dual => Encoding::Vopd,
        }
    }

    /// Whether a [`Format::Valu`] instruction fits VOP1, VOP2 or VOPC.
    #[inline]
    pub fn is_short(self, inst: &Inst) -> bool {
        self.short_encoding(inst).is_some()
    }

    #[inline]
    fn short_encoding(self, inst: &Inst) -> Option<Encoding> {
        let generation = self.generation();
        let info = inst.op.info();
        let encoding = Encoding::shortest(self.target.number(inst.op), generation);
        let mods = inst.mods.valu();
        let is_sdwa = matches!(mods.ext, Ext::Sdwa(_));
        let is_wide_sdwa = is_sdwa && generation > Generation::Gfx8;
        let has_vgpr = inst.src[inst.op.second_encoded()].is_vgpr() || is_wide_sdwa;
        let operands_fit = match encoding {
            Encoding::Vop1 => true,
            Encoding::Vopc => {
                has_vgpr && (inst.dst[0] == self.implicit_mask(inst.op) || is_wide_sdwa)
            }
            Encoding::Vop2 => {
                has_vgpr
                    && (info.dst.len() == 1 || inst.dst[1] == Operand::VCC)
                    && (!inst.op.reads_mask() || inst.src[2] == Operand::VCC)
            }
            _ => false,
        };
        if !operands_fit {
            return None;
        }
        let is_true16 = generation >= Generation::Gfx11;
        let halves = if is_true16 {
            half_operands(inst)
        } else {
            Some(0)
        };
        let mods_fit = matches!(inst.mods, Mods::None)
            || is_sdwa
            || !mods.clamp
                && mods.omod == Omod::None
                && mods.neg | mods.abs
                    <= if matches!(mods.ext, Ext::Dpp(_)) {
                        0b11
                    } else {
                        0
                    }
                && halves.is_some_and(|halves| mods.opsel & !halves == 0)
                && (!inst.op.has(Flags::TIED) || mods.opsel >> 2 & 1 == mods.opsel >> 3);
        (mods_fit && halves.is_some()).then_some(encoding)
    }

    /// Where a comparison's short encoding puts its result.
    pub(super) fn implicit_mask(self, op: Op) -> Operand {
        if op.has(Flags::WRITES_EXEC) && self.is_rdna() {
            Operand::EXEC
        } else {
            Operand::VCC
        }
    }
}

/// The `opsel` bits of 16-bit VGPR operands, unless one is too high for a short encoding to name.
#[inline]
fn half_operands(inst: &Inst) -> Option<u8> {
    let all = inst.op.info().shape.halves;
    if all == 0 {
        return Some(0);
    }
    let mut halves = 0;
    for (at, operand) in [inst.src[0], inst.src[1], inst.src[2], inst.dst[0]]
        .into_iter()
        .enumerate()
    {
        if all >> at & 1 != 0 && operand.is_vgpr() {
            halves |= (operand < Operand::vgpr(HIGH_HALF as u16)).then_some(1 << at)?;
        }
    }
    Some(halves)
}

impl Op {
    /// The operand that VOP2, VOPC, VOPD and SOP2 keep in their second field.
    #[inline]
    pub(super) fn second_encoded(self) -> usize {
        if self.embedded_literal() == Some(1) {
            2
        } else {
            1
        }
    }

    /// How many operands have a field in a long encoding.
    #[inline]
    pub(super) fn encoded_operands(self) -> usize {
        self.info().src.len() - usize::from(self.has(Flags::TIED))
    }

    /// The bits of `opsel_hi` that select nothing, and are encoded as ones.
    pub(super) fn fixed_opsel_hi(self) -> u8 {
        match self.info().src {
            [Type::B32, ..] => 0b111,
            [_, _] => 0b100,
            _ => 0,
        }
    }
}
