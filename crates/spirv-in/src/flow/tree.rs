//! Control flow as a tree of statements, in which an exit may leave any number of levels.

use std::ops::Range;

use smallvec::SmallVec;
use spirv::{LoopControl, SelectionControl};

use super::{BlockId, Dominators};
use crate::binary::{Id, WordOffset};
use crate::error::{Result, ensure};

/// A place that an exit can go to: the end of a region, or the point after a loop. It also names
/// the flag that says an invocation is on its way there.
///
/// Labels are numbered as they open, so of two that enclose a statement the greater is the inner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Label(pub(super) u32);

impl Label {
    /// Stands for the innermost loop where there is none.
    pub(super) const OUTSIDE: Self = Self(0);
    pub(super) const RETURN: Self = Self(1);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) type Labels = SmallVec<[Label; 4]>;

/// Valid SPIR-V can leave a statement for a merge block, the next case, the end of a switch, a
/// continue target, a back edge, the end of a loop, and the caller.
const MAX_EXITS: usize = 8;

/// Ifs that the exits of one list may nest before the list starts again at its own level.
const MAX_EXIT_NESTING: usize = 16;

/// A region takes in a list's early statements too if there are more than this, so that the regions
/// around it need not look through them again.
const MAX_EARLY_STATEMENTS: usize = 64;

fn add_labels(set: &mut Labels, more: &[Label]) -> Result<()> {
    for label in more {
        if !set.contains(label) {
            set.push(*label);
        }
    }
    ensure!(
        set.len() <= MAX_EXITS,
        "control flow is not structured: too many exits"
    );
    Ok(())
}

/// A block, or the part of one up to or after a call that may discard the fragment.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub block: BlockId,
    pub words: Range<WordOffset>,
    pub is_last: bool,
}

/// Some of a switch's cases.
#[derive(Clone, Debug)]
pub(crate) struct CaseSet {
    pub header: BlockId,
    pub selector: Id,
    /// The literals of these cases, as indices into the plan's.
    pub literals: Range<usize>,
    /// If the default is among these cases, all the switch's literals.
    pub default_of: Option<Range<usize>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Test {
    /// The condition of a block's branch.
    Condition(BlockId, Id),
    Cases(Box<CaseSet>),
    /// At least one of these flags is set.
    AnyFlag(Labels),
    /// The fragment has been discarded.
    Discarded,
}

impl Test {
    pub(super) fn flag(label: Label) -> Self {
        Self::AnyFlag(Labels::from_slice(&[label]))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct NodeId(u32);

/// A linked list of statements, so that moving the rest of a list is one assignment.
#[derive(Clone, Copy, Default)]
pub(super) struct List {
    pub head: Option<NodeId>,
    tail: Option<NodeId>,
    /// No invocation reaches the end of the list by running through it.
    pub diverts: bool,
}

pub(super) enum Statement {
    Block(Piece),
    If {
        test: Test,
        control: SelectionControl,
        arms: [List; 2],
    },
    /// Repeats until an exit leaves it; one to `label` goes on with the next statement.
    Loop {
        label: Label,
        control: LoopControl,
        body: List,
    },
    /// An exit to `label` skips the rest of the body.
    Region {
        label: Label,
        body: List,
    },
    /// Runs the body unless one of the flags is set.
    Unless {
        flags: Labels,
        body: List,
    },
    Exit(Label),
    /// Makes a flag, cleared.
    Declare(Label),
    /// Sets a flag if the selector is in the set.
    Match(Label, Box<CaseSet>),
}

pub(super) struct Node {
    pub statement: Statement,
    /// The labels outside the statement that it has exits to.
    pub exits: Labels,
    pub next: Option<NodeId>,
}

impl Node {
    /// The exits that do not leave `innermost_loop`. An invocation that takes one cannot break, so
    /// it comes out at the end of the statement and must be kept from what follows.
    pub(super) fn skips(&self, innermost_loop: Label) -> impl Iterator<Item = Label> {
        self.exits
            .iter()
            .copied()
            .filter(move |&label| label > innermost_loop)
    }
}

pub(super) struct Nodes(Vec<Node>);

pub(super) struct Tree {
    pub nodes: Nodes,
    pub root: List,
    pub labels: usize,
    pub literals: Vec<u64>,
    pub dominators: Dominators,
}

impl std::ops::Index<NodeId> for Nodes {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.0[id.0 as usize]
    }
}

impl std::ops::IndexMut<NodeId> for Nodes {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.0[id.0 as usize]
    }
}

impl Nodes {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    fn iter(&self, list: List) -> impl Iterator<Item = NodeId> {
        std::iter::successors(list.head, |&node| self[node].next)
    }

    pub(super) fn exits(&self, list: List) -> Result<Labels> {
        let mut exits = Labels::new();
        self.iter(list)
            .try_for_each(|node| add_labels(&mut exits, &self[node].exits))?;
        Ok(exits)
    }

    pub(super) fn push(&mut self, list: &mut List, statement: Statement) -> Result<()> {
        let mut exits = Labels::new();
        match &statement {
            Statement::If { arms, .. } => {
                exits = self.exits(arms[0])?;
                add_labels(&mut exits, &self.exits(arms[1])?)?;
            }
            Statement::Loop { label, body, .. } | Statement::Region { label, body } => {
                exits = self.exits(*body)?;
                exits.retain(|exit| exit != label);
            }
            Statement::Exit(label) => exits.push(*label),
            _ => {}
        }
        let node = Some(NodeId(self.0.len() as u32));
        self.0.push(Node {
            statement,
            exits,
            next: None,
        });
        self.append(
            list,
            List {
                head: node,
                tail: node,
                diverts: false,
            },
        );
        Ok(())
    }

    pub(super) fn append(&mut self, list: &mut List, more: List) {
        self.continue_with(list, more.head);
        list.tail = more.tail.or(list.tail);
        list.diverts = more.diverts;
    }

    /// Links `rest` after `list`, whose tail is then out of date.
    pub(super) fn continue_with(&mut self, list: &mut List, rest: Option<NodeId>) {
        match list.tail {
            Some(tail) => self[tail].next = rest,
            None => list.head = rest,
        }
    }

    /// Cuts `list` after `last`, or before its head, and returns the second part.
    fn split_after(&mut self, list: &mut List, last: Option<NodeId>) -> List {
        let head = match last {
            Some(last) => self[last].next.take(),
            None => list.head.take(),
        };
        let tail = std::mem::replace(&mut list.tail, last);
        List {
            head,
            tail: head.and(tail),
            diverts: list.diverts,
        }
    }

    /// Ends `list`, whose last invocations go to `end`, at the place of `label`.
    ///
    /// An exit to `label` at the very end is no exit at all. The others get a region, which starts
    /// as late as it can so that the statements before it stay free to take in what follows.
    pub(super) fn close(
        &mut self,
        mut list: List,
        end: Option<Label>,
        label: Label,
        innermost_loop: Label,
    ) -> Result<List> {
        if let Some(end) = end.filter(|&end| end != label) {
            self.push(&mut list, Statement::Exit(end))?;
        }
        list.diverts = end != Some(label);
        let early = self
            .iter(list)
            .take_while(|&node| !self[node].exits.contains(&label));
        let (count, mut before) = early.fold((0, None), |(count, _), node| (count + 1, Some(node)));
        let has_exit = before != list.tail;
        if count > MAX_EARLY_STATEMENTS {
            before = None;
        }
        if before != list.tail {
            let body = self.split_after(&mut list, before);
            let body = self.limit_nesting(body, innermost_loop)?;
            self.push(&mut list, Statement::Region { label, body })?;
            list.diverts = body.diverts && !has_exit;
        }
        Ok(list)
    }

    /// Each statement that skips will nest the rest of its list one level deeper. This cuts a long
    /// chain of them into pieces that run one after another, each under a test of the flags, so
    /// that depth and the number of phis stay linear.
    pub(super) fn limit_nesting(&mut self, mut list: List, innermost_loop: Label) -> Result<List> {
        let mut pieces = List::default();
        let mut exits = Labels::new();
        loop {
            let cut = (self.iter(list))
                .filter(|&node| self[node].skips(innermost_loop).next().is_some())
                .nth(MAX_EXIT_NESTING)
                .filter(|&node| self[node].next.is_some());
            if cut.is_none() && pieces.head.is_none() {
                return Ok(list);
            }
            let rest = cut.map(|cut| self.split_after(&mut list, Some(cut)));
            let flags = exits
                .iter()
                .copied()
                .filter(|&label| label > innermost_loop)
                .collect();
            add_labels(&mut exits, &self.exits(list)?)?;
            self.push(&mut pieces, Statement::Unless { flags, body: list })?;
            let Some(rest) = rest else {
                // Only the last piece reports exits: the others have been dealt with.
                self.0.last_mut().expect("a piece was pushed").exits = exits;
                return Ok(List {
                    diverts: list.diverts,
                    ..pieces
                });
            };
            list = rest;
        }
    }
}
