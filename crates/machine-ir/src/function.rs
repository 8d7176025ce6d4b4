//! Blocks, edges, phis and instructions, in flat vectors.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{File, Operand, Value};

/// Where in the source an instruction comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLoc(pub u32);

/// A block's position in structured order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);

/// An instruction's position in the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstId(u32);

impl BlockId {
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl InstId {
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One of the two views of control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The path of one lane. Registers whose writes are masked by lane follow it.
    Logical,
    /// The path of the program counter. Registers that are written whole follow it.
    Linear,
}

/// The flows that an edge belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edges {
    Logical,
    Linear,
    Both,
}

/// A part of a block. Copies for logical files stay within the body, where the block's own lanes
/// are active; those for linear files go at the block's very ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    /// Activates the block's lanes. Names no value of a logical file.
    Head,
    Body,
    /// Deactivates lanes and branches. May read values of a logical file only if the block has
    /// two logical successors.
    Tail,
}

/// An instruction. Its results and operands are in the function's pool.
#[derive(Clone, Copy, Debug)]
pub struct Inst<Op> {
    pub op: Op,
    pub loc: SourceLoc,
    pub(crate) first: u32,
    pub(crate) result_count: u8,
    pub(crate) operand_count: u8,
}

impl<Op> Inst<Op> {
    /// Where its results are in [`Function::pool`].
    pub fn result_range(&self) -> Range<usize> {
        let first = self.first as usize;
        first..first + usize::from(self.result_count)
    }

    /// Where its operands are in [`Function::pool`]: directly after its results.
    pub fn operand_range(&self) -> Range<usize> {
        let first = self.result_range().end;
        first..first + usize::from(self.operand_count)
    }

    /// Where its results and operands are in [`Function::pool`].
    pub fn pool_range(&self) -> Range<usize> {
        self.first as usize..self.operand_range().end
    }
}

/// A phi, with one input for each predecessor in the flow that its result's file follows.
#[derive(Clone, Copy, Debug)]
pub struct Phi {
    pub result: Value,
    pub(crate) first: u32,
    pub(crate) input_count: u32,
}

impl Phi {
    /// Where its inputs are in [`Function::pool`].
    pub fn input_range(&self) -> Range<usize> {
        self.first as usize..(self.first + self.input_count) as usize
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    /// Where the head, body and tail start, and where the tail ends.
    pub(crate) bounds: [u32; 4],
    pub(crate) phis: Range<u32>,
    pub(crate) preds: [SmallVec<[BlockId; 4]>; 2],
    pub(crate) succs: [SmallVec<[BlockId; 4]>; 2],
}

/// Selected instructions in SSA form. The first block is the entry.
#[derive(Clone)]
pub struct Function<Op> {
    pub(crate) flows: SmallVec<[Flow; File::LIMIT]>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) insts: Vec<Inst<Op>>,
    pub(crate) phis: Vec<Phi>,
    pub(crate) pool: Vec<Operand>,
    pub(crate) value_count: usize,
}

impl<Op> Function<Op> {
    pub fn files(&self) -> impl ExactSizeIterator<Item = File> + use<Op> {
        (0..self.flows.len() as u8).map(File)
    }

    /// The flow that `file` follows.
    pub fn flow(&self, file: File) -> Flow {
        self.flows[file.index()]
    }

    pub fn value_count(&self) -> usize {
        self.value_count
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<Op> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    /// In the order in which the edges were added.
    pub fn preds(&self, block: BlockId, flow: Flow) -> &[BlockId] {
        &self.blocks[block.index()].preds[flow as usize]
    }

    /// In the order in which the edges were added.
    pub fn succs(&self, block: BlockId, flow: Flow) -> &[BlockId] {
        &self.blocks[block.index()].succs[flow as usize]
    }

    pub fn phis(&self, block: BlockId) -> &[Phi] {
        let phis = &self.blocks[block.index()].phis;
        &self.phis[phis.start as usize..phis.end as usize]
    }

    pub fn inputs(&self, phi: &Phi) -> &[Operand] {
        &self.pool[phi.input_range()]
    }

    /// Every instruction, block after block.
    pub fn insts(&self) -> &[Inst<Op>] {
        &self.insts
    }

    pub fn inst(&self, inst: InstId) -> &Inst<Op> {
        &self.insts[inst.index()]
    }

    /// Where the instructions of `block` are in [`Self::insts`].
    pub fn inst_range(&self, block: BlockId) -> Range<usize> {
        let [start, _, _, end] = self.blocks[block.index()].bounds;
        start as usize..end as usize
    }

    /// Where the [`Section::Body`] of `block` is in [`Self::insts`].
    pub fn body_range(&self, block: BlockId) -> Range<usize> {
        let [_, start, end, _] = self.blocks[block.index()].bounds;
        start as usize..end as usize
    }

    pub fn block_insts(&self, block: BlockId) -> &[Inst<Op>] {
        &self.insts[self.inst_range(block)]
    }

    /// The block that holds `inst`, by binary search.
    pub fn block_of(&self, inst: InstId) -> BlockId {
        let is_before = |block: &Block| block.bounds[3] as usize <= inst.index();
        BlockId::new(self.blocks.partition_point(is_before))
    }

    pub fn results(&self, inst: &Inst<Op>) -> &[Operand] {
        &self.pool[inst.result_range()]
    }

    pub fn operands(&self, inst: &Inst<Op>) -> &[Operand] {
        &self.pool[inst.operand_range()]
    }

    /// All results, operands and phi inputs, for side tables. It may have unused entries.
    pub fn pool(&self) -> &[Operand] {
        &self.pool
    }

    /// An instruction's opcode, results and operands, for changing in place.
    pub fn parts_mut(&mut self, inst: InstId) -> (&mut Op, &mut [Operand], &mut [Operand]) {
        let inst = &mut self.insts[inst.index()];
        let (results, operands) =
            self.pool[inst.pool_range()].split_at_mut(inst.result_count.into());
        (&mut inst.op, results, operands)
    }

    /// Replaces an instruction, keeping its place and source location.
    pub fn replace(&mut self, inst: InstId, op: Op, results: &[Operand], operands: &[Operand]) {
        let loc = self.inst(inst).loc;
        self.insts[inst.index()] = self.new_inst(op, loc, results, operands);
    }

    pub(crate) fn new_inst(
        &mut self,
        op: Op,
        loc: SourceLoc,
        results: &[Operand],
        operands: &[Operand],
    ) -> Inst<Op> {
        let count = |list: &[Operand]| u8::try_from(list.len()).expect("at most 255 operands");
        let first = self.pool.len() as u32;
        self.pool.extend_from_slice(results);
        self.pool.extend_from_slice(operands);
        Inst {
            op,
            loc,
            first,
            result_count: count(results),
            operand_count: count(operands),
        }
    }
}
