//! Removes instructions that no effect depends on.

use crate::Function;

pub(crate) fn run(_function: &mut Function) {}
