//! A simulator of AMD's GCN and RDNA GPUs, which executes the bytes of a code object.
//!
//! It starts each wave from the kernel descriptor alone, and stops at the first instruction that
//! breaks a rule of the hardware: a missing wait, a hazard, a register or address out of range.
//! `docs/simulators.md` lists the rules.

mod alu;
mod bits;
mod code_object;
mod coherence;
mod control;
mod counters;
mod descriptor;
mod dispatch;
mod error;
mod graphics;
mod hazards;
mod launch;
mod machine;
mod memory;
mod program;
mod registers;
mod settings;
#[cfg(test)]
mod tests;
mod wave;

pub use code_object::Kernel;
pub use dispatch::run;
pub use error::{Error, ExecutionError, Fault};
pub use graphics::{DrawCall, RING_BYTES};
pub use launch::Launch;
pub use wave::{PRIVATE_APERTURE, SHARED_APERTURE};
