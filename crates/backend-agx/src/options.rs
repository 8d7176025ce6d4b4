//! What a caller chooses about a compilation.

/// How to compile. The default is right for production.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The entry point and its specialization. The subgroup size is always 32.
    pub spirv: spirv_in::Options,
    /// Leaves out the bounds checks on buffers.
    pub unchecked: bool,
    /// Verifies the IR after each pass, and checks the register allocation.
    pub validate: bool,
    /// Uses the fewest registers, to test spilling.
    pub force_spill: bool,
}

impl Options {
    pub fn new() -> Self {
        Self::default()
    }
}
