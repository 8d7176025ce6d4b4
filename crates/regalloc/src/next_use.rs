//! How far away each value's next use is. Built only for a file that has to spill.
//!
//! Braun and Hack keep a distance for every live value in every block. Sorted lists of uses give
//! nearly the same answer in linear space, because structured order keeps each loop contiguous.

use machine_ir::{BlockId, File, Function, LiveSets, Value};

use crate::position::Position;

/// Added to a distance for each loop that is left on the way.
pub(crate) const LOOP_EXIT: u64 = 1 << 32;

pub(crate) struct Uses {
    /// Where each value's positions start.
    starts: Vec<u32>,
    positions: Vec<Position>,
}

/// The next use of a value, as seen from all positions of one loop up to `valid_to`.
#[derive(Clone, Copy)]
pub(crate) struct NextUse {
    /// The position plus the distance.
    pub(crate) horizon: u64,
    pub(crate) valid_to: Position,
}

impl Uses {
    pub(crate) fn new<Op>(function: &Function<Op>, file: File) -> Self {
        let mut uses = Vec::new();
        for block in function.blocks() {
            for inst in function.inst_range(block) {
                let values = function.read_by(&function.insts()[inst]);
                let values = values.filter(|value| value.file() == file);
                uses.extend(values.map(|value| (value, Position::of(block, inst))));
            }
            let inputs = function.phi_inputs_from(block, file);
            let values = inputs.filter_map(|(_, _, entry)| function.pool()[entry].value());
            uses.extend(values.map(|value| (value, Position::end(function, block))));
        }

        let mut starts = vec![0; function.value_count() + 1];
        for (value, _) in &uses {
            starts[value.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut positions = vec![Position::NEVER; uses.len()];
        for &(value, position) in uses.iter().rev() {
            starts[value.index()] -= 1;
            positions[starts[value.index()] as usize] = position;
        }
        Self { starts, positions }
    }

    /// The first use of `value` at or after `from` in structured order.
    pub(crate) fn first_from(&self, value: Value, from: Position) -> Position {
        let start = |index: usize| self.starts[index] as usize;
        let positions = &self.positions[start(value.index())..start(value.index() + 1)];
        let earlier = positions.partition_point(|&position| position < from);
        positions.get(earlier).copied().unwrap_or(Position::NEVER)
    }

    /// The first use at or after `from`, which is in `block`, going around loops.
    pub(crate) fn next<Op>(
        &self,
        function: &Function<Op>,
        sets: &LiveSets,
        value: Value,
        block: BlockId,
        from: Position,
    ) -> NextUse {
        let ahead = self.first_from(value, from);

        let mut exits = 0;
        let mut at = u64::from(ahead.0);
        for around in sets.loops(function.flow(value.file())).around(block) {
            let start = Position::start(function, around.header);
            let end = Position::end(function, around.latch);
            if ahead <= end {
                break;
            }
            let next_trip = self.first_from(value, start);
            if next_trip <= end && sets.first_block(value) < around.header {
                at = u64::from(end.0) + u64::from(next_trip.0 - start.0);
                break;
            }
            exits += 1;
        }
        let horizon = at + exits * LOOP_EXIT;
        NextUse {
            horizon,
            valid_to: ahead,
        }
    }
}
