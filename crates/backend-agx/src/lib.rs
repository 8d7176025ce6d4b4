//! Compiles SPIR-V to machine code for Apple's G13G, the GPU of the M1.

#![forbid(unsafe_code)]

mod arguments;
mod compile;
mod cube_gradients;
pub mod descriptors;
mod error;
mod finish;
mod graphics;
pub mod isa;

pub mod limits;
mod machine;
mod options;
mod output;
mod preamble;
mod registers;
mod select;
mod stack;
mod tuning;
mod uniforms;

pub use arguments::ArgumentLayout;
pub use compile::{compile, compile_batch, compile_traced};
pub use error::{Error, Limit, Unsupported};
pub use graphics::{
    Coefficients, ColorTarget, FragmentLayout, LinkedFragment, LinkedVertex, OutputSlot,
    PortRegisters, TilePlace, VertexAttribute, VertexLayout,
};
pub use options::Options;
pub use output::{Compiled, Launch, Program, Resources, Statistics};
pub use spirv_in::{Error as SpirvError, Options as SpirvOptions};
