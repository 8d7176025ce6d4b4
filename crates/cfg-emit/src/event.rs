//! What a back end is told.

use std::ops::Range;

use ir_core::{Block, Function, Value};

/// An edge that may carry values into phis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where it starts.
    pub from: Block,
    /// Where it ends.
    pub to: Block,
}

impl Edge {
    /// Each phi of its target, with the value that the phi takes on this edge.
    pub fn values(self, function: &Function) -> impl Iterator<Item = (Value, Value)> {
        function.edge_values(self.from, self.to)
    }
}

/// An `if` and its two arms. At least one arm reaches the merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct If {
    /// The block that branches. The first arm starts in the next.
    pub head: Block,
    /// A bool. It is constant only in a loop that never ends.
    pub condition: Value,
    /// The first block of the second arm.
    pub otherwise: Block,
    /// The block after both arms.
    pub merge: Block,
}

impl If {
    /// The last block of each arm.
    pub fn arm_ends(&self) -> [Block; 2] {
        [self.otherwise.previous(), self.merge.previous()]
    }

    /// The blocks of each arm.
    pub fn arms(&self) -> [Range<Block>; 2] {
        [self.head.next()..self.otherwise, self.otherwise..self.merge]
    }

    /// For each arm, whether it ends in a break.
    pub fn arms_break(&self, function: &Function) -> [bool; 2] {
        self.arms().map(|arm| function.arm_breaks(arm))
    }

    /// For each arm, whether it is one block with no instruction.
    pub fn arms_empty(&self, function: &Function) -> [bool; 2] {
        self.arms().map(|arm| function.is_arm_empty(arm))
    }
}

/// A loop. Some break leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The edge from the preheader to the header.
    pub entry: Edge,
    /// The block after the loop.
    pub exit: Block,
    /// Whether its body ends in [`Event::Continue`]. If not, it runs once.
    pub repeats: bool,
}

/// One step of a walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A block's phis and body.
    Block(Block),
    /// The first arm starts.
    If(If),
    /// The second arm starts.
    Else(If),
    /// Both arms are done; the merge block follows.
    EndIf(If),
    /// The body starts.
    Loop(Loop),
    /// The body is done; the exit block follows.
    EndLoop(Loop),
    /// An arm goes to its merge.
    Jump(Edge),
    /// An arm or a body leaves the innermost loop.
    Break(Edge),
    /// A body goes back to its header.
    Continue(Edge),
    /// The function ends.
    Return,
}
