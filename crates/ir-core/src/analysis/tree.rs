//! A growing tree whose ancestors are found in logarithmic time.

use crate::{Entity, EntityVec};

#[derive(Clone, Copy, Debug)]
struct Node<N> {
    parent: N,
    /// A farther ancestor, spaced as in Myers, "An applicative random-access stack".
    jump: N,
    depth: u32,
}

/// A tree in which each node has a greater id than its parent. The root is its own parent.
#[derive(Clone, Debug)]
pub(crate) struct Tree<N> {
    nodes: EntityVec<N, Node<N>>,
}

impl<N: Entity + Ord> Tree<N> {
    /// A tree of the root alone, with room for this many nodes.
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        let (root, mut nodes) = (N::new(0), EntityVec::with_capacity(capacity));
        nodes.push(Node {
            parent: root,
            jump: root,
            depth: 0,
        });
        Self { nodes }
    }

    pub(crate) fn add_child(&mut self, parent: N) {
        let near = self.nodes[parent];
        let far = self.nodes[near.jump];
        let evenly_spaced = near.depth - far.depth == far.depth - self.nodes[far.jump].depth;
        let jump = if evenly_spaced { far.jump } else { parent };
        self.nodes.push(Node {
            parent,
            jump,
            depth: near.depth + 1,
        });
    }

    #[inline]
    pub(crate) fn parent(&self, node: N) -> N {
        self.nodes[node].parent
    }

    /// The highest of `node` and its ancestors whose id is above `limit`.
    pub(crate) fn highest_above(&self, mut node: N, limit: N) -> N {
        loop {
            let Node { parent, jump, .. } = self.nodes[node];
            node = match (jump > limit, parent > limit) {
                (true, _) => jump,
                (false, true) => parent,
                (false, false) => return node,
            };
        }
    }

    pub(crate) fn common_ancestor(&self, mut a: N, mut b: N) -> N {
        while a != b {
            (a, b) = (
                a.min(b),
                self.parent(self.highest_above(a.max(b), a.min(b))),
            );
        }
        a
    }
}
