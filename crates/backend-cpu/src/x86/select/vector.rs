//! Chooses the instructions for an op on all lanes, and has those for integers and masks.

use iced_x86::Code::{self, *};
use ir_core::{Op, Traits, Type, Value};
use machine_ir::Operand;

use super::Selector;
use super::floats::Nans;
use super::operands::{anywhere, register};
use crate::x86::inst::{Role, VECTOR, byte};
use crate::{LANES, Lanes};

const SIGN: u32 = 1 << 31;

fn integer_op(op: Op) -> Option<Code> {
    Some(match op {
        Op::IAdd => VEX_Vpaddd_ymm_ymm_ymmm256,
        Op::ISub => VEX_Vpsubd_ymm_ymm_ymmm256,
        Op::IMul => VEX_Vpmulld_ymm_ymm_ymmm256,
        Op::UMin => VEX_Vpminud_ymm_ymm_ymmm256,
        Op::UMax => VEX_Vpmaxud_ymm_ymm_ymmm256,
        Op::SMin => VEX_Vpminsd_ymm_ymm_ymmm256,
        Op::SMax => VEX_Vpmaxsd_ymm_ymm_ymmm256,
        Op::And => VEX_Vpand_ymm_ymm_ymmm256,
        Op::Or => VEX_Vpor_ymm_ymm_ymmm256,
        Op::Xor => VEX_Vpxor_ymm_ymm_ymmm256,
        Op::IEq => VEX_Vpcmpeqd_ymm_ymm_ymmm256,
        _ => return None,
    })
}

/// The instructions that shift by each lane's own count, and by an immediate.
fn shift_op(op: Op) -> [Code; 2] {
    match op {
        Op::Shl => [VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpslld_ymm_ymm_imm8],
        Op::UShr => [VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrld_ymm_ymm_imm8],
        _ => [VEX_Vpsravd_ymm_ymm_ymmm256, VEX_Vpsrad_ymm_ymm_imm8],
    }
}

impl Selector<'_> {
    pub(super) fn unary(&mut self, code: Code, a: Operand) -> Operand {
        self.plain(code, VECTOR, &[anywhere(a)])
    }

    pub(super) fn unary_with(&mut self, code: Code, a: Operand, control: u8) -> Operand {
        self.plain(code, VECTOR, &[anywhere(a), byte(control)])
    }

    pub(super) fn binary(&mut self, code: Code, a: Operand, b: Operand) -> Operand {
        self.plain(code, VECTOR, &[register(a), anywhere(b)])
    }

    pub(super) fn binary_with(
        &mut self,
        code: Code,
        a: Operand,
        b: Operand,
        control: u8,
    ) -> Operand {
        self.plain(code, VECTOR, &[register(a), anywhere(b), byte(control)])
    }

    pub(super) fn commuting(&mut self, code: Code, a: Operand, b: Operand) -> Operand {
        match (a.value(), b.value()) {
            (Some(_), Some(_)) => {
                self.plain(code, VECTOR, &[Role::COMMUTES.on(a.or_slot()), b.or_slot()])
            }
            (None, _) => self.binary(code, b, a),
            _ => self.binary(code, a, b),
        }
    }

    /// An op of [`integer_op`], or one on floats, on two vectors.
    pub(super) fn combine(&mut self, op: Op, a: Operand, b: Operand) -> Option<Operand> {
        match integer_op(op) {
            Some(code) if op.is(Traits::COMMUTES) => Some(self.commuting(code, a, b)),
            Some(code) => Some(self.binary(code, a, b)),
            None => self.float(op, false, [a, b], Nans::Exact),
        }
    }

    pub(super) fn integer(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        self.combine(op, a, b).expect("the op is one instruction")
    }

    pub(super) fn integer_with(&mut self, op: Op, a: Operand, bits: u32) -> Operand {
        let b = self.splat(bits);
        self.integer(op, a, b)
    }

    pub(super) fn and(&mut self, a: Operand, b: Operand) -> Operand {
        self.integer(Op::And, a, b)
    }

    /// `a & !b`
    pub(super) fn and_not(&mut self, a: Operand, b: Operand) -> Operand {
        self.binary(VEX_Vpandn_ymm_ymm_ymmm256, b, a)
    }

    pub(super) fn add_lanes(&mut self, a: Operand, addends: Lanes) -> Operand {
        if addends == [0; LANES] {
            return a;
        }
        let addends = self.lanes(addends);
        self.integer(Op::IAdd, a, addends)
    }

    pub(super) fn shift_by(&mut self, op: Op, a: Operand, count: u32) -> Operand {
        match count % 32 {
            0 => a,
            count => self.plain(shift_op(op)[1], VECTOR, &[register(a), byte(count as u8)]),
        }
    }

    pub(super) fn blend(&mut self, mask: Operand, then: Operand, otherwise: Operand) -> Operand {
        let operands = [register(otherwise), anywhere(then), register(mask)];
        self.plain(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, VECTOR, &operands)
    }

    /// `code` multiplies the even lanes into 64 bits.
    fn high_product(&mut self, code: Code, a: Operand, b: Operand, b_is_uniform: bool) -> Operand {
        const ODD: Lanes = [1, 1, 3, 3, 5, 5, 7, 7];
        let even = self.commuting(code, a, b);
        let (a_odd, b_odd) = (
            self.permute(a, ODD),
            if b_is_uniform {
                b
            } else {
                self.permute(b, ODD)
            },
        );
        let (even, odd) = (self.permute(even, ODD), self.commuting(code, a_odd, b_odd));
        self.blend_lanes(0b1010_1010, odd, even)
    }

    /// Gives a mask, and whether it holds the opposite of the comparison.
    fn compare(&mut self, op: Op, [x, y]: [Value; 2]) -> (Operand, bool) {
        let (a, b) = (self.vector(x), self.vector(y));
        let is_small = |value| self.function.facts(value).is_non_negative(Type::I32);
        let as_signed = matches!(op, Op::SLt | Op::SLe) || is_small(x) && is_small(y);
        // `a <= b` is the opposite of `b < a`.
        let or_equal = matches!(op, Op::ULe | Op::SLe);
        let (less, greater) = if or_equal { (b, a) } else { (a, b) };
        match op {
            Op::IEq | Op::INe => (self.integer(Op::IEq, a, b), op == Op::INe),
            _ if as_signed => (
                self.binary(VEX_Vpcmpgtd_ymm_ymm_ymmm256, greater, less),
                or_equal,
            ),
            _ => {
                let greatest = self.integer(Op::UMax, less, greater);
                (self.integer(Op::IEq, greatest, less), !or_equal)
            }
        }
    }

    fn logic(&mut self, op: Op, [x, y]: [Value; 2]) -> (Operand, bool) {
        let ((a, a_inverted), (b, b_inverted)) = (self.mask(x), self.mask(y));
        // An `or` is the opposite of the `and` of opposites.
        let is_or = op == Op::Or;
        match (op, a_inverted != is_or, b_inverted != is_or) {
            (Op::Xor | Op::INe | Op::IEq, ..) => (
                self.integer(Op::Xor, a, b),
                a_inverted ^ b_inverted ^ (op == Op::IEq),
            ),
            (_, false, false) => (self.and(a, b), is_or),
            (_, false, true) => (self.and_not(a, b), is_or),
            (_, true, false) => (self.and_not(b, a), is_or),
            (_, true, true) => (self.integer(Op::Or, a, b), !is_or),
        }
    }

    fn vector_select(&mut self, [condition, x, y]: [Value; 3]) -> Operand {
        let (then, otherwise) = (self.vector(x), self.vector(y));
        // These two instructions are exactly such selects, NaN and signed zeros included, but a
        // select never flushes.
        match self.function.matches(condition, Op::FLt) {
            _ if self.flushes(Type::I32) => {}
            Some([a, b, _]) if [a, b] == [x, y] => {
                return self.binary(VEX_Vminps_ymm_ymm_ymmm256, then, otherwise);
            }
            Some([a, b, _]) if [a, b] == [y, x] => {
                return self.binary(VEX_Vmaxps_ymm_ymm_ymmm256, then, otherwise);
            }
            _ => {}
        }
        // A blend reads only the sign of its mask.
        if let Some([signed, zero, _]) = self.function.matches(condition, Op::SLt)
            && self.function.constant(zero) == Some(0)
        {
            let signed = self.vector(signed);
            return self.blend(signed, then, otherwise);
        }
        let (mask, inverted) = self.mask(condition);
        let is_zero = |value| self.function.constant(value) == Some(0);
        let mut arms = [(then, is_zero(x)), (otherwise, is_zero(y))];
        arms.rotate_left(inverted.into());
        match arms {
            [(then, _), (_, true)] => self.and(mask, then),
            [(_, true), (otherwise, _)] => self.and_not(otherwise, mask),
            [(then, _), (otherwise, _)] => self.blend(mask, then, otherwise),
        }
    }

    pub(super) fn vector_op(&mut self, value: Value) -> Option<()> {
        let inst = self.function[value];
        let (op, [x, y, _]) = (inst.op, inst.args);
        let on_bools = self.function.ty(x) == Type::BOOL;
        let (result, inverted) = match op {
            Op::Select => (self.vector_select(inst.args), false),
            Op::Not if on_bools => {
                let (mask, inverted) = self.mask(x);
                (mask, !inverted)
            }
            Op::And | Op::Or | Op::Xor | Op::IEq | Op::INe if on_bools => self.logic(op, [x, y]),
            Op::IEq | Op::INe | Op::ULt | Op::ULe | Op::SLt | Op::SLe => self.compare(op, [x, y]),
            Op::FConvert if inst.ty == Type::I32 => (self.widen_half(x), false),
            Op::FConvert | Op::FConvertTowardZero => {
                let wide = self.vector(x);
                self.narrow_to_half(value, wide);
                return Some(());
            }
            Op::FFma if inst.ty == Type::I16 => {
                let wide = self.fused(value, Self::widen_half);
                self.narrow_to_half(value, wide);
                return Some(());
            }
            Op::FFma => (self.fused(value, Self::vector), false),
            Op::UDiv => (self.vector_divide(x, y), false),
            _ => (self.simple_op(value)?, false),
        };
        self.define_mask(value, result, inverted);
        Some(())
    }

    fn simple_op(&mut self, value: Value) -> Option<Operand> {
        let (op, args) = (self.function[value].op, self.function.args(value));
        let (a, y) = (self.vector(args[0]), args[args.len() - 1]);
        let is_shift = matches!(op, Op::Shl | Op::UShr | Op::SShr);
        if let Some(count) = self.function.constant(y).filter(|_| is_shift) {
            return Some(self.shift_by(op, a, count as u32));
        }
        let b = self.vector(y);
        Some(match op {
            _ if is_shift => {
                let is_short = self.function.facts(y).max < 32;
                let counts = if is_short {
                    b
                } else {
                    self.integer_with(Op::And, b, 31)
                };
                self.binary(shift_op(op)[0], a, counts)
            }
            Op::UMulHigh => self.high_product(
                VEX_Vpmuludq_ymm_ymm_ymmm256,
                a,
                b,
                self.shapes[y].is_uniform(),
            ),
            Op::SMulHigh => self.high_product(
                VEX_Vpmuldq_ymm_ymm_ymmm256,
                a,
                b,
                self.shapes[y].is_uniform(),
            ),
            Op::IAbs => self.unary(VEX_Vpabsd_ymm_ymmm256, a),
            Op::Not => self.integer_with(Op::Xor, a, u32::MAX),
            Op::ZExt | Op::AnyExt => self.shift_by(Op::UShr, a, 31),
            Op::FNeg => self.integer_with(Op::Xor, a, SIGN),
            Op::FAbs => self.integer_with(Op::And, a, !SIGN),
            Op::SToF => self.unary(VEX_Vcvtdq2ps_ymm_ymmm256, a),
            Op::FToS => self.unary(VEX_Vcvttps2dq_ymm_ymmm256, a),
            Op::FMin | Op::FMax => self.float(op, false, [a, b], self.nans(value))?,
            _ => self.combine(op, a, b)?,
        })
    }
}
