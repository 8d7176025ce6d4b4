//! Orders the instructions of each block before register allocation.
//!
//! Occupancy comes first: if a file's pressure costs waves, the blocks responsible are reordered
//! to lower it. Whatever registers are then free at that occupancy are spent on starting loads
//! early. Both steps take time linear in the block, and neither crosses a pinned instruction.

mod early_loads;
mod low_pressure;

use std::ops::Range;

use self::early_loads::EarlyLoads;
use self::low_pressure::LowPressure;
use crate::units::Units;
use crate::{BlockId, Constraint, Effects, File, Function, Inst, Liveness, Opcode, Operand};

impl<Op: Opcode> Function<Op> {
    /// Schedules every block, and returns the liveness of the result.
    ///
    /// `allowance(file, pressure)` is the most units that `file` can hold at the occupancy that
    /// `pressure` allows, or without spilling if `pressure` is beyond that.
    pub fn schedule(&mut self, allowance: impl Fn(File, u32) -> u32) -> Liveness {
        let mut liveness = Liveness::new(self);
        for file in self.files().rev() {
            if liveness.max_pressure(file) > allowance(file, 0) {
                self.lower_pressure(&mut liveness, file, |pressure| allowance(file, pressure));
            }
        }
        let mut limits = Units::NONE;
        for file in self.files() {
            limits[file] = allowance(file, liveness.max_pressure(file));
        }
        self.start_loads_early(&mut liveness, limits);
        liveness
    }

    /// Reorders the busiest regions, if that gains a wave or saves spills.
    fn lower_pressure(
        &mut self,
        liveness: &mut Liveness,
        file: File,
        allowance: impl Fn(u32) -> u32,
    ) {
        let mut goal = allowance(0);
        let mut regions = Vec::new();
        for block in self
            .blocks()
            .filter(|&block| liveness.block_pressure(block, file) > goal)
        {
            for region in self.regions(block) {
                let pressures = liveness.pressures()[region.clone()].iter();
                let peak = pressures.map(|units| units[file]).max().unwrap_or(0);
                regions.push((peak, block, region));
            }
        }
        regions.sort_by_key(|&(peak, ..)| std::cmp::Reverse(peak));

        let mut scheduler = LowPressure::new(self, liveness, file);
        let mut orders = Vec::new();
        for (peak, block, region) in regions {
            if peak <= goal {
                break;
            }
            let (order, saved) = scheduler.order(region.clone());
            goal = goal.max(allowance(peak - saved.min(peak)));
            orders.extend((saved > 0).then_some((peak, block, region.start, order)));
        }
        orders.retain(|&(peak, ..)| peak > goal);
        orders.sort_by_key(|&(_, block, ..)| block);
        for same_block in orders.chunk_by(|a, b| a.1 == b.1) {
            for (_, _, start, order) in same_block {
                self.permute(*start, order);
            }
            liveness.sweep(self, same_block[0].1);
        }
    }

    fn start_loads_early(&mut self, liveness: &mut Liveness, limits: Units) {
        let mut scheduler = None;
        let mut regions = Vec::new();
        for block in self.blocks() {
            if !self.insts[self.body_range(block)]
                .iter()
                .skip(1)
                .any(is_load)
            {
                continue;
            }
            let scheduler = scheduler.get_or_insert_with(|| EarlyLoads::new(self, limits));
            let mut has_changed = false;
            regions.extend(self.regions(block));
            for region in regions.drain(..) {
                if let Some(order) = scheduler.order(self, liveness, region.clone()) {
                    self.permute(region.start, order);
                    has_changed = true;
                }
            }
            if has_changed {
                liveness.sweep(self, block);
            }
        }
    }

    /// The runs of two or more instructions of `block` between those that are pinned.
    fn regions(&self, block: BlockId) -> impl Iterator<Item = Range<usize>> {
        let body = self.body_range(block);
        let mut start = body.start;
        let runs = self.insts[body].split(|inst| inst.op.effects().contains(Effects::PINNED));
        let regions = runs.map(move |run| {
            let region = start..start + run.len();
            start = region.end + 1;
            region
        });
        regions.filter(|region| region.len() > 1)
    }

    /// Puts the instructions from `start` on in `order`, which counts from `start`.
    fn permute(&mut self, start: usize, order: &[u32]) {
        let region = &mut self.insts[start..][..order.len()];
        let old: Vec<Inst<Op>> = region.to_vec();
        for (inst, &position) in region.iter_mut().zip(order) {
            *inst = old[position as usize];
        }
    }
}

/// Whether the results take long enough to be worth starting early.
fn is_load<Op: Opcode>(inst: &Inst<Op>) -> bool {
    const LOAD_LATENCY: u16 = 12;
    inst.op.latency() >= LOAD_LATENCY
}

/// One for each kind of memory.
const SPACES: [(Effects, Effects); 3] = [
    (Effects::READS_DEVICE, Effects::WRITES_DEVICE),
    (Effects::READS_SHARED, Effects::WRITES_SHARED),
    (Effects::READS_PRIVATE, Effects::WRITES_PRIVATE),
];

/// Whether the value is in one particular register, as a flag is. Anything that is scheduled
/// between its definition and its use may force it to be saved.
#[inline]
fn is_flag(entry: &Operand) -> bool {
    matches!(entry.constraint(), Constraint::Fixed(_)) && entry.value().is_some()
}
