//! Which branches are divergent, and because of what.

use std::collections::HashMap;

use ir_core::{Block, Cause, Divergence, Function, Imm, Inst, Op, Terminator, Value};

use crate::place::{Place, Sources};

/// How many lines are shown between a branch and the root of its divergence.
const STEPS_SHOWN: usize = 3;

/// A branch that optimisation left.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Branch {
    /// `if`, or `loop exit`.
    pub(super) kind: &'static str,
    pub(super) place: Option<Place>,
    /// Nothing if all lanes go one way.
    pub(super) reason: Option<Reason>,
    /// How many there are like it, as after unrolling.
    pub(super) copies: usize,
}

/// Why a condition differs between lanes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Reason {
    /// What differs by nature.
    root: String,
    root_place: Option<Place>,
    /// The last lines through which it reaches the condition.
    through: Vec<Place>,
}

impl Branch {
    /// Such as `divergent if`.
    pub(super) fn title(&self) -> String {
        let manner = if self.reason.is_some() {
            "divergent"
        } else {
            "uniform"
        };
        match self.copies {
            1 => format!("{manner} {}", self.kind),
            copies => format!("{manner} {} (x{copies})", self.kind),
        }
    }

    pub(super) fn because(&self, sources: &Sources) -> Option<String> {
        let reason = self.reason.as_ref()?;
        let mut text = format!("depends on {}", reason.root);
        if let Some(place) = reason.root_place {
            text += &format!(" at {}", sources.label(place));
        }
        let through = reason
            .through
            .iter()
            .filter(|&&place| Some(place) != self.place);
        let through: Vec<_> = through.map(|&place| sources.label(place)).collect();
        if !through.is_empty() {
            text += &format!(", through {}", through.join(", "));
        }
        Some(text)
    }
}

fn name_of_root(inst: &Inst) -> String {
    let axis = || ["x", "y", "z"][inst.index() % 3];
    match (inst.op, inst.imm) {
        (Op::LocalId, _) => format!("LocalInvocationId.{}", axis()),
        (Op::GlobalId, _) => format!("GlobalInvocationId.{}", axis()),
        (Op::LocalIndex, _) => "LocalInvocationIndex".to_owned(),
        (Op::LaneId, _) => "SubgroupLocalInvocationId".to_owned(),
        (Op::Load, _) => "a load from a private array".to_owned(),
        (Op::Atomic | Op::ImageAtomic, _) => "the result of an atomic".to_owned(),
        (_, Imm::Port(port) | Imm::Varying(ir_core::Varying { port, .. })) => match port.kind {
            ir_core::PortKind::Location => format!("the input at location {}", port.location),
            kind => format!("the input {kind}"),
        },
        (op, _) => format!("the result of {}", op.name()),
    }
}

/// Follows causes back to their root, visiting each value once over all branches.
struct Tracer<'a> {
    function: &'a Function,
    sources: &'a Sources<'a>,
    divergence: Divergence,
    known: HashMap<Value, Reason>,
}

impl Tracer<'_> {
    fn reason(&mut self, condition: Value) -> Option<Reason> {
        let place = |value: Value| self.sources.place(self.function[value].loc);
        let (mut chain, mut value) = (Vec::new(), condition);
        let mut reason = loop {
            match (self.known.get(&value), self.divergence.cause(value)?) {
                (Some(reason), _) => break reason.clone(),
                (None, Cause::Value(cause)) => chain.push(std::mem::replace(&mut value, cause)),
                (None, Cause::Itself) => {
                    break Reason {
                        root: name_of_root(&self.function[value]),
                        root_place: place(value),
                        through: Vec::new(),
                    };
                }
            }
        };
        for value in chain.into_iter().rev() {
            let is_new = |place: &Place| {
                Some(*place) != reason.root_place && !reason.through.contains(place)
            };
            let step = place(value).filter(is_new);
            reason.through.extend(step);
            if reason.through.len() > STEPS_SHOWN {
                reason.through.remove(0);
            }
            self.known.insert(value, reason.clone());
        }
        Some(reason)
    }
}

/// In the order of the code.
pub(super) fn find(function: &Function, sources: &Sources) -> Vec<Branch> {
    let mut tracer = Tracer {
        function,
        sources,
        divergence: Divergence::of(function),
        known: HashMap::new(),
    };
    let mut branches: Vec<Branch> = Vec::new();
    let mut indices = HashMap::new();
    for block in function.blocks() {
        let Terminator::If {
            condition,
            otherwise,
            ..
        } = function.terminator(block)
        else {
            continue;
        };
        let loc_place = |loc| sources.place(loc);
        let branch = Branch {
            kind: if leaves_loop(function, otherwise) {
                "loop exit"
            } else {
                "if"
            },
            place: loc_place(function.terminator_loc(block)).or(loc_place(function[condition].loc)),
            reason: tracer.reason(condition),
            copies: 0,
        };
        let index = *indices.entry(branch.clone()).or_insert(branches.len());
        if index == branches.len() {
            branches.push(branch);
        }
        branches[index].copies += 1;
    }
    branches
}

/// Whether the arm before `otherwise` ends by leaving a loop that repeats. Loops of one trip stand
/// for returns and switches.
fn leaves_loop(function: &Function, otherwise: Block) -> bool {
    let repeats = |exit: Block| {
        matches!(
            function.terminator(exit.previous()),
            Terminator::Continue(_)
        )
    };
    matches!(function.terminator(otherwise.previous()), Terminator::Break(exit) if repeats(exit))
}
