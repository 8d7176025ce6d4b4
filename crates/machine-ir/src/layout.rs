//! Threads jumps past the blocks that are still empty after register allocation.

use crate::{BlockId, Flow, Function};

/// Which blocks to emit, and where each linear edge really leads.
pub struct Layout {
    destination: Vec<BlockId>,
    emitted: Vec<BlockId>,
}

impl Layout {
    /// `is_empty` says whether a block produces no code apart from a jump.
    pub fn new<Op>(function: &Function<Op>, is_empty: impl Fn(BlockId) -> bool) -> Self {
        let mut destination: Vec<BlockId> = function.blocks().collect();
        let is_header = |block| {
            let preds = function.preds(block, Flow::Linear);
            preds.iter().any(|&pred| pred >= block)
        };
        // Keeping the entry and the loop headers makes one backward sweep enough.
        for block in function.blocks().rev() {
            if let &[succ] = function.succs(block, Flow::Linear)
                && block.index() != 0
                && is_empty(block)
                && !is_header(block)
            {
                destination[block.index()] = destination[succ.index()];
            }
        }
        let stays = |block: &BlockId| destination[block.index()] == *block;
        let emitted = function.blocks().filter(stays).collect();
        Self {
            destination,
            emitted,
        }
    }

    /// The emitted block that a jump to `block` should go to.
    pub fn destination(&self, block: BlockId) -> BlockId {
        self.destination[block.index()]
    }

    /// The blocks to emit, each with the block that it falls through to.
    pub fn blocks(&self) -> impl Iterator<Item = (BlockId, Option<BlockId>)> + '_ {
        let next = |position: usize| self.emitted.get(position + 1).copied();
        let blocks = self.emitted.iter().enumerate();
        blocks.map(move |(position, &block)| (block, next(position)))
    }
}
