//! Hands a lanec back end the structure of a control-flow graph.
//!
//! [`walk`] gives the blocks and the constructs around them, as [`Event`]s:
//!
//! ```text
//! Block(head) If  Block(..) Jump|Break  Else  Block(..) Jump|Break  EndIf  Block(merge)
//! Block(preheader) Loop  Block(header) .. Continue|Break  EndLoop  Block(exit)
//! ```
//!
//! [`predicate`] turns those events into jumps and lane masks, for a back end with no hardware mask.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod depth_first;
mod edge_masks;
mod event;

pub use depth_first::{Walk, walk};
pub use edge_masks::{Predicated, predicate};
pub use event::{Edge, Event, If, Loop};
