//! The loops of one flow.

use ir_core::entity;

use crate::{BlockId, Flow, Function};

entity!(
    /// A loop's number. Outer loops come before the loops in them.
    pub struct LoopId = "loop"
);

/// The range of blocks from a header to the last block that jumps back to it.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub latch: BlockId,
    pub parent: Option<LoopId>,
}

#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: Vec<Loop>,
    enclosing: Vec<Option<LoopId>>,
}

impl Loops {
    pub fn new<Op>(function: &Function<Op>, flow: Flow) -> Self {
        let mut loops: Vec<Loop> = Vec::new();
        let mut enclosing = Vec::with_capacity(function.block_count());
        let mut current: Option<LoopId> = None;
        for block in function.blocks() {
            while let Some(inner) = current
                && loops[inner.index()].latch < block
            {
                current = loops[inner.index()].parent;
            }
            if let Some(&latch) = function.preds(block, flow).iter().max()
                && latch >= block
            {
                let parent = current.replace(LoopId::new(loops.len()));
                let header = block;
                loops.push(Loop {
                    header,
                    latch,
                    parent,
                });
            }
            enclosing.push(current);
        }
        Self { loops, enclosing }
    }

    pub fn all(&self) -> &[Loop] {
        &self.loops
    }

    pub fn get(&self, id: LoopId) -> &Loop {
        &self.loops[id.index()]
    }

    /// The innermost loop whose range holds `block`.
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.enclosing[block.index()]
    }

    /// The loop that `block` is the header of.
    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost(block)
            .filter(|&id| self.get(id).header == block)
    }

    /// The loops whose ranges hold `block`, from the inside out.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = &Loop> {
        let first = self.innermost(block).map(|id| self.get(id));
        std::iter::successors(first, |inner| inner.parent.map(|id| self.get(id)))
    }

    /// For each block, the header of the innermost other loop that it can go around again.
    /// Unlike the ranges, this leaves out blocks that only lead to a `break`.
    pub(crate) fn reachable_headers<Op>(
        &self,
        function: &Function<Op>,
        flow: Flow,
    ) -> Vec<Option<BlockId>> {
        let mut headers: Vec<Option<BlockId>> = vec![None; function.block_count()];
        let mut pending: Vec<BlockId> = Vec::new();
        for &Loop { header, .. } in self.loops.iter().rev() {
            pending.extend(
                function
                    .preds(header, flow)
                    .iter()
                    .filter(|&&pred| pred > header),
            );
            while let Some(mut block) = pending.pop() {
                // An inner loop is already done, so its header stands for all of it.
                while let Some(outer) = headers[block.index()] {
                    block = outer;
                }
                if block > header {
                    headers[block.index()] = Some(header);
                    pending.extend(
                        function
                            .preds(block, flow)
                            .iter()
                            .filter(|&&pred| pred < block),
                    );
                }
            }
        }
        headers
    }
}
