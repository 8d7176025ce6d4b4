//! The dominator tree of a function's SPIR-V blocks, grown as they are visited.
//!
//! Each node has a skip pointer (Myers, "An applicative random-access stack"), so finding an
//! ancestor takes logarithmic time even below a long chain of early exits.

use super::BlockId;

#[derive(Clone, Copy)]
struct Node {
    parent: BlockId,
    skip: BlockId,
    depth: u32,
}

pub(crate) struct Dominators {
    /// For a block that is not yet visited, the common dominator of the predecessors seen so far.
    candidates: Vec<Option<BlockId>>,
    nodes: Vec<Option<Node>>,
}

impl Dominators {
    pub(super) fn new(blocks: usize) -> Self {
        Self {
            candidates: vec![None; blocks],
            nodes: vec![None; blocks],
        }
    }

    pub(crate) fn is_visited(&self, block: BlockId) -> bool {
        self.nodes[block.index()].is_some()
    }

    /// `from` must have been visited. An edge to a visited block is a back edge or a fallthrough,
    /// and changes no dominator.
    pub(super) fn add_edge(&mut self, from: BlockId, to: BlockId) {
        if !self.is_visited(to) {
            let common = self.candidates[to.index()].map(|other| self.common(other, from));
            self.candidates[to.index()] = common.or(Some(from));
        }
    }

    pub(super) fn visit(&mut self, block: BlockId) {
        let node = match self.candidates[block.index()] {
            None => Node {
                parent: block,
                skip: block,
                depth: 0,
            },
            Some(parent) => {
                let above = self.node(parent);
                let skipped = self.node(above.skip);
                let spans_match =
                    above.depth - skipped.depth == skipped.depth - self.node(skipped.skip).depth;
                let skip = if spans_match { skipped.skip } else { parent };
                Node {
                    parent,
                    skip,
                    depth: above.depth + 1,
                }
            }
        };
        self.nodes[block.index()] = Some(node);
    }

    pub(crate) fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.is_visited(above) && self.ancestor(below, self.node(above).depth) == above
    }

    fn node(&self, block: BlockId) -> Node {
        self.nodes[block.index()].expect("the block has been visited")
    }

    fn ancestor(&self, mut block: BlockId, depth: u32) -> BlockId {
        while self.node(block).depth > depth {
            let Node { parent, skip, .. } = self.node(block);
            block = if self.node(skip).depth >= depth {
                skip
            } else {
                parent
            };
        }
        block
    }

    fn common(&self, a: BlockId, b: BlockId) -> BlockId {
        let depth = self.node(a).depth.min(self.node(b).depth);
        let (mut a, mut b) = (self.ancestor(a, depth), self.ancestor(b, depth));
        while a != b {
            let (left, right) = (self.node(a), self.node(b));
            (a, b) = if left.skip == right.skip {
                (left.parent, right.parent)
            } else {
                (left.skip, right.skip)
            };
        }
        a
    }
}
