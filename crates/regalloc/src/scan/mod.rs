//! One forward pass over the blocks that assigns, splits and evicts the values of one file.
//!
//! A block starts from the state in which a predecessor ended. A value has at most one register
//! at a time, its *home*, and changing homes renames nothing: where paths meet, each edge gets a
//! parallel copy that turns its state into the merge's. A value that is evicted anywhere is stored
//! once, before all its evictions, so no state needs to say which slots are valid.

mod choice;
mod edges;
mod eviction;
mod in_place;
mod phis;
mod registers;
mod shuffle;
mod stores;
mod windows;

use machine_ir::{
    BlockId, EntityVec, File, Flow, Function, InstId, Kind, Liveness, LoopId, Opcode, Operand, Reg,
    Value,
};
use smallvec::SmallVec;

use self::choice::Reservations;
use self::edges::Entry;
use self::eviction::Prospects;
use self::registers::{Differences, Registers, Snapshot};
use self::shuffle::Leftovers;
use crate::hints::Hints;
use crate::next_use::Uses;
use crate::position::Position;
use crate::slots::{SlotAssigner, Slots};
use crate::transfer::{Copies, Phase, Point, Source};
use crate::{Budget, Error, Location, RegSet, RegisterFile, Target};

/// With fewer units than this to spare, results try not to fragment the rest.
const CROWDING: u32 = 24;

/// What the scan of one file leaves to do.
pub(crate) struct Scanned {
    pub(crate) copies: Copies,
    pub(crate) slots: Slots,
    pub(crate) touched: RegSet,
}

pub(crate) struct Scan<'a, Op, T> {
    function: &'a Function<Op>,
    liveness: &'a Liveness,
    hints: &'a Hints,
    target: &'a T,
    /// For each entry of the pool.
    locations: &'a mut [Location],
    file: File,
    flow: Flow,
    model: RegisterFile,
    ordinary: RegSet,
    spill_above: u32,
    /// The allocatable registers that the budget allows so far.
    usable: RegSet,

    block: BlockId,
    position: Position,
    /// Whether the block's pressure comes close to the budget.
    is_crowded: bool,
    /// If registers are taken in rotation, where the next search starts.
    rotation: Option<Reg>,
    regs: Registers,
    reservations: Reservations,
    leftovers: Leftovers,
    /// The values that the current parallel copy has taken from their homes, with those homes.
    uprooted: SmallVec<[(Value, Reg); 8]>,
    /// For each block that the entry can reach, the state at its end.
    exits: Vec<Option<Snapshot>>,
    loop_entries: Vec<(BlockId, Entry)>,
    differences: Differences,
    /// For each phi's result, the register that it starts in.
    phi_regs: Vec<Option<Reg>>,
    web_regs: Vec<Option<Reg>>,
    group_bases: Vec<Option<Reg>>,

    uses: Option<Uses>,
    prospects: Prospects,
    /// For each value, the first block that evicts it. Empty until one does.
    evicted: Vec<Option<BlockId>>,
    loop_pressure: EntityVec<LoopId, u32>,
    /// What could carry a result from a special register to its slot.
    spare_after: Vec<(InstId, RegSet)>,
    slot_operands: Vec<(usize, Value)>,
    copies: Copies,
    touched: RegSet,
}

impl<'a, Op: Opcode, T: Target> Scan<'a, Op, T> {
    pub(crate) fn new(
        function: &'a Function<Op>,
        liveness: &'a Liveness,
        hints: &'a Hints,
        target: &'a T,
        locations: &'a mut [Location],
        file: File,
        budget: Budget,
    ) -> Self {
        let model = target.file(file);
        Self {
            rotation: target.rotates(file).then_some(Reg(0)),
            function,
            liveness,
            hints,
            target,
            locations,
            file,
            flow: function.flow(file),
            model,
            ordinary: model.ordinary(),
            spill_above: budget.spill_above,
            usable: model.allocatable & RegSet::below(budget.preferred.min(budget.spill_above)),
            block: BlockId::new(0),
            position: Position::default(),
            is_crowded: false,
            regs: Registers::new(function.value_count(), function.block_count()),
            reservations: Reservations::default(),
            leftovers: Leftovers::default(),
            uprooted: SmallVec::new(),
            loop_entries: Vec::new(),
            differences: Differences::default(),
            phi_regs: vec![None; function.value_count()],
            exits: vec![None; function.block_count()],
            web_regs: vec![None; function.value_count()],
            group_bases: vec![None; hints.groups.len()],
            uses: None,
            prospects: Prospects::default(),
            evicted: Vec::new(),
            loop_pressure: eviction::loop_pressure(function, liveness, file),
            spare_after: Vec::new(),
            slot_operands: Vec::new(),
            copies: Copies::default(),
            touched: RegSet::EMPTY,
        }
    }

    pub(crate) fn run(mut self) -> Result<Scanned, Error> {
        let function = self.function;
        for block in function.blocks() {
            let names_file = |index| self.liveness.names(InstId::new(index), self.file);
            let is_in_flow = block.index() == 0 || !function.preds(block, self.flow).is_empty();
            if !is_in_flow && !function.inst_range(block).any(names_file) {
                continue;
            }
            self.block = block;
            self.position = Position::start(function, block);
            self.leftovers.clear();
            self.is_crowded =
                self.liveness.block_pressure(block, self.file) + CROWDING > self.usable.end();
            let is_reachable = self.enter_block();
            for index in function.inst_range(block) {
                let id = InstId::new(index);
                if !self.liveness.names(id, self.file) {
                    continue;
                }
                self.position = Position::of(block, index);
                let inst = function.inst(id);
                if self.assign_in_place(inst).is_none() {
                    self.assign_with_copies(id)?;
                }
                self.define_results(id);
            }
            if is_reachable {
                self.leave_block();
            }
        }
        Ok(self.finish())
    }

    /// Frees the operands that die at `id`, and puts its results where they were assigned.
    #[inline]
    fn define_results(&mut self, id: InstId) {
        let inst = self.function.inst(id);
        for (entry, operand) in inst.operand_range().zip(self.function.operands(inst)) {
            if self.liveness.dies(entry)
                && let Some(value) = operand.value()
            {
                self.retire(value);
            }
        }
        let mut has_special = false;
        for (entry, result) in inst.result_range().zip(self.function.results(inst)) {
            let class = result.class();
            let Some(reg) = self.locations[entry]
                .reg()
                .filter(|_| class.file() == self.file)
            else {
                continue;
            };
            self.touched.insert(reg, class.size());
            self.leftovers.overwrite_range(reg, class.size());
            if let Some(value) = result.value().filter(|_| !self.liveness.dies(entry)) {
                self.regs.occupy(value, reg);
                self.note_choice(value, reg);
                has_special |= !self.ordinary.contains(reg);
            }
        }
        if has_special {
            self.spare_after.push((id, self.spare()));
        }
    }

    /// The registers that hold nothing of use.
    fn spare(&self) -> RegSet {
        self.usable - self.regs.occupied() - self.leftovers.regs()
    }

    fn point(&self, before: usize, phase: Phase) -> Point {
        let (block, before) = (self.block, before as u32);
        Point {
            block,
            before,
            phase,
        }
    }

    /// The instructions of `block` between which this file's copies may go.
    fn copy_range(&self, block: BlockId) -> std::ops::Range<usize> {
        match self.flow {
            Flow::Logical => self.function.body_range(block),
            Flow::Linear => self.function.inst_range(block),
        }
    }

    /// Where to get `value`, which is in `home` or else has been evicted.
    fn source(&self, value: Value, home: Option<Reg>) -> Source {
        match (home, self.hints[value].recipe) {
            (Some(reg), _) => Source::Reg(reg),
            (None, Some(inst)) => Source::Recipe(inst),
            (None, None) => Source::SlotOf(value),
        }
    }

    /// As [`Self::source`] for any operand. An undefined one needs no copy.
    fn operand_source(&self, operand: &Operand, home: Option<Reg>) -> Option<Source> {
        match operand.kind() {
            Kind::Value(value) => Some(self.source(value, home)),
            Kind::Constant(bits) => Some(Source::Constant {
                bits,
                modifiers: operand.modifiers(),
            }),
            Kind::Physical(reg) => Some(Source::Reg(reg)),
            Kind::Undefined => None,
        }
    }

    fn finish(mut self) -> Scanned {
        let mut slots = Slots::default();
        if !self.evicted.is_empty() {
            let (function, file, hints) = (self.function, self.file, self.hints);
            let uses = self.uses.get_or_insert_with(|| Uses::new(function, file));
            let is_spilled = |value: Value| {
                self.evicted[value.index()].is_some() && hints[value].recipe.is_none()
            };
            slots = SlotAssigner::new(function, self.liveness.sets(), hints, uses)
                .assign(file, is_spilled);
            self.add_stores(&slots);
        }
        for &(entry, value) in &self.slot_operands {
            self.locations[entry] = Location::Slot(slots.of(value).unwrap_or(crate::Slot(0)));
        }
        Scanned {
            copies: self.copies,
            slots,
            touched: self.touched,
        }
    }
}
