//! Rules for changes of width and of representation.

use crate::{Builder, Inst, Op, Type, Value};

rules! {
    fn apply(b, inst, ty);

    Trunc {
        [(Undef)] => (undef ty);
        [(Trunc x)] if b.support.converts(Op::Trunc, b.ty(x), ty) => (trunc x ty);
        [(Pack x _)] => (resize x ty false);
        [(ZExt x)] if b.support.converts(Op::ZExt, b.ty(x), ty) || b.ty(x).bits() >= ty.bits() => (resize x ty false);
        [(SExt x)] if b.support.converts(Op::SExt, b.ty(x), ty) || b.ty(x).bits() >= ty.bits() => (resize x ty true);
        [(AnyExt x)] if b.ty(x).bits() < ty.bits() => (any_ext x ty);
        [(AnyExt x)] => (resize x ty false);
        [(And x {c})] if c & ty.mask() == ty.mask() => (trunc x ty);
        [(SBitField x 0 {n})] if (ty.bits().into()..32).contains(&n) => (trunc x ty);
        [(UShr x {n})] if n == ty.bits().into() && b.ty(x).bits() == 2 * ty.bits() && b.support.converts(Op::High, b.ty(x), ty) => (high x ty);
        [x] if b.ty(x) == Type::I64 && ty == Type::I32 => {narrow_operands(b, x)?};
    }
    High {
        [(Undef)] => (undef ty);
        [(Pack _ x)] => x;
        [(ZExt _)] => 0;
        [(SExt x)] if b.ty(x) == ty => (sshr x {ty.bits() - 1});
        [(Shl x {n})] if n == ty.bits().into() => (trunc x ty);
    }
    Pack {
        [(Trunc x) (High y)] if x == y => x;
        [(Undef) (Undef)] => (undef ty);
        [x y] if ty != Type::I64 && !b.is_final => {super::slices::pack_whole(b, x, y, ty)?};
    }
    ZExt {
        [(ZExt x)] if b.support.converts(Op::ZExt, b.ty(x), ty) => (zext x ty);
        [(Trunc x)] if b.ty(x) == ty && b.possible_bits(x) <= b.ty(inst.args[0]).mask() => x;
        [(Trunc x)] if b.ty(x) == ty && b.widens(inst.args[0]) => (and x {b.ty(inst.args[0]).mask()});
        [(High x)] if b.ty(x) == ty && b.widens(inst.args[0]) => (ushr x {ty.bits() / 2});
    }
    SExt {
        [(SExt x)] if b.support.converts(Op::SExt, b.ty(x), ty) => (sext x ty);
        [x] if b.is_non_negative(x) => (zext x ty);
        [(Trunc x)] if b.ty(x) == ty && ty == Type::I32 && b.widens(inst.args[0]) => (sbit_field x 0 {b.ty(inst.args[0]).bits()});
        [(High x)] if b.ty(x) == ty && b.widens(inst.args[0]) => (sshr x {ty.bits() / 2});
    }
    AnyExt {
        [(Trunc x)] if b.ty(x) == ty => x;
        [(High x)] if b.ty(x) == ty && b.widens(inst.args[0]) => (ushr x {ty.bits() / 2});
    }

    FConvert {
        [(Select c x y)] if is_widened(b, x, inst) && is_widened(b, y, inst) => (select c (fconvert x ty) (fconvert y ty));
        [(FConvert x)] if b.ty(x) == ty && ty.bits() < b.ty(inst.args[0]).bits() && b.is_loose(inst) => x;
    }
    FToS | FToU {
        [(SToF x)] if survives_float(b, x, inst) => x;
        [(UToF x)] if survives_float(b, x, inst) => x;
        [(FTrunc x)] => (op {inst.op} ty {&[x]});
    }
    SToF {
        [x] if b.is_non_negative(x) && b.possible_bits(x) < 256 && b.support.converts(Op::UToF, b.ty(x), ty) && b.support.has(Op::UToF, ty) => (u_to_f x ty);
        [(SExt x)] if b.ty(x) == Type::I32 => (s_to_f x ty);
    }
    UToF {
        [(ZExt c)] if b.ty(c) == Type::BOOL => (select c (float ty 1.0) 0);
        [(ZExt x)] if b.ty(x) == Type::I32 => (u_to_f x ty);
        [(Pack x 0)] if b.ty(x) == Type::I32 => (u_to_f x ty);
    }
}

/// Whether `narrowing` of this float folds away.
fn is_widened(b: &Builder, value: Value, narrowing: &Inst) -> bool {
    let comes_back =
        |[x, ..]: [Value; 3]| b.ty(x) == narrowing.ty && b.ty(x).bits() < b.ty(value).bits();
    b.as_constant(value).is_some()
        || b.is_loose(narrowing)
            && b.function()
                .matches(value, Op::FConvert)
                .is_some_and(comes_back)
}

/// Whether an integer comes back unchanged from the float that `back` converts.
fn survives_float(b: &Builder, integer: Value, back: &Inst) -> bool {
    let digits = crate::float::fraction_bits(b.ty(back.args[0])) + 1;
    b.ty(integer) == back.ty
        && b.is_non_negative(integer)
        && b.possible_bits(integer) >> digits == 0
}

/// The low word of a 64-bit result that depends only on its operands' low words.
fn narrow_operands(b: &mut Builder, wide: Value) -> Option<Value> {
    let (op, [x, y, _]) = b.function().parts(wide);
    // Going only one level down keeps the cost, and the depth of the stack, bounded.
    let is_extended = |value| {
        matches!(
            b.function()[value].op,
            Op::ZExt | Op::SExt | Op::Pack | Op::Const
        )
    };
    let carries_only_up = matches!(
        op,
        Op::IAdd | Op::ISub | Op::IMul | Op::And | Op::Or | Op::Xor
    );
    if !(carries_only_up && is_extended(x) && is_extended(y)) {
        return None;
    }
    let halves = [x, y].map(|operand| b.trunc(operand, Type::I32));
    Some(b.op(op, Type::I32, &halves))
}
