//! Finds the loops in which a subgroup may wait for another of its workgroup, with no barrier.
//!
//! Vulkan promises such a loop no progress, but GPUs give it, and locks and queues rely on that.
//! Only an atomic or a volatile load may see another subgroup's write without a barrier.

use cfg_emit::{Event, walk};
use ir_core::{AccessFlags, Block, Function, Op, Value};

/// The headers of those loops, in order.
pub(crate) fn find_waiting_loops(function: &Function) -> Vec<Block> {
    let is_atomic = |value: Value| matches!(function[value].op, Op::Atomic | Op::ImageAtomic);
    let may_watch = |&value: &Value| {
        let inst = &function[value];
        is_atomic(value)
            || matches!(inst.op, Op::Load | Op::ImageLoad)
                && inst.access_flags().contains(AccessFlags::VOLATILE)
    };
    if function.env.subgroups() == 1 || !function.values().iter().any(may_watch) {
        return Vec::new();
    }
    let uses = function.use_counts();
    let watches = |value: &Value| may_watch(value) && uses[*value] > 0;
    let (mut headers, mut latest) = (Vec::new(), None);
    for event in walk(function) {
        match event {
            Event::Block(block) if function.body(block).iter().any(watches) => latest = Some(block),
            Event::Continue(edge) if latest >= Some(edge.to) => headers.push(edge.to),
            _ => {}
        }
    }
    headers.sort_unstable();
    headers
}
