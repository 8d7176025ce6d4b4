//! Atomics of both widths, in every kind of memory, alone and among threads.

use ir_core::{Access, AtomicOp, FloatControls, Hint, Space, Type, build, eval};

use crate::dispatching::on_four_threads;
use crate::{BARRIER, array, bound, kernel, to_words, words};

const INVOCATIONS: u32 = 16;
const CELLS: u32 = 3;
const IDLE: u32 = 5;

/// A float of moderate size and either sign.
fn data(ty: Type, id: u32) -> u64 {
    let number = f64::from(id * 7 % 11) / 3.0 - 1.7;
    match ty {
        Type::I32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

fn to_bytes(ty: Type, numbers: impl Iterator<Item = u64>) -> Vec<u8> {
    numbers
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.bytes() as usize))
        .collect()
}

/// The cells, then what each invocation found, if they go in order. Each expects the data of the
/// first.
fn in_order(op: AtomicOp, ty: Type, cells: u32) -> Vec<u8> {
    let mut memory = [0; (CELLS + INVOCATIONS) as usize];
    memory[..CELLS as usize].fill(data(ty, 0));
    for id in (0..INVOCATIONS).filter(|&id| id != IDLE) {
        let (cell, new) = ((id % cells) as usize, data(ty, id));
        let old = memory[cell];
        memory[(CELLS + id) as usize] = old;
        memory[cell] = match op.combiner() {
            Some(op) => eval(op, ty, ty, [old, new, 0], &FloatControls::default()),
            None if op == AtomicOp::CompareExchange && old != data(ty, 0) => old,
            None => new,
        };
    }
    to_bytes(ty, memory.into_iter())
}

fn check(op: AtomicOp, ty: Type, space: Space, cells: u32) {
    let size = ty.bytes();
    let kernel = kernel(INVOCATIONS, |b| {
        let (buffer, access) = (Access::new(Space::Buffer, size), Access::new(space, size));
        let base = if space == Space::Shared {
            array(b, space, CELLS * size)
        } else {
            1
        };
        let (id, first) = (b.local_id(0), b.constant(ty, data(ty, 0)));
        for cell in 0..CELLS {
            build!(b, (store access base {cell * size} first));
        }
        b.barrier(BARRIER);
        let takes_part = b.ine(id, IDLE);
        b.begin_if(takes_part, Hint::Keep);
        let mut new = build!(b, (load ty buffer 0 (imul id size)));
        if op == AtomicOp::CompareExchange {
            new = b.tuple(&[new, first]);
        }
        let old = build!(b, (atomic op access base (imul (urem id cells) size) new));
        build!(b, (store buffer 1 (imul (iadd id CELLS) size) old));
        b.end_if();
        b.barrier(BARRIER);
        for offset in (0..CELLS).map(|cell| cell * size) {
            build!(b, (store buffer 1 offset (load ty access base offset)));
        }
    });
    let input = to_bytes(ty, (0..INVOCATIONS).map(|id| data(ty, id)));
    let wanted = in_order(op, ty, cells);
    for misalignment in [0, 1, 4] {
        let mut memory = [0; 256];
        let start = memory.as_ptr().align_offset(8) + misalignment;
        let output = &mut memory[start..][..wanted.len()];
        kernel.dispatch(&mut bound(1, &[], &input, output)).unwrap();
        assert_eq!(
            output, wanted,
            "{op:?} {ty} {space:?} {cells} {misalignment}"
        );
    }
}

#[test]
fn lanes_take_effect_one_after_another() {
    for &op in AtomicOp::ALL {
        for ty in [Type::I32, Type::I64] {
            for space in [Space::Buffer, Space::Shared] {
                check(op, ty, space, 1);
                check(op, ty, space, CELLS);
            }
        }
    }
}

#[test]
fn threads_lose_no_update() {
    const GROUPS: u32 = 4000;
    let kernel = kernel(64, |b| {
        let (id, access) = (b.global_id(0), words(Space::Buffer));
        let (cell, one) = (build!(b, (shl (and id 1) 2)), b.float(Type::I32, 1.0));
        build!(b, (atomic {AtomicOp::FAdd} access 1 cell one));
        build!(b, (atomic {AtomicOp::UMax} access 1 (iadd cell 8) id));
        let (long, step) = (
            Access::new(Space::Buffer, 8),
            b.constant(Type::I64, 1 << 32 | 1),
        );
        build!(b, (atomic {AtomicOp::Add} long 1 (iadd (shl cell 1) 16) step));
    });
    let mut output = vec![0; 32];
    on_four_threads(|| kernel.dispatch(&mut bound(GROUPS, &[], &[], &mut output))).unwrap();
    let (each, last) = (32 * GROUPS, 64 * GROUPS - 1);
    let sum = (each as f32).to_bits();
    assert_eq!(
        to_words(&output),
        [sum, sum, last - 1, last, each, each, each, each]
    );
}
