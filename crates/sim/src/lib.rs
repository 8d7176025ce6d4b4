//! An interpreter for lanec's IR, and simulators of AMD and Apple GPUs.

pub mod agx;
pub mod amd;
pub mod device;
pub mod interp;
