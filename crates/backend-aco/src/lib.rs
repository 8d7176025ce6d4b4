//! Compiles SPIR-V to AMD GCN and RDNA machine code.

#![forbid(unsafe_code)]

mod arguments;
mod compile;
mod error;
pub mod finish;
pub mod graphics;
pub mod isa;
mod lower;
mod machine;
mod options;
mod output;
mod phi_registers;
mod registers;
mod select;
mod tuning;

pub use arguments::{ArgumentLayout, DescriptorTable, DeviceRange};
pub use compile::{compile, compile_batch, compile_shader, compile_traced};
pub use error::Error;
pub use ir_core::{Binding, BindingKind, Interface, Position, Stage, Trace};
pub use isa::{Target, Wave};
pub use options::Options;
pub use output::{Compiled, Launch, Line, Listing, Statistics};
pub use spirv_in::{Error as SpirvError, Options as SpirvOptions, SpecKey, SpecValue};
