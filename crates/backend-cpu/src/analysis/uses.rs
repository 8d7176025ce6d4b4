//! How often each value must be computed, and what its users need.

use cfg_emit::{Event, walk};
use ir_core::{EntityVec, Function, Op, Traits, Value};

use super::Shapes;

/// How often a value is computed, rarest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rate {
    /// Once for a run of workgroups.
    Dispatch,
    Workgroup,
    /// Wherever the shader has it.
    Subgroup,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub(crate) rate: Rate,
    /// Whether some user takes it, or an element of it, in a scalar register.
    pub(crate) as_scalar: bool,
}

/// No op traps, so uniform work may move out of its branch. Work that is the same for a whole
/// workgroup moves if the subgroups that share it outweigh the chance that none needs it, taking
/// each `if` as an even bet.
pub(crate) fn find_usage(function: &Function, shapes: &Shapes) -> EntityVec<Value, Usage> {
    let unused = Usage {
        rate: Rate::Dispatch,
        as_scalar: false,
    };
    let mut usage = EntityVec::filled(unused, function.value_count());
    let subgroups = function.env.subgroups();
    let mut depth = 0;
    for event in walk(function) {
        match event {
            Event::Block(block) => {
                let shares = subgroups > 1 && depth <= subgroups.ilog2();
                for &phi in function.phis(block) {
                    usage[phi].rate = Rate::Subgroup;
                }
                for &value in function.body(block) {
                    note_body(function, shapes, &mut usage, value);
                    if usage[value].rate == Rate::Workgroup && !shares {
                        usage[value].rate = Rate::Subgroup;
                    }
                }
            }
            Event::If(_) => depth += 1,
            Event::EndIf(_) => depth -= 1,
            Event::Loop(cfg_emit::Loop { entry: edge, .. })
            | Event::Jump(edge)
            | Event::Break(edge)
            | Event::Continue(edge) => {
                for (phi, value) in edge.values(function) {
                    usage[value].as_scalar |= shapes.is_scalar(phi);
                }
            }
            _ => {}
        }
    }
    for &value in function.values().iter().rev() {
        let inst = &function[value];
        if inst.op == Op::Extract {
            usage[inst.args[0]].as_scalar |= usage[value].as_scalar;
        }
    }
    usage
}

fn note_body(
    function: &Function,
    shapes: &Shapes,
    usage: &mut EntityVec<Value, Usage>,
    value: Value,
) {
    let inst = &function[value];
    let is_movable = inst.op.is(Traits::ALU)
        || matches!(inst.op, Op::Extract | Op::BufferSize | Op::WorkgroupCount)
        || inst.op == Op::Load && inst.is_repeatable();
    let mut rate = match inst.op {
        Op::WorkgroupId => Rate::Workgroup,
        _ if is_movable && shapes[value].is_uniform() => Rate::Dispatch,
        _ => Rate::Subgroup,
    };
    let scalar_args = match inst.access() {
        Some(_) => 2,
        None if inst.op != Op::Extract && shapes.is_scalar(value) => usize::MAX,
        None => 0,
    };
    for (index, &arg) in function.args(value).iter().enumerate() {
        rate = rate.max(usage[arg].rate);
        usage[arg].as_scalar |= index < scalar_args;
    }
    usage[value].rate = rate;
}
