//! Reduces a function's structured control flow to ifs, loops and single-level breaks.
//!
//! [`cfg`] decodes the branches, [`structure`] turns them into a tree whose exits may leave
//! several levels, and [`plan`] removes those exits. The result is a flat list of steps that each
//! inlined copy of the function replays.

mod cfg;
mod dominators;
mod plan;
mod structure;
mod tree;

pub(crate) use cfg::{BlockId, Cfg, Known, target};
pub(crate) use dominators::Dominators;
pub(crate) use plan::{Plan, Step};
pub(crate) use tree::{CaseSet, Label, Piece, Test};

use crate::error::Result;

pub(crate) fn plan(cfg: &Cfg) -> Result<Plan> {
    structure::recover(cfg).map(plan::linearize)
}
