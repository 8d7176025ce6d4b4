//! Code on its way through the passes.

use super::flow::{self, Tracker};
use crate::isa::Inst;

/// The passes copy the code back and forth between two vectors, so that they allocate little.
pub(super) struct Draft {
    pub code: Vec<Inst>,
    /// One more than the greatest label.
    pub labels: usize,
    spare: Vec<Inst>,
}

impl Draft {
    pub(super) fn new(code: Vec<Inst>, labels: usize) -> Self {
        Self {
            code,
            labels,
            spare: Vec::new(),
        }
    }

    /// Replaces the code with what `pass` appends to an empty vector.
    pub(super) fn rewrite(&mut self, pass: impl FnOnce(&[Inst], &mut Vec<Inst>)) {
        let length = self.code.len();
        if self.spare.capacity() < length + length / 4 {
            // Room for what all the passes usually add.
            self.spare = Vec::with_capacity(length + length * 3 / 4);
        }
        self.spare.clear();
        pass(&self.code, &mut self.spare);
        std::mem::swap(&mut self.code, &mut self.spare);
    }

    /// Runs a pass whose state follows the branches.
    pub(super) fn track(&mut self, start: impl Tracker) {
        let labels = self.labels;
        self.rewrite(|code, out| flow::rewrite(code, labels, start, out));
    }
}
