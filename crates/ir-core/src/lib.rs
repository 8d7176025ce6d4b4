//! The target-independent SSA form of lanec, with its analyses, optimiser and lowerings.
//!
//! A [`Function`] is made with a [`Builder`]. [`Op`] lists the instructions.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod builder;
pub mod dispatch;
mod entity;
mod eval;
mod facts;
pub mod float;
mod function;
mod inst;
mod interface;
mod keyword;
mod memory;
mod op;
mod simplify;
mod source;
mod support;
mod types;
mod value_numbering;

pub use builder::{Builder, Operand, Variable};
pub use entity::{Entity, EntityVec};
pub use eval::{eval, identity};
pub use facts::Facts;
pub use float::FloatControls;
pub use function::{Block, Environment, Function, Hint, Successors, Terminator};
pub use inst::{Imm, Inst, Reduction, Strictness, Value};
pub use interface::{Binding, BindingKind, Interface, Shader, Stage};
pub use memory::{Access, AccessFlags, Array, ArrayId, AtomicOp, Barrier, Ordering, Scope, Space};
pub use op::{Op, Signature, Traits};
pub use source::{DebugInfo, Position, SourceFile, SourceLoc};
pub use support::Support;
pub use types::Type;
pub use value_numbering::{MaskId, ValueTable};
