//! The target-independent SSA form of lanec, with its analyses, optimiser and lowerings.
//!
//! A [`Function`] is made with a [`Builder`]. [`Op`] lists the instructions.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[macro_use]
mod builder;

mod analysis;
pub mod dispatch;
mod entity;
mod environment;
mod eval;
mod facts;
pub mod float;
mod function;
mod image;
pub mod inspection;
mod inst;
mod interface;
mod keyword;
mod lower;
mod memory;
mod op;
mod opt;
mod pipeline;
mod port;
mod simplify;
mod source;
mod support;
pub mod text;
mod tuning;
mod types;
mod value_numbering;
mod verify;

pub use analysis::{Cause, Divergence, Dominators, Loop, LoopId, Loops};
pub use builder::{Builder, Operand, Variable};
pub use entity::{Entity, EntityVec};
pub use environment::Environment;
pub use eval::{eval, identity};
pub use facts::Facts;
pub use float::FloatControls;
pub use function::{Block, Function, Hint, Successors, Terminator};
pub use image::{Dim, ImageAccess, ImageArgs, ImageFlags};
pub use inst::{Imm, ImmKind, Inst, Reduction, Strictness, Value};
pub use interface::{Binding, BindingKind, ImageView, Interface, Shader, Stage};
pub use memory::{Access, AccessFlags, Array, ArrayId, AtomicOp, Barrier, Ordering, Scope, Space};
pub use op::{Op, Signature, Traits};
pub use opt::{optimize, replace_instructions};
pub use pipeline::{PassError, PassRecord, Pipeline, TooLarge, Trace};
pub use port::{
    Interpolation, Numeric, Port, PortGroup, PortKind, SampleAt, StageInterface, Varying,
};
pub use source::{DebugInfo, Position, SourceFile, SourceLoc};
pub use support::{Lowering, Support};
pub use text::ParseError;
pub use tuning::{MemoryShape, Tuning};
pub use types::Type;
pub use value_numbering::{MaskId, ValueTable};
pub use verify::{VerifyError, verify};
