//! Runs a pass whose state flows forward along branches, in time linear in the code.
//!
//! One sweep is enough for code without loops. A back edge that brings new state to its label has
//! the outermost loop around it swept again. States only grow, and after a few sweeps a label takes
//! the worst state, which cannot grow.

use crate::isa::{Inst, Op};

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

/// Appends `code` to `out`, with what `start` and the states that follow from it add.
pub(super) fn rewrite<T: Tracker>(code: &[Inst], labels: usize, start: T, out: &mut Vec<Inst>) {
    let unreached = Target {
        state: None,
        is_settled: false,
        passed_in: 0,
    };
    let mut sweeper = Sweeper {
        out,
        targets: vec![unreached; labels],
        sweeps: 0,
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

/// What is known of a label.
#[derive(Clone)]
struct Target<T> {
    state: Option<T>,
    /// It has the worst state.
    is_settled: bool,
    /// The last sweep that passed it. In that sweep, a branch to it is a back edge.
    passed_in: u32,
}

impl<T: Tracker> Target<T> {
    /// Returns whether `state` is news.
    fn arrive(&mut self, state: &T) -> bool {
        match &mut self.state {
            Some(known) => !self.is_settled && known.merge(state),
            unknown => {
                *unknown = Some(state.clone());
                true
            }
        }
    }
}

struct Sweeper<'a, T> {
    out: &'a mut Vec<Inst>,
    targets: Vec<Target<T>>,
    sweeps: u32,
}

impl<T: Tracker> Sweeper<'_, T> {
    /// Returns whether a back edge brought news. `state` is `None` where control cannot reach.
    fn sweep(&mut self, code: &[Inst], state: &mut Option<T>, gives_up: bool) -> bool {
        self.sweeps += 1;
        let mut has_news = false;
        for inst in code {
            let label = inst.mods.label().map(|label| label.0 as usize);
            if let Some(label) = label.filter(|_| inst.op == Op::label) {
                let target = &mut self.targets[label];
                if let Some(state) = state {
                    target.arrive(state);
                }
                state.clone_from(&target.state);
                target.passed_in = self.sweeps;
            }
            let Some(current) = state else { continue };
            current.step(inst, self.out);
            if let Some(label) = label.filter(|_| inst.op != Op::label) {
                let target = &mut self.targets[label];
                let is_back_edge = target.passed_in == self.sweeps;
                has_news |= target.arrive(current) && is_back_edge;
                if gives_up && is_back_edge && !target.is_settled {
                    (target.state, target.is_settled) = (Some(current.worst()), true);
                    has_news = true;
                }
            }
            if inst.op.ends_flow() {
                *state = None;
            }
        }
        has_news
    }
}
