//! Rules for tuples, memory and subgroups, which depend on an instruction's fixed part.

use crate::{Barrier, Builder, Imm, Inst, Op, Ordering, Scope, Space, Type, Value};

pub(super) fn apply(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let first = inst.args[0];
    match (inst.op, inst.imm) {
        (Op::Extract, _) => match b.function()[first].op {
            Op::Tuple => Some(b.function().args(first)[inst.index()]),
            Op::Undef => Some(b.undef(inst.ty)),
            _ => None,
        },
        (Op::Load, Imm::Access(access)) if access.space == Space::Constant => {
            read_table(b, inst, access.offset)
        }
        (Op::Store, _) if b.function()[inst.args[2]].op == Op::Undef => Some(b.undef(Type::VOID)),
        (Op::Demote, _) if b.as_constant(first) == Some(0) => Some(b.undef(Type::VOID)),
        // Not sooner, so that a checker sees the barrier that was written.
        (Op::Barrier, Imm::Barrier(barrier)) if b.is_final => narrow_barrier(b, barrier),
        (Op::GlobalId, _) if b.env().workgroup_size[inst.index()] == 1 => {
            Some(b.workgroup_id(inst.index()))
        }
        (Op::Reduce, Imm::Reduction(reduction)) if reduction.cluster == 1 => Some(first),
        (Op::Ballot, _) if b.as_constant(first) == Some(0) => Some(b.constant(inst.ty, 0)),
        (op, _) if op.keeps_uniform_operand() && b.function()[first].is_leaf() => Some(first),
        (Op::ShuffleXor | Op::ShuffleUp | Op::ShuffleDown, _)
            if b.as_constant(inst.args[1]) == Some(0) =>
        {
            Some(first)
        }
        (Op::Shuffle, _)
            if b.as_constant(inst.args[1]).is_some() && b.support.has(Op::ReadLane, inst.ty) =>
        {
            Some(b.read_lane(first, inst.args[1]))
        }
        _ => None,
    }
}

fn read_table(b: &mut Builder, load: &Inst, offset: u32) -> Option<Value> {
    let start = offset.wrapping_add(b.as_constant(load.args[1])? as u32);
    let table = &b.env().arrays[b.function().array_of(load)?];
    let bytes = table
        .data
        .get(start as usize..)?
        .get(..load.ty.bytes() as usize)?;
    let bits = bytes
        .iter()
        .rev()
        .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    (load.ty.count() == 1).then(|| b.constant(load.ty, bits))
}

/// A workgroup of one subgroup has no other to wait for, and only a workgroup sees shared memory.
fn narrow_barrier(b: &mut Builder, barrier: Barrier) -> Option<Value> {
    let narrow = |scope| match scope {
        Scope::Workgroup if b.env().subgroups() == 1 => Scope::Subgroup,
        _ => scope,
    };
    let widest = if barrier.ordering.contains(Ordering::GLOBAL) {
        Scope::Device
    } else {
        Scope::Workgroup
    };
    let narrowed = Barrier {
        execution: narrow(barrier.execution),
        memory: narrow(barrier.memory.min(widest)),
        ..barrier
    };
    (narrowed != barrier).then(|| b.op_with(Op::Barrier, Type::VOID, &[], Imm::Barrier(narrowed)))
}
