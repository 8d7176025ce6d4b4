//! Runs the IR itself. This is the reference that every target is compared with.
//!
//! A subgroup runs in lockstep under a mask of active lanes, and its lanes rejoin at every merge
//! and loop exit. The subgroups of a workgroup take turns, and workgroups run in order. Storage
//! that nothing has written holds garbage, as on a GPU.

mod arithmetic;
mod check;
mod flow;
mod graphics;
mod images;
mod lanes;
mod memory;
mod print;
mod program;
mod races;
mod subgroup;
#[cfg(test)]
mod tests;

use fixed_function::Invocations;
use ir_core::Shader;
use ir_core::dispatch::{BindError, Dispatch, TimedOut};

use crate::device::{StepLimit, StepLimitExceeded};
use check::Checker;
pub use check::{Event, Fault, Finding, Invocation};
use flow::Pause;
use graphics::Drawing;
use memory::Memory;
use program::Program;
use subgroup::Subgroup;

/// How to run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How long a workgroup may run.
    pub step_limit: StepLimit,
    /// Whether to look for undefined behaviour, which takes time and memory.
    pub check: bool,
}

/// What a run did, apart from changing memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Instructions executed, each counted once for its whole subgroup.
    pub instructions: u64,
    /// What `debugPrintfEXT` printed, one entry for each invocation and call.
    pub printed: Vec<String>,
    /// What [`Options::check`] found.
    pub findings: Vec<Finding>,
}

/// Why a run stopped early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Bind(#[from] BindError),
    #[error(transparent)]
    StepLimit(#[from] StepLimitExceeded),
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
    #[error("the shader accesses device address {0:#x}, which is in no buffer that allows it")]
    BadAddress(u64),
    #[error("a compute shader cannot use {}", .0.name())]
    NoDraw(ir_core::Op),
}

/// Runs a shader, with subgroups of the size that its function was built for.
pub fn run(shader: &Shader, dispatch: &mut Dispatch, options: &Options) -> Result<Outcome, Error> {
    let program = Program::new(shader);
    let mut subgroups: Vec<_> = (0..program.env().subgroups())
        .map(|index| Subgroup::new(&program, index))
        .collect();
    let draw = dispatch.checked_draw(&shader.interface)?;
    let invocations = draw.map(|draw| Invocations::new(draw, &shader.interface.ports));
    let checker = options
        .check
        .then(|| Checker::new(&program, dispatch, invocations.clone()));
    let mut workgroup = Workgroup {
        id: [0; 3],
        drawing: None,
        memory: Memory::new(&program, dispatch)?,
        options,
        outcome: Outcome::default(),
    };
    workgroup.memory.checker = checker;
    match invocations {
        Some(invocations) => workgroup.draw(invocations, &mut subgroups[..1])?,
        None => workgroup.compute(&mut subgroups)?,
    }
    let findings = workgroup.memory.checker.map(|checker| checker.findings);
    Ok(Outcome {
        findings: findings.unwrap_or_default(),
        ..workgroup.outcome
    })
}

/// The position of an item in a grid, counting along x first.
fn coordinates(number: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [
        number % width,
        number / width % height,
        number / width / height,
    ]
    .map(|index| index as u32)
}

/// What the subgroups of the running workgroup share.
struct Workgroup<'a, 'buffers> {
    id: [u32; 3],
    /// In a draw, a workgroup is one subgroup.
    drawing: Option<Drawing>,
    memory: Memory<'a, 'buffers>,
    options: &'a Options,
    outcome: Outcome,
}

impl Workgroup<'_, '_> {
    fn compute(&mut self, subgroups: &mut [Subgroup]) -> Result<(), Error> {
        let groups = self.memory.dispatch.groups;
        for number in 0..groups
            .map(u64::from)
            .into_iter()
            .fold(1, u64::saturating_mul)
        {
            self.id = coordinates(number, groups);
            for subgroup in &mut *subgroups {
                subgroup.restart(subgroup.present());
            }
            self.run(number, subgroups)?;
        }
        Ok(())
    }

    fn draw(&mut self, invocations: Invocations, subgroups: &mut [Subgroup]) -> Result<(), Error> {
        let firsts = (0..invocations.count()).step_by(subgroups[0].registers.width);
        self.drawing = Some(Drawing::new(invocations));
        for (number, first) in (0..).zip(firsts) {
            if let Some(drawing) = &mut self.drawing {
                drawing.begin(first, &mut subgroups[0]);
            }
            self.run(number, subgroups)?;
            if let Some(drawing) = &self.drawing {
                drawing.end(subgroups[0].helpers, self.memory.dispatch);
            }
        }
        Ok(())
    }

    fn run(&mut self, number: u64, subgroups: &mut [Subgroup]) -> Result<(), Error> {
        let start = self.outcome.instructions;
        self.memory.begin_workgroup(number);
        let mut pauses = vec![Pause::Yield; subgroups.len()];
        while pauses.iter().any(|&pause| pause != Pause::Done) {
            if !pauses.contains(&Pause::Yield) {
                if let Some(checker) = &mut self.memory.checker {
                    checker.meet(subgroups);
                }
                let waiting = pauses.iter_mut().filter(|pause| **pause != Pause::Done);
                waiting.for_each(|pause| *pause = Pause::Yield);
            }
            for (subgroup, pause) in subgroups.iter_mut().zip(&mut pauses) {
                if *pause == Pause::Yield {
                    *pause = subgroup.resume(self)?;
                }
            }
            let executed = self.outcome.instructions - start;
            self.options.step_limit.check(executed)?;
            self.memory.dispatch.check_deadline()?;
        }
        Ok(())
    }
}
