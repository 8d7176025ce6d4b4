//! The form in which lanec's back ends hold selected instructions.
//!
//! A [`Function`] is SSA over a back end's own [`Opcode`] type. Its blocks are in structured
//! order and carry two sets of edges (see [`Flow`]). A [`Builder`] makes one, the shared passes
//! improve it, and the `regalloc` crate gives its values registers.
//!
//! What a back end must uphold:
//!
//! - Every edge goes forward, except the back edges of loops.
//! - In a flow that a register file follows, no edge leads from a block with two successors to a
//!   block with several predecessors. Put an empty block on it; [`Layout`] removes those that
//!   stay empty.
//! - A definition dominates its uses in the flow that its register file follows.
//! - Jumps are not instructions. A block with two linear successors ends with its conditional
//!   branch, which defines no value.
//! - A phi's inputs are values of its own class, constants or undefined. Only values may come
//!   straight from a branch.

#![forbid(unsafe_code)]

mod builder;
mod dead_code;
mod function;
mod inspect;
mod layout;
mod live_sets;
mod liveness;
mod opcode;
mod operand;
mod print;
mod schedule;
mod substitutes;
mod units;
mod value_numbering;
mod variables;

pub use builder::{Builder, Cursor, PhiId};
pub use function::{BlockId, Edges, Flow, Function, Inst, InstId, Loop, Loops, Phi, Section};
pub use ir_core::{EntityVec, LoopId, SourceLoc, TooLarge};
pub use layout::Layout;
pub use live_sets::LiveSets;
pub use liveness::Liveness;
pub use opcode::{Effects, Opcode};
pub use operand::{Class, Constraint, File, Kind, Operand, Reg, Value};
pub use variables::Variable;
