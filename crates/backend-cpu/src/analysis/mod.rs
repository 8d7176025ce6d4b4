//! What selection needs to know about a function, on any instruction set.

mod shape;
mod shapes;
mod uses;

pub(crate) use shape::Shape;
pub(crate) use shapes::Shapes;
pub(crate) use uses::{Rate, Usage, find_usage};
