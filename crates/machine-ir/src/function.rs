//! Blocks, edges, phis and instructions, in flat vectors.

use std::ops::Range;

use ir_core::{Dominators, SourceLoc, entity};
use smallvec::SmallVec;

use crate::{File, Operand, Value};

entity!(
    /// A block's position in structured order.
    pub struct BlockId = "block"
);

entity!(
    /// An instruction's position in the function.
    pub struct InstId = "inst"
);

/// A loop of one flow.
pub type Loop = ir_core::Loop<BlockId>;

/// The loops of one flow.
pub type Loops = ir_core::Loops<BlockId>;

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
    /// In each flow, where the block is among its successors' predecessors. One number is enough:
    /// with no critical edges, it is 0 for a block with several successors.
    pub(crate) edge_number: [u32; 2],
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
    pub fn files(&self) -> impl DoubleEndedIterator<Item = File> + use<Op> {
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

    pub fn dominators(&self, flow: Flow) -> Dominators<BlockId> {
        Dominators::new(self.block_count(), |block| self.preds(block, flow))
    }

    pub fn loops(&self, flow: Flow) -> Loops {
        Loops::new(self.block_count(), |block| self.preds(block, flow))
    }

    /// The flows that some file follows.
    pub(crate) fn followed_flows(&self) -> impl Iterator<Item = Flow> + use<Op> {
        let is_followed = |flow: Flow| self.flows.contains(&flow).then_some(flow);
        [Flow::Logical, Flow::Linear]
            .map(is_followed)
            .into_iter()
            .flatten()
    }

    pub fn phis(&self, block: BlockId) -> &[Phi] {
        let phis = &self.blocks[block.index()].phis;
        &self.phis[phis.start as usize..phis.end as usize]
    }

    pub fn inputs(&self, phi: &Phi) -> &[Operand] {
        &self.pool[phi.input_range()]
    }

    /// The phis of `file` that `pred` feeds: each with its block and its input's entry in the pool.
    pub fn phi_inputs_from(
        &self,
        pred: BlockId,
        file: File,
    ) -> impl Iterator<Item = (BlockId, &Phi, usize)> {
        let flow = self.flow(file);
        let number = self.blocks[pred.index()].edge_number[flow as usize] as usize;
        self.succs(pred, flow).iter().flat_map(move |&succ| {
            let phis = self
                .phis(succ)
                .iter()
                .filter(move |phi| phi.result.file() == file);
            phis.map(move |phi| (succ, phi, phi.first as usize + number))
        })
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

    /// The values that `inst` defines.
    #[inline]
    pub fn defined_by(&self, inst: &Inst<Op>) -> impl DoubleEndedIterator<Item = Value> + Clone {
        self.results(inst).iter().filter_map(Operand::value)
    }

    /// The values that `inst` reads, each as often as it does.
    #[inline]
    pub fn read_by(&self, inst: &Inst<Op>) -> impl DoubleEndedIterator<Item = Value> + Clone {
        self.operands(inst).iter().filter_map(Operand::value)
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

    /// Visits every operand and phi input, for changing in place.
    pub fn for_each_read_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        let operands = self.insts.iter().map(Inst::operand_range);
        for range in operands.chain(self.phis.iter().map(Phi::input_range)) {
            self.pool[range].iter_mut().for_each(&mut visit);
        }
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

impl<Op: Copy> Function<Op> {
    /// Drops the instructions at the positions that `keep` rejects. This renumbers the rest.
    pub(crate) fn retain_insts(&mut self, mut keep: impl FnMut(&Self, usize) -> bool) {
        let (mut read, mut written) = (0, 0);
        for block in 0..self.blocks.len() {
            self.blocks[block].bounds = self.blocks[block].bounds.map(|bound| {
                while read < bound as usize {
                    if keep(self, read) {
                        self.insts[written] = self.insts[read];
                        written += 1;
                    }
                    read += 1;
                }
                written as u32
            });
        }
        self.insts.truncate(written);
    }

    pub(crate) fn retain_phis(&mut self, keep: impl Fn(&Phi) -> bool) {
        let mut written = 0;
        for block in &mut self.blocks {
            let first = written;
            for read in block.phis.clone() {
                let phi = self.phis[read as usize];
                if keep(&phi) {
                    self.phis[written as usize] = phi;
                    written += 1;
                }
            }
            block.phis = first..written;
        }
        self.phis.truncate(written as usize);
    }
}
