//! Decides which loops to unroll.
//!
//! A loop unrolls if its author asks, if that makes the indices of a private array constant, or
//! if it is innermost and the result is small. One budget for the whole function bounds the growth.

use super::induction::{Counter, Trips};
use super::rebuild::Copier;
use crate::{Block, EntityVec, Function, Hint, Op, Space, Terminator, Traits, Tuning, Value};

pub(super) struct Unroller {
    /// How many loops start before each block.
    loops_before: EntityVec<Block, u32>,
    /// Whether a phi of this header picks an element of a private array or of a vector.
    picks_elements: EntityVec<Block, bool>,
    value_blocks: EntityVec<Value, Block>,
    plain_limit: u32,
    /// The instructions that unrolling may still add.
    pub(super) budget: u32,
    /// The exit of the outermost loop that is small but for its inner loops.
    waiting_exit: Block,
    /// Whether such a loop has lost an inner one, so that another round may unroll it.
    pub(super) wants_another_round: bool,
}

impl Unroller {
    const PLAIN_TRIPS: u32 = 32;
    const ARRAY_TRIPS: u32 = 128;
    const HINTED_TRIPS: u32 = 1024;

    pub(super) fn new(function: &Function, tuning: &Tuning, budget: u32) -> Self {
        let mut unroller = Self {
            loops_before: EntityVec::new(),
            picks_elements: EntityVec::new(),
            value_blocks: EntityVec::new(),
            plain_limit: tuning.unroll_limit,
            budget,
            waiting_exit: Function::ENTRY,
            wants_another_round: false,
        };
        if function
            .blocks()
            .any(|block| function.is_repeating_header(block))
        {
            unroller.value_blocks = function.value_blocks();
            unroller.picks_elements = EntityVec::filled(false, function.block_count());
            let mut loops = 0;
            for block in function.blocks() {
                unroller.loops_before.push(loops);
                loops += u32::from(function.is_repeating_header(block));
            }
            let mut seen = EntityVec::filled(false, function.value_count());
            let indices = function
                .values()
                .iter()
                .filter_map(|&value| element_index(function, value));
            let mut pending: Vec<Value> = indices.collect();
            while let Some(value) = pending.pop() {
                if std::mem::replace(&mut seen[value], true) {
                    continue;
                }
                match function[value].op {
                    Op::Phi => unroller.picks_elements[unroller.value_blocks[value]] = true,
                    op if op.is(Traits::ALU) => pending.extend(function.args(value)),
                    _ => {}
                }
            }
        }
        unroller
    }

    pub(super) fn plan(&mut self, copy: &mut Copier, preheader: Block) -> Option<Trips> {
        let Terminator::Loop { exit, hint } = copy.source.terminator(preheader) else {
            return None;
        };
        let header = preheader.next();
        let size =
            (copy.source.contents_of(header..exit).len() + exit.index() - header.index()) as u32;
        let (most_trips, is_plain) = match hint {
            Hint::Keep => return None,
            Hint::Remove => (Self::HINTED_TRIPS, false),
            Hint::None if self.picks_elements[header] => {
                (Self::ARRAY_TRIPS.min(16 * self.plain_limit / size), false)
            }
            Hint::None => (Self::PLAIN_TRIPS.min(self.plain_limit / size), true),
        };
        let is_inside = |value| (header..exit).contains(&self.value_blocks[value]);
        let trips = Counter::new(copy, header, &is_inside)
            .trips(most_trips.min(self.budget / size).max(1))?;
        if is_plain && trips.most > 1 {
            if !trips.exact {
                return None;
            }
            if self.loops_before[exit] - self.loops_before[header] > 1 {
                self.waiting_exit = self.waiting_exit.max(exit);
                return None;
            }
        }
        // Even a single trip copies the part before the test twice, which nesting would multiply.
        self.budget = self.budget.checked_sub(size * trips.most)?;
        self.wants_another_round |= exit < self.waiting_exit;
        Some(trips)
    }
}

/// The run-time index by which an instruction picks an element, from memory or by a select.
fn element_index(function: &Function, value: Value) -> Option<Value> {
    let inst = &function[value];
    match inst.access() {
        Some(access) => (access.space == Space::Private).then_some(inst.args[1]),
        None => {
            let [index, position, _] =
                function.matches(function.matches(value, Op::Select)?[0], Op::IEq)?;
            function
                .constant(position)
                .filter(|&position| (1..4).contains(&position))
                .map(|_| index)
        }
    }
}
