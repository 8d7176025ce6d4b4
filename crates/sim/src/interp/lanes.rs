//! Ops that look across the lanes of a subgroup.

use ir_core::{FloatControls, Imm, Op, Reduction, Traits, eval, identity};

use super::program::Step;
use super::subgroup::{Lanes, Registers};

pub(super) fn execute(
    step: &Step,
    registers: &mut Registers,
    active: Lanes,
    controls: &FloatControls,
) {
    let first = active.0.trailing_zeros() as usize;
    let [source, selector, _] = step.args;
    match (step.inst.op, step.inst.imm) {
        (_, Imm::Reduction(reduction)) => reduce(step, reduction, registers, active, controls),
        (Op::Ballot, _) => {
            let holding = registers.holding(source, active);
            registers.fill(step.result, active, |_, _| holding.0);
        }
        (Op::Any, _) => {
            let any = !registers.holding(source, active).is_empty();
            registers.fill(step.result, active, |_, _| any.into());
        }
        (Op::Elect, _) => registers.fill(step.result, active, |_, lane| (lane == first).into()),
        (op, _) if op.is(Traits::QUADS) => {
            registers.fill(step.result, active, |registers, lane| {
                let ty = step.inst.ty;
                let [to, from] =
                    differenced(op, lane).map(|lane| registers.get(source, lane) & ty.mask());
                eval(Op::FSub, ty, ty, [to, from, 0], controls)
            })
        }
        (op, _) => registers.fill(step.result, active, |registers, lane| {
            let selector = registers.get(selector, lane) as usize;
            let from = source_lane(op, lane, selector, first) % registers.width;
            // In an inactive lane, the row may still hold a wider value.
            registers.get(source, from) & step.inst.ty.mask()
        }),
    }
}

/// The two lanes whose difference is a derivative.
fn differenced(op: Op, lane: usize) -> [usize; 2] {
    let (start, step) = match op {
        Op::DdxFine => (lane & !1, 1),
        Op::DdyFine => (lane & !2, 2),
        Op::DdxCoarse => (lane & !3, 1),
        Op::DdyCoarse => (lane & !3, 2),
        _ => unreachable!("{op:?} is not a derivative"),
    };
    [start + step, start]
}

fn source_lane(op: Op, lane: usize, selector: usize, first: usize) -> usize {
    match op {
        Op::ReadFirst => first,
        Op::ReadLane | Op::Shuffle => selector,
        Op::ShuffleXor => lane ^ selector,
        Op::ShuffleUp => lane.wrapping_sub(selector),
        Op::ShuffleDown => lane.wrapping_add(selector),
        Op::QuadBroadcast => lane & !3 | selector & 3,
        _ => unreachable!("{op:?} is not a shuffle"),
    }
}

fn reduce(
    step: &Step,
    reduction: Reduction,
    registers: &mut Registers,
    active: Lanes,
    controls: &FloatControls,
) {
    let ty = step.inst.ty;
    let identity = identity(reduction.op, ty).expect("a reduction's op has an identity");
    let size = registers.width.min(reduction.cluster.into());
    for start in (0..registers.width).step_by(size) {
        let cluster = Lanes(active.0 & Lanes::below(size).0 << start);
        let mut total = None;
        for lane in cluster {
            let own = registers.get(step.args[0], lane);
            let combine = |below| eval(reduction.op, ty, ty, [below, own, 0], controls);
            let inclusive = total.map_or(own, combine);
            let result = match step.inst.op {
                Op::ExclusiveScan => total.unwrap_or(identity),
                _ => inclusive,
            };
            registers.set(step.result, lane, result);
            total = Some(inclusive);
        }
        if let (Op::Reduce, Some(total)) = (step.inst.op, total) {
            registers.fill(step.result, cluster, |_, _| total);
        }
    }
}
