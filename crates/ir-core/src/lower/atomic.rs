//! Atomics that a target lacks, as loops around compare-and-exchange.

use crate::{
    AccessFlags, AtomicOp, Builder, Hint, ImageAccess, ImageArgs, Imm, Inst, Op, Strictness, Type,
    Value,
};

const WORD: Type = Type::I32;

/// Tries to `exchange` a tuple of the `updated` and the expected contents until no one has come between.
/// Gives the contents that were replaced.
fn retry(
    b: &mut Builder,
    guess: Value,
    updated: impl FnOnce(&mut Builder, Value) -> Value,
    exchange: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let seen = b.variable(b.ty(guess));
    b.write(seen, guess);
    b.begin_loop(Hint::Keep);
    b.strictness = Strictness::all();
    let expected = b.read(seen);
    let data = build!(b, (tuple {&[updated(b, expected), expected]}));
    let found = exchange(b, data);
    b.write(seen, found);
    build!(b, (break_if (ieq found expected)));
    b.end_loop();
    b.read(seen)
}

fn apply(b: &mut Builder, op: AtomicOp, old: Value, data: Value) -> Value {
    match op.combiner() {
        Some(combiner) => b.binary(combiner, old, data),
        None if op == AtomicOp::Exchange => data,
        None => build!(b, (select (ieq old (extract data 1)) (extract data 0) old)),
    }
}

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (Imm::Atomic(op, mut access), [mut base, mut offset, data]) = (inst.imm, inst.args) else {
        return None;
    };
    let ty = if inst.ty.is_narrow() { WORD } else { inst.ty };
    if !b
        .support
        .has_atomic(AtomicOp::CompareExchange, access.space, ty)
    {
        return None;
    }
    // A narrow atomic works on the word around it, at this bit position.
    let mut position = None;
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
    let updated = |b: &mut Builder, word| {
        let old = part(b, word);
        let new = apply(b, op, old, data);
        position.map_or(
            new,
            |bit| build!(b, (xor word (shl (zext (xor old new) ty) bit))),
        )
    };
    let mut fresh = access;
    fresh.flags |= AccessFlags::COHERENT;
    let guess = b.load(ty, fresh, base, offset);
    let word = retry(b, guess, updated, |b, data| {
        b.atomic(AtomicOp::CompareExchange, access, base, offset, data)
    });
    Some(part(b, word))
}

pub(super) fn expand_on_image(b: &mut Builder, inst: &Inst, image: ImageAccess) -> Option<Value> {
    let args = ImageArgs::from_list(image, b.function().args_of(inst))?;
    let (op, data) = image.atomic.zip(args.data)?;
    let exchanging = ImageAccess {
        atomic: Some(AtomicOp::CompareExchange),
        ..image
    };
    // Out of bounds an atomic gives zero, so this guess ends the loop there too.
    let guess = b.u32(0);
    let exchange = |b: &mut Builder, data| {
        b.image(
            Op::ImageAtomic,
            WORD,
            exchanging,
            ImageArgs {
                data: Some(data),
                ..args
            },
        )
    };
    Some(retry(b, guess, |b, old| apply(b, op, old, data), exchange))
}
