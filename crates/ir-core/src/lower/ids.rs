//! An invocation's ids from one another. A target needs the workgroup's id, and either the local
//! ids or the local index.

use crate::{Builder, Inst, Op, Value};

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (axis, size, lanes) = (inst.index(), b.env().workgroup_size, b.env().subgroup_size);
    Some(match inst.op {
        Op::GlobalId => build!(b, (iadd (imul (workgroup_id axis) {size[axis]}) (local_id axis))),
        Op::LocalIndex => {
            build!(b, (iadd (imul (iadd (imul (local_id 2) {size[1]}) (local_id 1)) {size[0]}) (local_id 0)))
        }
        Op::LocalId => {
            build!(b, (urem (udiv (local_index) {size[..axis].iter().product::<u32>()}) {size[axis]}))
        }
        Op::SubgroupId => build!(b, (read_first (udiv (local_index) lanes))),
        Op::LaneId => build!(b, (urem (local_index) lanes)),
        Op::Elect => build!(b, (ieq(lane_id)(read_first(lane_id)))),
        _ => return None,
    })
}
