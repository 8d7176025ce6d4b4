//! Decides whether two subgroups run side by side, in one stream of instructions.
//!
//! A loop in which each trip waits for the last, as a ray marcher's does, leaves most of a core
//! idle. A second subgroup's trips fill the gaps. Elsewhere pairing only doubles the code and the
//! need for registers, and makes each subgroup wait for the other's lanes.

use cfg_emit::{Event, Loop, walk};
use ir_core::{EntityVec, Function, Op, Space, Traits, Value};

use super::Shapes;
use crate::LANES;

const MAX_INSTRUCTIONS: usize = 4000;
/// A shorter chain ends before the next trip has been issued.
const LEAST_CYCLES: u32 = 8;
/// A core issues three or four instructions a cycle, so one that gets by with two has room.
const INSTRUCTIONS_PER_CYCLE: u32 = 2;

fn cycles(op: Op) -> u32 {
    match op {
        Op::Load => 16,
        _ if op.is(Traits::SLOW) => 12,
        _ if op.is(Traits::FLOAT) || matches!(op, Op::IMul | Op::UMulHigh) => 3,
        Op::Extract | Op::Pack | Op::Trunc | Op::High => 0,
        _ => 1,
    }
}

/// A pair has one frame, so it can have neither private arrays nor barriers.
pub(crate) fn can_pair(function: &Function) -> bool {
    let env = &function.env;
    env.invocations().is_multiple_of(2 * LANES as u32)
        && env.space_bytes(Space::Private) == 0
        && function.values().len() <= MAX_INSTRUCTIONS
        && function
            .values()
            .iter()
            .all(|&value| function[value].op != Op::Barrier)
}

pub(crate) fn pairing_pays(function: &Function, shapes: &Shapes) -> bool {
    let mut ready = EntityVec::filled(None, function.value_count());
    let mut innermost = None;
    walk(function).any(|event| match event {
        Event::Loop(body) if body.repeats => {
            innermost = Some(body);
            false
        }
        Event::Continue(_) => innermost
            .take()
            .is_some_and(|body| waits(function, shapes, body, &mut ready)),
        _ => false,
    })
}

/// `ready` receives the cycle at which each value that depends on the last trip is ready.
fn waits(
    function: &Function,
    shapes: &Shapes,
    body: Loop,
    ready: &mut EntityVec<Value, Option<u32>>,
) -> bool {
    let (phis, contents) = (
        function.phis(body.entry.to),
        function.contents_of(body.entry.to..body.exit),
    );
    for &phi in phis {
        ready[phi] = shapes[phi].is_varying().then_some(0);
    }
    for &value in &contents[phis.len()..] {
        let operands = function
            .args(value)
            .iter()
            .map(|&arg| ready[arg])
            .max()
            .flatten();
        ready[value] = operands.map(|cycle| cycle + cycles(function[value].op));
    }
    let chain = phis
        .iter()
        .filter_map(|&phi| ready[function.args(phi)[1]])
        .max()
        .unwrap_or(0);
    contents.iter().for_each(|&value| ready[value] = None);
    chain >= LEAST_CYCLES && chain * INSTRUCTIONS_PER_CYCLE > contents.len() as u32
}
