//! Rules for integer comparisons and selects.

use crate::{Builder, Inst, Op, Type, Value};

rules! {
    fn apply(b, inst, ty);

    IEq | INe {
        [x y] if x == y => {u32::from(inst.op == Op::IEq)};
        [(IAdd x {c}) {d}] => (compare {inst.op} x {d.wrapping_sub(c)});
        [(Xor x {c}) {d}] => (compare {inst.op} x {c ^ d});
        [(ISub x y) 0] => (compare {inst.op} x y);
        [(Xor x y) 0] => (compare {inst.op} x y);
        [(IAdd x {c}) (IAdd y {d})] if c == d => (compare {inst.op} x y);
        [(ZExt c) 0] if b.ty(c) == Type::BOOL => (negate_if {inst.op == Op::IEq} c);
        [(ZExt c) 1] if b.ty(c) == Type::BOOL => (negate_if {inst.op == Op::INe} c);
        [(Select c {x} {y}) {z}] if (x == z) != (y == z) => (negate_if {(x == z) != (inst.op == Op::IEq)} c);
        [(Select _ {x} {y}) {z}] if x != z && y != z => {u32::from(inst.op == Op::INe)};
        [(Pack x 0) (Pack y 0)] => (compare {inst.op} x y);
    }
    ULt {
        [x y] if x == y => 0;
        [_ 0] => 0;
        [x 1] => (ieq x 0);
        [0 x] => (ine x 0);
        [(ZExt x) (ZExt y)] if b.ty(x) == Type::I32 && b.ty(y) == Type::I32 => (ult x y);
    }
    ULe {
        [x y] if x == y => 1;
        [0 _] => 1;
        [x {c}] if c < b.ty(x).mask() => (ult x {c + 1});
        [{c} x] => (ult {c - 1} x);
    }
    SLt {
        [x y] if x == y => 0;
        [x y] if b.is_non_negative(x) && b.is_non_negative(y) => (ult x y);
    }
    SLe {
        [x y] if x == y => 1;
        [x y] if b.is_non_negative(x) && b.is_non_negative(y) => (ule x y);
    }

    Select {
        [{c} x y] => {if c != 0 { x } else { y }};
        [_ x y] if x == y => x;
        [_ x (Undef)] => x;
        [_ (Undef) y] => y;
        [(Not c) x y] => (select c y x);
        [c (Select d x _) y] if c == d => (select c x y);
        [c x (Select d _ y)] if c == d => (select c x y);
        [c x 0] if ty == Type::BOOL => (and c x);
        [c 1 y] if ty == Type::BOOL => (or c y);
        [c 0 y] if ty == Type::BOOL => (and (not c) y);
        [c x 1] if ty == Type::BOOL => (or (not c) x);
        [c x y] if c == x => (or c y);
        [c x y] if c == y => (and c x);
        [c x y] if b.are_opposite(c, y) => (or x y);
        [c x y] if b.are_opposite(c, x) => (and x y);
        [c x y] if ty == Type::BOOL => (or (and c x) (and (not c) y));
        [c 1 0] if b.support.converts(Op::ZExt, Type::BOOL, ty) => (zext c ty);
        [(IEq p q) x y] if [p, q] == [x, y] || [q, p] == [x, y] => y;
        [(INe p q) x y] if [p, q] == [x, y] || [q, p] == [x, y] => x;
        [c x y] => {extremum(b, c, x, y)?};
    }
}

/// A minimum or maximum that was written as a comparison and a select.
fn extremum(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    let (op, [p, q, _]) = b.function().parts(condition);
    let (min, max) = match op {
        Op::ULt | Op::ULe => (Op::UMin, Op::UMax),
        Op::SLt | Op::SLe => (Op::SMin, Op::SMax),
        _ => return None,
    };
    let op = [([x, y], min), ([y, x], max)]
        .into_iter()
        .find(|(order, _)| *order == [p, q])?
        .1;
    let ty = b.ty(x);
    b.support.has(op, ty).then(|| b.op(op, ty, &[x, y]))
}
