//! VOPD: which two vector instructions can issue as a pair.

use super::inst::Inst;
use super::mods::Mods;
use super::operand::Operand;
use super::table::Op;
use super::target::{Generation, Isa, Wave};

macro_rules! dual_ops {
    ($($op:ident $number:literal,)*) => {
        impl Op {
            /// Its number as half of a VOPD pair. Those from 16 on can only be the second half.
            #[inline]
            pub(crate) fn dual_number(self) -> Option<u32> {
                match self { $(Op::$op => Some($number),)* _ => None }
            }

            pub(super) fn from_dual_number(number: u32) -> Option<Op> {
                match number { $($number => Some(Op::$op),)* _ => None }
            }
        }
    };
}

dual_ops! {
    v_fmac_f32 0, v_fmaak_f32 1, v_fmamk_f32 2, v_mul_f32 3, v_add_f32 4, v_sub_f32 5, v_subrev_f32 6,
    v_mul_dx9_zero_f32 7, v_mov_b32 8, v_cndmask_b32 9, v_max_f32 10, v_min_f32 11, v_dot2acc_f32_f16 12,
    v_add_nc_u32 16, v_lshlrev_b32 17, v_and_b32 18,
}

impl Isa {
    /// Whether an instruction's own opcode, operands and modifiers let it be half of a VOPD pair.
    #[inline]
    pub(crate) fn is_pairable(self, inst: &Inst) -> bool {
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
    pub(super) fn overwrites_operand(self, x: &Inst, y: &Inst) -> bool {
        self.generation() == Generation::Gfx12 && y.src[..3].contains(&x.dst[0])
    }

    pub(super) fn share_ports(self, x: &Inst, y: &Inst) -> bool {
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
