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
use crate::{BlockId, Constraint, Effects, File, Function, Inst, Liveness, Opcode, Operand, Units};

impl<Op: Opcode> Function<Op> {
    /// Schedules every block, and returns the liveness of the result.
    ///
    /// `allowance(file, pressure)` is the most units that `file` can hold at the occupancy that
    /// `pressure` allows, or without spilling if `pressure` is beyond that.
    pub fn schedule(&mut self, allowance: impl Fn(File, u32) -> u32) -> Liveness {
        let mut liveness = Liveness::new(self);
        for file in self.files().rev() {
            let pressure = liveness.max_pressure(file);
            if pressure > allowance(file, 0) && self.lower_pressure(&liveness, file, &allowance) {
                liveness = Liveness::from_sets(self, liveness.into_sets());
            }
        }

        let mut limits = [u32::MAX; File::LIMIT];
        for file in self.files() {
            limits[file.index()] = allowance(file, liveness.max_pressure(file));
        }
        if self.start_loads_early(&liveness, limits) {
            liveness = Liveness::from_sets(self, liveness.into_sets());
        }
        liveness
    }

    /// Reorders the busiest regions, if that gains a wave or saves spills.
    fn lower_pressure(
        &mut self,
        liveness: &Liveness,
        file: File,
        allowance: impl Fn(File, u32) -> u32,
    ) -> bool {
        let peak_of = |region: Range<usize>| {
            let pressures = liveness.pressures()[region].iter();
            pressures
                .map(|units| units[file.index()])
                .max()
                .unwrap_or(0)
        };
        let mut regions: Vec<_> = (self.blocks())
            .filter(|&block| liveness.block_pressure(block, file) > allowance(file, 0))
            .flat_map(|block| self.regions(block))
            .map(|region| (peak_of(region.clone()), region))
            .collect();
        regions.sort_by_key(|&(peak, ..)| std::cmp::Reverse(peak));

        let mut scheduler = LowPressure::new(self, liveness, file);
        let mut orders = Vec::new();
        let mut goal = allowance(file, 0);
        for (peak, region) in regions {
            if peak <= goal {
                break;
            }
            let (order, saved) = scheduler.order(region.clone());
            goal = goal.max(allowance(file, peak - saved.min(peak)));
            orders.extend((saved > 0).then_some((peak, region.start, order)));
        }
        orders.retain(|&(peak, ..)| peak > goal);
        for (_, start, order) in &orders {
            self.permute(*start, order);
        }
        !orders.is_empty()
    }

    fn start_loads_early(&mut self, liveness: &Liveness, limits: Units) -> bool {
        let mut scheduler = EarlyLoads::new(self, limits);
        let mut regions = Vec::new();
        let mut has_changed = false;
        for block in self.blocks() {
            regions.extend(self.regions(block));
            for region in regions.drain(..) {
                if let Some(order) = scheduler.order(self, liveness, region.clone()) {
                    self.permute(region.start, order);
                    has_changed = true;
                }
            }
        }
        has_changed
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

/// One for each kind of memory.
const SPACES: [(Effects, Effects); 3] = [
    (Effects::READS_DEVICE, Effects::WRITES_DEVICE),
    (Effects::READS_SHARED, Effects::WRITES_SHARED),
    (Effects::READS_PRIVATE, Effects::WRITES_PRIVATE),
];

/// Whether the value is in one particular register, as a flag is. Anything that is scheduled
/// between its definition and its use may force it to be saved.
fn is_flag(entry: &Operand) -> bool {
    matches!(entry.constraint(), Constraint::Fixed(_)) && entry.value().is_some()
}
