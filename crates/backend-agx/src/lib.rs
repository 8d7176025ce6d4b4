//! Compiles SPIR-V to machine code for Apple's G13G, the GPU of the M1.

#![forbid(unsafe_code)]

pub mod isa;
pub mod limits;
