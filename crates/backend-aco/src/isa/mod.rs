//! AMD's instruction sets: chips, opcodes, physical instructions and their encodings.
//!
//! An [`Inst`] means the same on every generation. An [`Isa`], which is a chip and a wave size,
//! encodes, decodes, checks and prints it.

mod bits;
mod check;
mod decode;
mod descriptor;
mod dual;
mod encode;
mod extension;
mod features;
mod form;
mod image_descriptor;
mod inst;
mod layout;
mod lookup;
mod mods;
mod op;
mod operand;
mod print;
mod sampler_descriptor;
mod table;
mod target;
#[cfg(test)]
mod tests;
mod texel_format;
mod wait;

pub use bits::{Field, SCALAR_FIELD_WIDTH, bit, field};
pub use check::Illegal;
pub use decode::DecodeError;
pub use descriptor::{BufferDescriptor, BufferFields};
pub use encode::Encoded;
pub use image_descriptor::{ImageDescriptor, ImageFields, ImageView};
pub use inst::{Inst, Span};
pub use mods::*;
pub use op::{Atomic, Condition, Element, Flags, Format, Info, Kind, Type};
pub use operand::Operand;
pub use sampler_descriptor::{SAMPLER_TRUNCATE, SAMPLER_UNNORMALIZED, SamplerDescriptor};
pub use table::Op;
pub use target::{Errata, Generation, Isa, Target, UnknownTarget, Wave, Workgroup};
pub use texel_format::TexelFormat;
pub use wait::{Counter, Wait, delay, depctr};
