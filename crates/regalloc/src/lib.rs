//! SSA register allocation for any register model.
//!
//! A back end describes its registers with [`Target`] and calls [`allocate`], which returns the
//! [`Step`]s to emit for each block. [`check`] verifies the result independently.

#![forbid(unsafe_code)]

mod allocate;
mod allocation;
mod check;
mod group;
mod hints;
mod model;
mod next_use;
mod position;
mod print;
mod reg_set;
mod scan;
mod sequence;
mod slots;
mod transfer;

pub use allocate::{Error, allocate, allocate_with};
pub use allocation::{Allocation, Location, Placed, Placement, Slot, Step};
pub use check::{CheckError, check};
pub use model::{Budget, PhiChoice, RegisterFile, Target, Usage};
pub use reg_set::RegSet;
