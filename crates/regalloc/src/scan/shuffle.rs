//! Prepares an instruction that needs reloads, copies or evictions, with one parallel copy.

use machine_ir::{Constraint, Inst, InstId, Kind, Opcode, Operand, Reg, Value};
use smallvec::SmallVec;

use super::Scan;
use super::eviction::Values;
use super::windows::{Situation, Windows};
use crate::transfer::{Destination, Phase, Source};
use crate::{Error, Location, RegSet, Slot, Target};

/// An operand that may be read from its slot is loaded only if it is used again this soon.
const REUSE_DISTANCE: u64 = 8;

/// Copies made for earlier operands of this block that nothing has overwritten yet. They save
/// setting a flag again from the same value, or loading the same constant into a group.
#[derive(Default)]
pub(super) struct Leftovers {
    copies: SmallVec<[(Operand, Reg); Self::LIMIT]>,
    regs: RegSet,
}

impl Leftovers {
    const LIMIT: usize = 8;

    #[inline]
    pub(super) fn regs(&self) -> RegSet {
        self.regs
    }

    pub(super) fn clear(&mut self) {
        self.copies.clear();
        self.regs = RegSet::EMPTY;
    }

    #[inline]
    pub(super) fn overwrite_range(&mut self, first: Reg, size: u32) {
        if !self.copies.is_empty() {
            self.overwrite(RegSet::range(first, size));
        }
    }

    #[inline]
    pub(super) fn overwrite(&mut self, regs: RegSet) {
        if self.regs.intersects(regs) {
            self.forget(regs);
        }
    }

    fn forget(&mut self, regs: RegSet) {
        self.copies.retain(|(operand, reg)| {
            let extent = RegSet::range(*reg, operand.class().size());
            let is_lost = extent.intersects(regs);
            if is_lost {
                self.regs -= extent;
            }
            !is_lost
        });
    }

    fn add(&mut self, operand: Operand, reg: Reg) {
        let extent = RegSet::range(reg, operand.class().size());
        self.overwrite(extent);
        if self.copies.len() == Self::LIMIT {
            self.forget(RegSet::range(self.copies[0].1, 1));
        }
        self.copies.push((operand, reg));
        self.regs |= extent;
    }

    pub(super) fn find(&self, wanted: &Operand) -> impl Iterator<Item = Reg> {
        let is_same = move |held: &Operand| {
            held.kind() == wanted.kind()
                && held.class() == wanted.class()
                && (held.value().is_some() || held.modifiers() == wanted.modifiers())
        };
        self.copies
            .iter()
            .filter(move |(held, _)| is_same(held))
            .map(|&(_, reg)| reg)
    }

    pub(super) fn holds(&self, wanted: &Operand, reg: Reg) -> bool {
        self.find(wanted).any(|held| held == reg)
    }
}

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    pub(super) fn assign_with_copies(&mut self, id: InstId) -> Result<(), Error> {
        let (inst, pool) = (self.function.inst(id), self.function.pool());
        let from_slot = self.choose_slot_operand(inst);
        let (mut operands, mut leaving) = (Values::new(), Values::new());
        for entry in inst
            .operand_range()
            .filter(|&entry| pool[entry].class().file() == self.file)
        {
            match pool[entry].kind() {
                Kind::Physical(reg) => self.locations[entry] = Location::Reg(reg),
                Kind::Value(value) if Some(entry) != from_slot && !operands.contains(&value) => {
                    operands.push(value);
                    leaving.extend(self.liveness.dies(entry).then_some(value));
                }
                _ => {}
            }
        }

        self.uprooted.clear();
        self.make_room(inst, &operands, &mut leaving);
        let requests = self.requests(inst, from_slot);
        let situation = Situation {
            inst,
            leaving: &leaving,
        };
        let windows = loop {
            let cheapest = self.choose_windows(&situation, &requests, false);
            if let Some(windows) =
                cheapest.or_else(|| self.choose_windows(&situation, &requests, true))
            {
                break windows;
            }
            if !self.grow(RegSet::CAPACITY) {
                return Err(Error::TooFewRegisters {
                    file: self.file.0,
                    inst: id.index(),
                });
            }
        };
        let source = |&(entry, _): &(usize, Reg)| {
            let home = pool[entry].value().and_then(|value| self.regs.home(value));
            self.operand_source(&pool[entry], home)
        };
        let sources: SmallVec<[_; 8]> = windows.operands.iter().map(source).collect();
        self.clear_windows(&windows, &operands, &leaving);
        self.copy_into(&windows, &sources, id);
        Ok(())
    }

    /// The entry of the operand, if any, that the instruction will read from memory.
    fn choose_slot_operand(&mut self, inst: &Inst<Op>) -> Option<usize> {
        let pool = self.function.pool();
        let operands = inst.operand_range();
        if self.evicted.is_empty()
            || self.locations[operands.clone()]
                .iter()
                .any(|l| matches!(l, Location::Slot(_)))
        {
            return None;
        }
        let is_tied = |entry: usize| {
            let tie = Constraint::Tied((entry - operands.start) as u8);
            self.function
                .results(inst)
                .iter()
                .any(|result| result.constraint() == tie)
        };
        let is_read_once = |value: Value| {
            pool[operands.clone()]
                .iter()
                .filter(|other| other.value() == Some(value))
                .count()
                == 1
        };
        let candidates: SmallVec<[(usize, Value); 2]> = (operands.clone())
            .filter(|&entry| pool[entry].allows_slot() && !is_tied(entry))
            .filter_map(|entry| Some((entry, pool[entry].value()?)))
            .filter(|&(_, value)| value.file() == self.file && self.regs.home(value).is_none())
            .filter(|&(_, value)| self.hints[value].recipe.is_none() && is_read_once(value))
            .collect();
        let after = self.position.next();
        let rated = candidates
            .into_iter()
            .map(|(entry, value)| match self.liveness.dies(entry) {
                true => (u64::MAX, entry, value),
                false => (self.distance(value, after), entry, value),
            });
        let (distance, entry, value) = rated.max()?;
        if distance < REUSE_DISTANCE && !self.regs.occupied().covers(self.usable) {
            return None;
        }
        self.locations[entry] = Location::Slot(Slot(0));
        self.slot_operands.push((entry, value));
        Some(entry)
    }

    /// Grows the budget or evicts until the instruction fits, going by counts alone.
    fn make_room(&mut self, inst: &Inst<Op>, operands: &[Value], leaving: &mut Values) {
        let pool = self.function.pool();
        let takes_room = |entry: &&Operand| {
            let is_outside =
                matches!(entry.constraint(), Constraint::Fixed(reg) if !self.usable.contains(reg));
            entry.is_allocated() && entry.class().file() == self.file && !is_outside
        };
        let units = |entries: &[Operand], counts: &dyn Fn(&Operand) -> bool| -> u32 {
            let counted = entries
                .iter()
                .filter(takes_room)
                .filter(|entry| counts(entry));
            counted.map(|entry| entry.class().size()).sum()
        };
        let (results, sources) = (&pool[inst.result_range()], &pool[inst.operand_range()]);
        let written = units(results, &|_| true);
        let temporary =
            units(results, &Operand::is_exclusive) + units(sources, &|o| o.value().is_none());
        let absent = operands
            .iter()
            .filter(|&&value| self.regs.home(value).is_none());
        let loaded: u32 = absent.map(|value| value.size()).sum();

        let after = self.position.next();
        loop {
            let free = (self.usable - self.regs.occupied()).len();
            let freed = leaving.iter().map(|&value| match self.regs.home(value) {
                Some(reg) if !self.usable.contains(reg) => 0,
                _ => value.size(),
            });
            let can_read = free >= loaded + temporary;
            let can_write = free + freed.sum::<u32>() >= loaded + written;
            if can_read && can_write {
                return;
            }
            if self.grow(self.spill_above) {
                continue;
            }
            let bystanders = operands
                .iter()
                .fold(self.usable, |regs, &value| regs - self.regs.extent(value));
            let staying = operands
                .iter()
                .filter(|value| can_read && !leaving.contains(value));
            match self.victim(bystanders, &staying.copied().collect::<Values>(), after) {
                Some(victim) if operands.contains(&victim) => {
                    self.mark_evicted(victim);
                    leaving.push(victim);
                }
                Some(victim) => self.evict(victim),
                None => return,
            }
        }
    }

    /// Gives each value that outlives the instruction a home that the instruction leaves intact.
    fn clear_windows(&mut self, windows: &Windows, operands: &[Value], leaving: &[Value]) {
        let pool = self.function.pool();
        let mut affected = Values::from(operands);
        for unit in (windows.all() & self.regs.occupied()).iter() {
            affected.extend(
                self.regs
                    .occupant(unit)
                    .filter(|value| !affected.contains(value)),
            );
        }

        let mut moves = SmallVec::<[(Value, Reg); 8]>::new();
        let mut homeless = Vec::new();
        for value in affected {
            if leaving.contains(&value) {
                self.retire(value);
                continue;
            }
            let own = windows
                .operands
                .iter()
                .filter(|&&(entry, _)| pool[entry].value() == Some(value));
            let survives = |reg: &Reg| {
                !windows
                    .written
                    .intersects(RegSet::range(*reg, value.size()))
            };
            let own = own.map(|&(_, reg)| reg).filter(survives);
            let new_home = own.clone().find(|&reg| self.ordinary.contains(reg));
            let can_stay = self.regs.home(value).is_some_and(|home| {
                let is_undisturbed = !self.regs.extent(value).intersects(windows.all());
                let wants_out = !self.ordinary.contains(home) && new_home.is_some();
                (is_undisturbed || own.clone().any(|reg| reg == home)) && !wants_out
            });
            if can_stay {
                continue;
            }
            let was_absent = self.regs.home(value).is_none();
            self.uproot(value);
            match new_home {
                Some(reg) => moves.push((value, reg)),
                None if was_absent => {}
                None => homeless.push(value),
            }
        }
        for (value, reg) in moves {
            self.regs.occupy(value, reg);
        }
        self.settle(homeless, windows.all(), self.position.next());
    }

    /// Records the parallel copy that fills the windows and moves the displaced values.
    fn copy_into(&mut self, windows: &Windows, sources: &[Option<Source>], id: InstId) {
        let pool = self.function.pool();
        let mut filled = RegSet::EMPTY;
        for (&(entry, reg), &source) in windows.operands.iter().zip(sources) {
            let operand = &pool[entry];
            let Some(source) = source else {
                continue;
            };
            if source != Source::Reg(reg) && !self.leftovers.holds(operand, reg) {
                self.copies
                    .add(operand.class(), Destination::Reg(reg), source);
                filled |= RegSet::range(reg, operand.class().size());
            }
        }
        for &(value, from) in &self.uprooted {
            if let Some(to) = self
                .regs
                .home(value)
                .filter(|&to| to != from && !windows.all().contains(to))
            {
                self.copies
                    .add(value.class(), Destination::Reg(to), Source::Reg(from));
                filled |= RegSet::range(to, value.size());
            }
        }
        self.touched |= windows.all();
        self.touched |= filled;
        self.leftovers.overwrite(filled | self.regs.occupied());
        let point = self.point(id.index(), Phase::Prepare);
        self.copies.close(point, self.spare() - windows.all());

        for &(entry, reg) in &windows.operands {
            let is_reusable = match pool[entry].kind() {
                Kind::Value(_) => !self.liveness.dies(entry),
                kind => kind != Kind::Undefined,
            };
            if is_reusable && !self.regs.occupied().contains(reg) {
                self.leftovers.add(pool[entry], reg);
            }
        }
        for &(value, reg) in &self.uprooted {
            let vacated = RegSet::range(reg, value.size());
            if !self.ordinary.contains(reg) && !vacated.intersects(windows.all()) {
                self.leftovers.add(value.operand(), reg);
            }
        }
        self.leftovers.overwrite(windows.written);
    }
}
