//! A function as a petgraph graph of its blocks, for traversals, components and DOT output.

use std::iter::{Copied, Map};
use std::ops::Range;

use petgraph::Directed;
use petgraph::data::DataMap;
use petgraph::visit as graph;
use rustc_hash::FxHashSet;

use crate::{Block, Function, Successors};

type Edge = (Block, Block, &'static ());
type Blocks = Map<Range<usize>, fn(usize) -> Block>;

impl graph::GraphBase for Function {
    type NodeId = Block;
    type EdgeId = (Block, Block);
}

impl graph::GraphProp for Function {
    type EdgeType = Directed;
}

impl graph::Data for Function {
    type NodeWeight = ();
    type EdgeWeight = ();
}

impl DataMap for Function {
    fn node_weight(&self, block: Block) -> Option<&()> {
        (block.index() < self.block_count()).then_some(&())
    }

    fn edge_weight(&self, (from, to): (Block, Block)) -> Option<&()> {
        self.successors(from)
            .any(|block| block == to)
            .then_some(&())
    }
}

impl graph::NodeCount for Function {
    fn node_count(&self) -> usize {
        self.block_count()
    }
}

impl graph::NodeIndexable for Function {
    fn node_bound(&self) -> usize {
        self.block_count()
    }

    fn to_index(&self, block: Block) -> usize {
        block.index()
    }

    fn from_index(&self, index: usize) -> Block {
        Block::new(index)
    }
}

impl graph::Visitable for Function {
    type Map = FxHashSet<Block>;

    fn visit_map(&self) -> Self::Map {
        FxHashSet::default()
    }

    fn reset_map(&self, map: &mut Self::Map) {
        map.clear();
    }
}

impl graph::IntoNeighbors for &Function {
    type Neighbors = Successors;

    fn neighbors(self, block: Block) -> Successors {
        self.successors(block)
    }
}

impl<'a> graph::IntoNeighborsDirected for &'a Function {
    type NeighborsDirected = std::iter::Chain<Successors, Copied<std::slice::Iter<'a, Block>>>;

    fn neighbors_directed(
        self,
        block: Block,
        direction: petgraph::Direction,
    ) -> Self::NeighborsDirected {
        let (after, before) = match direction {
            petgraph::Outgoing => (self.successors(block), &[][..]),
            petgraph::Incoming => ([None; 2].into_iter().flatten(), self.predecessors(block)),
        };
        after.chain(before.iter().copied())
    }
}

impl graph::IntoNodeIdentifiers for &Function {
    type NodeIdentifiers = Blocks;

    fn node_identifiers(self) -> Blocks {
        (0..self.block_count()).map(Block::new)
    }
}

impl graph::IntoNodeReferences for &Function {
    type NodeRef = (Block, ());
    type NodeReferences = Map<Range<usize>, fn(usize) -> (Block, ())>;

    fn node_references(self) -> Self::NodeReferences {
        (0..self.block_count()).map(|index| (Block::new(index), ()))
    }
}

impl<'a> graph::IntoEdgeReferences for &'a Function {
    type EdgeRef = Edge;
    type EdgeReferences = Box<dyn Iterator<Item = Edge> + 'a>;

    fn edge_references(self) -> Self::EdgeReferences {
        Box::new(
            self.blocks()
                .flat_map(|from| self.successors(from).map(move |to| (from, to, &()))),
        )
    }
}
