//! Recovers the tree of statements from branches and merge declarations.
//!
//! The walk follows branches from the entry block. While a construct is open, its merge block,
//! continue target and cases have labels, and a branch to one of those ends the current list. So
//! each block is visited once, after all its predecessors but back edges and fallthroughs.
//!
//! The arms of an `if` may also meet before its merge block, which shows only when the second gets
//! there. The function is then walked once more, with a label on each such block.

mod switch;

use rustc_hash::FxHashMap;
use spirv::{LoopControl, SelectionControl};

use self::switch::Switch;
use super::cfg::{Cfg, Merge, Terminator};
use super::tree::{Label, List, Nodes, Piece, Statement, Test, Tree};
use super::{BlockId, Dominators};
use crate::binary::Id;
use crate::error::{Result, ensure, invalid};
use crate::limits::Limit;

/// A loop with more breaks than this takes them all at the end of its body, since each break needs
/// a phi operand for every variable that the loop writes. So do the loops of a function with more
/// returns than this, for those.
const MAX_BREAKS: u32 = 32;

pub(super) fn recover(cfg: &Cfg) -> Result<Tree> {
    let mut walk = Walk::new(cfg, Joins::default());
    let mut root = walk.run()?;
    if !walk.new_joins.is_empty() {
        walk = Walk::new(cfg, walk.new_joins);
        root = walk.run()?;
    }
    Ok(Tree {
        nodes: walk.nodes,
        root,
        labels: walk.reached.len(),
        literals: walk.literals,
        dominators: walk.dominators,
    })
}

/// By the header of an `if`: the block where its arms meet, if that is not its merge block.
type Joins = FxHashMap<BlockId, BlockId>;

#[derive(Clone, Copy)]
enum Next {
    Visit(BlockId),
    /// The current list is over; its last invocations go to the label, if any are left.
    End(Option<Label>),
}

/// A label on a block, which hides the one that the block had.
#[derive(Clone, Copy)]
struct Target {
    block: BlockId,
    label: Label,
    hidden: Option<Label>,
}

/// A construct whose inside is being walked.
struct Open {
    /// The list that it will be a statement of.
    outer: List,
    /// Absent for a two-way branch whose sides never meet again.
    merge: Option<Target>,
    construct: Construct,
}

enum Construct {
    /// A selection with one live arm.
    Region,
    If {
        header: BlockId,
        test: Test,
        control: SelectionControl,
        otherwise: BlockId,
        then: Option<List>,
    },
    Loop(Loop),
    Switch(Box<Switch>),
}

struct Loop {
    control: LoopControl,
    back_edge: Target,
    continues: Option<Target>,
    outer_loop: Label,
    outer_returns_to: Label,
}

struct Walk<'a> {
    cfg: &'a Cfg,
    nodes: Nodes,
    list: List,
    open: Vec<Open>,
    label_of: Vec<Option<Label>>,
    predecessors: Vec<u32>,
    /// By label: whether any branch goes there.
    reached: Vec<bool>,
    innermost_loop: Label,
    /// The function's end, or the end of the body of a loop that gathers its returns.
    returns_to: Label,
    gathers_returns: bool,
    literals: Vec<u64>,
    dominators: Dominators,
    /// What the first walk found, if this is the second.
    joins: Joins,
    new_joins: Joins,
}

impl<'a> Walk<'a> {
    fn new(cfg: &'a Cfg, joins: Joins) -> Self {
        let blocks = cfg.blocks.len();
        Self {
            cfg,
            nodes: Nodes::with_capacity(blocks * 2),
            list: List::default(),
            open: Vec::new(),
            label_of: vec![None; blocks],
            predecessors: cfg.predecessor_counts(),
            reached: vec![false; Label::RETURN.index() + 1],
            innermost_loop: Label::OUTSIDE,
            returns_to: Label::RETURN,
            gathers_returns: cfg.return_count() > MAX_BREAKS as usize,
            literals: Vec::new(),
            dominators: Dominators::new(blocks),
            joins,
            new_joins: Joins::default(),
        }
    }

    fn run(&mut self) -> Result<List> {
        let mut next = Next::Visit(BlockId::ENTRY);
        let mut latest = BlockId::ENTRY;
        let end = loop {
            let step = match next {
                Next::Visit(block) => {
                    latest = block;
                    self.visit(block)
                }
                Next::End(end) => match self.open.pop() {
                    Some(open) => self.end_list(open, end),
                    None => break end,
                },
            };
            next = step.map_err(|error| error.at(self.cfg.blocks[latest.index()].place))?;
        };
        self.close(self.list, end, Label::RETURN)
    }

    fn new_label(&mut self) -> Label {
        self.reached.push(false);
        Label(self.reached.len() as u32 - 1)
    }

    fn label(&mut self, block: BlockId) -> Target {
        let label = self.new_label();
        Target {
            block,
            label,
            hidden: self.label_of[block.index()].replace(label),
        }
    }

    /// Takes a label off, and goes on to its block if anything does.
    fn unlabel(&mut self, target: Target) -> Next {
        self.label_of[target.block.index()] = target.hidden;
        match self.reached[target.label.index()] {
            true => self.go_to(target.block),
            false => Next::End(None),
        }
    }

    fn go_to(&mut self, block: BlockId) -> Next {
        self.through(self.label_of[block.index()], block)
    }

    fn through(&mut self, label: Option<Label>, block: BlockId) -> Next {
        let Some(label) = label else {
            return Next::Visit(block);
        };
        self.reached[label.index()] = true;
        Next::End(Some(label))
    }

    fn begin(&mut self, merge: Option<Target>, construct: Construct) -> Result<()> {
        self.open.push(Open {
            outer: std::mem::take(&mut self.list),
            merge,
            construct,
        });
        Limit::FlowNesting.check(self.open.len())
    }

    fn push(&mut self, statement: Statement) -> Result<()> {
        self.nodes.push(&mut self.list, statement)
    }

    fn close(&mut self, list: List, end: Option<Label>, label: Label) -> Result<List> {
        self.nodes.close(list, end, label, self.innermost_loop)
    }

    fn if_else(&mut self, test: Test, control: SelectionControl, arms: [List; 2]) -> Result<List> {
        let [then, otherwise] = arms.map(|arm| self.nodes.limit_nesting(arm, self.innermost_loop));
        let mut list = List::default();
        self.nodes.push(
            &mut list,
            Statement::If {
                test,
                control,
                arms: [then?, otherwise?],
            },
        )?;
        list.diverts = arms[0].diverts && arms[1].diverts;
        Ok(list)
    }

    /// Ends a list at a block that an earlier one has been through.
    fn join(&mut self, block: BlockId) -> Result<Next> {
        match self.open.last().map(|open| &open.construct) {
            Some(&Construct::If {
                header,
                then: Some(_),
                ..
            }) if self.joins.is_empty() => {
                self.new_joins.insert(header, block);
                Ok(Next::End(None))
            }
            _ => Err(invalid!(
                "control flow is not structured: branches meet at a block that is no merge block"
            )),
        }
    }

    fn visit(&mut self, id: BlockId) -> Result<Next> {
        if self.dominators.is_visited(id) {
            return self.join(id);
        }
        self.dominators.visit(id);
        let block = &self.cfg.blocks[id.index()];
        let mut selection = None;
        match block.merge {
            Merge::None => {}
            Merge::Selection { merge, control } => selection = Some((self.label(merge), control)),
            Merge::Loop {
                merge,
                continue_target,
                control,
            } => self.begin_loop(id, merge, continue_target, control)?,
        }
        let mut start = block.words.start;
        for &end in &block.discard_points {
            self.push(Statement::Block(Piece {
                block: id,
                words: start..end,
                is_last: false,
            }))?;
            self.exit_if(Test::Discarded, 0, self.returns_to)?;
            start = end;
        }
        self.push(Statement::Block(Piece {
            block: id,
            words: start..block.words.end,
            is_last: true,
        }))?;
        self.terminator(id, selection)
    }

    /// Follows the branch of a block, which may head a selection.
    fn terminator(
        &mut self,
        id: BlockId,
        selection: Option<(Target, SelectionControl)>,
    ) -> Result<Next> {
        let block = &self.cfg.blocks[id.index()];
        match block.terminator {
            Terminator::Branch(target) => {
                self.dominators.add_edge(id, target);
                if let Some((merge, _)) = selection {
                    self.begin(Some(merge), Construct::Region)?;
                }
                Ok(self.go_to(target))
            }
            Terminator::Conditional { condition, targets } => {
                targets
                    .iter()
                    .for_each(|&target| self.dominators.add_edge(id, target));
                self.conditional(id, condition, targets, selection)
            }
            Terminator::Switch {
                selector,
                default,
                ref cases,
            } => {
                let (merge, control) =
                    selection.ok_or_else(|| invalid!("a switch has no merge block"))?;
                let switch = self.label_cases(id, selector, control, default, cases);
                let first = switch.next_case().expect("a switch has a default");
                self.begin(Some(merge), Construct::Switch(Box::new(switch)))?;
                Ok(self.through(first.hidden, first.block))
            }
            Terminator::Return | Terminator::Stop => {
                ensure!(selection.is_none(), "a selection header does not branch");
                let returns = matches!(block.terminator, Terminator::Return);
                Ok(Next::End(returns.then_some(self.returns_to)))
            }
        }
    }

    /// Adds an `if` that has an exit on one side, and nothing else.
    fn exit_if(&mut self, test: Test, side: usize, label: Label) -> Result<()> {
        self.reached[label.index()] = true;
        let mut arms = [List::default(); 2];
        self.nodes.push(&mut arms[side], Statement::Exit(label))?;
        arms[side].diverts = true;
        self.push(Statement::If {
            test,
            control: SelectionControl::NONE,
            arms,
        })
    }

    fn conditional(
        &mut self,
        header: BlockId,
        condition: Id,
        targets: [BlockId; 2],
        selection: Option<(Target, SelectionControl)>,
    ) -> Result<Next> {
        let test = Test::Condition(header, condition);
        let labels = targets.map(|target| self.label_of[target.index()]);
        let control = selection.map_or(SelectionControl::NONE, |(_, control)| control);
        // With no merge block, the side that leaves more constructs becomes a conditional exit.
        let leaving = (0..2).filter_map(|side| Some((labels[side]?, side))).min();
        if let (None, Some((label, side))) = (selection, leaving) {
            self.exit_if(test, side, label)?;
            return Ok(self.go_to(targets[1 - side]));
        }
        let mut merge = selection.map(|(merge, _)| merge);
        if let Some(&join) = self.joins.get(&header) {
            self.begin(merge, Construct::Region)?;
            merge = Some(self.label(join));
        }
        let construct = Construct::If {
            header,
            test,
            control,
            otherwise: targets[1],
            then: None,
        };
        self.begin(merge, construct)?;
        Ok(self.go_to(targets[0]))
    }

    /// Finishes the current list, which is part of `open`, and starts the next part or goes on
    /// after the construct.
    fn end_list(&mut self, mut open: Open, end: Option<Label>) -> Result<Next> {
        let list = std::mem::take(&mut self.list);
        let merge = open.merge.map_or(Label::OUTSIDE, |merge| merge.label);
        let finished = match &mut open.construct {
            Construct::Region => self.close(list, end, merge)?,
            Construct::If {
                otherwise,
                then: then @ None,
                ..
            } => {
                *then = Some(self.close(list, end, merge)?);
                let next = self.go_to(*otherwise);
                self.open.push(open);
                return Ok(next);
            }
            Construct::If {
                test,
                control,
                then: Some(then),
                ..
            } => {
                let otherwise = self.close(list, end, merge)?;
                self.if_else(test.clone(), *control, [*then, otherwise])?
            }
            Construct::Loop(repeat) => {
                if let Some(continues) = repeat.continues.take() {
                    self.list = self.close(list, end, continues.label)?;
                    self.open.push(open);
                    return Ok(self.unlabel(continues));
                }
                let body = self.close(list, end, repeat.back_edge.label)?;
                self.end_loop(repeat, body, merge)?
            }
            Construct::Switch(switch) => {
                self.end_case(switch, list, end)?;
                if let Some(target) = switch.next_case() {
                    self.open.push(open);
                    return Ok(self.through(target.hidden, target.block));
                }
                self.switch(switch, merge)?
            }
        };
        self.list = open.outer;
        self.nodes.append(&mut self.list, finished);
        Ok(open
            .merge
            .map_or(Next::End(None), |merge| self.unlabel(merge)))
    }

    fn begin_loop(
        &mut self,
        header: BlockId,
        merge: BlockId,
        continue_target: BlockId,
        control: LoopControl,
    ) -> Result<()> {
        let (outer_loop, outer_returns_to) = (self.innermost_loop, self.returns_to);
        let gathers_breaks = self.predecessors[merge.index()] > MAX_BREAKS;
        let only_break = gathers_breaks.then(|| self.new_label());
        let merge = self.label(merge);
        self.innermost_loop = only_break.unwrap_or(merge.label);
        if self.gathers_returns {
            self.returns_to = self.new_label();
        }
        let repeat = Loop {
            control,
            back_edge: self.label(header),
            continues: (continue_target != header).then(|| self.label(continue_target)),
            outer_loop,
            outer_returns_to,
        };
        self.begin(Some(merge), Construct::Loop(repeat))
    }

    fn end_loop(&mut self, repeat: &Loop, mut body: List, merge: Label) -> Result<List> {
        let label = self.innermost_loop;
        let returns = std::mem::replace(&mut self.returns_to, repeat.outer_returns_to);
        if returns != self.returns_to && self.nodes.exits(body)?.contains(&returns) {
            body = self.gather(body, returns, self.returns_to)?;
        }
        if label != merge {
            body = self.gather(body, merge, label)?;
        }
        self.label_of[repeat.back_edge.block.index()] = repeat.back_edge.hidden;
        self.innermost_loop = repeat.outer_loop;
        let statement = Statement::Loop {
            label,
            control: repeat.control,
            body,
        };
        let mut finished = List::default();
        self.nodes.push(&mut finished, statement)?;
        Ok(finished)
    }

    /// Lets the exits to `gathered` run to the end of a loop's body, where one exit takes them on.
    fn gather(&mut self, body: List, gathered: Label, onward: Label) -> Result<List> {
        self.list = self.close(body, Some(gathered), gathered)?;
        self.exit_if(Test::flag(gathered), 0, onward)?;
        self.list.diverts = body.diverts;
        Ok(self.list)
    }
}
