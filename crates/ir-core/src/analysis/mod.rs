//! What can be learned from a function without changing it.

mod cfg;
mod divergence;
mod dominators;
mod loops;
mod tree;

pub use divergence::{Cause, Divergence};
pub use dominators::Dominators;
pub use loops::{Loop, LoopId, Loops};
pub(crate) use tree::Tree;
