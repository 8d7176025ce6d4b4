//! The nest of loops. Each loop's blocks are consecutive, so membership is a comparison.

use crate::{Block, EntityVec, Function, Terminator, entity};

entity!(
    /// Names a [`Loop`]. Outer and earlier loops come first.
    pub struct LoopId = "loop"
);

/// One loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// Its first block. The preheader comes just before.
    pub header: Block,
    /// The block after its last.
    pub exit: Block,
    /// The loop around it, or [`LoopId::NONE`].
    pub parent: LoopId,
    /// 1 for an outermost loop.
    pub depth: u32,
}

impl Loop {
    /// Whether a block is inside.
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        (self.header..self.exit).contains(&block)
    }
}

/// The loops that repeat. A loop with no back edge only gives its breaks somewhere to go.
#[derive(Clone, Debug)]
pub struct Loops {
    loops: EntityVec<LoopId, Loop>,
    innermost: EntityVec<Block, LoopId>,
}

impl Loops {
    /// Finds a function's loops.
    pub fn of(function: &Function) -> Self {
        let mut loops = EntityVec::<LoopId, Loop>::new();
        let mut innermost = EntityVec::with_capacity(function.block_count());
        let mut current = LoopId::NONE;
        for block in function.blocks() {
            if let Some(left) = loops.get(current).filter(|around| around.exit == block) {
                current = left.parent;
            }
            innermost.push(current);
            if let Terminator::Loop { exit, .. } = function.terminator(block)
                && function.is_repeating_header(block.next())
            {
                let depth = loops.get(current).map_or(1, |around| around.depth + 1);
                current = loops.push(Loop {
                    header: block.next(),
                    exit,
                    parent: current,
                    depth,
                });
            }
        }
        Self { loops, innermost }
    }

    /// Every loop.
    pub fn all(&self) -> &EntityVec<LoopId, Loop> {
        &self.loops
    }

    /// The innermost loop around a block, or [`LoopId::NONE`].
    #[inline]
    pub fn id_around(&self, block: Block) -> LoopId {
        self.innermost[block]
    }

    /// The innermost loop around a block.
    #[inline]
    pub fn around(&self, block: Block) -> Option<&Loop> {
        self.loops.get(self.innermost[block])
    }

    /// How many loops are around a block.
    pub fn depth(&self, block: Block) -> u32 {
        self.around(block).map_or(0, |around| around.depth)
    }
}
