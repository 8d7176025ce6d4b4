//! Decides which loops to unroll.
//!
//! A loop unrolls if its author asks, if its counter picks elements that then need no picking, or if
//! it is innermost and the result is small. One budget for the whole function bounds the growth.

use super::induction::{Counter, Trips};
use super::rebuild::Copier;
use crate::{Block, EntityVec, Function, Hint, Op, Space, Terminator, Traits, Tuning, Value};

/// Running totals over the blocks, so that a loop's totals are a difference.
#[derive(Clone, Copy, Default)]
struct Totals {
    loops: u32,
    /// Selects that pick an element of a vector.
    picks: u32,
}

/// What a header's phis serve to index.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Indexes {
    #[default]
    Nothing,
    Vector,
    PrivateArray,
}

#[derive(Default)]
pub(super) struct Unroller {
    before: EntityVec<Block, Totals>,
    indexes: EntityVec<Block, Indexes>,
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
    const INDEXING_TRIPS: u32 = 128;
    const HINTED_TRIPS: u32 = 1024;

    pub(super) fn new(function: &Function, tuning: &Tuning, budget: u32) -> Self {
        let mut unroller = Self {
            plain_limit: tuning.unroll_limit,
            budget,
            ..Self::default()
        };
        if function
            .blocks()
            .any(|block| function.is_repeating_header(block))
        {
            unroller.survey(function);
        }
        unroller
    }

    fn survey(&mut self, function: &Function) {
        self.value_blocks = function.value_blocks();
        self.indexes = EntityVec::filled(Indexes::Nothing, function.block_count());
        let mut totals = Totals::default();
        let mut pending = Vec::new();
        for block in function.blocks() {
            self.before.push(totals);
            totals.loops += u32::from(function.is_repeating_header(block));
            for (index, kind) in function
                .body(block)
                .iter()
                .filter_map(|&value| element_index(function, value))
            {
                totals.picks += u32::from(kind == Indexes::Vector);
                pending.push((index, kind));
            }
        }
        let mut reached = EntityVec::filled(Indexes::Nothing, function.value_count());
        while let Some((value, kind)) = pending.pop() {
            if reached[value] >= kind {
                continue;
            }
            reached[value] = kind;
            match function[value].op {
                Op::Phi => {
                    self.indexes[self.value_blocks[value]] =
                        kind.max(self.indexes[self.value_blocks[value]])
                }
                op if op.is(Traits::ALU) => {
                    pending.extend(function.args(value).iter().map(|&arg| (arg, kind)))
                }
                _ => {}
            }
        }
    }

    pub(super) fn plan(&mut self, copy: &mut Copier, preheader: Block) -> Option<Trips> {
        let Terminator::Loop { exit, hint } = copy.source.terminator(preheader) else {
            return None;
        };
        let header = preheader.next();
        let size =
            (copy.source.contents_of(header..exit).len() + exit.index() - header.index()) as u32;
        let (before, after) = (self.before[header], self.before[exit]);
        let is_innermost = after.loops - before.loops == 1;
        let frees_elements = match self.indexes[header] {
            Indexes::Nothing => false,
            Indexes::Vector => is_innermost && 6 * (after.picks - before.picks) >= size,
            Indexes::PrivateArray => true,
        };
        let (most_trips, is_plain) = match hint {
            Hint::Keep => return None,
            Hint::Remove => (Self::HINTED_TRIPS, false),
            Hint::None if frees_elements => (
                Self::INDEXING_TRIPS.min(16 * self.plain_limit / size),
                false,
            ),
            Hint::None => (Self::PLAIN_TRIPS.min(self.plain_limit / size), true),
        };
        let is_inside = |value| (header..exit).contains(&self.value_blocks[value]);
        let trips = Counter::new(copy, header, &is_inside)
            .trips(most_trips.min(self.budget / size).max(1))?;
        if is_plain && trips.most > 1 {
            if !trips.exact {
                return None;
            }
            if !is_innermost {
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

/// The run-time index by which an instruction picks an element.
fn element_index(function: &Function, value: Value) -> Option<(Value, Indexes)> {
    let inst = &function[value];
    if let Some(access) = inst.access() {
        return (access.space == Space::Private).then_some((inst.args[1], Indexes::PrivateArray));
    }
    let [index, position, _] =
        function.matches(function.matches(value, Op::Select)?[0], Op::IEq)?;
    function
        .constant(position)
        .filter(|position| (1..4).contains(position))
        .map(|_| (index, Indexes::Vector))
}
