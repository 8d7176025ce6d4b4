//! Finds an order for a region that needs fewer registers of one file.
//!
//! It follows the given order with two changes. An instruction that would raise the pressure
//! waits until something needs its result, and one that lowers it runs as soon as it can.

use std::cmp::Reverse;
use std::ops::Range;

use super::{SPACES, is_flag, is_load};
use crate::{Effects, File, Function, Inst, Liveness, Opcode, Operand, Value};

#[derive(Clone, Copy, Default)]
struct ValueState {
    /// Positions count from the start of the region.
    definer: Option<u32>,
    /// The operands of the region that have yet to read it.
    unread: u32,
    /// Whether nothing after the region reads it.
    is_dead: bool,
    /// Its latest entry in the list of readers.
    last_reader: Option<u32>,
}

#[derive(Clone, Copy)]
struct Node {
    /// Operands whose definitions have not been placed.
    missing: u32,
    is_placed: bool,
    /// It keeps its place among the others that do.
    is_anchored: bool,
    reads_memory: bool,
    /// The size of the waiting tree that it is the root of.
    weight: u32,
}

pub(super) struct LowPressure<'a, Op> {
    function: &'a Function<Op>,
    liveness: &'a Liveness,
    file: File,
    values: Vec<ValueState>,
    insts: &'a [Inst<Op>],
    nodes: Vec<Node>,
    /// Linked lists of each value's readers.
    readers: Vec<(u32, Option<u32>)>,
    /// Instructions that may have become worth placing.
    candidates: Vec<u32>,
    stack: Vec<u32>,
    order: Vec<u32>,
    /// Relative to the start of the region.
    pressure: i64,
    peak: i64,
}

fn values(entries: &[Operand]) -> impl DoubleEndedIterator<Item = Value> + Clone {
    entries.iter().filter_map(Operand::value)
}

impl<'a, Op: Opcode> LowPressure<'a, Op> {
    pub(super) fn new(function: &'a Function<Op>, liveness: &'a Liveness, file: File) -> Self {
        Self {
            function,
            liveness,
            file,
            values: vec![ValueState::default(); function.value_count()],
            insts: &[],
            nodes: Vec::new(),
            readers: Vec::new(),
            candidates: Vec::new(),
            stack: Vec::new(),
            order: Vec::new(),
            pressure: 0,
            peak: 0,
        }
    }

    /// An order for `region`, and by how many units it lowers the peak.
    pub(super) fn order(&mut self, region: Range<usize>) -> (Vec<u32>, u32) {
        self.insts = &self.function.insts[region];
        let count = self.insts.len() as u32;
        let original = self.prepare();
        let mut waiting_loads: [Vec<u32>; SPACES.len()] = Default::default();
        for (position, inst) in (0..count).zip(self.insts) {
            let effects = inst.op.effects();
            for (loads, (reads, writes)) in waiting_loads.iter_mut().zip(SPACES) {
                if effects.contains(writes) {
                    loads.drain(..).for_each(|load| self.demand(load));
                } else if effects.contains(reads)
                    || reads == Effects::READS_DEVICE
                        && is_load(inst)
                        && !effects.intersects(Effects::READS)
                {
                    loads.push(position);
                }
            }
            if self.can_wait(position) {
                let waiting = self
                    .function
                    .read_by(inst)
                    .filter_map(|value| self.unplaced_definer(value));
                let weights = waiting.map(|definer| self.nodes[definer as usize].weight);
                self.nodes[position as usize].weight = weights.fold(1, u32::saturating_add);
            } else {
                self.demand(position);
                self.place_profitable(position);
            }
        }
        for (position, inst) in (0..count).zip(self.insts) {
            if self
                .function
                .defined_by(inst)
                .all(|value| self.values[value.index()].unread == 0)
            {
                self.demand(position);
                self.place_profitable(count);
            }
        }
        (
            std::mem::take(&mut self.order),
            (original - self.peak).max(0) as u32,
        )
    }

    /// Sets up the dependences, and returns the peak in the given order.
    fn prepare(&mut self) -> i64 {
        let (mut pressure, mut peak) = (0, 0);
        let function = self.function;
        (self.pressure, self.peak) = (0, 0);
        self.order.clear();
        self.nodes.clear();
        self.readers.clear();
        for value in self
            .insts
            .iter()
            .flat_map(|inst| values(&function.pool[inst.pool_range()]))
        {
            self.values[value.index()] = ValueState::default();
        }
        for (position, inst) in (0..).zip(self.insts) {
            let (mut missing, mut dead) = (0, 0);
            for entry in inst.pool_range() {
                let Some(value) = function.pool[entry].value() else {
                    continue;
                };
                let units = self.units(value);
                let state = &mut self.values[value.index()];
                let was_dead = std::mem::replace(&mut state.is_dead, self.liveness.dies(entry));
                let freed = if state.is_dead && !was_dead { units } else { 0 };
                if inst.result_range().contains(&entry) {
                    state.definer = Some(position);
                    pressure += units;
                    dead += freed;
                } else {
                    pressure -= freed;
                    state.unread += 1;
                    missing += u32::from(state.definer.is_some());
                    self.readers.push((
                        position,
                        state.last_reader.replace(self.readers.len() as u32),
                    ));
                }
            }
            peak = pressure.max(peak);
            pressure -= dead;
            let effects = inst.op.effects();
            let uses_flag = |entry: usize| {
                let is_dead_result =
                    inst.result_range().contains(&entry) && self.liveness.dies(entry);
                is_flag(&function.pool[entry]) && !is_dead_result
            };
            // Other files are left alone: their pressure is not being watched.
            let is_in_file =
                values(&function.pool[inst.pool_range()]).any(|value| value.file() == self.file);
            let is_anchored =
                effects.is_observable() || inst.pool_range().any(uses_flag) || !is_in_file;
            let reads_memory = effects.intersects(Effects::READS);
            self.nodes.push(Node {
                missing,
                is_placed: false,
                is_anchored,
                reads_memory,
                weight: 0,
            });
        }
        self.candidates.clear();
        peak
    }

    fn units(&self, value: Value) -> i64 {
        if value.file() == self.file {
            value.size().into()
        } else {
            0
        }
    }

    fn unplaced_definer(&self, value: Value) -> Option<u32> {
        let definer = self.values[value.index()].definer;
        definer.filter(|&definer| !self.nodes[definer as usize].is_placed)
    }

    /// How the pressure would change if the instruction and what it needs were placed now.
    fn change(&self, position: u32) -> i64 {
        let inst = &self.insts[position as usize];
        let operands = self.function.read_by(inst);
        let is_freed = |&(number, value): &(usize, Value)| {
            let state = &self.values[value.index()];
            let reads = operands
                .clone()
                .skip(number)
                .filter(|&other| other == value)
                .count();
            state.is_dead
                && state.unread as usize == reads
                && self.unplaced_definer(value).is_none()
        };
        let freed = operands
            .clone()
            .enumerate()
            .filter(is_freed)
            .map(|(_, value)| self.units(value));
        self.function
            .defined_by(inst)
            .map(|value| self.units(value))
            .sum::<i64>()
            - freed.sum::<i64>()
    }

    /// Only trees wait. If shared values did too, one user would drag in all that the others need.
    fn can_wait(&self, position: u32) -> bool {
        let mut operands = self.function.read_by(&self.insts[position as usize]);
        let is_shared = |value: Value| {
            self.unplaced_definer(value).is_some() && self.values[value.index()].unread > 1
        };
        !self.nodes[position as usize].is_anchored
            && self.change(position) > 0
            && !operands.any(is_shared)
    }

    /// Places an instruction, after whatever it needs: the larger trees first.
    fn demand(&mut self, position: u32) {
        self.stack.push(position);
        while let Some(&position) = self.stack.last() {
            let operands = self.function.read_by(&self.insts[position as usize]);
            let waiting = operands.filter_map(|value| self.unplaced_definer(value));
            match waiting
                .min_by_key(|&definer| (Reverse(self.nodes[definer as usize].weight), definer))
            {
                Some(definer) => self.stack.push(definer),
                None => {
                    self.stack.pop();
                    self.place(position);
                }
            }
        }
    }

    /// Places what lowers the pressure. Loads after `reached` may still have stores to wait for.
    fn place_profitable(&mut self, reached: u32) {
        while let Some(position) = self.candidates.pop() {
            let node = self.nodes[position as usize];
            let is_free = !node.is_anchored && (!node.reads_memory || position <= reached);
            if !node.is_placed && node.missing == 0 && is_free && self.change(position) <= 0 {
                self.place(position);
            }
        }
    }

    fn readers(&self, value: Value) -> impl Iterator<Item = u32> {
        let entry = |number: u32| self.readers[number as usize];
        let first = self.values[value.index()].last_reader.map(entry);
        std::iter::successors(first, move |&(_, earlier)| earlier.map(entry))
            .map(|(reader, _)| reader)
    }

    fn place(&mut self, position: u32) {
        if std::mem::replace(&mut self.nodes[position as usize].is_placed, true) {
            return;
        }
        self.order.push(position);
        let inst = &self.insts[position as usize];
        for value in self.function.read_by(inst) {
            self.values[value.index()].unread -= 1;
            let state = self.values[value.index()];
            if state.unread == 0 && state.is_dead {
                self.pressure -= self.units(value);
            } else if state.unread == 1 {
                let last = self
                    .readers(value)
                    .find(|&reader| !self.nodes[reader as usize].is_placed);
                self.candidates.extend(last);
            }
        }
        let mut dead = 0;
        for value in self.function.defined_by(inst) {
            let state = self.values[value.index()];
            self.pressure += self.units(value);
            dead += if state.unread == 0 && state.is_dead {
                self.units(value)
            } else {
                0
            };
            let mut next = state.last_reader;
            while let Some(number) = next {
                let reader;
                (reader, next) = self.readers[number as usize];
                self.nodes[reader as usize].missing -= 1;
                self.candidates.push(reader);
            }
        }
        self.peak = self.peak.max(self.pressure);
        self.pressure -= dead;
    }
}
