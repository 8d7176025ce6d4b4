//! Compiles SPIR-V to AMD GCN and RDNA machine code, with no LLVM, driver or GPU.
//!
//! [`compile`] gives a code object in the format that HIP loads, and says how to launch it.
//! [`compile_batch`] compiles many shaders in parallel. The output depends only on the input and the
//! [`Options`].
//!
//! ```
//! use backend_aco::{DeviceRange, Options, Target};
//!
//! let spirv = std::fs::read("examples/scale.spv")?;
//! let compiled = backend_aco::compile(&spirv, &Options::new(Target::Gfx1100))?;
//! assert!(compiled.code_object.starts_with(b"\x7fELF"));
//! assert_eq!(compiled.launch.workgroup_size, [64, 1, 1]);
//! println!("{}", compiled.listing());
//!
//! // The kernel's one argument, for 16 workgroups that scale 1,024 floats by 2.5.
//! let numbers = DeviceRange { address: 0x7f00_0000_0000, bytes: 4096 };
//! let layout = &compiled.launch.arguments;
//! let arguments = layout.fill([16, 1, 1], &2.5_f32.to_le_bytes(), |_slot| Some(numbers));
//! assert_eq!(arguments.len(), layout.bytes as usize);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The modules [`isa`] and [`finish`] are for tools that work on machine code, such as simulators.

#![forbid(unsafe_code)]

mod arguments;
mod compile;
mod error;
pub mod finish;
mod float_modes;
pub mod graphics;
mod inspect;
pub mod isa;
mod limits;
mod lower;
mod machine;
mod options;
mod output;
mod phi_registers;
mod registers;
mod select;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod tuning;

pub use arguments::{ArgumentLayout, DescriptorTable, DeviceRange};
pub use compile::{compile, compile_batch, compile_shader, compile_traced};
pub use error::Error;
pub use ir_core::{Binding, BindingKind, Interface, Position, Stage, Trace};
pub use isa::{Target, Wave};
pub use options::Options;
pub use output::{Compiled, Launch, Line, Listing, Statistics};
pub use spirv_in::{Error as SpirvError, Options as SpirvOptions, SpecKey, SpecValue};
