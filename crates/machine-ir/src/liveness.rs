//! Liveness within blocks: where each value dies, and the register pressure that results.

use crate::units::Units;
use crate::{BlockId, File, Function, InstId, Kind, LiveSets, Value};

/// Counts the instructions that the sweeps have passed, two apart.
type Clock = u32;

pub struct Liveness {
    sets: LiveSets,
    /// For each entry of the pool, whether its value is dead after the instruction.
    dies: Vec<bool>,
    /// For each value, the time of its last use in the latest block that uses it, or one less
    /// if it outlives that block. It is 0 if no instruction does.
    last_uses: Vec<Clock>,
    clock: Clock,
    /// For each instruction, one bit for each file that it names.
    files: Vec<u8>,
    inst_pressure: Vec<Units>,
    block_pressure: Vec<Units>,
}

impl Liveness {
    pub fn new<Op>(function: &Function<Op>) -> Self {
        let mut liveness = Self {
            sets: LiveSets::new(function),
            dies: vec![false; function.pool().len()],
            last_uses: vec![0; function.value_count()],
            clock: 0,
            files: vec![0; function.insts().len()],
            inst_pressure: vec![Units::NONE; function.insts().len()],
            block_pressure: vec![Units::NONE; function.block_count()],
        };
        for block in function.blocks() {
            liveness.sweep(function, block);
        }
        liveness
    }

    /// Brings `block` up to date, as after its instructions are reordered.
    pub(crate) fn sweep<Op>(&mut self, function: &Function<Op>, block: BlockId) {
        let start = self.clock;
        let mut live = self.sets.units_out(block);
        let mut peak = live;
        for position in function.inst_range(block).rev() {
            self.clock += 2;
            let inst = &function.insts()[position];
            let dies = &mut self.dies[inst.pool_range()];
            let (results_die, operands_die) = dies.split_at_mut(inst.result_range().len());
            let (mut reading, mut writing, mut files) = (Units::NONE, Units::NONE, 0);
            for (result, dies) in function.results(inst).iter().zip(results_die) {
                let units = Units::of(result.class());
                files |= 1 << result.class().file().0;
                writing += units;
                if result.is_exclusive() {
                    reading += units;
                }
                if let Some(value) = result.value() {
                    *dies = self.last_uses[value.index()] <= start
                        && !self.sets.is_live_out(block, value);
                    if !*dies {
                        live -= units;
                    }
                }
            }

            let through = live;
            for (operand, dies) in function.operands(inst).iter().zip(operands_die) {
                let units = Units::of(operand.class());
                let is_new = match operand.kind() {
                    Kind::Value(value) => {
                        let last_use = &mut self.last_uses[value.index()];
                        let is_last = *last_use <= start;
                        if is_last {
                            *last_use =
                                self.clock - Clock::from(self.sets.is_live_out(block, value));
                        }
                        *dies = *last_use == self.clock;
                        if is_last && *dies {
                            live += units;
                        }
                        is_last && *dies
                    }
                    Kind::Physical(_) => false,
                    _ if operand.is_allocated() => true,
                    _ => continue,
                };
                files |= 1 << operand.class().file().0;
                if is_new {
                    reading += units;
                    if operand.is_exclusive() {
                        writing += units;
                    }
                }
            }
            let demand = through + reading.max(writing);
            (self.files[position], self.inst_pressure[position]) = (files, demand);
            peak = peak.max(demand);
        }
        self.block_pressure[block.index()] = peak;
    }

    #[inline]
    pub fn sets(&self) -> &LiveSets {
        &self.sets
    }

    /// The pressure at each instruction.
    pub(crate) fn pressures(&self) -> &[Units] {
        &self.inst_pressure
    }

    /// Whether the value at `entry` of the pool is dead after its instruction.
    #[inline]
    pub fn dies(&self, entry: usize) -> bool {
        self.dies[entry]
    }

    /// Whether anything uses `value`.
    pub fn is_used(&self, value: Value) -> bool {
        let block = self.sets.first_block(value);
        self.last_uses[value.index()] != 0 || self.sets.is_live_out(block, value)
    }

    /// Whether a result or operand of `inst` is in `file`.
    #[inline]
    pub fn names(&self, inst: InstId, file: File) -> bool {
        self.files[inst.index()] >> file.0 & 1 != 0
    }

    /// The units of `file` that are needed while `inst` runs, its clobbers included.
    pub fn pressure(&self, inst: InstId, file: File) -> u32 {
        self.inst_pressure[inst.index()][file]
    }

    /// The highest pressure in `block`.
    #[inline]
    pub fn block_pressure(&self, block: BlockId, file: File) -> u32 {
        self.block_pressure[block.index()][file]
    }

    /// The highest pressure in the function.
    pub fn max_pressure(&self, file: File) -> u32 {
        let peaks = self.block_pressure.iter().map(|peak| peak[file]);
        peaks.max().unwrap_or(0)
    }

    /// The first instruction with the highest pressure.
    pub fn peak(&self, file: File) -> Option<InstId> {
        let insts = (0..self.inst_pressure.len()).rev().map(InstId::new);
        insts.max_by_key(|&inst| self.pressure(inst, file))
    }

    /// The values of `file` that `inst` reads, writes or must preserve, in order of creation.
    pub fn values_at<Op>(&self, function: &Function<Op>, inst: InstId, file: File) -> Vec<Value> {
        let block = function.block_of(inst);
        let mut live: std::collections::BTreeSet<Value> = self.sets.values_out(block).collect();
        let [own, later @ ..] = &function.insts()[inst.index()..function.inst_range(block).end]
        else {
            return Vec::new();
        };
        for inst in later.iter().rev() {
            for value in function.defined_by(inst) {
                live.remove(&value);
            }
            live.extend(function.read_by(inst));
        }
        live.extend(
            function.pool()[own.pool_range()]
                .iter()
                .filter_map(|entry| entry.value()),
        );
        live.into_iter()
            .filter(|value| value.file() == file)
            .collect()
    }
}
