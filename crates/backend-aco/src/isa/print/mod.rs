//! Instructions as text, in the syntax of LLVM's assembler.

mod memory;
mod vector;

use std::fmt::{self, Formatter, Result};

use super::inst::{Inst, Span};
use super::mods::{Ext, Mods};
use super::op::{Flags, Format, Kind, Type};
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
}
