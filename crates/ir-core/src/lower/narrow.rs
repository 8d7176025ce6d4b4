//! 8- and 16-bit integer ops as 32-bit ones.
//!
//! Operands are extended only as far as the op can tell. The result is truncated, and a later
//! extension meets that truncation and becomes a mask, or nothing.

use crate::{Builder, Inst, Op, Signature, Type, Value};

const WORD: Type = Type::I32;

/// The extension under which a 32-bit op gives the narrow op's result in its low bits.
pub(super) fn extension_for(op: Op) -> Op {
    use Op::*;
    match op {
        IAdd | ISub | IMul | And | Or | Xor | Not | Shl | BitSelect | BitReverse | Select => AnyExt,
        SDiv | SRem | SMulHigh | IAbs | SMin | SMax | SShr | SLt | SLe => SExt,
        _ => ZExt,
    }
}

pub(super) fn expand(b: &mut Builder, inst: &Inst, from: Type) -> Option<Value> {
    let (op, width) = (inst.op, from.bits());
    let extension = extension_for(op);
    let mut extend = |value: Value| match b.function().get(value) {
        Some(operand) if operand.ty == from => b.op(extension, WORD, &[value]),
        _ => value,
    };
    let wide = match op {
        Op::Trunc | Op::AnyExt | Op::Load | Op::Store => return None,
        Op::ZExt => build!(b, (and (any_ext {inst.args[0]} WORD) {from.mask()})),
        Op::SExt => build!(b, (sbit_field (any_ext {inst.args[0]} WORD) 0 width)),
        _ => {
            let args = inst.args.map(&mut extend);
            let [x, y, _] = args;
            match op {
                Op::High => b.ushr(x, width / 2),
                Op::Pack => build!(b, (or x (shl y width))),
                Op::UMulHigh | Op::SMulHigh => build!(b, (ushr (imul x y) width)),
                Op::BitReverse => build!(b, (ushr (bit_reverse x) {32 - width})),
                Op::Shl | Op::UShr | Op::SShr => build!(b, (shift op x (and y {width - 1}))),
                _ if op.signature() == Signature::Compare => return Some(b.compare(op, x, y)),
                _ => b.like(inst, WORD, &args),
            }
        }
    };
    Some(b.resize(wide, inst.ty, false))
}
