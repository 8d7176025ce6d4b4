//! Translates SPIR-V 1.0 to 1.6, as Vulkan uses it, to lanec's IR.
//!
//! [`translate`] specializes one entry point, inlines its calls, splits its values into scalars,
//! turns its variables into SSA values, and reduces its control flow to ifs and loops. Any bytes
//! give either IR that passes the verifier or an [`Error`].
//!
//! ```
//! let error = spirv_in::translate(b"#version 450", &spirv_in::Options::default()).unwrap_err();
//! assert_eq!(*error.kind(), spirv_in::ErrorKind::NotSpirv);
//! ```

#![forbid(unsafe_code)]

mod binary;
mod decorations;
mod emit;
mod error;
mod flow;
mod invariance;
mod layout;
mod limits;
mod module;
mod opcodes;
mod options;
mod survey;
mod types;

pub use error::{Error, ErrorKind, Place, SourceLine};
pub use limits::Limit;
pub use options::{Options, SpecKey, SpecValue};

/// Translates one entry point of a module, which may be in either byte order.
pub fn translate(bytes: &[u8], options: &Options) -> Result<ir_core::Shader, Error> {
    let binary = binary::Binary::new(bytes)?;
    let module = module::Module::scan(&binary)?;
    emit::translate(&module, options)
}
