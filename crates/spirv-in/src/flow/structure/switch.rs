//! Walks the cases of a switch, and turns them into ifs.

use std::ops::Range;

use spirv::SelectionControl;

use super::{Target, Walk};
use crate::binary::Id;
use crate::error::{Result, ensure};
use crate::flow::BlockId;
use crate::flow::tree::{CaseSet, Label, List, Statement, Test};

/// A switch with more arms than this tests them one after another and not in nested elses, where
/// each level would need a phi for every variable that any later arm writes.
const MAX_NESTED_ARMS: usize = 8;

pub(super) struct Switch {
    header: BlockId,
    selector: Id,
    control: SelectionControl,
    cases: Vec<Case>,
    walked: usize,
    /// Where all its literals are among the plan's, once it has been walked.
    literals: Range<usize>,
}

impl Switch {
    pub(super) fn next_case(&self) -> Option<Target> {
        self.cases.get(self.walked).map(|case| case.target)
    }

    fn set(&self, literals: Range<usize>, has_default: bool) -> Box<CaseSet> {
        Box::new(CaseSet {
            header: self.header,
            selector: self.selector,
            literals,
            default_of: has_default.then(|| self.literals.clone()),
        })
    }

    /// `head`, and the cases that it falls through.
    fn chain<'a>(&'a self, head: &'a Case) -> impl Iterator<Item = &'a Case> {
        std::iter::successors(Some(head), |case| Some(&self.cases[case.falls_into?]))
    }
}

struct Case {
    target: Target,
    literals: Vec<u64>,
    is_default: bool,
    body: List,
    end: Option<Label>,
    falls_into: Option<usize>,
    is_fallen_into: bool,
}

impl Walk<'_> {
    /// One case for each distinct target, with consecutive labels.
    pub(super) fn label_cases(
        &mut self,
        header: BlockId,
        selector: Id,
        control: SelectionControl,
        default: BlockId,
        literals: &[(u64, BlockId)],
    ) -> Switch {
        let first = Label(self.reached.len() as u32);
        let mut cases: Vec<Case> = Vec::new();
        // The default comes last, and needs none of its own literals.
        let others = literals.iter().filter(|&&(_, block)| block != default);
        for (literal, block) in others
            .map(|&(n, block)| (Some(n), block))
            .chain([(None, default)])
        {
            let label = self.label_of[block.index()].filter(|&label| label >= first);
            let index = label.map_or(cases.len(), |label| label.index() - first.index());
            if label.is_none() {
                self.dominators.add_edge(header, block);
                cases.push(Case {
                    target: self.label(block),
                    literals: Vec::new(),
                    is_default: block == default,
                    body: List::default(),
                    end: None,
                    falls_into: None,
                    is_fallen_into: false,
                });
            }
            cases[index].literals.extend(literal);
        }
        // A target that had a label is an exit, whichever case branches to it.
        for case in cases.iter().filter(|case| case.target.hidden.is_some()) {
            self.label_of[case.target.block.index()] = case.target.hidden;
        }
        Switch {
            header,
            selector,
            control,
            cases,
            walked: 0,
            literals: 0..0,
        }
    }

    pub(super) fn end_case(
        &mut self,
        switch: &mut Switch,
        body: List,
        end: Option<Label>,
    ) -> Result<()> {
        let first = switch.cases[0].target.label;
        let mut falls_into = None;
        for label in self
            .nodes
            .exits(body)?
            .into_iter()
            .chain(end)
            .filter(|&label| label >= first)
        {
            let next = label.index() - first.index();
            if falls_into != Some(next) {
                let is_shared = std::mem::replace(&mut switch.cases[next].is_fallen_into, true);
                ensure!(
                    falls_into.is_none() && !is_shared,
                    "cases fall through ambiguously"
                );
                falls_into = Some(next);
            }
        }
        let case = &mut switch.cases[switch.walked];
        (case.body, case.end, case.falls_into) = (body, end, falls_into);
        switch.walked += 1;
        Ok(())
    }

    /// Turns a walked switch into ifs. Its arms are the chains of cases that fall through.
    pub(super) fn switch(&mut self, switch: &mut Switch, merge: Label) -> Result<List> {
        switch.literals = self.literals.len()..self.literals.len();
        for case in &mut switch.cases {
            self.label_of[case.target.block.index()] = case.target.hidden;
            case.literals.sort_unstable();
            switch.literals.end += case.literals.len();
        }
        let heads = || switch.cases.iter().filter(|case| !case.is_fallen_into);
        let chained = heads().flat_map(|head| switch.chain(head)).count();
        ensure!(
            chained == switch.cases.len(),
            "cases fall through in a cycle"
        );
        let arms = heads().map(|head| self.arm(switch, head, merge));
        let mut arms = arms.collect::<Result<Vec<_>>>()?;

        let mut list = List::default();
        if arms.len() > MAX_NESTED_ARMS {
            for (set, body) in arms.into_iter().filter(|(_, body)| body.head.is_some()) {
                let arm =
                    self.if_else(Test::Cases(set), switch.control, [body, List::default()])?;
                self.nodes.append(&mut list, arm);
            }
            return Ok(list);
        }
        arms.sort_by_key(|(set, _)| set.default_of.is_some());
        list = arms.pop().expect("a switch has a default").1;
        for (set, body) in arms.into_iter().rev() {
            list = self.if_else(Test::Cases(set), switch.control, [body, list])?;
        }
        Ok(list)
    }

    /// One chain of cases. Each but the last runs if it, or one before it, has matched.
    fn arm(&mut self, switch: &Switch, head: &Case, merge: Label) -> Result<(Box<CaseSet>, List)> {
        let arm_start = self.literals.len();
        let mut body = List::default();
        let mut case = head;
        if head.falls_into.is_some() {
            let entered = self.new_label();
            self.nodes.push(&mut body, Statement::Declare(entered))?;
            for next in switch.chain(head).skip(1) {
                let case_start = self.literals.len();
                self.literals.extend(&case.literals);
                let own = switch.set(case_start..self.literals.len(), case.is_default);
                self.nodes.push(&mut body, Statement::Match(entered, own))?;
                let then = self.close(case.body, case.end, next.target.label)?;
                let guarded =
                    self.if_else(Test::flag(entered), switch.control, [then, List::default()])?;
                self.nodes.append(&mut body, guarded);
                case = next;
            }
        }
        self.literals.extend(&case.literals);
        self.nodes.append(&mut body, case.body);
        let has_default = switch.chain(head).any(|case| case.is_default);
        let set = switch.set(arm_start..self.literals.len(), has_default);
        Ok((set, self.close(body, case.end, merge)?))
    }
}
