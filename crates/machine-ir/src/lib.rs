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
//! - A phi's inputs are values of its own class, constants or undefined.

#![forbid(unsafe_code)]

mod builder;
mod function;
mod layout;
mod opcode;
mod operand;
mod print;

pub use builder::{Builder, Cursor, PhiId};
pub use function::{BlockId, Edges, Flow, Function, Inst, InstId, Phi, Section, SourceLoc};
pub use layout::Layout;
pub use opcode::{Effects, Opcode};
pub use operand::{Class, Constraint, File, Kind, Operand, Reg, Value};
