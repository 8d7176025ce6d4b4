//! Rules that see bytes and halves as parts of one word, so that work on each part becomes work on
//! the word.

use crate::{Builder, Inst, Op, Type, Value};

/// A value, and the bit at which a narrower one starts within it.
type Slice = (Value, u32);

fn slice_of(b: &Builder, part: Value) -> Slice {
    let (mut whole, mut start) = (part, 0);
    let width = b.ty(part).bits();
    for _ in 0..4 {
        let (op, [x, y, _]) = b.function().parts(whole);
        let ty = b.ty(whole);
        let skipped = match (op, b.function().get(y).and_then(Inst::bits)) {
            (Op::Trunc, _) => 0,
            (Op::High, _) => ty.bits(),
            (Op::UShr, Some(count)) if start + width + count as u32 <= ty.bits() => count as u32,
            _ => break,
        };
        if b.ty(x) == Type::I64 {
            break;
        }
        (whole, start) = (x, start + skipped);
    }
    (whole, start)
}

/// The wider slice that two neighbours make, if they are neighbours.
fn joined_slice(b: &Builder, low: Value, high: Value) -> Option<Slice> {
    let (whole, start) = slice_of(b, low);
    (slice_of(b, high) == (whole, start + b.ty(low).bits())).then_some((whole, start))
}

/// Whether packing two values leaves no instruction that was not there.
fn packs_freely(b: &Builder, low: Value, high: Value, depth: u32) -> bool {
    let (p, q) = (&b.function()[low], &b.function()[high]);
    let operands_do = |count: usize| {
        depth < 3
            && p.op == q.op
            && (0..count).all(|i| packs_freely(b, p.args[i], q.args[i], depth + 1))
    };
    match p.op {
        Op::Const => q.op == Op::Const,
        Op::And | Op::Or | Op::Xor => {
            operands_do(2)
                || depth < 3
                    && p.op == q.op
                    && (0..2).all(|i| packs_freely(b, p.args[i], q.args[1 - i], depth + 1))
        }
        Op::Shl | Op::UShr
            if p.op == q.op && p.args[1] == q.args[1] && b.as_constant(p.args[1]).is_some() =>
        {
            operands_do(1)
        }
        _ => joined_slice(b, low, high).is_some(),
    }
}

/// `pack(low, high)` of narrow values, done on the whole.
pub(super) fn pack_whole(b: &mut Builder, low: Value, high: Value, ty: Type) -> Option<Value> {
    if let Some((whole, start)) = joined_slice(b, low, high) {
        return Some(build!(b, (resize (ushr whole start) ty false)));
    }
    if !packs_freely(b, low, high, 0) {
        return None;
    }
    let (op, [p, q, _]) = b.function().parts(low);
    let [mut r, mut s, _] = b.function()[high].args;
    if let (Op::Shl | Op::UShr, Some(count)) = (op, b.as_constant(q)) {
        let half = b.ty(low);
        let kept = match op {
            Op::Shl => half.mask() << count & half.mask(),
            _ => half.mask() >> count,
        };
        return Some(build!(b, (and (shift op (pack p r) q) {kept | kept << half.bits()})));
    }
    if !packs_freely(b, p, r, 1) || !packs_freely(b, q, s, 1) {
        (r, s) = (s, r);
    }
    Some(build!(b, (binary op (pack p r) (pack q s))))
}
