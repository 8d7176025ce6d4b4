//! One forward pass over the blocks that assigns, splits and evicts the values of one file.
//!
//! A block starts from the state in which a predecessor ended. A value has at most one register
//! at a time, its *home*, and changing homes renames nothing: where paths meet, each edge gets a
//! parallel copy that turns its state into the merge's. A value that is evicted anywhere is stored
//! once, where it is defined, so its slot is valid wherever it is live.

mod choice;
mod edges;
mod eviction;
mod in_place;
mod phis;
mod registers;
mod shuffle;
mod windows;

use machine_ir::{
    BlockId, File, Flow, Function, InstId, Kind, Liveness, Opcode, Operand, Reg, Value,
};
use smallvec::SmallVec;

use self::choice::Reservations;
use self::registers::{Registers, Snapshot};
use self::shuffle::Leftovers;
use crate::hints::Hints;
use crate::next_use::{NextUse, Uses};
use crate::position::Position;
use crate::slots::{SlotAssigner, Slots};
use crate::transfer::{Copies, Destination, Phase, Point, Source};
use crate::{Budget, Error, Location, RegSet, RegisterFile, Target};

/// Where a value first was, which is where it is stored from.
#[derive(Clone, Copy)]
struct Birth {
    value: Value,
    reg: Reg,
    /// For a special register, an ordinary one that was free to carry the value to its slot.
    carrier: Option<Reg>,
    point: Point,
}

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
    target: &'a mut T,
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
    regs: Registers,
    reservations: Reservations,
    leftovers: Leftovers,
    /// The values that the current parallel copy has taken from their homes, with those homes.
    uprooted: SmallVec<[(Value, Reg); 8]>,
    /// For each block, the state after its phis, and at its end if the entry can reach it.
    entries: Vec<Snapshot>,
    exits: Vec<Option<Snapshot>>,
    web_regs: Vec<Option<Reg>>,
    group_bases: Vec<Option<Reg>>,

    uses: Option<Uses>,
    next_uses: Vec<Option<NextUse>>,
    /// For each value; empty until one is evicted.
    evicted: Vec<bool>,
    loop_pressure: Vec<u32>,
    births: Vec<Birth>,
    slot_operands: Vec<(usize, Value)>,
    copies: Copies,
    touched: RegSet,
}

impl<'a, Op: Opcode, T: Target> Scan<'a, Op, T> {
    pub(crate) fn new(
        function: &'a Function<Op>,
        liveness: &'a Liveness,
        hints: &'a Hints,
        target: &'a mut T,
        locations: &'a mut [Location],
        file: File,
        budget: Budget,
    ) -> Self {
        let model = target.file(file);
        Self {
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
            regs: Registers::new(function.value_count()),
            reservations: Reservations::default(),
            leftovers: Leftovers::default(),
            uprooted: SmallVec::new(),
            entries: vec![Snapshot::default(); function.block_count()],
            exits: vec![None; function.block_count()],
            web_regs: vec![None; function.value_count()],
            group_bases: vec![None; hints.groups.len()],
            uses: None,
            next_uses: Vec::new(),
            evicted: Vec::new(),
            loop_pressure: eviction::loop_pressure(function, liveness, file),
            births: Vec::with_capacity(function.value_count()),
            slot_operands: Vec::new(),
            copies: Copies::default(),
            touched: RegSet::EMPTY,
        }
    }

    pub(crate) fn run(mut self) -> Result<Scanned, Error> {
        let function = self.function;
        for block in function.blocks() {
            self.block = block;
            self.position = Position::start(function, block);
            self.leftovers.clear();
            let is_reachable = self.enter_block();
            for index in function.inst_range(block) {
                let id = InstId::new(index);
                if !self.liveness.names(id, self.file) {
                    continue;
                }
                self.position = Position::of(block, index);
                let inst = function.inst(id);
                let in_file = |result: &Operand| result.class().file() == self.file;
                let avoid = match function.results(inst).iter().any(in_file) {
                    true => self.target.avoid(self.file, id),
                    false => RegSet::EMPTY,
                };
                if self.assign_in_place(inst, avoid).is_none() {
                    self.assign_with_copies(id, avoid)?;
                }
                self.define_results(id);
                self.target
                    .assigned(self.file, id, &self.locations[inst.pool_range()]);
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
        let (inst, pool) = (self.function.inst(id), self.function.pool());
        for entry in inst.operand_range() {
            if self.liveness.dies(entry)
                && let Some(value) = pool[entry].value()
            {
                self.retire(value);
            }
        }
        let point = self.point(id.index() + 1, Phase::Store);
        let first_birth = self.births.len();
        for entry in inst.result_range() {
            let class = pool[entry].class();
            let Some(reg) = self.locations[entry]
                .reg()
                .filter(|_| class.file() == self.file)
            else {
                continue;
            };
            self.overwrite(RegSet::range(reg, class.size()));
            if let Some(value) = pool[entry].value().filter(|_| !self.liveness.dies(entry)) {
                self.regs.occupy(value, reg);
                self.note_birth(value, reg, point);
            }
        }
        for index in first_birth..self.births.len() {
            let Birth { value, reg, .. } = self.births[index];
            if !self.ordinary.contains(reg) {
                let starts = self.spare().starts(value.size(), value.class().align());
                self.births[index].carrier = starts.first();
            }
        }
    }

    #[inline]
    fn note_birth(&mut self, value: Value, reg: Reg, point: Point) {
        let carrier = None;
        self.births.push(Birth {
            value,
            reg,
            carrier,
            point,
        });
        self.note_choice(value, reg);
    }

    #[inline]
    fn overwrite(&mut self, regs: RegSet) {
        self.touched |= regs;
        self.leftovers.overwrite(regs);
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
            let is_spilled =
                |value: Value| self.evicted[value.index()] && hints[value].recipe.is_none();
            slots = SlotAssigner::new(function, self.liveness.sets(), hints, uses)
                .assign(file, is_spilled);
            for birth in self.births.iter().filter(|birth| is_spilled(birth.value)) {
                let (owner, input) = (birth.value, None);
                let to = Destination::SlotOf { owner, input };
                self.copies.add(owner.class(), to, Source::Reg(birth.reg));
                let spare = birth.carrier.map(|reg| RegSet::range(reg, owner.size()));
                self.copies.close(birth.point, spare.unwrap_or_default());
            }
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
