//! Turns variables into SSA values, making a phi only when a read needs it.
//!
//! This follows Braun et al., "Simple and Efficient Construction of SSA Form", but does not walk
//! back block by block. Blocks are in nesting order, so a binary search finds the last write before
//! a block, and a search up the dominators finds the one merge that can hide it. A variable that
//! is never read again costs nothing, however many merges follow.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Builder;
use crate::LoopId;
use crate::{Block, EntityVec, Facts, Imm, Inst, Op, Type, Value, entity};

entity!(
    /// A scalar that can be written many times.
    pub struct Variable = "var"
);

struct History {
    ty: Type,
    /// Whether it holds only the low word of 64 bits, and the next variable the high one.
    is_split: bool,
    /// Where it was made.
    born: Block,
    /// The last value written in each block that has a write, in block order.
    writes: SmallVec<[(Block, Value); 4]>,
    /// The latest read or write. It holds wherever its block dominates, within one loop.
    latest: (Block, Value),
}

pub(super) struct Variables {
    histories: EntityVec<Variable, History>,
    phis: FxHashMap<(Variable, Block), Value>,
    /// The phi by which a value leaves a loop.
    exit_phis: FxHashMap<(Value, LoopId), Value>,
    /// Phis whose operands are still to be found.
    unfilled: Vec<Value>,
}

impl Variables {
    pub(super) fn with_capacity(variables: usize) -> Self {
        Self {
            histories: EntityVec::with_capacity(variables),
            phis: FxHashMap::with_capacity_and_hasher(variables, Default::default()),
            exit_phis: FxHashMap::default(),
            unfilled: Vec::new(),
        }
    }
}

impl Builder {
    /// A new variable, undefined until it is written, and again on each trip of a loop that is
    /// open now.
    pub fn variable(&mut self, ty: Type) -> Variable {
        if ty == Type::I64 && !self.support.has(Op::Phi, ty) {
            let [low, _] = [(); 2].map(|()| self.variable(Type::I32));
            self.variables.histories[low].is_split = true;
            return low;
        }
        self.variables.histories.push(History {
            ty,
            is_split: false,
            born: self.current_block(),
            writes: SmallVec::new(),
            latest: (Block::NONE, Value::NONE),
        })
    }

    /// Sets a variable.
    pub fn write(&mut self, variable: Variable, value: Value) {
        if !self.is_reachable() {
            return;
        }
        if self.variables.histories[variable].is_split {
            let [low, high] = self.halves(value);
            self.write_whole(variable, low);
            return self.write_whole(variable.next(), high);
        }
        self.write_whole(variable, value);
    }

    fn write_whole(&mut self, variable: Variable, value: Value) {
        let write = (self.current_block(), self.usable(value));
        let history = &mut self.variables.histories[variable];
        history.latest = write;
        match history.writes.last_mut() {
            Some(last) if last.0 == write.0 => *last = write,
            _ => history.writes.push(write),
        }
    }

    /// The value that a variable has here.
    pub fn read(&mut self, variable: Variable) -> Value {
        if self.variables.histories[variable].is_split {
            return build!(self, (pack (read_whole variable) (read_whole {variable.next()})));
        }
        self.read_whole(variable)
    }

    fn read_whole(&mut self, variable: Variable) -> Value {
        let History {
            ty,
            latest: (block, value),
            ..
        } = self.variables.histories[variable];
        if !self.is_reachable() {
            return self.undef(ty);
        }
        let holds = |info: &super::BlockInfo| {
            info.dominates_here && info.innermost_loop == self.current_loop()
        };
        if self.blocks.get(block).is_some_and(holds) {
            return value;
        }
        let here = self.current_block();
        let first_new = self.function.insts.next_key();
        let mut value = self.value_after(variable, here);
        self.fill_phis(variable);
        if value >= first_new && self.function[value].op == Op::Phi {
            value = self.settle(variable, value);
        }
        self.variables.histories[variable].latest = (here, value);
        value
    }

    /// The variable's value at the end of `block`. New phis are left unfilled.
    fn value_after(&mut self, variable: Variable, mut block: Block) -> Value {
        loop {
            let history = &self.variables.histories[variable];
            let (earlier, later) = history
                .writes
                .split_at(history.writes.partition_point(|write| write.0 <= block));
            let last_write = earlier.last().copied();
            let around = self.loops.get(self.blocks[block].innermost_loop);
            let unwritten_in =
                around.filter(|around| last_write.is_none_or(|write| write.0 < around.header));
            match (unwritten_in, last_write) {
                (Some(around), _) if around.repeats && around.header <= history.born => {
                    return self.undef(history.ty);
                }
                (Some(around), _) => {
                    let written_later = later.first().is_some_and(|write| write.0 < around.exit);
                    if around.repeats && (around.exit == Block::NONE || written_later) {
                        return self.phi_for(variable, around.header);
                    }
                    block = around.header.previous();
                }
                (None, None) => return self.undef(history.ty),
                (None, Some((written, value))) if written == block => return value,
                (None, Some((written, _))) => {
                    let merge = self.nesting.highest_above(block, written);
                    match *self.function.predecessors(merge) {
                        [only]
                            if self.blocks[only].innermost_loop
                                == self.blocks[merge].innermost_loop =>
                        {
                            block = only
                        }
                        _ => return self.phi_for(variable, merge),
                    }
                }
            }
        }
    }

    fn phi_for(&mut self, variable: Variable, block: Block) -> Value {
        if let Some(&phi) = self.variables.phis.get(&(variable, block)) {
            return phi;
        }
        let ty = self.variables.histories[variable].ty;
        let phi = self.add_phi(block, ty, Value::NONE, Facts::unknown(ty));
        self.variables.phis.insert((variable, block), phi);
        let innermost = self.blocks[block].innermost_loop;
        match self.loops.get(innermost) {
            Some(around) if around.header == block && around.exit == Block::NONE => {
                self.loops[innermost].unfinished_phis.push((variable, phi));
            }
            _ => self.variables.unfilled.push(phi),
        }
        phi
    }

    /// Adds a phi that has `operand` for each predecessor.
    fn add_phi(&mut self, block: Block, ty: Type, operand: Value, facts: Facts) -> Value {
        let mut inst = Inst::new(Op::Phi, ty, &[], Imm::None);
        inst.args = self.function.add_list(std::iter::repeat_n(
            operand,
            self.function.predecessors(block).len(),
        ));
        inst.loc = self.loc;
        let phi = self.define(&inst, block, facts);
        self.phis.push(phi);
        phi
    }

    fn fill_phis(&mut self, variable: Variable) {
        while let Some(phi) = self.variables.unfilled.pop() {
            let block = self.value_blocks[phi];
            for edge in 0..self.function.predecessors(block).len() {
                let operand = self.value_after(variable, self.function.predecessors(block)[edge]);
                self.function.args_mut(phi)[edge] = operand;
            }
        }
    }

    pub(super) fn finish_header_phis(&mut self, id: LoopId) {
        let edges = self.function.predecessors(self.loops[id].header).len();
        for (variable, phi) in std::mem::take(&mut self.loops[id].unfinished_phis) {
            self.function.insts[phi].args = self
                .function
                .add_list(std::iter::repeat_n(Value::NONE, edges));
            self.variables.unfilled.push(phi);
            self.fill_phis(variable);
        }
    }

    /// Replaces a new phi by its only operand or by an equal phi, if there is one.
    fn settle(&mut self, variable: Variable, phi: Value) -> Value {
        let operands = self.function.args(phi);
        if operands.contains(&Value::NONE) {
            return phi;
        }
        let block = self.value_blocks[phi];
        let defined = || {
            operands
                .iter()
                .copied()
                .filter(|&operand| self.function[operand].op != Op::Undef)
        };
        let first = defined().next().unwrap_or(operands[0]);
        let simpler = if defined().all(|operand| operand == first)
            && self.blocks[self.value_blocks[first]].dominates_here
            && self.value_blocks[first] < block
        {
            Some(first)
        } else {
            let facts = operands
                .iter()
                .map(|&operand| self.function.facts(operand))
                .reduce(Facts::union);
            self.function.facts[phi] = facts.expect("a merge has a predecessor");
            let inst = self.function[phi];
            (block == self.current_block())
                .then(|| self.number(&inst, phi, block, self.mask))
                .flatten()
        };
        let value = simpler.unwrap_or(phi);
        self.variables.phis.insert((variable, block), value);
        value
    }

    /// The name that a value has here: itself, or the phi by which it left its loop.
    #[inline]
    pub(super) fn usable(&mut self, value: Value) -> Value {
        let home = &self.blocks[self.value_blocks[value]];
        if home.dominates_here {
            value
        } else {
            self.leave_loops(value, home.innermost_loop)
        }
    }

    #[cold]
    fn leave_loops(&mut self, mut value: Value, mut id: LoopId) -> Value {
        while let Some(left) = self.loops.get(id).filter(|left| left.exit != Block::NONE) {
            let (exit, parent) = (left.exit, left.parent);
            if left.repeats {
                let known = self.variables.exit_phis.get(&(value, id)).copied();
                let phi = known.unwrap_or_else(|| {
                    self.add_phi(exit, self.ty(value), value, self.function.facts(value))
                });
                self.variables.exit_phis.insert((value, id), phi);
                value = phi;
            }
            id = parent;
        }
        value
    }
}
