//! The optimiser.

mod dead_code;

use crate::{Function, PassError, Pipeline, Support, Tuning};

/// Optimises a function and lowers it to a target's ops. Afterwards its arrays are placed.
pub fn optimize(
    function: &mut Function,
    tuning: &Tuning,
    pipeline: &mut Pipeline,
) -> Result<(), PassError> {
    let _: Support = tuning.support;
    pipeline.run("dead-code", function, dead_code::run)?;
    function.place_arrays();
    Ok(())
}
