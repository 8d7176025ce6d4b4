//! The nest of loops. Each loop's blocks are consecutive, so membership is a comparison.

use std::ops::Index;

use crate::{Block, Entity, EntityVec, Function, entity};

entity!(
    /// Names a [`Loop`]. Outer and earlier loops come first.
    pub struct LoopId = "loop"
);

/// The blocks from a header to the last one that jumps back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loop<B = Block> {
    /// Its first block.
    pub header: B,
    /// Its last block.
    pub latch: B,
    /// The loop around it.
    pub parent: Option<LoopId>,
}

impl<B: Entity + Ord> Loop<B> {
    /// Whether a block is inside.
    #[inline]
    pub fn contains(&self, block: B) -> bool {
        (self.header..=self.latch).contains(&block)
    }

    /// Its blocks, in order.
    pub fn blocks(&self) -> impl Iterator<Item = B> + use<B> {
        (self.header.index()..=self.latch.index()).map(B::new)
    }
}

/// The loops that have a back edge. `B` names the blocks, of any IR.
#[derive(Clone, Debug)]
pub struct Loops<B = Block> {
    loops: EntityVec<LoopId, Loop<B>>,
    innermost: EntityVec<B, Option<LoopId>>,
}

impl Loops {
    /// The loops of a function.
    pub fn of(function: &Function) -> Self {
        Self::new(function.block_count(), |block| function.predecessors(block))
    }
}

impl<B: Entity + Ord> Loops<B> {
    /// The loops of a graph whose blocks are in the order of their nesting.
    pub fn new<'a>(block_count: usize, predecessors: impl Fn(B) -> &'a [B]) -> Self
    where
        B: 'a,
    {
        let mut loops = EntityVec::<LoopId, Loop<B>>::new();
        let mut innermost = EntityVec::with_capacity(block_count);
        let mut current = None;
        for block in (0..block_count).map(B::new) {
            while let Some(inner) = current
                && loops[inner].latch < block
            {
                current = loops[inner].parent;
            }
            if let Some(&latch) = predecessors(block).iter().max()
                && latch >= block
            {
                current = Some(loops.push(Loop {
                    header: block,
                    latch,
                    parent: current,
                }));
            }
            innermost.push(current);
        }
        Self { loops, innermost }
    }

    /// Every loop.
    pub fn all(&self) -> &EntityVec<LoopId, Loop<B>> {
        &self.loops
    }

    /// Names the innermost loop around a block.
    #[inline]
    pub fn innermost(&self, block: B) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loop that a block is the header of.
    pub fn headed_by(&self, block: B) -> Option<LoopId> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    /// The loops around a block, from the inside out.
    #[inline]
    pub fn around(&self, block: B) -> impl Iterator<Item = &Loop<B>> {
        let first = self.innermost(block).map(|id| &self[id]);
        std::iter::successors(first, |inner| inner.parent.map(|id| &self[id]))
    }

    /// Whether `block` is in every loop that `other` is in.
    #[inline]
    pub fn stays_within(&self, block: B, other: B) -> bool {
        self.innermost(other)
            .is_none_or(|id| self[id].contains(block))
    }
}

impl<B: Entity> Index<LoopId> for Loops<B> {
    type Output = Loop<B>;

    #[inline]
    fn index(&self, id: LoopId) -> &Loop<B> {
        &self.loops[id]
    }
}
