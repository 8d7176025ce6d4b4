//! Vector ALU instructions and their modifiers.

use std::fmt::Result;

use super::Printer;
use crate::isa::{DppPattern, Ext, Format, Generation, Op, Part, Type};

impl Printer<'_, '_> {
    pub(super) fn dual(&mut self) -> Result {
        for (inst, joint) in self.inst.halves().iter().flatten().zip(["", " :: "]) {
            write!(
                self.out,
                "{joint}v_dual{}",
                &inst.op.mnemonic(self.isa.generation())[1..]
            )?;
            let mut half = Printer {
                isa: self.isa,
                inst,
                out: self.out,
                separator: " ",
            };
            half.result(0)?;
            let count = if inst.op == Op::v_cndmask_b32 {
                2
            } else {
                inst.op.encoded_operands()
            };
            (0..count).try_for_each(|index| half.operand(index))?;
        }
        Ok(())
    }

    pub(super) fn vector(&mut self) -> Result {
        let Self { inst, isa, .. } = *self;
        let (op, mods) = (inst.op, inst.mods.valu());
        let is_long = op.format() != Format::Valu || !isa.is_short(inst);
        self.out.write_str(match mods.ext {
            Ext::None if is_long && isa.has_short_form(op) => "_e64",
            Ext::None => "",
            Ext::Sdwa(_) => "_sdwa",
            _ if is_long => "_e64_dpp",
            _ => "_dpp",
        })?;
        self.operands()?;
        let count = op.info().src.len();
        let names_halves = isa.generation() >= Generation::Gfx11 && op.format() == Format::Valu;
        if op.format() == Format::Packed {
            self.mask("op_sel", mods.opsel, 0, count)?;
            self.mask(
                "op_sel_hi",
                mods.opsel_hi | op.fixed_opsel_hi(),
                if op.is_mix() { 0 } else { 0b111 },
                count,
            )?;
            if !op.is_mix() {
                self.mask("neg_lo", mods.neg, 0, count)?;
                self.mask("neg_hi", mods.abs, 0, count)?;
            }
        } else if op.is_permlane() {
            self.mask("op_sel", mods.opsel, 0, 2)?;
        } else if is_long && (!names_halves || mods.opsel & self.scalars() != 0) {
            self.mask(
                "op_sel",
                mods.opsel & 7 | mods.opsel >> 3 << count,
                0,
                count + 1,
            )?;
        }
        self.flag(mods.clamp, "clamp")?;
        self.out
            .write_str(["", " mul:2", " mul:4", " div:2"][mods.omod as usize])?;
        self.flag(
            op.format() == Format::InterpInRegister,
            format_args!("wait_exp:{}", mods.opsel_hi),
        )?;
        self.extension(mods.ext)
    }

    /// A bit for each of the first three operands that is not a VGPR.
    fn scalars(&self) -> u8 {
        (0..3)
            .map(|at| u8::from(self.inst.src[at].is_some() && !self.inst.src[at].is_vgpr()) << at)
            .sum()
    }

    fn extension(&mut self, ext: Ext) -> Result {
        match ext {
            Ext::None => Ok(()),
            Ext::Dpp(dpp) => {
                self.pattern(dpp.pattern)?;
                write!(
                    self.out,
                    " row_mask:{:#x} bank_mask:{:#x}",
                    dpp.row_mask, dpp.bank_mask
                )?;
                self.flag(dpp.bound_ctrl, "bound_ctrl:1")?;
                self.flag(dpp.fetch_inactive, "fi:1")
            }
            Ext::Dpp8(dpp) => {
                self.bit_list("dpp8", (0..8).map(|lane| dpp.source(lane)))?;
                self.flag(dpp.fetch_inactive, "fi:1")
            }
            Ext::Sdwa(sdwa) => {
                let info = self.inst.op.info();
                let name = |part: Part| {
                    [
                        "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD",
                    ][part as usize]
                };
                let unused = ["PAD", "SEXT", "PRESERVE"][sdwa.unused as usize];
                let has_vector_result = info.dst.first() != Some(&Type::Mask);
                self.flag(
                    has_vector_result,
                    format_args!("dst_sel:{} dst_unused:UNUSED_{unused}", name(sdwa.dst)),
                )?;
                (0..info.src.len().min(2))
                    .try_for_each(|at| write!(self.out, " src{at}_sel:{}", name(sdwa.src[at])))
            }
        }
    }

    fn pattern(&mut self, pattern: DppPattern) -> Result {
        let (name, count) = match pattern {
            DppPattern::QuadPerm(lanes) => {
                return self.bit_list(
                    "quad_perm",
                    (0..4).map(|at| u32::from(lanes >> (2 * at) & 3)),
                );
            }
            DppPattern::RowMirror => return self.flag(true, "row_mirror"),
            DppPattern::RowHalfMirror => return self.flag(true, "row_half_mirror"),
            DppPattern::RowShiftLeft(count) => ("row_shl", count),
            DppPattern::RowShiftRight(count) => ("row_shr", count),
            DppPattern::RowRotateRight(count) => ("row_ror", count),
            DppPattern::RowShare(lane) => ("row_share", lane),
            DppPattern::RowXor(mask) => ("row_xmask", mask),
            DppPattern::WaveShiftLeft => ("wave_shl", 1),
            DppPattern::WaveRotateLeft => ("wave_rol", 1),
            DppPattern::WaveShiftRight => ("wave_shr", 1),
            DppPattern::WaveRotateRight => ("wave_ror", 1),
            DppPattern::RowBroadcast15 => ("row_bcast", 15),
            DppPattern::RowBroadcast31 => ("row_bcast", 31),
        };
        write!(self.out, " {name}:{count}")
    }

    fn bit_list(&mut self, name: &str, bits: impl Iterator<Item = u32>) -> Result {
        write!(
            self.out,
            " {name}:[{}]",
            bits.map(|bit| bit.to_string())
                .collect::<Vec<_>>()
                .join(",")
        )
    }

    fn mask(&mut self, name: &str, mask: u8, default: u8, count: usize) -> Result {
        if (mask ^ default) & ((1 << count) - 1) == 0 {
            return Ok(());
        }
        self.bit_list(name, (0..count).map(|at| u32::from(mask >> at & 1)))
    }
}
