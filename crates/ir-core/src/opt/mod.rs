//! The optimiser.

mod address;
mod alias;
mod dead_code;
mod flattening;
mod forwarding;
mod fusion;
mod helpers;
mod induction;
mod lowering;
mod merging;
mod pairing;
mod placement;
mod promotion;
mod rebuild;
mod replacement;
mod simplification;
mod unrolling;
mod waterfall;
mod wide_access;

use self::promotion::Candidates;
pub use self::replacement::replace_instructions;
use crate::{Function, PassError, Pipeline, Tuning};

/// A further round follows only unrolling, which can free an array or make an outer loop small.
const MAX_ROUNDS: usize = 4;

/// Optimises a function and lowers it to a target's ops.
///
/// Afterwards its arrays are placed, no phi or select has a tuple's type, and an `if` that breaks
/// does so in its first arm and has an empty second one.
pub fn optimize(
    function: &mut Function,
    tuning: &Tuning,
    pipeline: &mut Pipeline,
) -> Result<(), PassError> {
    let mut unroll_budget = tuning.unroll_budget;
    let mut has_work = true;
    pipeline.run("dead-code", function, dead_code::run)?;
    for _ in 0..MAX_ROUNDS {
        let arrays = Candidates::find(function, tuning.select_array_bytes);
        if !has_work && arrays.is_empty() {
            break;
        }
        has_work = pipeline.try_run("simplify", function, |f| {
            simplification::run(f, tuning, arrays, &mut unroll_budget)
        })?;
        pipeline.run("dead-code", function, dead_code::run)?;
    }
    pipeline.try_run("lower", function, |f| lowering::run(f, tuning))?;
    pipeline.run("dead-code", function, dead_code::run)?;
    if tuning.pairs_halves && pairing::has_candidates(function) {
        pipeline.try_run("pair-halves", function, |f| pairing::run(f, tuning))?;
        pipeline.run("dead-code", function, dead_code::run)?;
    }
    pipeline.run("place", function, |f| placement::run(f, tuning))?;
    function.place_arrays();
    if let Some(inspection) = pipeline.inspection() {
        inspection.optimized = Some(function.clone());
    }
    Ok(())
}
