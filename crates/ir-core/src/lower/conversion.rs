//! Conversions that a target lacks, by way of 32 bits.

use crate::{Builder, Inst, Op, Type, Value};

const WORD: Type = Type::I32;
const TWO_TO_THE_32: f64 = 4_294_967_296.0;

pub(super) fn expand(b: &mut Builder, inst: &Inst, from: Type) -> Option<Value> {
    let (op, to, x) = (inst.op, inst.ty, inst.args[0]);
    let signed = matches!(op, Op::SToF | Op::FToS);
    Some(match op {
        Op::FConvertTowardZero => toward_zero(b, x, to),
        Op::FConvert if (from, to) == (Type::I16, Type::I64) => {
            build!(b, (fconvert (fconvert x WORD) to))
        }
        Op::FConvert if (from, to) == (Type::I64, Type::I16) => {
            // Rounding to odd keeps the first step from making a tie for the second.
            let short = b.fconvert_toward_zero(x, WORD);
            build!(b, (fconvert (or short (zext (fne (fconvert short from) x) WORD)) to))
        }
        Op::FConvert => return None,

        Op::SToF | Op::UToF if from.is_narrow() => {
            build!(b, (like inst to {&[b.resize(x, WORD, signed)]}))
        }
        // An integer that f32 rounds is past f16's range anyway.
        Op::SToF | Op::UToF if to == Type::I16 => build!(b, (fconvert (like inst WORD {&[x]}) to)),
        Op::SToF | Op::UToF if from == Type::I64 => from_pair(b, op, x, to),
        Op::UToF if b.is_non_negative(x) => b.s_to_f(x, to),
        Op::UToF => build!(b, (ffma (s_to_f (ushr x 16) to) 65536.0 (s_to_f (and x 0xffff) to))),
        Op::SToF => return None,

        _ if from == Type::I16 => build!(b, (like inst to {&[b.fconvert(x, WORD)]})),
        _ if to.is_narrow() => build!(b, (trunc (f_to_s x WORD) to)),
        _ if to == Type::I64 && signed => {
            let size = build!(b, (f_to_u (fabs x) to));
            build!(b, (select (flt x 0.0) (ineg size) size))
        }
        _ if to == Type::I64 => {
            let high = build!(b, (ftrunc (fmul x {TWO_TO_THE_32.recip()})));
            build!(b, (pack (f_to_u (ffma high {-TWO_TO_THE_32} x) WORD) (f_to_u high WORD)))
        }
        Op::FToU => {
            let half = TWO_TO_THE_32 / 2.0;
            build!(b, (select (flt x half) (f_to_s x to) (xor (f_to_s (fsub x half) to) {to.sign_bit()})))
        }
        _ => return None,
    })
}

/// Rounds to nearest, and steps back if that went away from zero.
fn toward_zero(b: &mut Builder, x: Value, to: Type) -> Value {
    let from = b.ty(x);
    let nearest = b.fconvert(x, to);
    let too_far = build!(b, (flt (fabs x) (fabs (fconvert nearest from))));
    build!(b, (isub nearest (zext too_far to)))
}

fn from_pair(b: &mut Builder, op: Op, x: Value, to: Type) -> Value {
    if to == Type::I64 {
        let [low, high] = b.halves(x);
        return build!(b, (ffma (op op to {&[high]}) TWO_TO_THE_32 (u_to_f low to)));
    }
    if op == Op::SToF {
        return build!(b, (or (u_to_f (iabs x) to) (and (high x WORD) {to.sign_bit()})));
    }
    // The top 32 bits decide the rounding, if the last of them also tells of the bits dropped.
    let [low, high] = b.halves(x);
    let dropped = build!(b, (iadd (find_msb high) 1));
    let lost = build!(b, (and (ine dropped 0) (ine (shl low (ineg dropped)) 0)));
    let top = build!(b, (or (trunc (ushr x dropped) WORD) (zext lost WORD)));
    build!(b, (fmul (u_to_f top to) (shl (iadd dropped 127) 23)))
}
