//! A function: instructions in blocks, and blocks in the order of their nesting.
//!
//! Control flow is made of two constructs, and the blocks of each are consecutive:
//!
//! ```text
//! head: if c      then...: jump     else...: jump     merge:
//! preheader: loop      header...: continue      exit:
//! ```
//!
//! One arm of an `if` may end in `break` instead, and so may a loop's body, which then runs once.
//! Every block is reachable, no edge is critical, and the last block alone returns. A value made
//! in a loop that repeats leaves it only through a phi in the loop's exit.

use std::ops::{Index, Range};

use crate::keyword::keywords;
use crate::{
    ArrayId, EntityVec, Environment, Facts, Inst, Op, SourceLoc, Strictness, Type, Value, entity,
};

entity!(
    /// A run of instructions with one way in and one way out.
    pub struct Block = "b"
);

keywords! {
    /// What the shader's author asked of an `if` or a loop.
    pub enum Hint {
        /// Nothing.
        None = "auto",
        /// Flatten the `if`, or unroll the loop.
        Remove = "remove",
        /// Keep the branch.
        Keep = "keep",
    }
}

/// How control leaves a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// Goes to the next block if the condition holds.
    If {
        /// A bool.
        condition: Value,
        /// The first block of the other arm.
        otherwise: Block,
        /// The block after both arms.
        merge: Block,
        /// Whether to flatten.
        hint: Hint,
    },
    /// Enters the loop whose header is the next block.
    Loop {
        /// The block after the loop.
        exit: Block,
        /// Whether to unroll.
        hint: Hint,
    },
    /// Ends an arm, and goes to its merge.
    Jump(Block),
    /// Ends an arm or a loop's body, and goes to the innermost loop's exit.
    Break(Block),
    /// Ends a loop's body, and goes back to its header.
    Continue(Block),
    /// Ends the function.
    Return,
}

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    /// Its part of [`Function::order`]; the phis come first.
    pub(crate) insts: Range<u32>,
    pub(crate) phi_count: u32,
    /// Its part of [`Function::edges`].
    pub(crate) predecessors: Range<u32>,
    pub(crate) terminator: Terminator,
    pub(crate) loc: SourceLoc,
}

/// A shader's code, with every call inlined. Make one with a [`Builder`](crate::Builder).
#[derive(Clone, Debug)]
pub struct Function {
    /// What its instructions share.
    pub env: Environment,
    pub(crate) insts: EntityVec<Value, Inst>,
    pub(crate) facts: EntityVec<Value, Facts>,
    /// The operands of variadic instructions.
    pub(crate) lists: Vec<Value>,
    /// The instructions of all blocks. An instruction that is absent is a constant, or dead.
    pub(crate) order: Vec<Value>,
    pub(crate) blocks: EntityVec<Block, BlockData>,
    /// The predecessors of all blocks.
    pub(crate) edges: Vec<Block>,
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

#[inline]
pub(crate) fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Function {
    /// The block that runs first.
    pub const ENTRY: Block = Block::new(0);

    /// A guess that spares most functions from growing their tables of blocks.
    pub(crate) fn likely_blocks(values: usize) -> usize {
        values / 8 + 8
    }

    pub(crate) fn with_capacity(env: Environment, values: usize) -> Self {
        let blocks = Self::likely_blocks(values);
        Self {
            env,
            insts: EntityVec::with_capacity(values),
            facts: EntityVec::with_capacity(values),
            lists: Vec::with_capacity(2 * blocks),
            order: Vec::with_capacity(values),
            blocks: EntityVec::with_capacity(blocks),
            edges: Vec::with_capacity(2 * blocks),
        }
    }

    /// The size of a table indexed by [`Value`].
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// What counts toward [`TooLarge::LIMIT`](crate::TooLarge::LIMIT). Dead instructions do too.
    #[inline]
    pub fn size(&self) -> usize {
        self.insts.len() + self.lists.len() / 4
    }

    /// The size of a table indexed by [`Block`].
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The blocks in order. Each follows all its predecessors but a back edge.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        self.blocks.keys()
    }

    /// The instructions of all blocks, in order.
    pub fn values(&self) -> &[Value] {
        &self.order
    }

    /// A block's phis, then its body.
    #[inline]
    pub fn contents(&self, block: Block) -> &[Value] {
        &self.order[widen(&self.blocks[block].insts)]
    }

    /// A block's phis.
    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        &self.contents(block)[..self.blocks[block].phi_count as usize]
    }

    /// A block's other instructions.
    #[inline]
    pub fn body(&self, block: Block) -> &[Value] {
        &self.contents(block)[self.blocks[block].phi_count as usize..]
    }

    /// The instructions of consecutive blocks, such as a loop's or an arm's.
    pub fn contents_of(&self, blocks: Range<Block>) -> &[Value] {
        let start = |block: Block| self.blocks[block].insts.start as usize;
        &self.order[start(blocks.start)..start(blocks.end)]
    }

    /// How control leaves a block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Terminator {
        self.blocks[block].terminator
    }

    /// Replaces the hint of the loop that this block enters.
    pub fn set_loop_hint(&mut self, preheader: Block, to: Hint) {
        if let Terminator::Loop { hint, .. } = &mut self.blocks[preheader].terminator {
            *hint = to;
        }
    }

    /// Denies the optimiser more freedoms with one instruction.
    pub fn add_strictness(&mut self, value: Value, more: Strictness) {
        self.insts[value].strictness |= more;
    }

    /// Where a block's terminator comes from.
    pub fn terminator_loc(&self, block: Block) -> SourceLoc {
        self.blocks[block].loc
    }

    /// The blocks that lead here, in ascending order. Phi operands follow this order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.edges[widen(&self.blocks[block].predecessors)]
    }

    /// The blocks that this one leads to, `then` before `else`.
    pub fn successors(&self, block: Block) -> Successors {
        let (first, second) = match self.terminator(block) {
            Terminator::If { otherwise, .. } => (Some(block.next()), Some(otherwise)),
            Terminator::Loop { .. } => (Some(block.next()), None),
            Terminator::Jump(to) | Terminator::Break(to) | Terminator::Continue(to) => {
                (Some(to), None)
            }
            Terminator::Return => (None, None),
        };
        [first, second].into_iter().flatten()
    }

    /// The block after the `if` or loop that `head` opens, if it opens one.
    pub(crate) fn construct_end(&self, head: Block) -> Option<Block> {
        match self.terminator(head) {
            Terminator::If { merge: end, .. } | Terminator::Loop { exit: end, .. } => Some(end),
            _ => None,
        }
    }

    /// Whether the arm made of these blocks ends in a break.
    pub fn arm_breaks(&self, arm: Range<Block>) -> bool {
        matches!(self.terminator(arm.end.previous()), Terminator::Break(_))
    }

    /// Whether an arm is one block with no instruction.
    pub fn is_arm_empty(&self, arm: Range<Block>) -> bool {
        arm.start.next() == arm.end && self.contents(arm.start).is_empty()
    }

    /// Which operand the phis of `to` take on the edge from `from`.
    pub(crate) fn edge_index(&self, from: Block, to: Block) -> usize {
        self.predecessors(to).partition_point(|&block| block < from)
    }

    /// Each phi of `to`, with the value that it takes on the edge from `from`.
    pub fn edge_values(&self, from: Block, to: Block) -> impl Iterator<Item = (Value, Value)> {
        let edge = self.edge_index(from, to);
        self.phis(to)
            .iter()
            .map(move |&phi| (phi, self.args(phi)[edge]))
    }

    /// Whether a back edge leads to this block.
    #[inline]
    pub fn is_repeating_header(&self, block: Block) -> bool {
        self.predecessors(block)
            .last()
            .is_some_and(|&last| last >= block)
    }

    /// An instruction's operands.
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        self.args_of(&self.insts[value])
    }

    #[inline]
    pub(crate) fn args_of<'a>(&'a self, inst: &'a Inst) -> &'a [Value] {
        match inst.op.arity() {
            Some(arity) => &inst.args[..arity],
            None => &self.lists[inst.args[0].index()..][..inst.args[1].index()],
        }
    }

    pub(crate) fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        match inst.op.arity() {
            Some(arity) => &mut inst.args[..arity],
            None => &mut self.lists[inst.args[0].index()..][..inst.args[1].index()],
        }
    }

    /// Stores a variadic instruction's operands, and gives what its `args` must hold.
    pub(crate) fn add_list(&mut self, list: impl IntoIterator<Item = Value>) -> [Value; 3] {
        let start = self.lists.len();
        self.lists.extend(list);
        [
            Value::new(start),
            Value::new(self.lists.len() - start),
            Value::NONE,
        ]
    }

    /// An instruction, unless `value` is [`Value::NONE`].
    #[inline]
    pub fn get(&self, value: Value) -> Option<&Inst> {
        self.insts.get(value)
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    /// A value's bits, if it is a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        self.insts[value].bits()
    }

    /// A value's operands, if `op` makes it.
    #[inline]
    pub fn matches(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        let inst = &self.insts[value];
        (inst.op == op).then_some(inst.args)
    }

    /// The op that makes a value, and its [`Inst::args`].
    #[inline]
    pub fn parts(&self, value: Value) -> (Op, [Value; 3]) {
        let inst = &self.insts[value];
        (inst.op, inst.args)
    }

    /// What is known of a value's range and bits.
    #[inline]
    pub fn facts(&self, value: Value) -> Facts {
        self.facts[value]
    }

    /// The array that a load, store or atomic accesses, if its space has arrays.
    #[inline]
    pub fn array_of(&self, inst: &Inst) -> Option<ArrayId> {
        inst.access().filter(|access| access.space.has_arrays())?;
        Some(ArrayId::new(self.constant(inst.args[0])? as usize))
    }

    /// The type that a load, store or atomic has in memory.
    #[inline]
    pub fn accessed_type(&self, inst: &Inst) -> Type {
        match inst.op {
            Op::Store => self.ty(inst.args[2]),
            _ => inst.ty,
        }
    }

    /// The block of each instruction; [`Block::NONE`] for constants.
    pub fn value_blocks(&self) -> EntityVec<Value, Block> {
        let mut blocks = EntityVec::filled(Block::NONE, self.value_count());
        for block in self.blocks() {
            for &value in self.contents(block) {
                blocks[value] = block;
            }
        }
        blocks
    }

    /// How often each value is an operand or a branch condition.
    pub fn use_counts(&self) -> EntityVec<Value, u32> {
        let mut counts = EntityVec::filled(0, self.value_count());
        for &value in &self.order {
            for &arg in self.args(value) {
                counts[arg] += 1;
            }
        }
        for block in self.blocks.values() {
            if let Terminator::If { condition, .. } = block.terminator {
                counts[condition] += 1;
            }
        }
        counts
    }
}

/// The at most two successors of a block.
pub type Successors = std::iter::Flatten<std::array::IntoIter<Option<Block>, 2>>;
