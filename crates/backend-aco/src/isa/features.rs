//! What each chip's opcodes can take: scalar operands, modifiers, offsets and addresses.

use std::ops::RangeInclusive;

use super::layout::Encoding;
use super::op::{Flags, Format, Type};
use super::table::Op;
use super::target::{Generation, Isa};

impl Isa {
    /// How many distinct SGPRs and literals a vector opcode can read, with lane masks and VCC.
    #[inline]
    pub(crate) fn constant_bus_limit(self, op: Op) -> usize {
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
    pub(crate) fn has_long_literals(self) -> bool {
        self.is_rdna()
    }

    /// Whether a vector opcode has a VOP1, VOP2 or VOPC encoding.
    #[inline]
    pub(crate) fn has_short_form(self, op: Op) -> bool {
        op.format() == Format::Valu
            && Encoding::shortest(self.target.number(op), self.generation()) != Encoding::Vop3
    }

    /// Whether a vector opcode can take SDWA modifiers.
    pub(crate) fn has_sdwa(self, op: Op) -> bool {
        let is_old_mac =
            self.generation() == Generation::Gfx8 && matches!(op, Op::v_mac_f32 | Op::v_mac_f16);
        self.generation() < Generation::Gfx11
            && self.has_short_form(op)
            && takes_extension(op)
            && (!op.has(Flags::TIED) || is_old_mac)
    }

    /// Whether a vector opcode can take DPP modifiers. Before gfx11 the instruction must also fit a
    /// short encoding.
    pub(crate) fn has_dpp(self, op: Op) -> bool {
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
    pub(crate) fn has_opsel(self, op: Op) -> bool {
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
    pub(crate) fn offset_range(self, op: Op) -> RangeInclusive<i32> {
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
