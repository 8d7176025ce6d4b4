//! Follows what a load gave that lacked its fence.
//!
//! Only using that is a fault, since a bounds check loads from some other address and then selects
//! zero. Register allocation may move or spill the value in between.

use std::ops::Range;

use backend_agx::isa::{MAX_SOURCES, Opcode, Operand};

use super::Fault;
use super::simd_group::Step;

/// Halves of a lane's registers, then of its stack, in one range of numbers.
pub(super) type Halves = Range<usize>;

/// No register has as great a number.
const FIRST_STACK_HALF: usize = 1 << 16;

pub(super) fn stack_halves(offset: u64, bytes: usize) -> Halves {
    let first = FIRST_STACK_HALF + offset as usize / 2;
    first..first + bytes.div_ceil(2)
}

#[derive(Clone, Copy)]
pub(super) struct StaleHalf {
    half: usize,
    lane: usize,
    /// Where it was loaded from.
    address: u64,
}

impl StaleHalf {
    fn is_in(&self, halves: &Halves, lanes: u32) -> bool {
        halves.contains(&self.half) && lanes >> self.lane & 1 == 1
    }
}

impl Step<'_, '_> {
    pub(super) fn mark_stale(&mut self, register: Operand, lane: usize, address: u64) {
        let halves = register.halves().map(|half| StaleHalf {
            half,
            lane,
            address,
        });
        self.group.stale.extend(halves);
    }

    /// Makes `to` as stale as `from` is, in these lanes.
    pub(super) fn copy_staleness(&mut self, to: Halves, from: Halves, lanes: u32) {
        let stale = &mut self.group.stale;
        let sources = stale.iter().filter(|it| it.is_in(&from, lanes));
        let moved = |it: &StaleHalf| StaleHalf {
            half: to.start + (it.half - from.start),
            ..*it
        };
        let copies: Vec<_> = sources.map(moved).filter(|it| it.half < to.end).collect();
        stale.retain(|it| !it.is_in(&to, lanes));
        stale.extend(copies);
    }

    /// Checks that the instruction uses nothing stale, and forgets what it overwrites.
    pub(super) fn check_sources_are_fresh(&mut self) -> Result<(), Fault> {
        let (active, instruction) = (self.group.active, self.instruction);
        let mut readers = [active; MAX_SOURCES];
        let mut copied = 0..0;
        match instruction.opcode() {
            Opcode::IntSelect | Opcode::FloatSelect => {
                let holds = self.condition();
                (readers[2], readers[3]) = (active & holds, active & !holds);
            }
            Opcode::Mov => (readers[0], copied) = (0, instruction.sources[0].halves()),
            Opcode::StackStore => readers[0] = 0,
            _ => {}
        }
        for (source, lanes) in instruction.used_sources().iter().zip(readers) {
            let is_read = |it: &&StaleHalf| it.is_in(&source.halves(), lanes);
            if let Some(used) = self.group.stale.iter().find(is_read) {
                return Err(Fault::Unordered(used.address));
            }
        }
        self.copy_staleness(instruction.dest.halves(), copied, active);
        Ok(())
    }
}
