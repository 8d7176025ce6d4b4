//! What the two GPU simulators share: device memory, the step limit and the report of a run.

mod memory;
mod resident;

pub use memory::{DeviceMemory, MemoryFault, Protection};
pub use resident::{BadAddress, Resident};

/// What a run cost. Both figures are sums over all waves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Instructions executed, each counted once for its whole wave.
    pub instructions: u64,
    /// An estimate of the cycles that waves spent waiting for results, as if each ran alone.
    pub stall_cycles: u64,
}

impl std::ops::AddAssign for Report {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.stall_cycles += other.stall_cycles;
    }
}

/// How many instructions the waves of one workgroup may execute together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepLimit(pub u64);

impl Default for StepLimit {
    /// Room for a loop of a million trips over 500 instructions.
    fn default() -> Self {
        Self(1 << 29)
    }
}

impl StepLimit {
    /// Checks the number of instructions that a workgroup has executed so far.
    pub fn check(self, executed: u64) -> Result<(), StepLimitExceeded> {
        if executed > self.0 {
            return Err(StepLimitExceeded(self.0));
        }
        Ok(())
    }
}

/// A workgroup ran past its [`StepLimit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a workgroup is still running after {0} instructions; the shader may never end")]
pub struct StepLimitExceeded(pub u64);

/// The contents of storage that nothing has written: a different pattern for each `position`.
///
/// It is odd and large, so it is no valid address, count or all-ones mask, and repeats on every run.
pub fn garbage(position: u32) -> u32 {
    0xdead_0001 ^ (position.wrapping_mul(0x9e37_79b9) >> 16 & 0xfffe)
}

/// Bytes of [`garbage`].
pub fn unwritten(bytes: usize) -> Vec<u8> {
    (0..)
        .flat_map(|position| garbage(position).to_le_bytes())
        .take(bytes)
        .collect()
}
