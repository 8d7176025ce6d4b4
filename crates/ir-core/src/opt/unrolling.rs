//! Decides which loops to unroll.
//!
//! A loop unrolls if its author asks, if that may make the indices of a private array constant, or
//! if it is innermost and the result is small. One budget for the whole function bounds the growth.

use super::induction::{Counter, Trips};
use super::rebuild::Copier;
use crate::{Block, EntityVec, Function, Hint, Op, Space, Terminator, Tuning, Value};

/// Running totals over the blocks, so that a loop's totals are a difference.
#[derive(Clone, Copy, Default)]
struct Totals {
    loops: u32,
    indexed_private_accesses: u32,
}

pub(super) struct Unroller {
    before: EntityVec<Block, Totals>,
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
            before: EntityVec::new(),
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
            let mut totals = Totals::default();
            for block in function.blocks() {
                unroller.before.push(totals);
                totals.loops += u32::from(function.is_repeating_header(block));
                let indexed = function
                    .body(block)
                    .iter()
                    .filter(|&&value| is_indexed_private_access(function, value));
                totals.indexed_private_accesses += indexed.count() as u32;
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
        let (before, after) = (self.before[header], self.before[exit]);
        let frees_array = after.indexed_private_accesses > before.indexed_private_accesses;
        let (most_trips, is_plain) = match hint {
            Hint::Keep => return None,
            Hint::Remove => (Self::HINTED_TRIPS, false),
            Hint::None if frees_array => {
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
            if after.loops - before.loops > 1 {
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

fn is_indexed_private_access(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    inst.access()
        .is_some_and(|access| access.space == Space::Private)
        && function[inst.args[1]].op != Op::Const
}
