//! Instructions as text, in the syntax of LLVM's assembler.

use std::fmt::{self, Formatter, Result};

use super::inst::{Inst, Span};
use super::mods::*;
use super::op::{Element, Flags, Format, Kind, Type};
use super::operand::Operand;
use super::table::Op;
use super::target::{Generation, Isa};
use super::wait::{Counter, Wait, delay};

impl Isa {
    /// The instruction as LLVM's assembler would take it.
    pub fn display(self, inst: &Inst) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            Printer {
                isa: self,
                inst,
                out,
                separator: " ",
            }
            .instruction()
        })
    }

    /// The name of a run of registers, such as `s[4:7]` or `vcc_lo`.
    pub fn display_span(self, span: Span) -> impl fmt::Display {
        fmt::from_fn(move |out| {
            let code = span.first.code();
            let whole = |name| {
                if span.dwords == 1 {
                    (name, "_lo")
                } else {
                    (name, "")
                }
            };
            let (name, part) = match span.first {
                Operand::VCC => whole("vcc"),
                Operand::EXEC => whole("exec"),
                Operand::VCC_HI => ("vcc", "_hi"),
                Operand::EXEC_HI => ("exec", "_hi"),
                Operand::FLAT_SCRATCH if !self.is_rdna() => whole("flat_scratch"),
                first if first == Operand::FLAT_SCRATCH.offset(1) && !self.is_rdna() => {
                    ("flat_scratch", "_hi")
                }
                Operand::M0 => ("m0", ""),
                Operand::NULL => ("null", ""),
                Operand::NONE => ("off", ""),
                Operand::SCC => ("src_", "scc"),
                Operand::VCCZ => ("src_", "vccz"),
                Operand::EXECZ => ("src_", "execz"),
                Operand::SHARED_BASE => ("src_", "shared_base"),
                Operand::PRIVATE_BASE => ("src_", "private_base"),
                first => {
                    let (file, index) = match first.vgpr_index() {
                        Some(index) => ("v", index),
                        None if first < Operand::VCC => ("s", code),
                        None => ("ttmp", code - Operand::ttmp(0).code()),
                    };
                    return match span.dwords {
                        0 | 1 => write!(out, "{file}{index}"),
                        dwords => write!(out, "{file}[{index}:{}]", index + u16::from(dwords) - 1),
                    };
                }
            };
            write!(out, "{name}{part}")
        })
    }
}

struct Printer<'a, 'b> {
    isa: Isa,
    inst: &'a Inst,
    out: &'a mut Formatter<'b>,
    separator: &'static str,
}

impl Printer<'_, '_> {
    fn instruction(&mut self) -> Result {
        let Self { inst, isa, .. } = *self;
        let name = inst.op.mnemonic(isa.generation());
        match (inst.op, inst.mods) {
            (Op::label, Mods::Label(label)) => return write!(self.out, "L{}:", label.0),
            (Op::fence, mods) => return write!(self.out, "; {:?}", mods.fence()),
            (Op::v_dual, _) => return self.dual(),
            _ => self.out.write_str(name)?,
        }
        match inst.op.format() {
            Format::Valu | Format::Packed | Format::InterpInRegister => self.vector(),
            Format::Smem
            | Format::Ds
            | Format::Buffer
            | Format::Flat
            | Format::Global
            | Format::Scratch => self.memory(),
            Format::Image => self.image(),
            Format::Export => self.export(),
            Format::Interp | Format::ParamLoad => self.attribute(),
            Format::Sopk | Format::Sopp => self.immediate(),
            _ => self.operands(),
        }
    }

    fn item(&mut self, item: impl fmt::Display) -> Result {
        write!(
            self.out,
            "{}{item}",
            std::mem::replace(&mut self.separator, ", ")
        )
    }

    fn flag(&mut self, is_set: bool, text: impl fmt::Display) -> Result {
        if is_set {
            write!(self.out, " {text}")
        } else {
            Ok(())
        }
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

    /// `.l` or `.h`, where the generation names halves of VGPRs.
    fn half(&self, operand: Operand, ty: Option<&Type>, bit: usize) -> &'static str {
        let is_named =
            self.isa.generation() >= Generation::Gfx11 && self.inst.op.format() == Format::Valu;
        match ty.is_some_and(|ty| ty.is_16_bit()) && operand.is_vgpr() && is_named {
            true if self.inst.mods.valu().opsel >> bit & 1 != 0 => ".h",
            true => ".l",
            false => "",
        }
    }

    fn result(&mut self, index: usize) -> Result {
        let Self { inst, isa, .. } = *self;
        if !inst.dst[index].is_some() || index >= inst.op.info().dst.len() {
            return Ok(());
        }
        let half = self.half(inst.dst[index], inst.op.info().dst.get(index), 3);
        self.item(format_args!(
            "{}{half}",
            isa.display_span(inst.dst_span(index, isa.wave))
        ))
    }

    fn operand(&mut self, index: usize) -> Result {
        let Self { inst, isa, .. } = *self;
        let (operand, mods) = (inst.src[index], inst.mods.valu());
        let half = self.half(operand, inst.op.info().src.get(index), index);
        let has_signs = inst.op.format() != Format::Packed || inst.op.is_mix();
        let is_set = |mask: u8| has_signs && mask >> index & 1 != 0;
        let (open, close) = match mods.ext {
            Ext::Sdwa(sdwa) if is_set(sdwa.sign_extend) => ("sext(", ")"),
            _ if is_set(mods.neg) && is_set(mods.abs) => ("-|", "|"),
            _ if is_set(mods.abs) => ("|", "|"),
            _ if is_set(mods.neg) && operand.is_constant() => ("neg(", ")"),
            _ if is_set(mods.neg) => ("-", ""),
            _ => ("", ""),
        };
        self.item(open)?;
        match operand.inline_value(Type::I64).map(|bits| bits as i64) {
            Some(int @ -16..=64) => write!(self.out, "{int}"),
            Some(bits) if inst.src_type(index, isa.wave).is_64_bit() => {
                write!(self.out, "{:?}", f64::from_bits(bits as u64))
            }
            Some(bits) => write!(self.out, "{:?}", f64::from_bits(bits as u64) as f32),
            None if operand == Operand::LITERAL => write!(self.out, "{:#x}", inst.literal),
            None => write!(
                self.out,
                "{}{half}",
                isa.display_span(inst.src_span(index, isa.wave))
            ),
        }?;
        self.out.write_str(close)
    }

    fn operands(&mut self) -> Result {
        let op = self.inst.op;
        if matches!(op, Op::v_swap_b32 | Op::v_swap_b16) {
            return self.result(0).and_then(|()| self.operand(0));
        }
        if !(op.has(Flags::WRITES_EXEC) && op.format().is_valu() && self.isa.is_rdna()) {
            (0..2).try_for_each(|index| self.result(index))?;
        }
        (0..op.encoded_operands()).try_for_each(|index| self.operand(index))
    }

    fn immediate(&mut self) -> Result {
        let Self { inst, isa, .. } = *self;
        let imm = inst.mods.imm();
        if matches!(inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32) {
            return self
                .item(format_args!("{imm:#x}"))
                .and_then(|()| self.operand(0));
        }
        self.operands()?;
        match (inst.op, inst.mods) {
            (op, _) if op.has(Flags::NO_IMMEDIATE) => Ok(()),
            (_, Mods::Label(label)) => self.item(format_args!("L{}", label.0)),
            (op, _) if op.kind() == Kind::Branch => self.item(imm as i16),
            (Op::s_waitcnt, _)
                if let Some(wait) =
                    Wait::of(inst, isa.generation()).filter(|&it| it != Wait::NONE) =>
            {
                let names = [
                    (Counter::Load, "vmcnt"),
                    (Counter::Export, "expcnt"),
                    (Counter::Shared, "lgkmcnt"),
                ];
                names.into_iter().try_for_each(|(counter, name)| {
                    self.flag(
                        wait[counter] != Wait::ANY,
                        format_args!("{name}({})", wait[counter]),
                    )
                })
            }
            (Op::s_delay_alu, _) if imm != 0 => self.delay(imm.into()),
            (Op::s_nop, _) => self.item(imm),
            _ => self.item(format_args!("{imm:#x}")),
        }
    }

    fn delay(&mut self, imm: u32) -> Result {
        let name = |id: u32| match id {
            0 => "NO_DEP".to_owned(),
            _ if id <= delay::TRANSCENDENTAL => format!("VALU_DEP_{id}"),
            _ if id < delay::SALU_CYCLES => format!("TRANS32_DEP_{}", id - delay::TRANSCENDENTAL),
            delay::SALU_CYCLES => "FMA_ACCUM_CYCLE_1".to_owned(),
            _ => format!("SALU_CYCLE_{}", id - delay::SALU_CYCLES),
        };
        let [first, skip, second] =
            [delay::FIRST, delay::SKIP, delay::SECOND].map(|field| field.get(&[imm]));
        write!(self.out, " instid0({})", name(first))?;
        self.flag(skip == 1, "| instskip(NEXT)")?;
        self.flag(
            skip > 1,
            format_args!("| instskip(SKIP_{})", skip.saturating_sub(1)),
        )?;
        self.flag(second != 0, format_args!("| instid1({})", name(second)))
    }

    fn dual(&mut self) -> Result {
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

    fn vector(&mut self) -> Result {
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

    fn memory(&mut self) -> Result {
        let Self { inst, isa, .. } = *self;
        let (info, memory) = (inst.op.info(), inst.mods.memory());
        let order: &[usize] = match info.format {
            Format::Buffer => &[3, 1, 0, 2],
            Format::Flat => &[0, 2],
            Format::Global | Format::Scratch => &[0, 2, 1],
            _ => &[0, 1, 2],
        };
        if info.format != Format::Buffer || info.src.len() <= 3 {
            self.result(0)?;
        }
        let mut offset = memory.offset;
        for &index in order.iter().filter(|&&index| index < info.src.len()) {
            match (info.format, index, inst.src[index]) {
                (Format::Smem, 1, Operand::NONE) => {
                    self.item(format_args!("{:#x}", std::mem::take(&mut offset)))
                }
                (Format::Buffer, 2, Operand::NONE | Operand::ZERO) => {
                    self.item(if isa.generation() == Generation::Gfx12 {
                        "null"
                    } else {
                        "0"
                    })
                }
                _ => self.operand(index),
            }?;
        }
        self.flag(memory.idxen, "idxen")?;
        self.flag(memory.offen, "offen")?;
        if let Kind::Load(Element::Pair | Element::Pair64)
        | Kind::Store(Element::Pair | Element::Pair64) = info.kind
        {
            let [first, second, ..] = offset.to_le_bytes();
            self.flag(first != 0, format_args!("offset0:{first}"))?;
            return self.flag(second != 0, format_args!("offset1:{second}"));
        }
        self.flag(offset != 0, format_args!("offset:{offset}"))?;
        self.cache(memory.cache)
    }

    fn cache(&mut self, cache: Cache) -> Result {
        let info = self.inst.op.info();
        let returns = matches!(info.kind, Kind::Atomic(_))
            && info.format != Format::Ds
            && self.inst.dst[0].is_some();
        if self.isa.generation() < Generation::Gfx12 {
            self.flag(returns || cache.contains(Cache::GLC), "glc")?;
            self.flag(cache.contains(Cache::SLC), "slc")?;
            return self.flag(cache.contains(Cache::DLC), "dlc");
        }
        let (kind, hints) = match info.kind {
            Kind::Atomic(_) => (
                "ATOMIC",
                [
                    "",
                    "RETURN",
                    "NT",
                    "NT_RETURN",
                    "CASCADE_RT",
                    "",
                    "CASCADE_NT",
                    "",
                ],
            ),
            Kind::Store(_) => (
                "STORE",
                ["", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"],
            ),
            _ => (
                "LOAD",
                ["", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""],
            ),
        };
        let hint = hints[usize::from(cache.hint() | u8::from(returns))];
        self.flag(!hint.is_empty(), format_args!("th:TH_{kind}_{hint}"))?;
        self.flag(
            cache.scope() != 0,
            format_args!(
                "scope:SCOPE_{}",
                ["CU", "SE", "DEV", "SYS"][usize::from(cache.scope())]
            ),
        )
    }

    fn image(&mut self) -> Result {
        let Self { inst, isa, .. } = *self;
        let image = inst.mods.image();
        if inst.dst[0].is_some() {
            self.result(0)
        } else {
            self.operand(1)
        }?;
        let name = |span| isa.display_span(span).to_string();
        let mut addresses: Vec<Span> = (2..inst.src.len())
            .filter(|&at| inst.src[at].is_some())
            .map(|at| inst.src_span(at, isa.wave))
            .collect();
        if addresses.len() > 1 || isa.generation() == Generation::Gfx12 {
            let named = isa
                .image_address_operands(inst.op, inst.image_addresses())
                .into();
            while let Some(run) = addresses
                .last()
                .copied()
                .filter(|run| run.dwords > 1 && addresses.len() < named)
            {
                addresses.pop();
                addresses.extend([
                    Span::new(run.first, 1),
                    Span::new(run.first.offset(1), run.dwords - 1),
                ]);
            }
        }
        let list = addresses
            .iter()
            .copied()
            .map(name)
            .collect::<Vec<_>>()
            .join(", ");
        if addresses.len() > 1 {
            self.item(format_args!("[{list}]"))
        } else {
            self.item(list)
        }?;
        self.operand(0)?;
        if inst.op.has(Flags::SAMPLER) {
            self.operand(1)?;
        }
        write!(self.out, " dmask:{:#x}", image.channels)?;
        let dim = [
            "1D",
            "2D",
            "3D",
            "CUBE",
            "1D_ARRAY",
            "2D_ARRAY",
            "2D_MSAA",
            "2D_MSAA_ARRAY",
        ][image.dim as usize];
        self.flag(isa.is_rdna(), format_args!("dim:SQ_RSRC_IMG_{dim}"))?;
        let has_unorm = isa.generation() < Generation::Gfx12 || inst.op.has(Flags::SAMPLER);
        self.flag(image.unnormalized && has_unorm, "unorm")?;
        self.cache(image.cache)?;
        self.flag(!isa.is_rdna() && image.dim.has_layers(), "da")?;
        self.flag(image.d16, "d16")
    }

    fn export(&mut self) -> Result {
        let export = self.inst.mods.export();
        match export.target {
            Export::DEPTH => write!(self.out, " mrtz"),
            Export::NULL => write!(self.out, " null"),
            Export::PRIMITIVE => write!(self.out, " prim"),
            target @ Export::PARAMETER.. => {
                write!(self.out, " param{}", target - Export::PARAMETER)
            }
            target @ Export::DUAL_SOURCE.. => {
                write!(self.out, " dual_src_blend{}", target - Export::DUAL_SOURCE)
            }
            target @ Export::POSITION.. => write!(self.out, " pos{}", target - Export::POSITION),
            target => write!(self.out, " mrt{target}"),
        }?;
        (0..4).try_for_each(|at| self.operand(if export.compressed { at / 2 } else { at }))?;
        self.flag(export.done, "done")?;
        self.flag(export.compressed, "compr")?;
        self.flag(export.valid_mask, "vm")
    }

    fn attribute(&mut self) -> Result {
        let attribute = self.inst.mods.attribute();
        self.operands()?;
        if self.inst.op == Op::v_interp_mov_f32 {
            self.item(
                ["p10", "p20", "p0"]
                    .get(usize::from(attribute.vertex))
                    .unwrap_or(&"invalid"),
            )?;
        }
        self.item(format_args!(
            "attr{}.{}",
            attribute.index,
            ["x", "y", "z", "w"][usize::from(attribute.channel % 4)]
        ))?;
        match self.isa.generation() {
            Generation::Gfx11 => write!(self.out, " wait_vdst:{}", attribute.wait_valu),
            Generation::Gfx12 => {
                write!(
                    self.out,
                    " wait_va_vdst:{} wait_vm_vsrc:{}",
                    attribute.wait_valu,
                    u8::from(attribute.skip_memory_wait)
                )
            }
            _ => Ok(()),
        }
    }
}
