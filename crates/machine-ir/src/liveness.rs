//! Liveness within blocks: where each value dies, and the register pressure that results.

use crate::{BlockId, File, Function, InstId, Kind, LiveSets, Value};

/// Units of each register file.
pub type Units = [u32; File::LIMIT];

pub struct Liveness {
    sets: LiveSets,
    /// For each entry of the pool, whether its value is dead after the instruction.
    dies: Vec<bool>,
    /// For each value, the last block in the sweep that was seen to use it.
    used_in: Vec<Option<BlockId>>,
    /// For each instruction, one bit for each file that it names.
    files: Vec<u8>,
    inst_pressure: Vec<Units>,
    block_pressure: Vec<Units>,
}

fn raise(peak: &mut Units, units: Units) {
    *peak = std::array::from_fn(|file| peak[file].max(units[file]));
}

impl Liveness {
    pub fn new<Op>(function: &Function<Op>) -> Self {
        Self::from_sets(function, LiveSets::new(function))
    }

    pub fn from_sets<Op>(function: &Function<Op>, sets: LiveSets) -> Self {
        let mut liveness = Self {
            sets,
            dies: vec![false; function.pool().len()],
            used_in: vec![None; function.value_count()],
            files: vec![0; function.insts().len()],
            inst_pressure: vec![Units::default(); function.insts().len()],
            block_pressure: Vec::with_capacity(function.block_count()),
        };
        for block in function.blocks() {
            let mut live = liveness.sets.units_out(block);
            let mut peak = live;
            for inst in function.inst_range(block).rev() {
                raise(
                    &mut peak,
                    liveness.step_back(function, block, inst, &mut live),
                );
            }
            liveness.block_pressure.push(peak);
        }
        liveness
    }

    fn is_live(&self, block: BlockId, value: Value) -> bool {
        self.used_in[value.index()] == Some(block) || self.sets.is_live_out(block, value)
    }

    /// Turns the units `live` after an instruction into those before it, and returns its demand.
    #[inline]
    fn step_back<Op>(
        &mut self,
        function: &Function<Op>,
        block: BlockId,
        position: usize,
        live: &mut Units,
    ) -> Units {
        let (inst, pool) = (&function.insts()[position], function.pool());
        let (mut reading, mut writing) = (Units::default(), Units::default());
        let mut files = 0;
        for (entry, result) in inst.result_range().zip(function.results(inst)) {
            let (file, size) = (result.class().file().index(), result.class().size());
            files |= 1 << file;
            if let Some(value) = result.value() {
                self.dies[entry] = !self.is_live(block, value);
                if !self.dies[entry] {
                    live[file] -= size;
                }
            }
            writing[file] += size;
            reading[file] += if result.is_exclusive() { size } else { 0 };
        }
        let through = *live;
        for entry in inst.operand_range() {
            self.dies[entry] = pool[entry].value().is_some_and(|v| !self.is_live(block, v));
        }
        for (entry, operand) in inst.operand_range().zip(function.operands(inst)) {
            let (file, size) = (operand.class().file().index(), operand.class().size());
            let is_new = match operand.kind() {
                Kind::Value(value) => {
                    let was_used = self.used_in[value.index()].replace(block) == Some(block);
                    let is_new = self.dies[entry] && !was_used;
                    live[file] += if is_new { size } else { 0 };
                    is_new
                }
                Kind::Physical(_) => false,
                _ if operand.is_allocated() => true,
                _ => continue,
            };
            files |= 1 << file;
            if is_new {
                reading[file] += size;
                writing[file] += if operand.is_exclusive() { size } else { 0 };
            }
        }
        let demand = std::array::from_fn(|file| through[file] + reading[file].max(writing[file]));
        self.files[position] = files;
        self.inst_pressure[position] = demand;
        demand
    }

    pub fn sets(&self) -> &LiveSets {
        &self.sets
    }

    pub(crate) fn into_sets(self) -> LiveSets {
        self.sets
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
        self.used_in[value.index()].is_some() || self.sets.is_live_out(block, value)
    }

    /// Whether a result or operand of `inst` is in `file`.
    #[inline]
    pub fn names(&self, inst: InstId, file: File) -> bool {
        self.files[inst.index()] >> file.0 & 1 != 0
    }

    /// The units of `file` that are needed while `inst` runs, its clobbers included.
    pub fn pressure(&self, inst: InstId, file: File) -> u32 {
        self.inst_pressure[inst.index()][file.index()]
    }

    /// The highest pressure in `block`.
    pub fn block_pressure(&self, block: BlockId, file: File) -> u32 {
        self.block_pressure[block.index()][file.index()]
    }

    /// The highest pressure in the function.
    pub fn max_pressure(&self, file: File) -> u32 {
        let peaks = self.block_pressure.iter().map(|peak| peak[file.index()]);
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
            for value in function
                .results(inst)
                .iter()
                .filter_map(|result| result.value())
            {
                live.remove(&value);
            }
            live.extend(
                function
                    .operands(inst)
                    .iter()
                    .filter_map(|operand| operand.value()),
            );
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
