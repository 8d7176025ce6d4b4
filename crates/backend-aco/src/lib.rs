//! Compiles SPIR-V to AMD GCN and RDNA machine code.

#![forbid(unsafe_code)]

pub mod finish;
pub mod graphics;
pub mod isa;
