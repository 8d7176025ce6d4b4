//! Machine code for a shader, and the storage that it runs in.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ir_core::{Environment, Function, Interface, Pipeline, Stage, Tuning};

use crate::runtime::Storage;
use crate::x86::{self, Executable, Generated};
use crate::{Error, unrolling};

/// What kind of code to make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Usual,
    /// Two subgroups alternate within each block. That doubles the code, but fills the wait from a
    /// filter's coordinates to its texels.
    Interleaved,
    /// For testing: interleaved, in the fewest registers.
    Stressed,
}

pub(crate) struct Program {
    pub(crate) env: Environment,
    pub(crate) generated: Generated,
    pub(crate) executable: Executable,
    idle: Mutex<Vec<Storage>>,
}

impl Program {
    pub(crate) fn compile(
        mut function: Function,
        interface: &Interface,
        style: Style,
        pipeline: &mut Pipeline,
    ) -> Result<Self, Error> {
        let tuning = Tuning {
            unroll_limit: unrolling::limit(&function),
            guards_helpers: interface.stage == Stage::Fragment,
            ..x86::tuning(&function.env.float_controls)
        };
        pipeline.run("loop-hints", &mut function, unrolling::choose_hints)?;
        ir_core::optimize(&mut function, &tuning, pipeline)?;
        let generated = x86::generate(&function, interface, style, pipeline)?;
        Ok(Self {
            env: function.env,
            executable: pipeline.time("map", || Executable::new(&generated.code))?,
            generated,
            idle: Mutex::default(),
        })
    }

    /// Storage that earlier dispatches have finished with.
    pub(crate) fn idle(&self) -> MutexGuard<'_, Vec<Storage>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
