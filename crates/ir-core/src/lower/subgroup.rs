//! Subgroup ops and derivatives from ballots and 32-bit shuffles.

use super::narrow::extension_for;
use crate::{Builder, Imm, Inst, Op, Reduction, Traits, Type, Value, identity};

const WORD: Type = Type::I32;

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (op, ty, [x, y, _]) = (inst.op, inst.ty, inst.args);
    if let Imm::Reduction(reduction) = inst.imm {
        return Some(combine(b, inst, reduction));
    }
    Some(match op {
        Op::Elect => return super::ids::expand(b, inst),
        Op::Any => build!(b, (ine (ballot x) 0)),
        Op::DdxFine | Op::DdyFine | Op::DdxCoarse | Op::DdyCoarse => derivative(b, op, x),
        _ if !op.keeps_uniform_operand() => return None,
        _ if ty == Type::BOOL => build!(b, (ine (like inst WORD {&[b.zext(x, WORD), y]}) 0)),
        _ if ty.is_narrow() => build!(b, (trunc (like inst WORD {&[b.any_ext(x, WORD), y]}) ty)),
        _ if ty == Type::I64 => {
            let [low, high] = b.halves(x).map(|half| b.like(inst, WORD, &[half, y]));
            b.pack(low, high)
        }
        Op::ReadFirst => build!(b, (read_lane x (find_lsb (ballot (bool true))))),
        Op::ReadLane => build!(b, (read_first (shuffle x y))),
        Op::ShuffleXor => build!(b, (shuffle x (xor (lane_id) y))),
        Op::ShuffleUp => build!(b, (shuffle x (isub (lane_id) y))),
        Op::ShuffleDown => build!(b, (shuffle x (iadd (lane_id) y))),
        Op::QuadBroadcast => build!(b, (shuffle x (or (and (lane_id) {!3}) (and y 3)))),
        _ => return None,
    })
}

fn derivative(b: &mut Builder, op: Op, x: Value) -> Value {
    let step = if matches!(op, Op::DdxFine | Op::DdxCoarse) {
        1
    } else {
        2
    };
    if matches!(op, Op::DdxCoarse | Op::DdyCoarse) {
        return build!(b, (fsub (quad_broadcast x step) (quad_broadcast x 0)));
    }
    let other = b.shuffle_xor(x, step);
    build!(b, (select (ieq (and (lane_id) step) 0) (fsub other x) (fsub x other)))
}

fn combine(b: &mut Builder, inst: &Inst, Reduction { op, cluster }: Reduction) -> Value {
    let (ty, x) = (inst.ty, inst.args[0]);
    if ty == Type::BOOL {
        return combine_bools(b, inst.op, op, cluster, x);
    }
    if ty.is_narrow() && !op.is(Traits::FLOAT) {
        let wide = b.op(extension_for(op), WORD, &[x]);
        let mut combined = b.like(inst, WORD, &[wide]);
        if inst.op == Op::ExclusiveScan && matches!(op, Op::SMin | Op::SMax) {
            let narrow_identity = identity(op, ty).map_or(0, |bits| ty.signed(bits) as u64);
            combined = b.binary(op, combined, narrow_identity);
        }
        return b.trunc(combined, ty);
    }
    if ty == Type::I64 && matches!(op, Op::And | Op::Or | Op::Xor) {
        let [low, high] = b.halves(x).map(|half| b.like(inst, WORD, &[half]));
        return b.pack(low, high);
    }
    combine_by_shuffles(b, inst.op, op, cluster, x)
}

/// The lanes that a reduction or scan combines for this lane, active or not.
fn lanes_combined(b: &mut Builder, kind: Op, cluster: u8) -> Value {
    let ty = b.env().mask_type();
    let cluster = u32::from(cluster);
    match kind {
        Op::Reduce if cluster == b.env().subgroup_size => b.constant(ty, u64::MAX),
        Op::Reduce => {
            build!(b, (shl (constant ty {(1 << cluster) - 1}) (and (lane_id) {!(cluster - 1)})))
        }
        Op::InclusiveScan => build!(b, (isub (shl (constant ty 2) (lane_id)) 1)),
        _ => build!(b, (isub (shl (constant ty 1) (lane_id)) 1)),
    }
}

fn combine_bools(b: &mut Builder, kind: Op, op: Op, cluster: u8, x: Value) -> Value {
    let counted = if op == Op::And { b.not(x) } else { x };
    let lanes = build!(b, (and (ballot counted) {lanes_combined(b, kind, cluster)}));
    match op {
        Op::And => b.ieq(lanes, 0),
        Op::Or => b.ine(lanes, 0),
        _ => build!(b, (ine (and (bit_count lanes) 1) 0)),
    }
}

/// Pointer jumping: each lane knows the active lane before it, takes in that lane's total, and
/// moves on to the lane which that one knows. No inactive lane is ever read for its value.
fn combine_by_shuffles(b: &mut Builder, kind: Op, op: Op, cluster: u8, x: Value) -> Value {
    let ty = b.ty(x);
    let active = build!(b, (and (ballot (bool true)) {lanes_combined(b, Op::Reduce, cluster)}));
    let previous =
        build!(b, (find_msb (and active {lanes_combined(b, Op::ExclusiveScan, cluster)})));
    let (mut total, mut link) = (x, previous);
    for _ in 0..cluster.ilog2() {
        let is_linked = b.sle(0, link);
        let source = b.smax(link, 0);
        total = build!(b, (select is_linked (binary op (shuffle total source) total) total));
        link = build!(b, (select is_linked (shuffle link source) link));
    }
    match kind {
        Op::Reduce if u32::from(cluster) == b.env().subgroup_size => {
            build!(b, (read_lane total (find_msb active)))
        }
        Op::Reduce => build!(b, (shuffle total (find_msb active))),
        Op::InclusiveScan => total,
        _ => {
            build!(b, (select (slt previous 0) {identity(op, ty).unwrap_or(0)} (shuffle total (smax previous 0))))
        }
    }
}
