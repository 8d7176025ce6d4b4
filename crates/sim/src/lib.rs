//! An interpreter for lanec's IR, and simulators of AMD and Apple GPUs.

#![forbid(unsafe_code)]

pub mod agx;
pub mod amd;
pub mod device;
pub mod interp;
