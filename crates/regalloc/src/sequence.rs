//! Turns a parallel copy into moves, swaps, spills, reloads and constants.
//!
//! A transfer runs once nothing still reads its destination. When none can, the rest form cycles,
//! and one is broken by the cheapest means there is: a swap, a spare register, splitting wide
//! values into pieces that can be swapped, or a slot.

use std::ops::Range;

use machine_ir::{Class, InstId, Reg};

use crate::slots::Slots;
use crate::transfer::{Destination, Source, Transfer};
use crate::{Location, Placement, RegSet, RegisterFile, Slot, Step, Usage};

/// Registers, then slots, in one range of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place(u32);

impl Place {
    fn reg(self) -> Option<Reg> {
        u8::try_from(self.0).ok().map(Reg)
    }

    fn slot(self) -> Slot {
        Slot(self.0 - RegSet::CAPACITY)
    }

    fn units(self, class: Class) -> Range<usize> {
        self.0 as usize..(self.0 + class.size()) as usize
    }
}

impl From<Reg> for Place {
    fn from(reg: Reg) -> Self {
        Self(reg.0.into())
    }
}

impl From<Slot> for Place {
    fn from(slot: Slot) -> Self {
        Self(slot.0 + RegSet::CAPACITY)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Place(Place),
    Constant { bits: u32, modifiers: u16 },
    Recipe(InstId),
}

#[derive(Clone, Copy, Debug)]
struct Pending {
    class: Class,
    to: Place,
    from: Origin,
    is_done: bool,
}

impl Pending {
    fn source(&self) -> Option<Place> {
        match self.from {
            Origin::Place(place) if !self.is_done => Some(place),
            _ => None,
        }
    }

    /// The units that it has yet to read.
    fn units_read(&self) -> Range<usize> {
        self.source().map_or(0..0, |from| from.units(self.class))
    }

    /// The destination and source of a waiting move between registers.
    fn registers(&self) -> Option<(Reg, Reg)> {
        Some((self.to.reg()?, self.source()?.reg()?))
    }
}

pub(crate) struct Sequencer<'a> {
    model: RegisterFile,
    slots: &'a Slots,
    /// Adds the locations of a rematerialized instruction, given its result's.
    place_recipe: &'a mut dyn FnMut(InstId, Location) -> Placement,
    usage: &'a mut Usage,
    pub(crate) steps: Vec<Step>,
    pending: Vec<Pending>,
    ready: Vec<usize>,
    /// For each unit, how many pending transfers read it, and the one that writes it.
    readers: Vec<u32>,
    writers: Vec<Option<u32>>,
    spare: RegSet,
    /// Registers that a pending transfer will overwrite.
    doomed: RegSet,
    /// The end of the slots that this copy has taken for itself.
    slots_end: u32,
}

impl<'a> Sequencer<'a> {
    pub(crate) fn new(
        model: RegisterFile,
        slots: &'a Slots,
        usage: &'a mut Usage,
        place_recipe: &'a mut dyn FnMut(InstId, Location) -> Placement,
    ) -> Self {
        let units = (RegSet::CAPACITY + slots.size) as usize;
        Self {
            model,
            slots,
            place_recipe,
            usage,
            steps: Vec::new(),
            pending: Vec::new(),
            ready: Vec::new(),
            readers: vec![0; units],
            writers: vec![None; units],
            spare: RegSet::EMPTY,
            doomed: RegSet::EMPTY,
            slots_end: 0,
        }
    }

    /// Appends the steps for one parallel copy.
    pub(crate) fn run(&mut self, transfers: &[Transfer], spare: RegSet) {
        (self.spare, self.slots_end) = (spare, self.slots.size);
        self.pending.clear();
        for transfer in transfers {
            if let Some((to, from)) = self.resolve(transfer) {
                self.add(transfer.class, to, from);
            }
        }
        // Stores go first, while the registers that are yet to be filled can carry them.
        let to_slot = |index: &usize| self.pending[*index].to.reg().is_none();
        let all = (0..self.pending.len()).rev();
        self.ready
            .extend(all.clone().filter(|index| !to_slot(index)));
        self.ready.extend(all.filter(to_slot));

        let mut oldest = 0;
        loop {
            while let Some(index) = self.ready.pop() {
                let next = self.pending[index];
                if !next.is_done && self.is_unread(next.to, next.class) {
                    self.emit(next.class, next.to, next.from);
                    self.finish(index);
                }
            }
            let waiting = self.pending[oldest..]
                .iter()
                .position(|p| p.source().is_some());
            let Some(waiting) = waiting else {
                return;
            };
            oldest += waiting;
            self.break_cycle(oldest);
        }
    }

    fn resolve(&self, transfer: &Transfer) -> Option<(Place, Origin)> {
        let to = match transfer.to {
            Destination::Reg(reg) => reg.into(),
            Destination::SlotOf { owner, input } => {
                let slot = self.slots.of(owner)?;
                let is_stored = input.is_some_and(|input| self.slots.of(input) == Some(slot));
                (!is_stored).then_some(slot)?.into()
            }
        };
        let from = match transfer.from {
            Source::Reg(reg) => Origin::Place(reg.into()),
            Source::SlotOf(value) => Origin::Place(self.slots.of(value)?.into()),
            Source::Constant { bits, modifiers } => Origin::Constant { bits, modifiers },
            Source::Recipe(inst) => Origin::Recipe(inst),
        };
        (from != Origin::Place(to)).then_some((to, from))
    }

    fn add(&mut self, class: Class, to: Place, from: Origin) {
        self.writers[to.units(class)].fill(Some(self.pending.len() as u32));
        if let Some(reg) = to.reg() {
            self.doomed |= RegSet::range(reg, class.size());
        }
        self.pending.push(Pending {
            class,
            to,
            from,
            is_done: false,
        });
        self.start_reading(self.pending.len() - 1);
    }

    fn start_reading(&mut self, index: usize) {
        for unit in self.pending[index].units_read() {
            self.readers[unit] += 1;
        }
    }

    fn stop_reading(&mut self, index: usize) {
        for unit in self.pending[index].units_read() {
            self.readers[unit] -= 1;
            if self.readers[unit] == 0 {
                self.ready
                    .extend(self.writers[unit].map(|writer| writer as usize));
            }
        }
    }

    fn finish(&mut self, index: usize) {
        let Pending { class, to, .. } = self.pending[index];
        self.writers[to.units(class)].fill(None);
        if let Some(reg) = to.reg() {
            self.doomed -= RegSet::range(reg, class.size());
        }
        self.stop_reading(index);
        self.pending[index].is_done = true;
    }

    fn redirect(&mut self, index: usize, from: Place) {
        self.stop_reading(index);
        self.pending[index].from = Origin::Place(from);
        self.start_reading(index);
        if self.pending[index].to == from {
            self.finish(index);
        }
    }

    fn is_unread(&self, place: Place, class: Class) -> bool {
        self.readers[place.units(class)]
            .iter()
            .all(|&count| count == 0)
    }

    fn is_ordinary(&self, reg: Reg) -> bool {
        self.model.ordinary().contains(reg)
    }

    fn unread_among(&self, regs: RegSet, class: Class) -> Option<Reg> {
        let starts = (regs & self.model.allocatable).starts(class.size(), class.align());
        starts.iter().find(|&reg| self.is_unread(reg.into(), class))
    }

    fn new_slot(&mut self, class: Class) -> Slot {
        let slot = Slots::append(&mut self.slots_end, class);
        self.usage.slots = self.usage.slots.max(self.slots_end);
        let units = (RegSet::CAPACITY + self.usage.slots) as usize;
        self.readers.resize(units, 0);
        self.writers.resize(units, None);
        slot
    }

    fn break_cycle(&mut self, index: usize) {
        if self.try_swap(index) {
            return;
        }
        let Pending {
            class, to, from, ..
        } = self.pending[index];
        let shelter: Place = match self.unread_among(self.spare, class) {
            Some(reg) => reg.into(),
            None if self.split_wide_moves() => return,
            None => self.new_slot(class).into(),
        };
        self.emit(class, shelter, from);
        // It waits at the back, so that each round breaks a different transfer.
        self.finish(index);
        self.add(class, to, Origin::Place(shelter));
        self.ready.push(self.pending.len() - 1);
    }

    /// Swaps a move's two ends, if its source is to be overwritten and no transfer straddles them.
    fn try_swap(&mut self, index: usize) -> bool {
        let class = self.pending[index].class;
        let Some((a, b)) = self.pending[index].registers() else {
            return false;
        };
        let [in_a, in_b] = [a, b].map(|reg| RegSet::range(reg, class.size()));
        let can_swap = self.model.can_swap && self.is_ordinary(a) && self.is_ordinary(b);
        if !can_swap || in_a.intersects(in_b) || !self.doomed.covers(in_b) {
            return false;
        }
        let mut redirects = Vec::new();
        for (reader, pending) in self.pending.iter().enumerate() {
            let Some(from) = pending.source().and_then(Place::reg) else {
                continue;
            };
            let read = RegSet::range(from, pending.class.size());
            let moved = match (in_a.covers(read), in_b.covers(read)) {
                (true, _) => Reg(b.0 + (from.0 - a.0)),
                (_, true) => Reg(a.0 + (from.0 - b.0)),
                _ if read.intersects(in_a | in_b) => return false,
                _ => continue,
            };
            if !moved.is_aligned(pending.class.align()) {
                return false;
            }
            redirects.push((reader, moved));
        }
        self.steps.push(Step::Swap { class, a, b });
        self.usage.copies += 1;
        for (reader, moved) in redirects {
            self.redirect(reader, moved.into());
        }
        true
    }

    fn split_wide_moves(&mut self) -> bool {
        let before = self.pending.len();
        for index in 0..before {
            let class = self.pending[index].class;
            let (size, align) = (class.size(), class.align());
            let Some((to, from)) = self.pending[index].registers().filter(|_| size > 1) else {
                continue;
            };
            let piece = if size > align && size % align == 0 {
                align
            } else {
                1
            };
            self.finish(index);
            for offset in (0..size).step_by(piece as usize) {
                let from = Origin::Place(from.plus(offset).into());
                self.add(
                    Class::new(class.file(), piece, piece),
                    to.plus(offset).into(),
                    from,
                );
                self.ready.push(self.pending.len() - 1);
            }
        }
        self.pending.len() > before
    }

    fn emit(&mut self, class: Class, to: Place, from: Origin) {
        let from_reg = match from {
            Origin::Place(place) => place.reg(),
            _ => None,
        };
        let step = match (to.reg(), from_reg, from) {
            (Some(to), Some(from), _) => {
                self.usage.copies += 1;
                Step::Move { class, to, from }
            }
            (Some(to), _, Origin::Constant { bits, modifiers }) => Step::Constant {
                class,
                to,
                bits,
                modifiers,
            },
            (Some(to), _, Origin::Recipe(inst)) if self.is_ordinary(to) => {
                Step::Inst((self.place_recipe)(inst, Location::Reg(to)))
            }
            (Some(to), _, Origin::Place(from)) if self.is_ordinary(to) => {
                self.usage.reloads += 1;
                Step::Reload {
                    class,
                    to,
                    from: from.slot(),
                }
            }
            (None, Some(from), _) if self.is_ordinary(from) => {
                self.usage.spills += 1;
                Step::Spill {
                    class,
                    to: to.slot(),
                    from,
                }
            }
            _ => return self.emit_through_register(class, to, from),
        };
        if let Some(reg) = to.reg() {
            self.usage.touched |= RegSet::range(reg, class.size());
        }
        self.steps.push(step);
    }

    /// For two ends that no one step connects. With no register to spare, one is borrowed.
    fn emit_through_register(&mut self, class: Class, to: Place, from: Origin) {
        let spare = self.unread_among(self.spare | self.doomed, class);
        let lowest = || {
            self.model
                .allocatable
                .starts(class.size(), class.align())
                .first()
        };
        let carrier: Place = spare.or_else(lowest).expect("a class fits its file").into();
        let slots_end = self.slots_end;
        let saved: Option<Place> = spare.is_none().then(|| self.new_slot(class).into());
        if let Some(saved) = saved {
            self.emit(class, saved, Origin::Place(carrier));
        }
        self.emit(class, carrier, from);
        self.emit(class, to, Origin::Place(carrier));
        if let Some(saved) = saved {
            self.emit(class, carrier, Origin::Place(saved));
        }
        self.slots_end = slots_end;
    }
}
