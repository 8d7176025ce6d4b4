//! Flattens the tree of statements into steps, and removes the exits that the IR lacks.
//!
//! An exit from the innermost loop is a break. Any other exit within the loop does nothing itself:
//! what it should skip is moved out of its way.
//!
//! ```text
//! if c { A; exit } else { B }; R     =>  if c { A } else { B; R }
//! if c { if d { exit }; A }; R       =>  if c { if d { flag = 1 } else { A } }; if !flag { R }
//! loop { if c { exit } }; R          =>  loop { if c { flag = 1; break } }; if !flag { R }
//! ```
//!
//! No code is copied, and `R` still runs once for all the invocations that reach it, so
//! reconvergence stays maximal. A flag that nothing tests is never made.

use spirv::{LoopControl, SelectionControl};

use super::tree::{CaseSet, Label, Labels, List, NodeId, Nodes, Statement, Test, Tree};
use super::{Dominators, Piece};

#[derive(Debug)]
pub(crate) enum Step {
    Block(Piece),
    If {
        test: Test,
        negated: bool,
        control: SelectionControl,
        /// The index of the `Else`.
        otherwise: usize,
    },
    Else {
        /// The index of the `EndIf`.
        end: usize,
    },
    EndIf,
    Loop {
        control: LoopControl,
        /// The index of the `EndLoop`.
        end: usize,
    },
    EndLoop,
    Break,
    /// Makes a flag, cleared.
    Declare(Label),
    Set(Label, bool),
    /// Sets a flag if the selector is in the set.
    Match(Label, Box<CaseSet>),
}

pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// By label: whether a step tests its flag.
    pub is_tested: Vec<bool>,
    pub literals: Vec<u64>,
    pub dominators: Dominators,
}

enum Task {
    List(Option<NodeId>),
    If(Test, SelectionControl, [List; 2]),
    Else {
        start: usize,
        arm: List,
    },
    EndIf {
        otherwise: usize,
    },
    EndLoop {
        start: usize,
        node: NodeId,
        repeats: bool,
        outer_loop: Label,
    },
}

struct Planner {
    nodes: Nodes,
    steps: Vec<Step>,
    is_tested: Vec<bool>,
    tasks: Vec<Task>,
    innermost_loop: Label,
}

pub(super) fn linearize(tree: Tree) -> Plan {
    let mut planner = Planner {
        steps: Vec::with_capacity(tree.nodes.len() * 2),
        nodes: tree.nodes,
        is_tested: vec![false; tree.labels],
        tasks: vec![Task::List(tree.root.head)],
        innermost_loop: Label::OUTSIDE,
    };
    while let Some(task) = planner.tasks.pop() {
        planner.run(task);
    }
    Plan {
        steps: planner.steps,
        is_tested: planner.is_tested,
        literals: tree.literals,
        dominators: tree.dominators,
    }
}

fn unless(flags: Labels, head: Option<NodeId>) -> Task {
    let mut body = List::default();
    body.head = head;
    Task::If(
        Test::AnyFlag(flags),
        SelectionControl::NONE,
        [List::default(), body],
    )
}

impl Planner {
    fn run(&mut self, task: Task) {
        let here = self.steps.len();
        match task {
            Task::List(None) => {}
            Task::List(Some(node)) => self.statement(node),
            Task::If(test, control, mut arms) => {
                let negated = arms[0].head.is_none();
                if negated {
                    arms.reverse();
                }
                self.begin_if(test, negated, control);
                self.tasks.push(Task::Else {
                    start: here,
                    arm: arms[1],
                });
                self.tasks.push(Task::List(arms[0].head));
            }
            Task::Else { start, arm } => {
                self.link(start, Step::Else { end: 0 });
                self.tasks.push(Task::EndIf { otherwise: here });
                self.tasks.push(Task::List(arm.head));
            }
            Task::EndIf { otherwise } => self.link(otherwise, Step::EndIf),
            Task::EndLoop {
                start,
                node,
                repeats,
                outer_loop,
            } => {
                if !repeats {
                    self.steps.push(Step::Break);
                }
                self.link(start, Step::EndLoop);
                self.innermost_loop = outer_loop;
                for label in self.nodes[node].exits.clone() {
                    if label <= outer_loop {
                        self.break_again(label);
                    }
                }
            }
        }
    }

    fn begin_if(&mut self, test: Test, negated: bool, control: SelectionControl) {
        if let Test::AnyFlag(flags) = &test {
            flags
                .iter()
                .for_each(|flag| self.is_tested[flag.index()] = true);
        }
        self.steps.push(Step::If {
            test,
            negated,
            control,
            otherwise: 0,
        });
    }

    /// Adds `step`, which ends the part that the step at `opener` began.
    fn link(&mut self, opener: usize, step: Step) {
        let here = self.steps.len();
        if let Step::If { otherwise: end, .. } | Step::Else { end } | Step::Loop { end, .. } =
            &mut self.steps[opener]
        {
            *end = here;
        }
        self.steps.push(step);
    }

    /// Takes the invocations that left a loop for `label` out of the loop around it too.
    fn break_again(&mut self, label: Label) {
        let start = self.steps.len();
        self.begin_if(Test::flag(label), false, SelectionControl::NONE);
        self.steps.push(Step::Break);
        self.link(start, Step::Else { end: 0 });
        self.link(start + 2, Step::EndIf);
        // Saying what is known keeps the flag from being carried around the outer loop.
        self.steps.push(Step::Set(label, false));
    }

    fn statement(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        let rest = node.next;
        let skips: Labels = node.skips(self.innermost_loop).collect();
        let mut statement = std::mem::replace(&mut node.statement, Statement::Exit(Label::OUTSIDE));
        match &mut statement {
            _ if rest.is_none() => {}
            _ if skips.is_empty() => self.tasks.push(Task::List(rest)),
            Statement::If { arms, .. } if arms[0].diverts != arms[1].diverts => {
                let goes_on = usize::from(arms[0].diverts);
                self.nodes.continue_with(&mut arms[goes_on], rest);
            }
            _ => self.tasks.push(unless(skips, rest)),
        }
        match statement {
            Statement::Block(block) => self.steps.push(Step::Block(block)),
            Statement::If {
                test,
                control,
                arms,
            } => self.tasks.push(Task::If(test, control, arms)),
            Statement::Loop {
                label,
                control,
                body,
            } => {
                self.steps.push(Step::Declare(label));
                let outer_loop = std::mem::replace(&mut self.innermost_loop, label);
                let start = self.steps.len();
                self.steps.push(Step::Loop { control, end: 0 });
                let repeats = !body.diverts;
                self.tasks.push(Task::EndLoop {
                    start,
                    node: id,
                    repeats,
                    outer_loop,
                });
                self.tasks.push(Task::List(body.head));
            }
            Statement::Region { label, body } => {
                self.steps.push(Step::Declare(label));
                self.tasks.push(Task::List(body.head));
            }
            Statement::Unless { flags, body } if flags.is_empty() => {
                self.tasks.push(Task::List(body.head));
            }
            Statement::Unless { flags, body } => self.tasks.push(unless(flags, body.head)),
            Statement::Exit(label) => {
                if label != self.innermost_loop {
                    self.steps.push(Step::Set(label, true));
                }
                if label <= self.innermost_loop {
                    self.steps.push(Step::Break);
                }
            }
            Statement::Declare(flag) => self.steps.push(Step::Declare(flag)),
            Statement::Match(flag, set) => self.steps.push(Step::Match(flag, set)),
        }
    }
}
