//! How much of each thing a shader may need.

use crate::error::Error;
use crate::isa::{Isa, Target};

/// What is counted, and the most that is allowed.
pub(crate) struct Limit(&'static str, u32);

pub(crate) const INVOCATIONS: Limit = Limit("invocations in a workgroup", 1024);
pub(crate) const SHARED_BYTES: Limit = Limit("bytes of shared memory", Isa::MAX_LDS_BYTES);
/// What the oldest chip's field for the scratch of a wave64 allows.
pub(crate) const SCRATCH_BYTES: Limit = Limit("bytes of private memory", (128 << 10) - 16);
/// What a scalar load's offset field reaches. Images and samplers come later, and may lie beyond it.
pub(crate) const NEAR_ARGUMENT_BYTES: Limit =
    Limit("bytes of buffer descriptors and push constants", 1 << 20);
pub(crate) const ARGUMENT_BYTES: Limit = Limit("bytes of descriptors", 64 << 20);

pub(crate) const ATTRIBUTES: Limit = Limit("vertex attribute locations", 32);
pub(crate) const COLORS: Limit = Limit("colour output locations", 8);
pub(crate) const PARAMETERS: Limit = Limit("varyings", 32);
pub(crate) const DISTANCES: Limit = Limit("clip and cull distances", 8);

impl Limit {
    pub(crate) fn check(self, needed: u32, target: Target) -> Result<u32, Error> {
        let Self(what, limit) = self;
        (needed <= limit).then_some(needed).ok_or(Error::TooLarge {
            what,
            needed,
            limit,
            target,
        })
    }
}
