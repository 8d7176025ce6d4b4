//! Loop counters: their ranges, and the trip counts that they give.

use smallvec::SmallVec;

use super::rebuild::Copier;
use crate::{Block, Facts, Function, Op, Terminator, Traits, Type, Value, eval};

/// How far a loop runs, as one of its exit tests tells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trips {
    test: ExitTest,
    /// The test surely leaves after this many whole trips.
    pub(crate) most: u32,
    /// Whether it surely does not leave sooner.
    pub(crate) exact: bool,
    /// The trips laid down so far.
    pub(crate) done: u32,
}

impl Trips {
    /// The condition of the `if` at `head` on this trip, if the count settles it.
    pub(crate) fn decides(&self, head: Block) -> Option<bool> {
        let leaves = self.done == self.most;
        (head == self.test.head && (leaves || self.exact)).then_some(leaves == self.test.leaves_if)
    }
}

/// An `if` that every trip passes, and that has an arm which breaks.
#[derive(Clone, Copy, Debug)]
struct ExitTest {
    head: Block,
    condition: Value,
    leaves_if: bool,
}

/// The first few exit tests of a loop; one with many has no plain counter.
fn exit_tests(function: &Function, header: Block) -> impl Iterator<Item = ExitTest> {
    let test = move |head: Block| {
        let Terminator::If {
            condition,
            otherwise,
            merge,
            ..
        } = function.terminator(head)
        else {
            return None;
        };
        let leaves_if = function.arm_breaks(head.next()..otherwise);
        let has_break = leaves_if || function.arm_breaks(otherwise..merge);
        has_break.then_some(ExitTest {
            head,
            condition,
            leaves_if,
        })
    };
    let heads = std::iter::successors(Some(header), |&block| function.construct_end(block));
    heads.filter_map(test).take(4)
}

/// Runs a loop's counters forward on ranges, so that `for (i = lane; i < 128; i += 32)` counts too.
pub(crate) struct Counter<'a, 'b> {
    copy: &'a mut Copier<'b>,
    header: Block,
    /// Whether a value is made inside the loop.
    is_inside: &'a dyn Fn(Value) -> bool,
    /// The header phis that the test depends on, with their ranges on this trip.
    phis: SmallVec<[(Value, Facts); 4]>,
    trip: u32,
}

impl<'a, 'b> Counter<'a, 'b> {
    const MAX_DEPTH: u32 = 4;

    pub(crate) fn new(
        copy: &'a mut Copier<'b>,
        header: Block,
        is_inside: &'a dyn Fn(Value) -> bool,
    ) -> Self {
        Self {
            copy,
            header,
            is_inside,
            phis: SmallVec::new(),
            trip: 0,
        }
    }

    /// The loop's trips, if some test ends it within `limit`.
    pub(crate) fn trips(mut self, limit: u32) -> Option<Trips> {
        exit_tests(self.copy.source, self.header)
            .filter_map(|test| self.follow(test, limit))
            .min_by_key(|trips| trips.most)
    }

    fn follow(&mut self, test: ExitTest, limit: u32) -> Option<Trips> {
        self.phis.clear();
        let mut undecided = 0;
        for trip in 0..=limit {
            self.trip = trip;
            match self.range(test.condition, 0).single() {
                Some(holds) if (holds != 0) == test.leaves_if => {
                    return Some(Trips {
                        test,
                        most: trip,
                        exact: undecided == 0,
                        done: 0,
                    });
                }
                Some(_) => {}
                None if undecided == 8 => return None,
                None => undecided += 1,
            }
            self.advance();
        }
        None
    }

    fn advance(&mut self) {
        let mut next = SmallVec::new();
        while let Some(&(phi, _)) = self.phis.get(next.len()) {
            next.push((phi, self.range(self.copy.source.args(phi)[1], 0)));
        }
        self.phis = next;
    }

    fn range(&mut self, value: Value, depth: u32) -> Facts {
        let source = self.copy.source;
        let inst = &source[value];
        if !(self.is_inside)(value) {
            let copied = self.copy.value(value);
            return self.copy.builder.function().facts(copied);
        }
        if let Some(&(_, range)) = self.phis.iter().find(|(phi, _)| *phi == value) {
            return range;
        }
        if inst.op == Op::Phi
            && self.trip == 0
            && self.phis.len() < 4
            && source.phis(self.header).contains(&value)
        {
            let first = self.range(source.args(value)[0], 0);
            self.phis.push((value, first));
            return first;
        }
        let args = source.args(value);
        let is_wide = |value: &Value| source.ty(*value) == Type::I64;
        if !inst.op.is(Traits::ALU)
            || depth == Self::MAX_DEPTH
            || is_wide(&value)
            || args.iter().any(is_wide)
        {
            return source.facts(value);
        }
        let mut ranges = [Facts::exactly(0); 3];
        for (range, &arg) in ranges.iter_mut().zip(args) {
            *range = self.range(arg, depth + 1);
        }
        let from = source.ty(args[0]);
        match ranges.map(Facts::single) {
            [Some(a), Some(b), Some(c)] => {
                let (bits, controls) = ([a, b, c].map(u64::from), &source.env.float_controls);
                Facts::exactly(eval(inst.op, inst.ty, from, bits, controls) as u32)
            }
            _ => Facts::of_op(inst.op, inst.ty, from, ranges),
        }
    }
}

/// Gives the copies of a header's counters their alignment and range.
pub(crate) fn bound_counters(copy: &mut Copier, header: Block) {
    let source = copy.source;
    let tests: SmallVec<[ExitTest; 4]> = exit_tests(source, header).collect();
    for &phi in source
        .phis(header)
        .iter()
        .filter(|&&phi| source.ty(phi) == Type::I32)
    {
        let [first, next] = [0, 1].map(|edge| source.args(phi)[edge]);
        let step = match source.matches(next, Op::IAdd) {
            Some([counter, step, _] | [step, counter, _]) if counter == phi => source.facts(step),
            _ => continue,
        };
        let [first, copied] = [first, phi].map(|value| copy.value(value));
        let first = copy.builder.function().facts(first);
        let low_bits = first.bits | step.bits;
        let aligned = low_bits | low_bits.wrapping_neg();
        let limits = tests
            .iter()
            .filter_map(|test| limit_to_go_on(source, test, phi, first, step));
        copy.builder.function.facts[copied] = match limits.min() {
            Some(max) => Facts::new(first.min, max.max(first.max), aligned),
            None => Facts::new(0, u32::MAX, aligned),
        };
    }
}

/// The most that a counter can be after a trip that passes `test`, provided that it never wraps.
fn limit_to_go_on(
    function: &Function,
    test: &ExitTest,
    counter: Value,
    first: Facts,
    step: Facts,
) -> Option<u32> {
    let [a, b, _] = function[test.condition].args;
    let (signed, strict) = match function[test.condition].op {
        Op::ULt => (false, true),
        Op::ULe => (false, false),
        Op::SLt => (true, true),
        Op::SLe => (true, false),
        _ => return None,
    };
    let (tested, bound, strict) = if test.leaves_if {
        (b, a, !strict)
    } else {
        (a, b, strict)
    };
    let ceiling = if signed { i32::MAX as u32 } else { u32::MAX };
    let greatest_passing = function
        .facts(bound)
        .max
        .min(ceiling)
        .checked_sub(strict.into())?;
    let greatest = greatest_passing.checked_add(step.max)?;
    (tested == counter && first.max <= ceiling && greatest <= ceiling).then_some(greatest)
}
