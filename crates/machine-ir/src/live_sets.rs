//! Which values are live into and out of each block.
//!
//! Only values that leave their block get a bit, and values whose ranges of blocks are disjoint
//! share one. A set is therefore as wide as the most values that cross any block, however many
//! values there are. One backward sweep that ignores back edges is exact for acyclic code; what
//! is live into a loop header is then added to the blocks that can reach it again.

use smallvec::SmallVec;

use crate::units::Units;
use crate::{BlockId, Class, File, Flow, Function, Loop, Loops, Value};

const WORD_BITS: usize = u64::BITS as usize;
const NO_BIT: u32 = u32::MAX;

/// The blocks in which a value may be live, and its bit within them.
#[derive(Clone, Copy)]
struct Interval {
    first: BlockId,
    last: BlockId,
    bit: u32,
}

/// One set of bits for each block.
#[derive(Default)]
struct Rows {
    words: Vec<u64>,
    width: usize,
}

impl Rows {
    fn new(rows: usize, width: usize) -> Self {
        let words = vec![0; rows * width];
        Self { words, width }
    }

    #[inline]
    fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.width..][..self.width]
    }

    #[inline]
    fn row_mut(&mut self, row: usize) -> &mut [u64] {
        &mut self.words[row * self.width..][..self.width]
    }

    #[inline]
    fn contains(&self, row: usize, bit: u32) -> bool {
        self.words[row * self.width + bit as usize / WORD_BITS] >> (bit as usize % WORD_BITS) & 1
            != 0
    }

    #[inline]
    fn set(&mut self, row: usize, bit: u32, live: bool) {
        let word = &mut self.words[row * self.width + bit as usize / WORD_BITS];
        let shift = bit as usize % WORD_BITS;
        *word = *word & !(1 << shift) | u64::from(live) << shift;
    }
}

#[inline]
fn add_masked(into: &mut [u64], from: &[u64], mask: &[u64]) {
    for ((into, from), mask) in into.iter_mut().zip(from).zip(mask) {
        *into |= from & mask;
    }
}

/// Liveness at block boundaries. It stays valid when instructions move within their blocks.
///
/// A phi's inputs are live out of its predecessors; its result is not live into its block.
pub struct LiveSets {
    loops: [Loops; 2],
    intervals: Vec<Interval>,
    /// For each bit, the values that have it, in order.
    owners: Vec<SmallVec<[Value; 4]>>,
    /// A bit keeps one class, so that pressure is a population count for each class.
    classes: Vec<Class>,
    class_masks: Rows,
    file_masks: Rows,
    live_in: Rows,
    live_out: Rows,
}

/// The definitions and uses that matter between blocks, each list in block order.
#[derive(Default)]
struct Crossings {
    definitions: Vec<Value>,
    uses: Vec<(BlockId, Value)>,
    phi_inputs: Vec<(BlockId, Value)>,
}

impl LiveSets {
    pub fn new<Op>(function: &Function<Op>) -> Self {
        let entry = BlockId::new(0);
        let local = Interval {
            first: entry,
            last: entry,
            bit: NO_BIT,
        };
        let mut sets = Self {
            loops: [Flow::Logical, Flow::Linear].map(|flow| function.loops(flow)),
            intervals: vec![local; function.value_count()],
            owners: Vec::new(),
            classes: Vec::new(),
            class_masks: Rows::default(),
            file_masks: Rows::default(),
            live_in: Rows::default(),
            live_out: Rows::default(),
        };
        let crossings = sets.find_crossings(function);
        sets.assign_bits(function, &crossings);
        sets.propagate(function, &crossings);
        sets
    }

    fn find_crossings<Op>(&mut self, function: &Function<Op>) -> Crossings {
        let mut crossings = Crossings::default();
        crossings.definitions.reserve(function.value_count());
        for block in function.blocks() {
            let mut define = |intervals: &mut [Interval], value: Value| {
                intervals[value.index()].first = block;
                intervals[value.index()].last = block;
                crossings.definitions.push(value);
            };
            for phi in function.phis(block) {
                define(&mut self.intervals, phi.result);
                let preds = function.preds(block, function.flow(phi.result.file()));
                let inputs = preds.iter().zip(function.inputs(phi));
                let values = inputs.filter_map(|(&pred, input)| Some((pred, input.value()?)));
                crossings.phi_inputs.extend(values);
            }
            for inst in function.block_insts(block) {
                for value in function.read_by(inst) {
                    let interval = &mut self.intervals[value.index()];
                    if interval.last != block {
                        interval.last = block;
                        interval.bit = 0;
                        crossings.uses.push((block, value));
                    }
                }
                for value in function.defined_by(inst) {
                    define(&mut self.intervals, value);
                }
            }
        }
        for &(pred, value) in &crossings.phi_inputs {
            let interval = &mut self.intervals[value.index()];
            interval.last = interval.last.max(pred);
            interval.bit = 0;
        }
        let crosses = |value: &Value| self.intervals[value.index()].bit != NO_BIT;
        crossings.definitions.retain(crosses);
        crossings
    }

    fn assign_bits<Op>(&mut self, function: &Function<Op>, crossings: &Crossings) {
        let mut endings = Vec::with_capacity(crossings.definitions.len());
        for &value in &crossings.definitions {
            let interval = &mut self.intervals[value.index()];
            let loops = self.loops[function.flow(value.file()) as usize].around(interval.last);
            if let Some(outermost) = loops.take_while(|l| l.header > interval.first).last() {
                interval.last = outermost.latch;
            }
            endings.push((interval.last, value));
        }
        // Values mostly end in the order in which they start, which a merge sort makes use of.
        endings.sort_by_key(|&(last, _)| last);

        let mut endings = endings.into_iter().peekable();
        let mut spare_bits: Vec<Vec<u32>> = Vec::new();
        let mut bit_classes: Vec<usize> = Vec::new();
        for &value in &crossings.definitions {
            let first = self.intervals[value.index()].first;
            while let Some((_, ended)) = endings.next_if(|&(last, _)| last < first) {
                let bit = self.intervals[ended.index()].bit;
                spare_bits[bit_classes[bit as usize]].push(bit);
            }
            let known = self
                .classes
                .iter()
                .position(|&class| class == value.class());
            let class = known.unwrap_or_else(|| {
                self.classes.push(value.class());
                spare_bits.push(Vec::new());
                self.classes.len() - 1
            });
            let bit = spare_bits[class].pop().unwrap_or_else(|| {
                bit_classes.push(class);
                self.owners.push(SmallVec::new());
                bit_classes.len() as u32 - 1
            });
            self.intervals[value.index()].bit = bit;
            self.owners[bit as usize].push(value);
        }

        let width = bit_classes.len().div_ceil(WORD_BITS);
        self.class_masks = Rows::new(self.classes.len(), width);
        self.file_masks = Rows::new(File::LIMIT, width);
        for (bit, &class) in (0..).zip(&bit_classes) {
            self.class_masks.set(class, bit, true);
            self.file_masks
                .set(self.classes[class].file().index(), bit, true);
        }
    }

    /// The bits of the files that follow `flow`.
    fn flow_mask<Op>(&self, function: &Function<Op>, flow: Flow) -> Vec<u64> {
        let mut mask = vec![0; self.file_masks.width];
        for file in function.files().filter(|&file| function.flow(file) == flow) {
            let bits = self.file_masks.row(file.index());
            add_masked(&mut mask, bits, bits);
        }
        mask
    }

    fn propagate<Op>(&mut self, function: &Function<Op>, crossings: &Crossings) {
        let width = self.class_masks.width;
        let mut live_in = Rows::new(function.block_count(), width);
        let mut live_out = Rows::new(function.block_count(), width);
        let masked = |flow| (flow, self.flow_mask(function, flow));
        let masks: Vec<_> = function.followed_flows().map(masked).collect();
        let interval = |value: Value| self.intervals[value.index()];
        for &(pred, value) in &crossings.phi_inputs {
            live_out.set(pred.index(), interval(value).bit, true);
        }

        let mut uses = crossings.uses.iter().rev().peekable();
        let mut definitions = crossings.definitions.iter().rev().peekable();
        for block in function.blocks().rev() {
            let row = block.index();
            for (flow, mask) in &masks {
                for succ in function
                    .succs(block, *flow)
                    .iter()
                    .filter(|&&succ| succ > block)
                {
                    add_masked(live_out.row_mut(row), live_in.row(succ.index()), mask);
                }
            }
            live_in.row_mut(row).copy_from_slice(live_out.row(row));
            while let Some(&(_, value)) = uses.next_if(|&&(user, _)| user == block) {
                live_in.set(row, interval(value).bit, true);
            }
            while let Some(&value) = definitions.next_if(|&&value| interval(value).first == block) {
                live_in.set(row, interval(value).bit, false);
            }
        }

        let mut through = vec![0; width];
        for (flow, mask) in &masks {
            let loops = self.loops(*flow);
            if loops.all().is_empty() {
                continue;
            }
            let headers = reachable_headers(function, loops, *flow);
            for block in function.blocks() {
                let own = loops.headed_by(block).map(|_| block);
                for header in headers[block.index()].into_iter().chain(own) {
                    through.copy_from_slice(live_in.row(header.index()));
                    add_masked(live_in.row_mut(block.index()), &through, mask);
                    add_masked(live_out.row_mut(block.index()), &through, mask);
                }
            }
        }
        (self.live_in, self.live_out) = (live_in, live_out);
    }

    #[inline]
    pub fn loops(&self, flow: Flow) -> &Loops {
        &self.loops[flow as usize]
    }

    /// The block that defines `value`.
    #[inline]
    pub fn first_block(&self, value: Value) -> BlockId {
        self.intervals[value.index()].first
    }

    /// No later block has `value` live.
    #[inline]
    pub fn last_block(&self, value: Value) -> BlockId {
        self.intervals[value.index()].last
    }

    #[inline]
    fn contains(&self, rows: &Rows, block: BlockId, value: Value) -> bool {
        let Interval { first, last, bit } = self.intervals[value.index()];
        bit != NO_BIT && first <= block && block <= last && rows.contains(block.index(), bit)
    }

    #[inline]
    pub fn is_live_in(&self, block: BlockId, value: Value) -> bool {
        self.contains(&self.live_in, block, value)
    }

    #[inline]
    pub fn is_live_out(&self, block: BlockId, value: Value) -> bool {
        self.contains(&self.live_out, block, value)
    }

    /// The values of `file` that are live out of `pred` but not into its successor `block`.
    #[inline]
    pub fn ending_between(
        &self,
        pred: BlockId,
        block: BlockId,
        file: File,
    ) -> impl Iterator<Item = Value> {
        let rows = self
            .live_out
            .row(pred.index())
            .iter()
            .zip(self.live_in.row(block.index()));
        let words = rows.zip(self.file_masks.row(file.index()));
        self.values(
            pred,
            words.map(|((before, after), mask)| before & !after & mask),
        )
    }

    /// The units of `file` that are live into `block`.
    pub fn units_in(&self, block: BlockId, file: File) -> u32 {
        self.units(self.live_in.row(block.index()))[file]
    }

    /// The units that are live out of `block`.
    pub(crate) fn units_out(&self, block: BlockId) -> Units {
        self.units(self.live_out.row(block.index()))
    }

    fn units(&self, live: &[u64]) -> Units {
        let mut units = Units::NONE;
        for (row, class) in self.classes.iter().enumerate() {
            let words = self.class_masks.row(row).iter().zip(live);
            let count: u32 = words.map(|(mask, live)| (mask & live).count_ones()).sum();
            units[class.file()] += count * class.size();
        }
        units
    }

    /// The values, of all files, that are live out of `block`.
    pub(crate) fn values_out(&self, block: BlockId) -> impl Iterator<Item = Value> {
        self.values(block, self.live_out.row(block.index()).iter().copied())
    }

    fn values(
        &self,
        block: BlockId,
        words: impl Iterator<Item = u64>,
    ) -> impl Iterator<Item = Value> {
        let (mut words, mut word, mut end) = (words, 0u64, 0);
        let bits = std::iter::from_fn(move || {
            while word == 0 {
                word = words.next()?;
                end += WORD_BITS;
            }
            let bit = end - WORD_BITS + word.trailing_zeros() as usize;
            word &= word - 1;
            Some(bit)
        });
        bits.filter_map(move |bit| {
            let owners = &self.owners[bit];
            let started = owners.partition_point(|&value| self.first_block(value) <= block);
            owners[..started].last().copied()
        })
    }
}

/// For each block, the header of the innermost other loop that it can go around again.
/// Unlike a loop's range, this leaves out blocks that only lead to a `break`.
fn reachable_headers<Op>(
    function: &Function<Op>,
    loops: &Loops,
    flow: Flow,
) -> Vec<Option<BlockId>> {
    let preds = |block| function.preds(block, flow).iter().copied();
    let mut headers: Vec<Option<BlockId>> = vec![None; function.block_count()];
    let mut pending = Vec::new();
    for &Loop { header, .. } in loops.all().values().rev() {
        pending.extend(preds(header).filter(|&pred| pred > header));
        while let Some(mut block) = pending.pop() {
            // An inner loop is already done, so its header stands for all of it.
            while let Some(outer) = headers[block.index()] {
                block = outer;
            }
            if block > header {
                headers[block.index()] = Some(header);
                pending.extend(preds(block).filter(|&pred| pred < block));
            }
        }
    }
    headers
}
