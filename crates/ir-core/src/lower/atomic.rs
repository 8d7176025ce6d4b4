//! Atomics that a target lacks, as loops around compare-and-exchange.

use crate::{AccessFlags, AtomicOp, Builder, Hint, Imm, Inst, Strictness, Type, Value};

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (Imm::Atomic(op, mut access), [base, mut offset, data]) = (inst.imm, inst.args) else {
        return None;
    };
    // A narrow atomic works on the word around it, at this bit position.
    let mut position = None;
    let ty = if inst.ty.is_narrow() {
        Type::I32
    } else {
        inst.ty
    };
    if !b
        .support
        .has_atomic(AtomicOp::CompareExchange, access.space, ty)
    {
        return None;
    }
    let mut base = base;
    if ty != inst.ty {
        let mut byte = b.iadd(offset, access.offset);
        offset = b.and(byte, !3);
        if b.ty(base) == Type::I64 {
            let address = build!(b, (iadd base (zext byte {Type::I64})));
            (base, offset, byte) = (b.and(address, !3_u64), b.u32(0), b.trunc(address, ty));
        }
        position = Some(build!(b, (shl (and byte 3) 3)));
        (access.offset, access.align) = (0, 4);
    }
    let part = |b: &mut Builder, word| {
        position.map_or(word, |bit| build!(b, (trunc (ushr word bit) {inst.ty})))
    };

    let seen = b.variable(ty);
    let mut fresh = access;
    fresh.flags |= AccessFlags::COHERENT;
    build!(b, (write seen (load ty fresh base offset)));
    b.begin_loop(Hint::Keep);
    b.strictness = Strictness::all();
    let expected = b.read(seen);
    let old = part(b, expected);
    let mut new = match op.combiner() {
        Some(combiner) => b.binary(combiner, old, data),
        None if op == AtomicOp::Exchange => data,
        None => build!(b, (select (ieq old (extract data 1)) (extract data 0) old)),
    };
    if let Some(bit) = position {
        new = build!(b, (xor expected (shl (zext (xor old new) ty) bit)));
    }
    let found = build!(b, (atomic {AtomicOp::CompareExchange} access base offset (tuple {&[new, expected]})));
    b.write(seen, found);
    build!(b, (break_if (ieq found expected)));
    b.end_loop();
    let word = b.read(seen);
    Some(part(b, word))
}
