//! The text form. What [`Display`](std::fmt::Display) prints, [`FromStr`](std::str::FromStr) reads.
//!
//! ```
//! let text = "\
//! workgroup 64 1 1
//! subgroup 32
//! b0:
//!   v0 = local_id i32 [0]
//!   v1 = shl i32 v0, 2:i32
//!   store [buffer 0 4] 0:i32, v1, v0
//!   return
//! ";
//! let function: ir_core::Function = text.parse()?;
//! assert_eq!(function.to_string(), text);
//! # Ok::<(), ir_core::ParseError>(())
//! ```
//!
//! An instruction's fixed part stands in brackets; an access lists its space, offset, alignment
//! and flags. Values are numbered in order, so that a diff shows only real change; `{:#}` keeps
//! their own numbers.

mod parse;
mod print;

pub use parse::ParseError;
pub use print::InstDisplay;
