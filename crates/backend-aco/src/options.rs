//! How to compile.

use crate::isa::{Isa, Target, Wave};

/// How to compile. Start from [`Options::new`], and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The chip.
    pub target: Target,
    /// The lanes in a wave, which is the shader's subgroup size.
    pub wave: Wave,
    /// The entry point and specialization constants. Its subgroup size is ignored.
    pub spirv: spirv_in::Options,
    /// Promises that buffer accesses are in bounds, which saves a few instructions.
    pub unchecked: bool,
    /// Makes a vertex shader pass on `PrimitiveId`, for a fragment shader that reads it.
    pub primitive_id: bool,
    /// Checks the IR after each pass, the register allocation, and each instruction.
    pub validate: bool,
    /// Uses the fewest registers, to test spilling.
    pub force_spill: bool,
}

impl Options {
    /// Bounds-checked code for a chip's default wave size.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            wave: target.default_wave(),
            spirv: spirv_in::Options::default(),
            unchecked: false,
            primitive_id: false,
            validate: false,
            force_spill: false,
        }
    }

    pub(crate) fn isa(&self) -> Isa {
        Isa::new(self.target, self.wave)
    }
}
