//! Finds device memory that one SIMD-group writes and another reads with only a threadgroup
//! barrier between, which does not order it.

use rustc_hash::FxHashMap;

use super::Fault;

#[derive(Default)]
pub(super) struct Visibility {
    /// Code without a barrier cannot make the mistake, and skips the bookkeeping.
    enabled: bool,
    /// The unfenced stores since the last barrier, each with the SIMD-group that made it.
    recent: Vec<(u64, u32)>,
    /// The unfenced stores from before it.
    stale: FxHashMap<u64, u32>,
}

impl Visibility {
    pub(super) fn new(enabled: bool) -> Self {
        Self {
            enabled,
            ..Self::default()
        }
    }

    pub(super) fn store(&mut self, address: u64, group: u32) {
        if self.enabled {
            self.recent.push((address, group));
        }
    }

    pub(super) fn check_load(&self, address: u64, group: u32) -> Result<(), Fault> {
        match self.stale.get(&address) {
            Some(&writer) if writer != group => Err(Fault::Unordered(address)),
            _ => Ok(()),
        }
    }

    /// A memory barrier publishes one SIMD-group's stores.
    pub(super) fn fence(&mut self, group: u32) {
        self.recent.retain(|&(_, writer)| writer != group);
        self.stale.retain(|_, writer| *writer != group);
    }

    pub(super) fn pass_barrier(&mut self) {
        self.stale.extend(self.recent.drain(..));
    }
}
