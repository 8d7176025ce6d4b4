//! Hands a lanec back end the structure of a control-flow graph.
//!
//! [`walk`] gives the blocks and the constructs around them, as [`Event`]s:
//!
//! ```text
//! Block(head) If  Block(..) Jump|Break  Else  Block(..) Jump|Break  EndIf  Block(merge)
//! Block(preheader) Loop  Block(header) .. Continue|Break  EndLoop  Block(exit)
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod depth_first;
mod event;

pub use depth_first::{Walk, walk};
pub use event::{Edge, Event, If, Loop};
