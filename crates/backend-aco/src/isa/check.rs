//! What each chip can encode and run.

use std::ops::RangeInclusive;

use super::inst::Inst;
use super::layout::Encoding;
use super::mods::{DppPattern, Ext, Mods, Omod, Valu};
use super::op::{Flags, Format, Kind, Type};
use super::operand::Operand;
use super::table::Op;
use super::target::{Errata, Generation, Isa, Wave};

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
    /// How many distinct SGPRs and literals a vector opcode can read, with lane masks and VCC.
    #[inline]
    pub fn constant_bus_limit(self, op: Op) -> usize {
        let is_wide_shift = matches!(
            op,
            Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64
        );
        if self.is_rdna() && !is_wide_shift {
            2
        } else {
            1
        }
    }

    /// Whether VOP3 and packed instructions take a literal. Short ones always do, as their first
    /// operand. Nothing with DPP or SDWA does.
    #[inline]
    pub fn has_long_literals(self) -> bool {
        self.is_rdna()
    }

    /// Whether a vector opcode has a VOP1, VOP2 or VOPC encoding.
    #[inline]
    pub fn has_short_form(self, op: Op) -> bool {
        op.format() == Format::Valu
            && Encoding::shortest(self.target.number(op), self.generation()) != Encoding::Vop3
    }

    /// Whether a vector opcode can take SDWA modifiers.
    pub fn has_sdwa(self, op: Op) -> bool {
        let is_old_mac =
            self.generation() == Generation::Gfx8 && matches!(op, Op::v_mac_f32 | Op::v_mac_f16);
        self.generation() < Generation::Gfx11
            && self.has_short_form(op)
            && takes_extension(op)
            && (!op.has(Flags::TIED) || is_old_mac)
    }

    /// Whether a vector opcode can take DPP modifiers. Before gfx11 the instruction must also fit a
    /// short encoding.
    pub fn has_dpp(self, op: Op) -> bool {
        let is_late = self.generation() >= Generation::Gfx11;
        match op.format() {
            _ if matches!(op, Op::v_mul_lo_u32 | Op::v_mul_hi_u32 | Op::v_mul_hi_i32) => false,
            // These permute their second operand instead, whatever the manuals say.
            _ if is_reversed_integer(op) => false,
            Format::Valu if op.info().dst.first() == Some(&Type::Mask) && !is_late => false,
            Format::Valu => takes_extension(op) && (is_late || self.has_short_form(op)),
            Format::Packed => is_late && (op.is_mix() || op == Op::v_dot2_f32_f16),
            _ => false,
        }
    }

    /// Whether `opsel` can pick the halves of a vector opcode's 16-bit operands and result.
    pub fn has_opsel(self, op: Op) -> bool {
        let info = op.info();
        let has_halves = info.shape.halves != 0;
        match self.generation() {
            Generation::Gfx8 => false,
            _ if info.format == Format::Packed => info.src[0] != Type::B32,
            Generation::Gfx11 | Generation::Gfx12 => has_halves && !op.has(Flags::SCALAR_RESULT),
            _ => has_halves && !self.has_short_form(op) && !op.is_legacy_16_bit(),
        }
    }

    /// The immediate offsets that a memory opcode can take without meeting an erratum.
    pub fn offset_range(self, op: Op) -> RangeInclusive<i32> {
        use Generation::*;
        match (op.format(), self.generation()) {
            (Format::Ds, _) => 0..=0xffff,
            (Format::Global | Format::Flat, Gfx12) => -0x80_0000..=0x7f_ffff,
            (_, Gfx12) => 0..=0x7f_ffff,
            (Format::Smem, _) => 0..=0xf_ffff,
            (Format::Flat, Gfx8 | Gfx10) => 0..=0,
            (Format::Global, Gfx10 | Gfx10_3) => -0x800..=0x7ff,
            (Format::Flat | Format::Scratch, Gfx10 | Gfx10_3) => 0..=0x7ff,
            (Format::Global, _) => -0x1000..=0xfff,
            _ => 0..=0xfff,
        }
    }

    /// How many address operands an image opcode can name apart, if it has `addresses` dwords of
    /// them. The last one named starts a run that holds the rest.
    pub fn image_address_operands(self, op: Op, addresses: u8) -> u8 {
        match self.generation() {
            Generation::Gfx8 | Generation::Gfx9 => 1,
            Generation::Gfx10 | Generation::Gfx10_3 if addresses > 5 => 1,
            Generation::Gfx12 if op.has(Flags::SAMPLER) => addresses.min(4),
            _ => addresses.min(5),
        }
    }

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

    /// Whether an instruction's own opcode, operands and modifiers let it be half of a VOPD pair.
    #[inline]
    pub fn is_pairable(self, inst: &Inst) -> bool {
        inst.op.dual_number().is_some()
            && matches!(inst.mods, Mods::None)
            && (inst.op == Op::v_mov_b32 || inst.src[inst.op.second_encoded()].is_vgpr())
            && (inst.op != Op::v_cndmask_b32 || inst.src[2] == Operand::VCC)
    }

    /// Whether `x` and `y`, in that order, encode as one VOPD pair. Neither may need the other's result.
    #[inline]
    pub fn can_pair(self, x: &Inst, y: &Inst) -> bool {
        self.share_ports(x, y) && !self.overwrites_operand(x, y)
    }

    /// On gfx12, Mesa does not let the first half's result be an operand of the second. LLVM does.
    fn overwrites_operand(self, x: &Inst, y: &Inst) -> bool {
        self.generation() == Generation::Gfx12 && y.src[..3].contains(&x.dst[0])
    }

    fn share_ports(self, x: &Inst, y: &Inst) -> bool {
        // Each operand position reads through one port of each VGPR bank; the third has two banks.
        let banks_differ = |at: usize, banks: u16| {
            !(x.src[at].is_vgpr()
                && y.src[at].is_vgpr()
                && x.src[at].code() % banks == y.src[at].code() % banks)
        };
        // gfx12 reads a second move's operand through the third port.
        let are_moves = self.generation() == Generation::Gfx12
            && x.op == Op::v_mov_b32
            && y.op == Op::v_mov_b32;
        let operands = [x.src[0], x.src[1], x.src[2], y.src[0], y.src[1], y.src[2]];
        let is_new_scalar = |&at: &usize| {
            operands[at].uses_constant_bus() && !operands[..at].contains(&operands[at])
        };
        (x.dst[0].code() ^ y.dst[0].code()) & 1 == 1
            && (are_moves || banks_differ(0, 4))
            && banks_differ(1, 4)
            && banks_differ(2, 2)
            && self.wave == Wave::W32
            && self.has(Op::v_dual)
            && self.is_pairable(x)
            && self.is_pairable(y)
            && x.op.dual_number() < Some(16)
            && (x.literal == y.literal || !x.has_literal() || !y.has_literal())
            && (0..operands.len()).filter(is_new_scalar).count() <= 2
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

fn is_reversed_integer(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        v_subrev_nc_u32
            | v_subrev_u16
            | v_subrev_co_u32
            | v_subrev_co_ci_u32
            | v_lshlrev_b32
            | v_lshrrev_b32
            | v_ashrrev_i32
            | v_lshlrev_b16
            | v_lshrrev_b16
            | v_ashrrev_i16
    )
}

/// Whether nothing but the generation keeps an opcode from having DPP or SDWA.
fn takes_extension(op: Op) -> bool {
    let info = op.info();
    let is_special = matches!(
        op,
        Op::v_writelane_b32
            | Op::v_nop
            | Op::v_div_scale_f32
            | Op::v_div_fmas_f32
            | Op::v_div_fixup_f32
            | Op::v_fmac_dx9_zero_f32
            | Op::v_fma_dx9_zero_f32
    );
    let is_wide = info.src.iter().chain(info.dst).any(|ty| ty.is_64_bit());
    !(is_special || is_wide || op.is_permlane() || op.has(Flags::SHORT_ONLY | Flags::SCALAR_RESULT))
}

impl Op {
    /// Whether it is one of the `v_permlane` opcodes.
    pub fn is_permlane(self) -> bool {
        matches!(
            self,
            Op::v_permlane16_b32
                | Op::v_permlanex16_b32
                | Op::v_permlane16_var_b32
                | Op::v_permlanex16_var_b32
                | Op::v_permlane64_b32
        )
    }
}
