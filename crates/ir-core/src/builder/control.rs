//! Builds ifs and loops, and leaves out the blocks that cannot run.

use smallvec::SmallVec;

use super::{Builder, Variable};
use crate::function::BlockData;
use crate::{Block, Hint, LoopId, Terminator, Value};

/// Whether control reaches the place being built.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Reachable,
    /// The current block will end in a break. It waits for the end of its arm, so that when both
    /// arms break the second can go through the merge, which keeps every block reachable.
    Breaking,
    /// Inside an arm that a constant condition rules out.
    Skipped,
}

pub(super) struct BlockInfo {
    pub(super) innermost_loop: LoopId,
    /// Whether the current block is this one, or a descendant.
    pub(super) dominates_here: bool,
}

pub(super) struct LoopInfo {
    pub(super) header: Block,
    /// [`Block::NONE`] while the loop is open.
    pub(super) exit: Block,
    pub(super) parent: LoopId,
    /// While the loop is open, whether it may come to repeat.
    pub(super) repeats: bool,
    breaks: SmallVec<[Block; 4]>,
    /// Header phis that wait for the back edge.
    pub(super) unfinished_phis: SmallVec<[(Variable, Value); 4]>,
}

pub(super) enum Construct {
    If {
        head: Block,
        then_end: Option<ArmEnd>,
    },
    /// An `if` with one live arm, which needs no blocks. `after` is how that arm ended.
    Folded {
        taken: bool,
        after: Position,
    },
    Loop(LoopId),
    /// Any construct in code that cannot run.
    Unreachable,
}

#[derive(Clone, Copy)]
pub(super) enum ArmEnd {
    Jumps(Block),
    Breaks,
}

impl Builder {
    /// Whether the code being built can run. If not, a caller may skip to the end of the arm.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.position == Position::Reachable
    }

    #[inline]
    pub(crate) fn current_block(&self) -> Block {
        self.blocks.next_key().previous()
    }

    #[inline]
    pub(super) fn current_loop(&self) -> LoopId {
        self.blocks[self.current_block()].innermost_loop
    }

    /// Starts the arm that runs where `condition` holds.
    pub fn begin_if(&mut self, condition: Value, hint: Hint) {
        if !self.is_reachable() {
            self.open.push(Construct::Unreachable);
        } else if let Some(bits) = self.as_constant(condition) {
            let taken = bits != 0;
            self.open.push(Construct::Folded {
                taken,
                after: Position::Reachable,
            });
            self.position = if taken {
                Position::Reachable
            } else {
                Position::Skipped
            };
        } else {
            self.branch(condition, hint);
        }
    }

    fn branch(&mut self, condition: Value, hint: Hint) {
        let condition = self.usable(condition);
        let head = self.end_block(Terminator::If {
            condition,
            otherwise: Block::NONE,
            merge: Block::NONE,
            hint,
        });
        self.start_block(head, self.current_loop(), &[head]);
        self.open.push(Construct::If {
            head,
            then_end: None,
        });
    }

    /// Ends the first arm and starts the other.
    pub fn begin_else(&mut self) {
        let construct = match self.open.pop() {
            Some(Construct::If {
                head,
                then_end: None,
            }) => {
                let then_end = Some(self.end_arm());
                self.start_block(head, self.current_loop(), &[head]);
                let first = self.current_block();
                if let Terminator::If { otherwise, .. } = &mut self.function.blocks[head].terminator
                {
                    *otherwise = first;
                }
                Construct::If { head, then_end }
            }
            Some(Construct::Folded { taken, .. }) => {
                let after = self.position;
                self.position = if taken {
                    Position::Skipped
                } else {
                    Position::Reachable
                };
                Construct::Folded {
                    taken: !taken,
                    after,
                }
            }
            Some(Construct::Unreachable) => Construct::Unreachable,
            _ => panic!("an else with no if"),
        };
        self.open.push(construct);
    }

    /// Ends an `if`, with or without an else.
    pub fn end_if(&mut self) {
        if let Some(Construct::If { then_end: None, .. }) = self.open.last() {
            self.begin_else();
        }
        match self.open.pop() {
            Some(Construct::If {
                head,
                then_end: Some(then_end),
            }) => self.merge(head, then_end),
            Some(Construct::Folded {
                taken: false,
                after,
            }) => self.position = after,
            Some(Construct::Folded { .. } | Construct::Unreachable) => {}
            _ => panic!("the innermost construct is not an if"),
        }
    }

    fn merge(&mut self, head: Block, then_end: ArmEnd) {
        let after = match then_end {
            ArmEnd::Breaks => std::mem::replace(&mut self.position, Position::Reachable),
            ArmEnd::Jumps(_) => Position::Reachable,
        };
        let mut arms = SmallVec::<[Block; 2]>::new();
        let block = self.blocks.next_key();
        for end in [then_end, self.end_arm()] {
            if let ArmEnd::Jumps(last) = end {
                self.function.blocks[last].terminator = Terminator::Jump(block);
                arms.push(last);
            }
        }
        if let Terminator::If { merge, .. } = &mut self.function.blocks[head].terminator {
            *merge = block;
        }
        self.start_block(head, self.current_loop(), &arms);
        self.position = after;
    }

    fn end_arm(&mut self) -> ArmEnd {
        let last = self.end_block(Terminator::Jump(Block::NONE));
        if self.is_reachable() {
            return ArmEnd::Jumps(last);
        }
        let innermost = self.current_loop();
        self.loops[innermost].breaks.push(last);
        ArmEnd::Breaks
    }

    /// Starts a loop. Its body repeats if control reaches [`Builder::end_loop`].
    pub fn begin_loop(&mut self, hint: Hint) {
        self.open_loop(hint, true);
    }

    /// Starts a loop that only gives breaks somewhere to go. Its header needs no phis, so values
    /// from before it still fold.
    pub(crate) fn begin_single_trip(&mut self) {
        self.open_loop(Hint::None, false);
    }

    fn open_loop(&mut self, hint: Hint, repeats: bool) {
        if !self.is_reachable() {
            return self.open.push(Construct::Unreachable);
        }
        let preheader = self.end_block(Terminator::Loop {
            exit: Block::NONE,
            hint,
        });
        let id = self.loops.push(LoopInfo {
            header: preheader.next(),
            exit: Block::NONE,
            parent: self.current_loop(),
            repeats,
            breaks: SmallVec::new(),
            unfinished_phis: SmallVec::new(),
        });
        self.start_block(preheader, id, &[preheader]);
        self.open.push(Construct::Loop(id));
    }

    /// Leaves the innermost loop. The rest of the arm or body is unreachable.
    pub fn break_loop(&mut self) {
        if self.is_reachable() {
            assert!(
                self.current_loop() != LoopId::NONE,
                "a break outside every loop"
            );
            self.position = Position::Breaking;
        }
    }

    /// Leaves the innermost loop where `condition` holds.
    pub fn break_if(&mut self, condition: Value) {
        self.begin_if(condition, Hint::None);
        self.break_loop();
        self.end_if();
    }

    /// Ends a loop.
    pub fn end_loop(&mut self) {
        let id = match self.open.pop() {
            Some(Construct::Loop(id)) => id,
            Some(Construct::Unreachable) => return,
            _ => panic!("the innermost construct is not a loop"),
        };
        let (header, parent) = (self.loops[id].header, self.loops[id].parent);
        let repeats = self.is_reachable() && self.loops[id].repeats;
        if repeats {
            self.continue_loop(id);
        } else {
            self.break_loop();
            self.end_arm();
        }
        let exit = self.blocks.next_key();
        let breaks = std::mem::take(&mut self.loops[id].breaks);
        for &block in &breaks {
            self.function.blocks[block].terminator = Terminator::Break(exit);
        }
        if let Terminator::Loop { exit: place, .. } =
            &mut self.function.blocks[header.previous()].terminator
        {
            *place = exit;
        }
        self.start_block(header.previous(), parent, &breaks);
        (self.loops[id].exit, self.loops[id].repeats) = (exit, repeats);
        self.finish_header_phis(id);
    }

    fn continue_loop(&mut self, id: LoopId) {
        if self.loops[id].breaks.is_empty() {
            // An endless loop gets a break that is never taken, to keep its exit reachable.
            let never = self.bool(false);
            self.branch(never, Hint::None);
            self.break_loop();
            self.end_if();
        }
        let header = self.loops[id].header;
        let latch = self.end_block(Terminator::Continue(header));
        self.function.blocks[header].predecessors = self.add_edges(&[header.previous(), latch]);
    }

    pub(super) fn end_block(&mut self, terminator: Terminator) -> Block {
        let block = self.current_block();
        let data = &mut self.function.blocks[block];
        data.insts.end = self.function.order.len() as u32;
        (data.terminator, data.loc) = (terminator, self.loc);
        block
    }

    fn add_edges(&mut self, from: &[Block]) -> std::ops::Range<u32> {
        let start = self.function.edges.len() as u32;
        self.function.edges.extend(from);
        start..self.function.edges.len() as u32
    }

    pub(super) fn start_block(
        &mut self,
        parent: Block,
        innermost_loop: LoopId,
        predecessors: &[Block],
    ) {
        if parent != Block::NONE {
            let mut left = self.current_block();
            while left != parent {
                self.blocks[left].dominates_here = false;
                left = self.nesting.parent(left);
            }
            self.nesting.add_child(parent);
        }
        self.blocks.push(BlockInfo {
            innermost_loop,
            dominates_here: true,
        });
        let start = self.function.order.len() as u32;
        let predecessors = self.add_edges(predecessors);
        self.function.blocks.push(BlockData {
            insts: start..start,
            phi_count: 0,
            predecessors,
            terminator: Terminator::Return,
            loc: self.loc,
        });
        self.position = Position::Reachable;
        self.mask.advance();
    }
}
