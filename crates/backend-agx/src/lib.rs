//! Compiles SPIR-V to machine code for Apple's G13G, the GPU of the M1.
//!
//! [`compile`] gives the code, a [`Launch`] that says what a driver must set up, and
//! [`Statistics`]. [`compile_batch`] does many shaders on rayon's threads. The output is the same
//! on every run. None of it has run on a GPU: it is checked by a simulator and by others' tools.
//!
//! ```
//! # let words = [
//! #     0x0723_0203, 0x1_0000, 0, 5, 0, 0x2_0011, 1, 0x3_000e, 0, 1,
//! #     0x5_000f, 5, 1, 0x6e69_616d, 0, 0x6_0010, 1, 17, 64, 1, 1,
//! #     0x2_0013, 2, 0x3_0021, 3, 2, 0x5_0036, 2, 1, 0, 3, 0x2_00f8, 4, 0x1_00fd, 0x1_0038u32,
//! # ];
//! # let spirv = words.map(u32::to_le_bytes).concat();
//! let options = backend_agx::Options::new();
//! let shader = backend_agx::compile(&spirv, &options)?;
//! assert_eq!(shader.launch.interface.workgroup_size, [64, 1, 1]);
//! assert!(shader.listing().ends_with("stop\n"));
//!
//! // One bad module does not stop the others.
//! let batch = backend_agx::compile_batch(&[&b"not SPIR-V"[..], &spirv], &options);
//! assert!(batch[0].is_err());
//! assert_eq!(batch[1].as_ref().ok(), Some(&shader));
//! # Ok::<(), backend_agx::Error>(())
//! ```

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
#[cfg(test)]
mod tests;
mod tuning;
mod uniforms;

pub use arguments::ArgumentLayout;
pub use compile::{compile, compile_batch, compile_traced};
pub use error::{Error, Limit, Unsupported};
pub use graphics::{
    Coefficients, ColorTarget, FragmentLayout, LinkedFragment, LinkedVertex, OutputSlot,
    PortRegisters, TilePlace, VertexAttribute, VertexLayout,
};
pub use ir_core::{Binding, BindingKind, Interface, Position, Stage, Trace, dispatch::Format};
pub use options::Options;
pub use output::{Compiled, Launch, Program, Resources, Statistics};
pub use spirv_in::{Error as SpirvError, Options as SpirvOptions, SpecKey, SpecValue};
