//! Runs the IR itself. This is the reference that every target is compared with.
//!
//! A subgroup runs in lockstep under a mask of active lanes, and its lanes rejoin at every merge
//! and loop exit. The subgroups of a workgroup take turns, and workgroups run in order. Storage
//! that nothing has written holds garbage, as on a GPU.

mod arithmetic;
mod flow;
mod lanes;
mod memory;
mod print;
mod program;
mod subgroup;
#[cfg(test)]
mod tests;

use ir_core::Shader;
use ir_core::dispatch::{BindError, Dispatch, TimedOut};

use crate::device::{StepLimit, StepLimitExceeded};
use flow::Pause;
use memory::Memory;
use program::Program;
use subgroup::Subgroup;

/// How to run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How long a workgroup may run.
    pub step_limit: StepLimit,
}

/// What a run did, apart from changing memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Instructions executed, each counted once for its whole subgroup.
    pub instructions: u64,
    /// What `debugPrintfEXT` printed, one entry for each invocation and call.
    pub printed: Vec<String>,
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
}

/// Runs a shader, with subgroups of the size that its function was built for.
pub fn run(shader: &Shader, dispatch: &mut Dispatch, options: &Options) -> Result<Outcome, Error> {
    let program = Program::new(shader);
    let mut subgroups: Vec<_> = (0..program.env().subgroups())
        .map(|index| Subgroup::new(&program, index))
        .collect();
    let [width, height, depth] = dispatch.groups;
    let mut workgroup = Workgroup {
        id: [0; 3],
        memory: Memory::new(&program, dispatch)?,
        outcome: Outcome::default(),
    };
    if width == 0 || height == 0 {
        return Ok(workgroup.outcome);
    }
    for z in 0..depth {
        for y in 0..height {
            for x in 0..width {
                workgroup.id = [x, y, z];
                workgroup.run(&mut subgroups, options)?;
            }
        }
    }
    Ok(workgroup.outcome)
}

/// What the subgroups of the running workgroup share.
struct Workgroup<'a, 'buffers> {
    id: [u32; 3],
    memory: Memory<'a, 'buffers>,
    outcome: Outcome,
}

impl Workgroup<'_, '_> {
    fn run(&mut self, subgroups: &mut [Subgroup], options: &Options) -> Result<(), Error> {
        let start = self.outcome.instructions;
        self.memory.begin_workgroup();
        subgroups.iter_mut().for_each(Subgroup::restart);
        let mut pauses = vec![Pause::Yield; subgroups.len()];
        while pauses.iter().any(|&pause| pause != Pause::Done) {
            if !pauses.contains(&Pause::Yield) {
                let waiting = pauses.iter_mut().filter(|pause| **pause != Pause::Done);
                waiting.for_each(|pause| *pause = Pause::Yield);
            }
            for (subgroup, pause) in subgroups.iter_mut().zip(&mut pauses) {
                if *pause == Pause::Yield {
                    *pause = subgroup.resume(self)?;
                }
            }
            let executed = self.outcome.instructions - start;
            options.step_limit.check(executed)?;
            self.memory.dispatch.check_deadline()?;
        }
        Ok(())
    }
}
