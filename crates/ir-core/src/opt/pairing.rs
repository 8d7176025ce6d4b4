//! Does two f16 ops at once, on the halves of a word.
//!
//! The components of a vector op are still neighbours after scalarizing, so only neighbours are
//! tried. Two pair up if at most one of their operand pairs needs an instruction to join it. Phis
//! follow the values that flow through them, so that an accumulator stays joined round its loop.

use smallvec::SmallVec;

use super::rebuild::{Copier, Rewrite, builder_for, rebuild};
use crate::{Block, EntityVec, Function, Op, TooLarge, Traits, Tuning, Type, Value};

/// Whether a function has anything that could pair.
pub(super) fn has_candidates(function: &Function) -> bool {
    function
        .values()
        .iter()
        .filter(|&&value| pair_op(function, value).is_some())
        .nth(1)
        .is_some()
}

pub(super) fn run(function: &mut Function, tuning: &Tuning) -> Result<(), TooLarge> {
    let mut pairs = Pairs {
        function,
        blocks: function.value_blocks(),
        positions: EntityVec::filled(0, function.value_count()),
        partners: EntityVec::filled(None, function.value_count()),
    };
    function
        .values()
        .iter()
        .enumerate()
        .for_each(|(position, &value)| pairs.positions[value] = position as u32);
    for block in function.blocks() {
        pairs.follow_into_phis(block);
        pairs.find_in_body(block);
    }
    let builder = builder_for(function).for_target(tuning);
    *function = rebuild(function, builder, &mut pairs)?;
    Ok(())
}

fn pair_op(function: &Function, value: Value) -> Option<Op> {
    function[value]
        .op
        .on_halves()
        .filter(|_| function.ty(value) == Type::I16)
}

struct Pairs<'a> {
    function: &'a Function,
    blocks: EntityVec<Value, Block>,
    positions: EntityVec<Value, u32>,
    /// For each paired value, the low and the high half.
    partners: EntityVec<Value, Option<[Value; 2]>>,
}

impl Pairs<'_> {
    /// How many unpaired instructions may stand between two that pair.
    const WINDOW: usize = 4;

    fn find_in_body(&mut self, block: Block) {
        let function = self.function;
        let mut waiting = SmallVec::<[Value; 16]>::new();
        for &high in function
            .body(block)
            .iter()
            .filter(|&&value| pair_op(function, value).is_some())
        {
            let recent = waiting.len().saturating_sub(Self::WINDOW)..waiting.len();
            let best = recent
                .filter_map(|index| Some((self.cost(waiting[index], high)?, index)))
                .min();
            match best.map(|(_, index)| waiting.remove(index)) {
                Some(low) => self.join(low, high),
                None => waiting.push(high),
            }
        }
    }

    /// The instructions needed to join the operands, if the two can run together at the first's place.
    fn cost(&self, low: Value, high: Value) -> Option<usize> {
        let function = self.function;
        let made_at =
            |value: Value| self.positions[self.partners[value].map_or(value, |[low, _]| low)];
        let is_ready = |&arg: &Value| {
            made_at(self.stripped(arg)) < self.positions[low] || function[arg].is_leaf()
        };
        if function[low].op != function[high].op || !function.args(high).iter().all(is_ready) {
            return None;
        }
        let cost = self
            .operand_pairs(low, high)
            .filter(|&[a, b]| !self.is_joined(a, b))
            .count();
        (cost <= 1).then_some(cost)
    }

    /// Operands side by side. Ordering by age may have swapped the factors of only one of the two.
    fn operand_pairs(&self, low: Value, high: Value) -> impl Iterator<Item = [Value; 2]> + use<> {
        let (lows, mut highs) = (self.function[low].args, self.function[high].args);
        let joined = |highs: [Value; 3]| {
            (0..2)
                .filter(|&side| self.is_joined(lows[side], highs[side]))
                .count()
        };
        if joined([highs[1], highs[0], highs[2]]) > joined(highs)
            && self.function[low].op.is(Traits::COMMUTES)
        {
            highs.swap(0, 1);
        }
        std::iter::zip(lows, highs)
            .take(self.function.args(low).len())
            .map(Into::into)
    }

    /// What is left of an operand when its modifiers and its choice of a half are set aside.
    fn stripped(&self, mut value: Value) -> Value {
        for op in [Op::FNeg, Op::Trunc, Op::High, Op::Extract] {
            value = self
                .function
                .matches(value, op)
                .map_or(value, |args| args[0]);
        }
        value
    }

    fn is_joined(&self, a: Value, b: Value) -> bool {
        let function = self.function;
        let word = |half: Value| {
            let half = function
                .matches(half, Op::FNeg)
                .map_or(half, |args| args[0]);
            match (function[half].op, self.partners[half]) {
                (Op::Trunc | Op::High, _) => function[half].args[0],
                (_, Some([low, _])) => low,
                _ => half,
            }
        };
        word(a) == word(b)
            || function[a].is_leaf() && function[b].is_leaf()
            || self.are_free_phis(a, b)
    }

    fn are_free_phis(&self, a: Value, b: Value) -> bool {
        let is_free = |phi: Value| self.function[phi].op == Op::Phi && self.partners[phi].is_none();
        a != b && is_free(a) && is_free(b) && self.blocks[a] == self.blocks[b]
    }

    /// Pairs two values, and then the phis that flow into them side by side.
    fn join(&mut self, low: Value, high: Value) {
        let mut pending = SmallVec::<[[Value; 2]; 8]>::new();
        let mut next = Some([low, high]);
        while let Some([low, high]) = next {
            let (lows, highs) = (self.function.args(low), self.function.args(high));
            match self.function[low].op {
                Op::Phi => pending.extend(std::iter::zip(lows, highs).map(|(&a, &b)| [a, b])),
                _ => pending.extend(self.operand_pairs(low, high)),
            }
            (self.partners[low], self.partners[high]) = (next, next);
            next = std::iter::from_fn(|| pending.pop()).find(|&[a, b]| self.are_free_phis(a, b));
        }
    }

    /// Pairs the phis into which a pair flows on one edge.
    fn follow_into_phis(&mut self, block: Block) {
        let function = self.function;
        for edge in 0..function.predecessors(block).len().min(2) {
            let incoming = |&phi: &Value| {
                Some((
                    self.partners[function.args(phi)[edge]]?,
                    function.args(phi)[edge],
                    phi,
                ))
            };
            let mut arrivals: Vec<_> = function.phis(block).iter().filter_map(incoming).collect();
            arrivals.sort_unstable_by_key(|&(pair, half, _)| (pair, half != pair[0]));
            for neighbours in arrivals.windows(2) {
                let [(pair, first, low), (_, second, high)] = [neighbours[0], neighbours[1]];
                if pair == [first, second] && self.are_free_phis(low, high) {
                    self.join(low, high);
                }
            }
        }
    }

    /// Copies an operand of the later half early: it is at most a few free steps from a ready value.
    fn early_copy(&self, copy: &mut Copier, value: Value) -> Value {
        let inst = &self.function[value];
        if value == self.stripped(value) {
            return copy.value(value);
        }
        let operand = self.early_copy(copy, inst.args[0]);
        copy.builder.op_with(inst.op, inst.ty, &[operand], inst.imm)
    }
}

impl Rewrite for Pairs<'_> {
    fn inst(&mut self, copy: &mut Copier, value: Value) -> Value {
        let (Some([low, high]), Some(op)) = (self.partners[value], pair_op(self.function, value))
        else {
            return copy.inst(value);
        };
        if value == high {
            return copy.value(high);
        }
        let join = |halves: [Value; 2]| {
            let [low, high] = halves.map(|half| self.early_copy(copy, half));
            copy.builder.pack(low, high)
        };
        let words: SmallVec<[Value; 3]> = self.operand_pairs(low, high).map(join).collect();
        let b = &mut copy.builder;
        let [first, second] = build!(b, (halves (op op {Type::I32} {&words})));
        copy.set(high, second);
        first
    }

    fn joined_phis(&self, phi: Value) -> Option<[Value; 2]> {
        self.partners[phi]
    }
}
