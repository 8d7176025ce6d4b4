//! 32-bit integer ops from plainer ones.

use crate::{Builder, Inst, Op, Type, Value};

const WORD: Type = Type::I32;

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, [x, y, z]) = (inst.ty, inst.args);
    Some(match inst.op {
        Op::ZExt => build!(b, (select x (constant ty 1) 0)),
        Op::High => build!(b, (trunc (ushr x 16) ty)),
        Op::IAbs => build!(b, (smax x (ineg x))),
        Op::UMin => build!(b, (select (ult x y) x y)),
        Op::UMax => build!(b, (select (ult x y) y x)),
        Op::SMin => build!(b, (select (slt x y) x y)),
        Op::SMax => build!(b, (select (slt x y) y x)),
        Op::UBitField => build!(b, (and (ushr x y) (isub (shl (u32 1) z) 1))),
        Op::SBitField => signed_field(b, x, y, z),
        Op::BitSelect => build!(b, (xor z (and x (xor y z)))),
        Op::BitReverse => reverse(b, x),
        Op::BitCount => count_ones(b, x),
        Op::FindLsb => build!(b, (find_msb (and x (ineg x)))),
        Op::FindMsb => highest_bit(b, x),
        Op::UMulHigh => unsigned_high_product(b, x, y),
        Op::SMulHigh => signed_high_product(b, x, y),
        Op::UDot4 => dot(b, [Op::UBitField, Op::UBitField], inst.args),
        Op::SDot4 => dot(b, [Op::SBitField, Op::SBitField], inst.args),
        Op::SUDot4 => dot(b, [Op::SBitField, Op::UBitField], inst.args),
        _ => return None,
    })
}

fn signed_field(b: &mut Builder, x: Value, offset: Value, count: Value) -> Value {
    if let (Some(offset), Some(count @ 1..32)) = (b.as_constant(offset), b.as_constant(count))
        && offset + count <= 32
    {
        return build!(b, (sshr (shl x {32 - offset - count}) {32 - count}));
    }
    let spare = b.ineg(count);
    let field = build!(b, (sshr (shl (sshr x offset) spare) spare));
    build!(b, (select (ieq (and count 31) 0) 0 field))
}

fn reverse(b: &mut Builder, mut x: Value) -> Value {
    for distance in [1, 2, 4, 8, 16] {
        let lower = u32::MAX / ((1 << distance) + 1);
        x = build!(b, (or (and (ushr x distance) lower) (shl (and x lower) distance)));
    }
    x
}

fn count_ones(b: &mut Builder, x: Value) -> Value {
    let pairs = build!(b, (isub x (and (ushr x 1) 0x5555_5555)));
    let nibbles = build!(b, (iadd (and pairs 0x3333_3333) (and (ushr pairs 2) 0x3333_3333)));
    let bytes = build!(b, (and (iadd nibbles (ushr nibbles 4)) 0x0f0f_0f0f));
    build!(b, (ushr (imul bytes 0x0101_0101) 24))
}

/// Reads the exponent of the number as a float. A short part converts exactly.
fn highest_bit(b: &mut Builder, x: Value) -> Value {
    let parts = [(b.ushr(x, 16), 127 - 16), (b.and(x, 0xffff), 127)];
    let [upper, lower] =
        parts.map(|(part, bias)| build!(b, (isub (ushr (s_to_f part WORD) 23) bias)));
    build!(b, (smax (smax upper lower) {-1}))
}

fn unsigned_high_product(b: &mut Builder, x: Value, y: Value) -> Value {
    let [[x_low, x_high], [y_low, y_high]] =
        [x, y].map(|word| [b.and(word, 0xffff), b.ushr(word, 16)]);
    let first = build!(b, (iadd (imul x_high y_low) (ushr (imul x_low y_low) 16)));
    let second = build!(b, (iadd (imul x_low y_high) (and first 0xffff)));
    build!(b, (iadd (iadd (imul x_high y_high) (ushr first 16)) (ushr second 16)))
}

/// A negative factor read as unsigned is too great by 2^width, which adds the other to the high half.
pub(super) fn signed_high_product(b: &mut Builder, x: Value, y: Value) -> Value {
    let top = b.ty(x).bits() - 1;
    build!(b, (isub (isub (umul_high x y) (and (sshr x top) y)) (and (sshr y top) x)))
}

fn dot(b: &mut Builder, fields: [Op; 2], [x, y, mut sum]: [Value; 3]) -> Value {
    for byte in 0..4 {
        let (offset, count) = (b.u32(8 * byte), b.u32(8));
        let p = b.op(fields[0], WORD, &[x, offset, count]);
        let q = b.op(fields[1], WORD, &[y, offset, count]);
        sum = build!(b, (iadd sum (imul p q)));
    }
    sum
}
