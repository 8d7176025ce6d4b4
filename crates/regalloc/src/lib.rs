//! SSA register allocation for any register model.

#![forbid(unsafe_code)]

mod allocation;
mod model;
mod reg_set;

pub use allocation::{Allocation, Location, Placed, Placement, Slot, Step};
pub use model::{Budget, PhiChoice, RegisterFile, Target, Usage};
pub use reg_set::RegSet;
