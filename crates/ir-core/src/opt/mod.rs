//! The optimiser.

mod dead_code;
mod induction;
mod rebuild;

use self::rebuild::{builder_for, rebuild};
use crate::{Function, PassError, Pipeline, Tuning};

/// Optimises a function and lowers it to a target's ops. Afterwards its arrays are placed.
pub fn optimize(function: &mut Function, tuning: &Tuning, pipeline: &mut Pipeline) -> Result<(), PassError> {
    pipeline.run("dead-code", function, dead_code::run)?;
    pipeline.run("simplify", function, |f| *f = rebuild(f, builder_for(f), &mut ()))?;
    pipeline.run("dead-code", function, dead_code::run)?;
    pipeline.run("lower", function, |f| *f = rebuild(f, builder_for(f).for_target(tuning), &mut ()))?;
    pipeline.run("dead-code", function, dead_code::run)?;
    function.place_arrays();
    Ok(())
}
