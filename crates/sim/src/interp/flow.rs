//! Control flow: which block a subgroup runs next, and in which lanes.

use ir_core::{Block, Function, Imm, Scope, Terminator};

use super::program::Step;
use super::subgroup::{Lanes, Subgroup};
use super::{Error, Workgroup};

/// Steps after which a looping subgroup lets the others run, in case it waits for one of them.
const TURN: u64 = 1 << 14;

/// Why a subgroup stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    /// It can go on at once.
    Yield,
    /// It waits at a workgroup barrier.
    Barrier,
    Done,
}

/// An `if` or a loop that the subgroup is in.
struct Construct {
    /// The lanes that have yet to run the `else` arm, and its first block.
    pending: (Lanes, Block),
    /// The lanes that will go on after it.
    rejoining: Lanes,
    after: Block,
}

/// Where a subgroup is.
pub(super) struct Flow {
    pub(super) active: Lanes,
    block: Block,
    /// The next step in the block.
    step: usize,
    constructs: Vec<Construct>,
    /// Phi operands in transit, since phis take their values all at once.
    staged: Vec<u64>,
}

impl Flow {
    pub(super) fn new(active: Lanes) -> Self {
        Self {
            active,
            block: Function::ENTRY,
            step: 0,
            constructs: Vec::new(),
            staged: Vec::new(),
        }
    }

    fn go(&mut self, block: Block, lanes: Lanes) {
        (self.block, self.step, self.active) = (block, 0, lanes);
    }

    /// Goes on with the innermost lanes that are waiting.
    fn switch_lanes(&mut self) {
        while let Some(construct) = self.constructs.last_mut() {
            let (pending, otherwise) = construct.pending;
            if !pending.is_empty() {
                construct.pending.0 = Lanes::NONE;
                return self.go(otherwise, pending);
            }
            let (after, rejoining) = (construct.after, construct.rejoining);
            self.constructs.pop();
            if !rejoining.is_empty() {
                return self.go(after, rejoining);
            }
        }
    }
}

impl Subgroup<'_> {
    /// Runs until it must, or should, let the other subgroups run.
    pub(super) fn resume(&mut self, workgroup: &mut Workgroup) -> Result<Pause, Error> {
        let program = self.program;
        let turn_end = workgroup.outcome.instructions + TURN;
        while workgroup.outcome.instructions < turn_end {
            let block = self.flow.block;
            let steps = &program.blocks[block].steps;
            while let Some(step) = steps.get(self.flow.step) {
                self.flow.step += 1;
                let Imm::Barrier(barrier) = step.inst.imm else {
                    self.execute(step, workgroup)?;
                    continue;
                };
                if let Some(checker) = &mut workgroup.memory.checker {
                    checker.fence(barrier, self);
                }
                if barrier.execution >= Scope::Workgroup {
                    return Ok(Pause::Barrier);
                }
            }
            workgroup.outcome.instructions += steps.len() as u64 + 1;
            self.set_phis(block);
            match program.function().terminator(block) {
                Terminator::Return => {
                    self.flow.active = Lanes::NONE;
                    return Ok(Pause::Done);
                }
                terminator => self.branch(terminator),
            }
        }
        Ok(Pause::Yield)
    }

    /// The step that it ran last, if that is in the block where it stands.
    pub(super) fn last_step(&self) -> Option<&Step> {
        let steps = &self.program.blocks[self.flow.block].steps;
        steps.get(self.flow.step.checked_sub(1)?)
    }

    fn set_phis(&mut self, block: Block) {
        let Flow { active, staged, .. } = &mut self.flow;
        let copies = &self.program.blocks[block].copies;
        for lane in *active {
            staged.clear();
            let sources = copies.iter().map(|&(_, from)| from);
            staged.extend(sources.map(|from| self.registers.get(from, lane)));
            for (&(to, _), &bits) in copies.iter().zip(staged.iter()) {
                self.registers.set(to, lane, bits);
            }
        }
    }

    fn branch(&mut self, terminator: Terminator) {
        let flow = &mut self.flow;
        let (next, active) = (flow.block.next(), flow.active);
        match terminator {
            Terminator::If {
                condition,
                otherwise,
                merge,
                ..
            } => {
                let taken = self.registers.holding(self.program.rows[condition], active);
                flow.constructs.push(Construct {
                    pending: (active.without(taken), otherwise),
                    rejoining: Lanes::NONE,
                    after: merge,
                });
                match taken.is_empty() {
                    true => flow.switch_lanes(),
                    false => flow.go(next, taken),
                }
            }
            Terminator::Loop { exit, .. } => {
                // A loop has one way out, so all who enter rejoin.
                flow.constructs.push(Construct {
                    pending: (Lanes::NONE, Block::NONE),
                    rejoining: active,
                    after: exit,
                });
                flow.go(next, active);
            }
            Terminator::Jump(_) => {
                let construct = flow.constructs.last_mut().expect("a jump ends an arm");
                construct.rejoining.0 |= active.0;
                flow.switch_lanes();
            }
            Terminator::Break(_) | Terminator::Return => flow.switch_lanes(),
            Terminator::Continue(header) => flow.go(header, active),
        }
    }
}
