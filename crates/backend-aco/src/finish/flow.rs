//! Runs a pass whose state flows forward along branches, in time linear in the code.
//!
//! One sweep is enough for code without loops. A back edge that brings new state to its label has
//! the outermost loop around it swept again. States only grow, and after a few sweeps a label takes
//! the worst state, which cannot grow.

use crate::isa::{Inst, Kind, Op};

/// How often a loop nest is swept before its loops' labels take [`Tracker::worst`].
const PATIENCE: u32 = 8;

/// What a pass knows at one point of the code.
pub(super) trait Tracker: Clone {
    /// Appends `inst` to `out` with whatever it needs around it, and moves past them.
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>);

    /// Also allows for what `other` knows. Returns whether that is news.
    fn merge(&mut self, other: &Self) -> bool;

    /// A state that allows for anything.
    fn worst(&self) -> Self;
}

pub(super) fn rewrite<T: Tracker>(code: &[Inst], labels: usize, start: T) -> Vec<Inst> {
    let mut sweeper = Sweeper {
        out: Vec::with_capacity(code.len() + code.len() / 4),
        at_label: vec![None; labels],
        is_settled: vec![false; labels],
        is_passed: vec![false; labels],
    };
    let mut state = Some(start);
    let mut done = 0;
    for nest in loop_nests(code, labels) {
        sweeper.sweep(&code[done..nest.start], &mut state, false);
        let restart = sweeper.out.len();
        let mut sweeps = 1;
        while sweeper.sweep(&code[nest.clone()], &mut state, sweeps >= PATIENCE) {
            // The nest begins with a label, which has kept the state on entry.
            state = None;
            sweeper.out.truncate(restart);
            sweeps += 1;
        }
        done = nest.end;
    }
    sweeper.sweep(&code[done..], &mut state, false);
    sweeper.out
}

/// The ranges from a label to a branch back to it, with those that overlap joined.
fn loop_nests(code: &[Inst], labels: usize) -> Vec<std::ops::Range<usize>> {
    let mut places = vec![None; labels];
    let mut nests: Vec<std::ops::Range<usize>> = Vec::new();
    for (at, inst) in code.iter().enumerate() {
        let Some(label) = inst.mods.label() else {
            continue;
        };
        let place = &mut places[label.0 as usize];
        if inst.op == Op::label {
            *place = Some(at);
        } else if let Some(mut start) = *place {
            while let Some(inner) = nests.pop_if(|nest| nest.end > start) {
                start = start.min(inner.start);
            }
            nests.push(start..at + 1);
        }
    }
    nests
}

struct Sweeper<T> {
    out: Vec<Inst>,
    at_label: Vec<Option<T>>,
    /// The label has the worst state.
    is_settled: Vec<bool>,
    /// The label has been passed in this sweep, so a branch to it is a back edge.
    is_passed: Vec<bool>,
}

impl<T: Tracker> Sweeper<T> {
    /// Returns whether a back edge brought news. `state` is `None` where control cannot reach.
    fn sweep(&mut self, code: &[Inst], state: &mut Option<T>, gives_up: bool) -> bool {
        let mut passed = Vec::new();
        let mut has_news = false;
        for inst in code {
            let label = inst.mods.label().map(|label| label.0 as usize);
            if let Some(label) = label.filter(|_| inst.op == Op::label) {
                if let Some(state) = state {
                    self.arrive(label, state);
                }
                state.clone_from(&self.at_label[label]);
                self.is_passed[label] = true;
                passed.push(label);
            }
            let Some(current) = state else { continue };
            current.step(inst, &mut self.out);
            if let Some(label) = label.filter(|_| inst.op.kind() == Kind::Branch) {
                has_news |= self.arrive(label, current) && self.is_passed[label];
                if gives_up && self.is_passed[label] && !self.is_settled[label] {
                    self.at_label[label] = Some(current.worst());
                    self.is_settled[label] = true;
                    has_news = true;
                }
            }
            if inst.op.ends_flow() {
                *state = None;
            }
        }
        passed
            .into_iter()
            .for_each(|label| self.is_passed[label] = false);
        has_news
    }

    fn arrive(&mut self, label: usize, state: &T) -> bool {
        match &mut self.at_label[label] {
            Some(known) => !self.is_settled[label] && known.merge(state),
            unknown => {
                *unknown = Some(state.clone());
                true
            }
        }
    }
}
