//! A simulator of Apple's G13G that executes encoded bytes and enforces the hardware's rules.
//!
//! Registers, uniforms, threadgroup memory and the stack start as garbage. Breaking a rule, or
//! relying on behaviour that no reference establishes, is a [`Fault`].

mod descriptors;
mod driver;
mod exec_stack;
mod fault;
mod float;
mod integer;
mod kernel;
mod lanes;
mod memory;
mod program;
mod registers;
mod simd_group;
mod stage;
mod stale;
mod texture;
mod visibility;

pub use driver::run;
pub use fault::{Error, Fault};
pub use kernel::{Code, Kernel};

#[cfg(test)]
mod tests;
