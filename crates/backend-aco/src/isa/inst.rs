//! A machine instruction on physical registers.

use super::mods::{Ext, Label, Mods, Unused, Valu};
use super::op::{Flags, Format, Kind, Type};
use super::operand::Operand;
use super::table::Op;
use super::target::{Generation, Isa, Wave};

/// An instruction. [`Format`] gives the order of the operands.
///
/// Registers that only a short encoding leaves implicit, such as a carry in VCC, are spelled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    /// An atomic that returns nothing has no result; `v_cmpx` from gfx10 has EXEC.
    pub dst: [Operand; 2],
    pub src: [Operand; 7],
    /// The value of every [`Operand::LITERAL`] among the operands.
    pub literal: u32,
    pub mods: Mods,
    /// A tag of the caller's, such as a source location. It is not encoded.
    pub origin: u32,
}

const _: () = assert!(size_of::<Inst>() == 40);

/// A run of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: Operand,
    pub dwords: u8,
}

impl Span {
    #[inline]
    pub const fn new(first: Operand, dwords: u8) -> Self {
        Self { first, dwords }
    }

    /// The [`Operand::code`] of each register.
    #[inline]
    pub fn codes(self) -> std::ops::Range<usize> {
        let first = usize::from(self.first.code());
        first..first + usize::from(self.dwords)
    }

    #[inline]
    pub fn overlaps(self, other: Span) -> bool {
        self.codes().start < other.codes().end && other.codes().start < self.codes().end
    }
}

impl Inst {
    #[inline]
    pub fn new(op: Op, dst: &[Operand], src: &[Operand]) -> Self {
        Self {
            op,
            dst: std::array::from_fn(|at| dst.get(at).copied().unwrap_or(Operand::NONE)),
            src: std::array::from_fn(|at| src.get(at).copied().unwrap_or(Operand::NONE)),
            literal: 0,
            mods: Mods::None,
            origin: 0,
        }
    }

    /// An instruction with nothing but an immediate.
    pub fn control(op: Op, imm: u16) -> Self {
        Self::new(op, &[], &[]).with(Mods::Imm(imm))
    }

    /// A branch, or with [`Op::label`] the place that branches go to.
    pub fn labelled(op: Op, label: Label) -> Self {
        Self::new(op, &[], &[]).with(label)
    }

    #[inline]
    #[must_use]
    pub fn with(self, mods: impl Into<Mods>) -> Self {
        Self {
            mods: mods.into(),
            ..self
        }
    }

    #[inline]
    #[must_use]
    pub(crate) fn with_origin(self, origin: u32) -> Self {
        Self { origin, ..self }
    }

    /// Pairs two vector instructions, which [`Isa::check`] may yet refuse.
    pub fn dual(x: &Inst, y: &Inst) -> Self {
        let src = [x.src[0], x.src[1], x.src[2], y.src[0], y.src[1], y.src[2]];
        let literal = if x.has_literal() {
            x.literal
        } else {
            y.literal
        };
        let pair = Self::new(Op::v_dual, &[x.dst[0], y.dst[0]], &src);
        Self {
            literal,
            origin: x.origin,
            mods: Mods::Dual([x.op, y.op]),
            ..pair
        }
    }

    /// The two instructions of an [`Op::v_dual`]. Both read their operands before either writes.
    pub fn halves(&self) -> Option<[Inst; 2]> {
        let Mods::Dual(ops) = self.mods else {
            return None;
        };
        Some([0, 1].map(|half| {
            let inst = Self::new(ops[half], &[self.dst[half]], &self.src[3 * half..][..3]);
            Self {
                literal: self.literal,
                origin: self.origin,
                ..inst
            }
        }))
    }

    #[inline]
    pub fn has_literal(&self) -> bool {
        self.src
            .iter()
            .fold(false, |has, &operand| has | (operand == Operand::LITERAL))
    }

    /// The type of an operand, as it bears on constants. A lane mask is `B32` or `B64`.
    pub(crate) fn src_type(&self, index: usize, wave: Wave) -> Type {
        match self.op.info().src.get(index) {
            Some(Type::Mask) if wave == Wave::W64 => Type::B64,
            Some(Type::F32) if self.op.is_mix() && self.mods.valu().opsel_hi >> index & 1 != 0 => {
                Type::PackedF16
            }
            Some(Type::Mask) | None => Type::B32,
            Some(&ty) => ty,
        }
    }

    /// Makes an operand a constant: inline if it can be, else the literal. Returns false, with
    /// nothing changed, if no literal gives `bits` or another operand has another literal.
    #[must_use]
    pub(crate) fn set_constant(&mut self, index: usize, bits: u64, wave: Wave) -> bool {
        let ty = self.src_type(index, wave);
        let is_embedded = self.op.embedded_literal() == Some(index);
        if let Some(inline) = Operand::inline(bits, ty).filter(|_| !is_embedded) {
            self.src[index] = inline;
            return true;
        }
        let is_taken =
            (0..self.src.len()).any(|at| at != index && self.src[at] == Operand::LITERAL);
        match Operand::literal_for(bits, ty) {
            Some(literal) if !is_taken || literal == self.literal => {
                self.src[index] = Operand::LITERAL;
                self.literal = literal;
                true
            }
            _ => false,
        }
    }

    /// The bits of an operand, if it is a constant.
    pub fn constant(&self, index: usize, wave: Wave) -> Option<u64> {
        match (self.src[index], self.src_type(index, wave)) {
            (Operand::LITERAL, Type::F64) => Some(u64::from(self.literal) << 32),
            (Operand::LITERAL, Type::I64) => Some(self.literal as i32 as u64),
            (Operand::LITERAL, _) => Some(self.literal.into()),
            (operand, ty) => operand.inline_value(ty),
        }
    }

    /// How many address dwords an image instruction reads.
    pub(crate) fn image_addresses(&self) -> u8 {
        if self.op == Op::image_get_resinfo {
            return 1;
        }
        let dim = self.mods.image().dim;
        let single =
            Flags::OFFSET | Flags::BIAS | Flags::REFERENCE | Flags::LEVEL | Flags::MIN_LEVEL;
        let gradients = if self.op.has(Flags::GRADIENTS) {
            2 * dim.axes()
        } else {
            0
        };
        (self.op.info().flags & single).bits().count_ones() as u8 + gradients + dim.coordinates()
    }

    /// Whether it is an image instruction whose addresses are not one run of registers (NSA).
    #[inline]
    pub fn has_scattered_addresses(&self) -> bool {
        self.op.format() == Format::Image && self.src[3].is_some()
    }

    fn image_data_dwords(&self) -> u8 {
        let image = self.mods.image();
        let channels = if self.op.kind() == Kind::Gather {
            4
        } else {
            image.channels.count_ones() as u8
        };
        if image.d16 {
            channels.div_ceil(2)
        } else {
            channels
        }
    }

    /// The registers of a result.
    #[inline]
    pub fn dst_span(&self, index: usize, wave: Wave) -> Span {
        let dwords = match self.op.info().dst[index] {
            Type::Varying => self.image_data_dwords(),
            ty => ty.dwords(wave),
        };
        Span::new(self.dst[index], dwords)
    }

    /// The registers of an operand.
    #[inline]
    pub fn src_span(&self, index: usize, wave: Wave) -> Span {
        let dwords = match self.op.info().src.get(index) {
            Some(Type::Varying) | None => self.varying_dwords(index),
            Some(ty) => ty.dwords(wave),
        };
        Span::new(self.src[index], dwords)
    }

    fn varying_dwords(&self, index: usize) -> u8 {
        match self.op.format() {
            Format::Buffer => 1 + u8::from(self.mods.memory().offen && self.mods.memory().idxen),
            Format::Flat | Format::Global => 2 - u8::from(self.src[1].is_some()),
            Format::Image if index == 1 => self.image_data_dwords(),
            Format::Image if self.src.get(index + 1).is_none_or(|next| !next.is_some()) => {
                self.image_addresses().saturating_sub(index as u8 - 2)
            }
            _ => 1,
        }
    }

    /// Calls `visit` on each run of registers that the instruction reads, with implicit ones. Left
    /// out are a vector instruction's use of EXEC as its mask, and [`Inst::keeps_part_of_result`].
    #[inline(always)]
    pub fn for_each_read(&self, isa: Isa, mut visit: impl FnMut(Span)) {
        let info = self.op.info();
        if !info.shape.is_narrow[isa.wave as usize] {
            return self.for_each_wide_read(isa, visit);
        }
        for &operand in self
            .src
            .iter()
            .take(info.src.len())
            .filter(|operand| operand.is_register())
        {
            visit(Span::new(operand, 1));
        }
        if info.flags.contains(Flags::READS_SCC) {
            visit(Span::new(Operand::SCC, 1));
        }
    }

    fn for_each_wide_read(&self, isa: Isa, mut visit: impl FnMut(Span)) {
        let info = self.op.info();
        let count = if info.format == Format::Image {
            self.src.len()
        } else {
            info.src.len()
        };
        for index in 0..count {
            if self.src[index].is_register() {
                visit(self.src_span(index, isa.wave));
            }
        }
        if info.flags.contains(Flags::READS_SCC) {
            visit(Span::new(Operand::SCC, 1));
        }
        if info.flags.contains(Flags::READS_EXEC) {
            visit(self.exec_span(isa.wave));
        }
        if info.flags.contains(Flags::READS_VCC) {
            visit(Span::new(Operand::VCC, isa.wave.mask_dwords()));
        }
        // gfx8 checks shared-memory addresses against M0.
        let is_bounded = info.format == Format::Ds
            && info.kind != Kind::Plain
            && isa.generation() == Generation::Gfx8;
        if info.flags.contains(Flags::READS_M0) || is_bounded {
            visit(Span::new(Operand::M0, 1));
        }
    }

    /// Calls `visit` on each run of registers that the instruction writes, with implicit ones.
    #[inline(always)]
    pub fn for_each_write(&self, isa: Isa, mut visit: impl FnMut(Span)) {
        let info = self.op.info();
        if info.shape.is_narrow[isa.wave as usize] {
            for result in self.dst.into_iter().filter(|result| result.is_register()) {
                visit(Span::new(result, 1));
            }
        } else {
            for index in (0..info.dst.len()).filter(|&index| self.dst[index].is_register()) {
                visit(self.dst_span(index, isa.wave));
            }
            if info.flags.contains(Flags::WRITES_EXEC) {
                visit(self.exec_span(isa.wave));
            }
        }
        if info.flags.contains(Flags::WRITES_SCC) {
            visit(Span::new(Operand::SCC, 1));
        }
    }

    fn exec_span(&self, wave: Wave) -> Span {
        let ty = self.op.info().dst.first().unwrap_or(&Type::Mask);
        Span::new(Operand::EXEC, ty.dwords(wave))
    }

    /// Whether some bits or active lanes of the result's register may keep their old value.
    pub fn keeps_part_of_result(&self, generation: Generation) -> bool {
        let by_extension = match self.mods {
            Mods::Valu(Valu {
                ext: Ext::Sdwa(sdwa),
                ..
            }) => sdwa.unused == Unused::Preserve,
            Mods::Valu(Valu {
                ext: Ext::Dpp(dpp), ..
            }) => !dpp.bound_ctrl || dpp.row_mask & dpp.bank_mask != 0xf,
            Mods::Image(image) => image.d16,
            _ => false,
        };
        by_extension || self.op.keeps_other_half(generation)
    }
}

impl Op {
    /// Whether the instruction after it does not run next.
    #[inline]
    pub(crate) fn ends_flow(self) -> bool {
        matches!(self, Op::s_branch | Op::s_endpgm | Op::s_setpc_b64)
    }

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

    /// Whether it is a multiply-add whose operands are each f32 or f16, as `opsel_hi` says.
    pub fn is_mix(self) -> bool {
        self.format() == Format::Packed && self.info().src[0] == Type::F32
    }

    /// Whether it is gfx9's copy of a gfx8 opcode, without `opsel`.
    pub(super) fn is_legacy_16_bit(self) -> bool {
        matches!(
            self,
            Op::v_mad_legacy_f16
                | Op::v_mad_legacy_u16
                | Op::v_mad_legacy_i16
                | Op::v_fma_legacy_f16
                | Op::v_div_fixup_legacy_f16
        )
    }

    /// Which operand is always the literal.
    #[inline]
    pub(crate) fn embedded_literal(self) -> Option<usize> {
        self.has(Flags::EMBEDS_LITERAL).then(|| match self {
            Op::s_setreg_imm32_b32 => 0,
            _ if self.has(Flags::COMMUTATIVE) => 2,
            _ => 1,
        })
    }

    /// Whether its 16-bit result leaves the register's other half alone. If not, that half is zeroed.
    #[inline]
    pub fn keeps_other_half(self, generation: Generation) -> bool {
        let info = self.info();
        let is_half = info.shape.halves & Valu::RESULT_HIGH != 0 && info.format.is_valu();
        self.has(Flags::MERGES)
            || match generation {
                _ if !is_half || self.has(Flags::SCALAR_RESULT) => false,
                Generation::Gfx8 => false,
                Generation::Gfx9 => {
                    info.src.len() == 3 && !self.is_legacy_16_bit()
                        || matches!(self, Op::v_add_nc_i16 | Op::v_sub_nc_i16)
                }
                _ => true,
            }
    }
}
