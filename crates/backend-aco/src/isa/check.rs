//! Checks that a chip can encode and run an instruction.

use super::inst::Inst;
use super::mods::{DppPattern, Ext, Omod, Valu};
use super::op::{Flags, Format, Kind, Type};
use super::operand::Operand;
use super::table::Op;
use super::target::{Errata, Generation, Isa};

/// The rule that an instruction breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Illegal {
    #[error("the chip lacks the opcode")]
    Opcode,
    #[error("an operand is missing, extra or in the wrong register file")]
    Operand,
    #[error("a register is misaligned or runs past the end of its file")]
    Alignment,
    #[error("an operand must be the result's register")]
    NotTied,
    #[error("the result must not overlap an operand")]
    Overlap,
    #[error("it reads too many scalar values")]
    ConstantBus,
    #[error("the encoding takes no literal")]
    Literal,
    #[error("the offset is out of range")]
    Offset,
    #[error("no encoding has these modifiers and operands")]
    Modifiers,
    #[error("the two halves cannot issue together")]
    Pairing,
}

fn require(holds: bool, otherwise: Illegal) -> Result<(), Illegal> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Isa {
    /// Checks that an instruction can be encoded and keeps the rules on its operands.
    pub fn check(self, inst: &Inst) -> Result<(), Illegal> {
        let info = inst.op.info();
        require(self.has(inst.op), Illegal::Opcode)?;
        if let Some([x, y]) = inst.halves() {
            self.check(&x).and(self.check(&y))?;
            require(self.share_ports(&x, &y), Illegal::Pairing)?;
            return require(!self.overwrites_operand(&x, &y), Illegal::Overlap);
        }
        self.check_registers(inst)?;
        require(
            !inst.op.has(Flags::TIED) || inst.src[info.src.len() - 1] == inst.dst[0],
            Illegal::NotTied,
        )?;
        require(
            inst.op
                .embedded_literal()
                .is_none_or(|at| inst.src[at] == Operand::LITERAL),
            Illegal::Literal,
        )?;
        require(has_its_operands(inst), Illegal::Operand)?;
        match info.format {
            Format::Pseudo => return Ok(()),
            format if format.is_salu() => {}
            Format::Valu | Format::Packed => self.check_vector(inst)?,
            format if format.is_vmem() || matches!(format, Format::Smem | Format::Ds) => {
                self.check_memory(inst)?
            }
            _ => require(!inst.has_literal(), Illegal::Literal)?,
        }
        require(self.encode(inst).is_exact(), Illegal::Modifiers)
    }

    fn check_registers(self, inst: &Inst) -> Result<(), Illegal> {
        let mut fits = true;
        let mut check = |span: super::Span| {
            let codes = span.codes();
            let end = match span.first {
                first if first.is_vgpr() => Operand::CODES,
                first if first < Operand::VCC => Operand::VCC.code().into(),
                Operand::M0 | Operand::SCC => codes.start + 1,
                _ => codes.start + 2,
            };
            let alignment = if span.first.is_vgpr() {
                1
            } else {
                usize::from(span.dwords).next_power_of_two().min(4)
            };
            fits &= codes.end <= end && codes.start.is_multiple_of(alignment);
        };
        inst.for_each_read(self, &mut check);
        inst.for_each_write(self, &mut check);
        require(fits, Illegal::Alignment)?;
        let has_null = inst.src.contains(&Operand::NULL) || inst.dst.contains(&Operand::NULL);
        require(self.is_rdna() || !has_null, Illegal::Operand)
    }

    fn check_vector(self, inst: &Inst) -> Result<(), Illegal> {
        let (op, mods) = (inst.op, inst.mods.valu());
        let info = op.info();
        let is_short = info.format == Format::Valu && self.is_short(inst);
        let operands = match op {
            Op::v_readlane_b32 => {
                inst.src[0].is_vgpr() && !inst.src[1].is_vgpr() && !inst.has_literal()
            }
            Op::v_writelane_b32 => {
                !inst.src[0].is_vgpr() && !inst.src[1].is_vgpr() && inst.src[1] != Operand::LITERAL
            }
            Op::v_permlane16_b32 | Op::v_permlanex16_b32 => {
                inst.src[0].is_vgpr() && !inst.src[1].is_vgpr() && !inst.src[2].is_vgpr()
            }
            Op::v_readfirstlane_b32 | Op::v_permlane64_b32 | Op::v_swap_b32 | Op::v_swap_b16 => {
                inst.src[0].is_vgpr()
            }
            Op::v_permlane16_var_b32 | Op::v_permlanex16_var_b32 => {
                inst.src[0].is_vgpr() && inst.src[1].is_vgpr()
            }
            _ if op.has(Flags::SCALAR_RESULT) => !inst.src[0].is_vgpr(),
            _ => {
                !op.reads_mask() || inst.src[2].is_scalar_register() || inst.src[2] == Operand::NULL
            }
        };
        let is_cmpx = op.has(Flags::WRITES_EXEC) && self.is_rdna();
        require(
            operands && (!is_cmpx || inst.dst[0] == Operand::EXEC),
            Illegal::Operand,
        )?;
        require(is_short || !op.has(Flags::SHORT_ONLY), Illegal::Modifiers)?;
        let takes_literal = mods.ext == Ext::None && (is_short || self.has_long_literals());
        require(takes_literal || !inst.has_literal(), Illegal::Literal)?;
        // LLVM's assembler takes the literal of a mixed-precision operand to be a half.
        require(
            !op.is_mix() || !inst.has_literal() || inst.literal <= 0xffff,
            Illegal::Literal,
        )?;
        // Nor does it take modifiers on a double's literal.
        let is_signed_double =
            |at: usize| info.src[at] == Type::F64 && (mods.neg | mods.abs) >> at & 1 != 0;
        require(
            !(0..info.src.len()).any(|at| inst.src[at] == Operand::LITERAL && is_signed_double(at)),
            Illegal::Literal,
        )?;
        require(
            self.scalar_reads(inst) <= self.constant_bus_limit(op),
            Illegal::ConstantBus,
        )?;
        if matches!(op, Op::v_mad_u64_u32 | Op::v_mad_i64_i32)
            && self.target.errata().contains(Errata::MAD_64_FORWARDING)
        {
            let result = inst.dst_span(0, self.wave);
            require(
                (0..3).all(|at| {
                    !inst.src[at].is_vgpr() || !inst.src_span(at, self.wave).overlaps(result)
                }),
                Illegal::Overlap,
            )?;
        }
        require(self.takes_mods(inst, mods, is_short), Illegal::Modifiers)
    }

    /// How many distinct scalar values a vector instruction reads.
    fn scalar_reads(self, inst: &Inst) -> usize {
        let is_scalar = |at: usize| {
            let is_lane_select = inst.op == Op::v_writelane_b32 && inst.src[at] == Operand::M0;
            inst.src[at].uses_constant_bus() && !is_lane_select
        };
        let width = |at: usize| inst.src_span(at, self.wave).dwords;
        let is_new = |at: usize| {
            (0..at).all(|before| inst.src[before] != inst.src[at] || width(before) != width(at))
        };
        let named = (0..inst.op.info().src.len()).filter(|&at| is_scalar(at) && is_new(at));
        named.count() + usize::from(inst.op.has(Flags::READS_VCC))
    }

    fn takes_mods(self, inst: &Inst, mods: Valu, is_short: bool) -> bool {
        let (op, generation) = (inst.op, self.generation());
        let info = op.info();
        let is_select = matches!(op, Op::v_cndmask_b32 | Op::v_cndmask_b16);
        let signed =
            (0..op.encoded_operands()).filter(|&at| info.src[at].is_float() || is_select && at < 2);
        let signs = (mods.neg | mods.abs) & !signed.fold(0, |all, at| all | 1 << at) == 0
            || info.format == Format::Packed;
        let opsel = mods.opsel == 0 || self.has_opsel(op) || op.is_permlane();
        let omod = mods.omod == Omod::None || info.dst.first().is_some_and(|ty| ty.is_float());
        let are_vgprs =
            |operands: &[Operand]| operands.iter().all(|it| it.is_vgpr() || !it.is_some());
        let ext = match mods.ext {
            Ext::None => true,
            Ext::Sdwa(_) if generation == Generation::Gfx8 => {
                is_short
                    && self.has_sdwa(op)
                    && are_vgprs(&inst.src[..2])
                    && mods.omod == Omod::None
            }
            Ext::Sdwa(_) => is_short && self.has_sdwa(op),
            Ext::Dpp(_) | Ext::Dpp8(_) => {
                self.has_dpp(op)
                    && self.has_pattern(mods.ext)
                    && are_vgprs(&inst.src[..2])
                    && (is_short || generation >= Generation::Gfx11)
            }
        };
        signs && opsel && omod && ext
    }

    fn has_pattern(self, ext: Ext) -> bool {
        use DppPattern::*;
        let Ext::Dpp(dpp) = ext else {
            return self.is_rdna();
        };
        let has_pattern = match dpp.pattern {
            QuadPerm(_) | RowMirror | RowHalfMirror => true,
            RowShiftLeft(count) | RowShiftRight(count) | RowRotateRight(count) => {
                (1..16).contains(&count)
            }
            RowShare(lane) | RowXor(lane) => lane < 16 && self.is_rdna(),
            _ => !self.is_rdna(),
        };
        has_pattern && (self.is_rdna() || !dpp.fetch_inactive)
    }

    fn check_memory(self, inst: &Inst) -> Result<(), Illegal> {
        let (info, memory) = (inst.op.info(), inst.mods.memory());
        require(!inst.has_literal(), Illegal::Literal)?;
        require(
            self.offset_range(inst.op).contains(&memory.offset),
            Illegal::Offset,
        )?;
        let [first, second, ..] = inst.src.map(Operand::is_some);
        let operands = match (info.format, self.generation()) {
            (Format::Smem, Generation::Gfx8) => memory.offset == 0 || !second,
            (Format::Buffer, _) => second == (memory.offen || memory.idxen),
            (Format::Scratch, Generation::Gfx9 | Generation::Gfx10) => first != second,
            (Format::Scratch, Generation::Gfx10_3) => !(first && second),
            (Format::Image, _) => {
                let named = inst.src[2..].iter().filter(|it| it.is_some()).count();
                named
                    <= self
                        .image_address_operands(inst.op, inst.image_addresses())
                        .into()
            }
            _ => true,
        };
        require(operands, Illegal::Operand)?;
        let data = match (info.kind, info.format) {
            (Kind::Atomic(_), Format::Buffer) => inst.src[3],
            (Kind::Atomic(_), Format::Image) => inst.src[1],
            _ => inst.dst[0],
        };
        require(
            !inst.dst[0].is_some() || inst.dst[0] == data,
            Illegal::NotTied,
        )
    }
}

/// Whether the operands and results that an opcode needs are there, in files that its format takes.
fn has_its_operands(inst: &Inst) -> bool {
    let info = inst.op.info();
    let has_sampler = inst.op.has(Flags::SAMPLER);
    let operand = |(index, &it): (usize, &Operand)| match (info.format, index) {
        (Format::Image, 1) if has_sampler => it < Operand::VCC,
        (Format::Image, 1) => {
            it.is_vgpr() == matches!(info.kind, Kind::Store(_) | Kind::Atomic(_))
                && (it.is_vgpr() || !it.is_some())
        }
        (Format::Image, 2) => it.is_vgpr(),
        (Format::Image, 3..) => it.is_vgpr() || !it.is_some(),
        _ if index >= info.src.len() => !it.is_some(),
        (Format::Sop1, _) if inst.op == Op::s_setpc_b64 => it.is_scalar_register(),
        (Format::Sop1, _) if inst.op == Op::s_barrier_signal => {
            it.is_inline_constant() || it == Operand::M0
        }
        (Format::Sop1 | Format::Sop2 | Format::Sopc, _) => it.is_some() && !it.is_vgpr(),
        (Format::Valu | Format::Packed, _) => it.is_some(),
        (Format::Sopk, _) if inst.op.has(Flags::EMBEDS_LITERAL) => it == Operand::LITERAL,
        (Format::Sopk, _) => {
            it == Operand::NULL
                || it.is_scalar_register()
                    && (inst.op.has(Flags::WRITES_SCC | Flags::TIED) || inst.op == Op::s_setreg_b32)
        }
        (Format::Smem | Format::Buffer | Format::Image, 0) => it < Operand::M0,
        (Format::Buffer, 2) => !it.is_vgpr(),
        (Format::Smem | Format::Global | Format::Scratch, 1) => {
            it.is_scalar_register() || !it.is_some()
        }
        (Format::Flat, 1) => !it.is_some(),
        (Format::Buffer, 1) | (Format::Scratch, 0) => it.is_vgpr() || !it.is_some(),
        (Format::Export, _) => it.is_vgpr() == inst.mods.export().uses(index),
        _ => it.is_vgpr(),
    };
    let result = |(index, &it): (usize, &Operand)| match info.dst.get(index) {
        None => !it.is_some(),
        Some(_) if matches!(inst.op, Op::v_readfirstlane_b32 | Op::v_readlane_b32) => {
            it <= Operand::M0
        }
        Some(_) if info.format == Format::Smem || inst.op.has(Flags::SCALAR_RESULT) => {
            it < Operand::M0
        }
        Some(&ty) if ty == Type::Mask || info.format.is_salu() || info.format == Format::Pseudo => {
            it.is_scalar_register() || it == Operand::NULL
        }
        Some(_) if info.format.is_vmem() && matches!(info.kind, Kind::Atomic(_)) => {
            it.is_vgpr() || !it.is_some()
        }
        Some(_) => it.is_vgpr(),
    };
    inst.src.iter().enumerate().all(operand) && inst.dst.iter().enumerate().all(result)
}
