//! AMD's instruction sets: chips, opcodes, physical instructions and their encodings.
//!
//! An [`Inst`] means the same on every generation. An [`Isa`], which is a chip and a wave size,
//! encodes, decodes, checks and prints it.

mod inst;
mod mods;
mod op;
mod operand;
mod table;
mod target;

pub use inst::{Inst, Span};
pub use mods::*;
pub use op::{Atomic, Condition, Element, Flags, Format, Info, Kind, Type};
pub use operand::Operand;
pub use table::Op;
pub use target::{Errata, Generation, Isa, Target, UnknownTarget, Wave, Workgroup};
