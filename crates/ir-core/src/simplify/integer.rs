//! Rules for integer arithmetic and bitwise logic.

use crate::{Builder, Inst, Op, Type, Value};

rules! {
    fn apply(b, inst, ty);

    IAdd {
        [x 0] => x;
        [(IAdd x {c}) {d}] => (iadd x {c.wrapping_add(d)});
        [(ISub {c} x) {d}] => (isub {c.wrapping_add(d)} x);
        [(ISub x y) z] if y == z => x;
        [(ISub 0 x) y] => (isub y x);
        [x y] if x == y => (shl x 1);
        [(IMul x {c}) (IMul y {d})] if x == y => (imul x {c.wrapping_add(d)});
        [(IMul x {c}) y] if x == y => (imul x {c.wrapping_add(1)});
    }
    ISub {
        [x {c}] => (iadd x {c.wrapping_neg()});
        [x y] if x == y => 0;
        [(IAdd x y) z] if y == z => x;
        [(IAdd x y) z] if x == z => y;
        [x (IAdd y z)] if x == y => (ineg z);
        [x (ISub y z)] if x == y => z;
        [x (ISub 0 y)] => (iadd x y);
        [0 (ISub x y)] => (isub y x);
        [{c} (IAdd x {d})] => (isub {c.wrapping_sub(d)} x);
        [(IAdd x {c}) (IAdd y {d})] if x == y => {c.wrapping_sub(d)};
        [x (And y {c})] if x == y => (and x {!c});
        [x (Shl (UShr y {c}) {d})] if x == y && c == d => (and x {!(ty.mask() << c)});
    }
    IMul {
        [_ 0] => 0;
        [x (-1)] => (ineg x);
        [(IMul x {c}) {d}] if may_join_factors(b, ty, c, d) => (imul x {c.wrapping_mul(d)});
        [(Shl x {c}) {d}] if may_join_factors(b, ty, 1 << c, d) => (imul x {d << c});
        [x {c}] if c.is_power_of_two() => (shl x {c.ilog2()});
        [(ZExt c) x] if b.ty(c) == Type::BOOL => (select c x 0);
    }
    UMulHigh {
        [_ {c}] if c < 2 => 0;
        [x {c}] if c.is_power_of_two() => (ushr x {ty.bits() - c.ilog2()});
    }
    UDiv {
        [x {c}] if c.is_power_of_two() => (ushr x {c.ilog2()});
        [x (Shl 1 y)] => (ushr x y);
        [(UDiv x {c}) {d}] if c.checked_mul(d).is_some_and(|both| both <= ty.mask()) => (udiv x {c * d});
        [0 _] => 0;
    }
    URem {
        [x {c}] if c.is_power_of_two() => (and x {c - 1});
        [x y] if b.is_below(x, y) => x;
        [0 _] => 0;
    }
    SDiv {
        [x 1] => x;
        [x (-1)] => (ineg x);
        [x y] if b.is_non_negative(x) && b.is_non_negative(y) => (udiv x y);
    }
    SRem {
        [_ 1] => 0;
        [x y] if b.is_non_negative(x) && b.is_non_negative(y) => (urem x y);
    }
    IAbs {
        [x] if b.is_non_negative(x) || b.function()[x].op == Op::IAbs => x;
        [(ISub 0 x)] => (iabs x);
    }
    UMin {
        [x y] if x == y || b.is_at_most(x, y) => x;
        [x y] if b.is_at_most(y, x) => y;
        [(UMin x {c}) {d}] => (umin x {c.min(d)});
    }
    UMax {
        [x y] if x == y || b.is_at_most(y, x) => x;
        [x y] if b.is_at_most(x, y) => y;
    }
    SMin {
        [x y] if x == y => x;
        [x y] if b.is_non_negative(x) && b.is_non_negative(y) => (umin x y);
    }
    SMax {
        [x y] if x == y => x;
        [x y] if b.is_non_negative(x) && b.is_non_negative(y) => (umax x y);
    }

    And {
        [_ 0] => 0;
        [x y] if x == y => x;
        [x {c}] if b.possible_bits(x) & !c == 0 => x;
        [(And x {c}) {d}] => (and x {c & d});
        [(Or x y) {c}] if b.possible_bits(y) & c == 0 => (and x c);
        [(Or x y) {c}] if b.possible_bits(x) & c == 0 => (and y c);
        [(IAdd x y) {c}] if b.is_above_mask(y, c) => (and x c);
        [(IAdd x y) {c}] if b.is_above_mask(x, c) => (and y c);
        [(AnyExt x) {c}] if c == b.ty(x).mask() && b.support.converts(Op::ZExt, b.ty(x), ty) => (zext x ty);
        [(SShr x {n}) {c}] if c <= ty.mask() >> n => (and (ushr x n) c);
        [(SBitField x n {m}) {c}] if c >> (m % 32) == 0 => (and (ubit_field x n m) c);
        [(UBitField x {n} {m}) {c}] if c >> (m % 32) == 0 => (and (ushr x n) c);
        [(UShr x {n}) {c}] if (c + 1).is_power_of_two() && b.forms(Op::UBitField, ty) => (ubit_field x n {u64::from(c.count_ones())});
        [x y] if b.are_opposite(x, y) => 0;
        [x (Or y z)] if b.are_opposite(x, y) => (and x z);
        [x (Or y z)] if b.are_opposite(x, z) => (and x y);
        [(And x y) z] if x == z || y == z => (and x y);
        [(Or x y) z] if x == z || y == z => z;
        [(Not x) (Not y)] => (not (or x y));
        [(SLe 0 x) (SLt y n)] if x == y && b.is_non_negative(n) => (ult x n);
        [(SLt (-1) x) (SLt y n)] if x == y && b.is_non_negative(n) => (ult x n);
        [(And p (SLe 0 x)) (SLt y n)] if x == y && b.is_non_negative(n) => (and p (ult x n));
        [(And (SLe 0 x) p) (SLt y n)] if x == y && b.is_non_negative(n) => (and p (ult x n));
    }
    Or {
        [x 0] => x;
        [x {c}] if b.possible_bits(x) & !c == 0 => c;
        [x y] if x == y => x;
        [(Or x {c}) {d}] => (or x {c | d});
        [x y] if b.are_opposite(x, y) => {ty.mask()};
        [x (And y z)] if b.are_opposite(x, y) => (or x z);
        [x (And y z)] if b.are_opposite(x, z) => (or x y);
        [(Or x y) z] if x == z || y == z => (or x y);
        [(And x y) z] if x == z || y == z => z;
        [(And x {c}) (And y {d})] if x == y => (and x {c | d});
        [(And x {c}) (And y {d})] if c ^ d == ty.mask() && b.forms(Op::BitSelect, ty) => (bit_select c x y);
        [(Not x) (Not y)] => (not (and x y));
        [(SLt x 0) (SLe n y)] if x == y && b.is_non_negative(n) => (ule n x);
        [(Or p (SLt x 0)) (SLe n y)] if x == y && b.is_non_negative(n) => (or p (ule n x));
        [(Or (SLt x 0) p) (SLe n y)] if x == y && b.is_non_negative(n) => (or p (ule n x));
    }
    Xor {
        [x 0] => x;
        [x (-1)] => (not x);
        [x y] if x == y => 0;
        [(Xor x {c}) {d}] => (xor x {c ^ d});
        [(Xor x y) z] if y == z => x;
        [(Xor x y) z] if x == z => y;
        [(Not x) (Not y)] => (xor x y);
    }
    Not {
        [(Not x)] => x;
        [x] if b.opposite(x).is_some() => {b.opposite(x).map(|(op, [p, q])| b.compare(op, p, q))?};
        [(And x y)] if inverts_freely(b, inst.args[0], 0) => (or (not x) (not y));
        [(Or x y)] if inverts_freely(b, inst.args[0], 0) => (and (not x) (not y));
    }

    Shl | UShr | SShr {
        [x 0] => x;
        [0 _] => 0;
        [x {n}] if n >= ty.bits().into() => (shift {inst.op} x {n % u64::from(ty.bits())});
        [x (And n {c})] if !c & u64::from(ty.bits() - 1) == 0 && b.support.has(inst.op, ty) => (shift {inst.op} x n);
        [x {n}] if b.function()[x].op == inst.op => {chain_shifts(b, inst.op, x, n)?};
        [(IMul x {c}) {n}] if inst.op == Op::Shl && may_join_factors(b, ty, c, 1 << n) => (imul x {c << n});
        [(UShr x {m}) {n}] if inst.op == Op::Shl && m == n => (and x {ty.mask() << n});
        [(Shl x {m}) {n}] if inst.op == Op::UShr && m == n => (and x {ty.mask() >> n});
        [(Shl x {m}) {n}] if inst.op == Op::UShr && b.possible_bits(x) <= ty.mask() >> m && m > n => (shl x {m - n});
        [(Shl x {m}) {n}] if inst.op == Op::UShr && b.possible_bits(x) <= ty.mask() >> m => (ushr x {n - m});
        [(And x {c}) {n}] if inst.op == Op::UShr && !c & ty.mask() >> n << n == 0 => (ushr x n);
        [(And x {c}) {n}] if inst.op == Op::UShr && ((c >> n) + 1).is_power_of_two() && b.forms(Op::UBitField, ty) => (and (ushr x n) {c >> n});
        [(UBitField x {m} {w}) {n}] if inst.op == Op::UShr && n < w && m + w < 32 => (ubit_field x {m + n} {w - n});
        [(And x {c}) {n}] if inst.op == Op::Shl && (n >= 8 || !b.keeps_indices) && !c & ty.mask() >> n == 0 => (shl x n);
        [x n] if inst.op == Op::SShr && b.is_non_negative(x) => (ushr x n);
        [(Shl x {m}) {n}] if inst.op == Op::SShr && m <= n && b.forms(Op::SBitField, ty) => (sbit_field x {n - m} {32 - n});
    }
    UBitField {
        [x 0 {n}] => (and x {(1_u64 << (n % 32)) - 1});
        [x {m} {n}] if b.possible_bits(x) >> (m % 32) >> (n % 32) == 0 => (ushr x m);
        [(UShr x {k}) {m} {n}] if k + m + n < 32 => (ubit_field x {k + m} n);
        [(And x {c}) {m} {n}] if m + n < 32 && (!c >> m).trailing_zeros() >= n as u32 => (ubit_field x m n);
    }
    SBitField {
        [_ _ 0] => 0;
        [x {m} {n}] if n < 32 && m < 32 && m + n >= 32 => (sshr x m);
        [x {m} {n}] if m + n < 32 && b.possible_bits(x) >> (m + n - 1) & 1 == 0 => (ubit_field x m n);
        [(UShr x {k}) {m} {n}] if k + m + n <= 32 && n < 32 => (sbit_field x {k + m} n);
        [(UBitField x {k} {w}) {m} {n}] if m + n <= w && k + w < 32 => (sbit_field x {k + m} n);
        [(And x {c}) {m} {n}] if m + n < 32 && (!c >> m).trailing_zeros() >= n as u32 => (sbit_field x m n);
        [(SBitField x k {w}) 0 {n}] if w <= n && n < 32 => (sbit_field x k w);
    }
    BitSelect {
        [0 _ y] => y;
        [(-1) x _] => x;
        [m x 0] => (and m x);
    }
}

/// Whether a bool is a small tree of comparisons that each have an opposite.
fn inverts_freely(b: &Builder, value: Value, depth: u32) -> bool {
    let Inst { op, args, .. } = b.function()[value];
    match op {
        Op::And | Op::Or => {
            depth < 3
                && args[..2]
                    .iter()
                    .all(|&arg| inverts_freely(b, arg, depth + 1))
        }
        _ => b.opposite(value).is_some(),
    }
}

/// See [`Tuning::unscales_offsets`](crate::Tuning::unscales_offsets).
fn may_join_factors(b: &Builder, ty: Type, c: u64, d: u64) -> bool {
    let product = ty.signed(c).checked_mul(ty.signed(d));
    !b.keeps_indices
        || product.is_some_and(|product| product == ty.signed(product as u64 & ty.mask()))
}

/// Two shifts in one direction, if the inner count is constant too.
fn chain_shifts(b: &mut Builder, op: Op, inner: Value, count: u64) -> Option<Value> {
    let [x, first, _] = b.function()[inner].args;
    let ty = b.ty(x);
    let (total, greatest) = (count + b.as_constant(first)?, u64::from(ty.bits() - 1));
    Some(match op {
        Op::Shl | Op::UShr if total > greatest => b.constant(ty, 0),
        _ => b.shift(op, x, total.min(greatest)),
    })
}
