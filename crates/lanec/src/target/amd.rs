//! AMD's chips and their simulator.

use ir_core::Trace;

use super::{Compiled, Module, Settings};
use crate::error::{Error, Result};

pub(super) fn compile(
    _: super::Chip,
    _: &Module,
    settings: &Settings,
    _: Option<&mut Trace>,
) -> Result<Box<dyn Compiled>> {
    Err(Error::target(format!(
        "{} has no back end",
        settings.target
    )))
}
