//! What selection needs to know about a function, on any instruction set.

mod pairing;
mod shape;
mod shapes;
mod uses;
mod waiting;

pub(crate) use pairing::{can_pair, pairing_pays};
pub(crate) use shape::Shape;
pub(crate) use shapes::Shapes;
pub(crate) use uses::{Rate, Usage, find_usage};
pub(crate) use waiting::find_waiting_loops;
