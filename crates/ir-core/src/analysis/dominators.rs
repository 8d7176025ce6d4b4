//! The dominator tree, in one sweep.
//!
//! In a reducible graph a back edge never changes a dominator. So where forward edges all ascend,
//! a block's dominator is the common ancestor of its earlier predecessors.

use super::Tree;
use crate::{Block, Entity, EntityVec, Function};

/// Which blocks lie on every path to which. `B` names the blocks, of any IR.
#[derive(Clone, Debug)]
pub struct Dominators<B = Block> {
    tree: Tree<B>,
    /// Each block's number in preorder, and the size of its subtree.
    spans: EntityVec<B, (u32, u32)>,
}

impl Dominators {
    /// The dominators of a function.
    pub fn of(function: &Function) -> Self {
        Self::new(function.block_count(), |block| function.predecessors(block))
    }
}

impl<B: Entity + Ord> Dominators<B> {
    /// The dominators of a reducible graph whose forward edges ascend. A block with no forward
    /// predecessor hangs from the first.
    pub fn new<'a>(block_count: usize, predecessors: impl Fn(B) -> &'a [B]) -> Self
    where
        B: 'a,
    {
        let later_blocks = (1..block_count).map(B::new);
        let mut tree = Tree::with_capacity(block_count);
        for block in later_blocks.clone() {
            let forward = predecessors(block)
                .iter()
                .copied()
                .filter(|&from| from < block);
            let parent = forward.reduce(|a, b| tree.common_ancestor(a, b));
            tree.add_child(parent.unwrap_or(B::new(0)));
        }
        // Each subtree first takes its place within its parent's, from the end; then the places add up.
        let mut spans = EntityVec::filled((0, 1), block_count);
        for block in later_blocks.clone().rev() {
            let parent = tree.parent(block);
            spans[block].0 = spans[parent].1;
            spans[parent].1 += spans[block].1;
        }
        for block in later_blocks {
            spans[block].0 += spans[tree.parent(block)].0;
        }
        Self { tree, spans }
    }

    /// Whether every path to `b` passes `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: B, b: B) -> bool {
        let (start, size) = self.spans[a];
        self.spans[b].0.wrapping_sub(start) < size
    }

    /// A block's nearest strict dominator. The first block gives itself.
    #[inline]
    pub fn parent(&self, block: B) -> B {
        self.tree.parent(block)
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: B, b: B) -> B {
        self.tree.common_ancestor(a, b)
    }
}
