//! Tests on modules that are assembled here. Shaders that run are jobs of the `lanec` crate.

mod assemble;
mod control_flow;
mod floats;
mod memory;
mod mutation;
mod reflection;
mod refusals;
mod shapes;
mod stages;
