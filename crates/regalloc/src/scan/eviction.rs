//! Makes room: by growing the budget, by moving smaller values aside, or by evicting the value
//! whose next use is furthest away.

use machine_ir::{EntityVec, File, Function, Liveness, LoopId, Opcode, Reg, Value};
use smallvec::SmallVec;

use super::Scan;
use crate::next_use::{NextUse, Uses};
use crate::position::Position;
use crate::{RegSet, Target};

pub(super) type Values = SmallVec<[Value; 8]>;

/// How good a victim a value is.
#[derive(Clone, Copy)]
struct Prospect {
    value: Value,
    next_use: NextUse,
    /// Multiplies the distance of a value that is cheap to evict: it needs no store, or it is on
    /// its way to a phi in memory, or it can be made again.
    stretch: u8,
}

/// What the last search for a victim learned, most of which the next can use.
#[derive(Default)]
pub(super) struct Prospects {
    by_reg: Vec<Option<Prospect>>,
    seen_from: Option<LoopId>,
}

/// The highest pressure in each loop of the flow that `file` follows.
pub(super) fn loop_pressure<Op>(
    function: &Function<Op>,
    liveness: &Liveness,
    file: File,
) -> EntityVec<LoopId, u32> {
    let loops = liveness.sets().loops(function.flow(file));
    let mut peaks = EntityVec::filled(0, loops.all().len());
    for block in function.blocks() {
        if let Some(id) = loops.innermost(block) {
            peaks[id] = liveness.block_pressure(block, file).max(peaks[id]);
        }
    }
    for (inner, around) in loops.all().iter().rev() {
        if let Some(parent) = around.parent {
            peaks[parent] = peaks[parent].max(peaks[inner]);
        }
    }
    peaks
}

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    /// Adds one register to the budget, if there is one below `limit`.
    pub(super) fn grow(&mut self, limit: u32) -> bool {
        let beyond = (self.model.allocatable - self.usable) & RegSet::below(limit);
        beyond
            .first()
            .inspect(|&reg| self.usable.insert(reg, 1))
            .is_some()
    }

    /// How many units can be in registers before something must be spilled.
    pub(super) fn capacity(&self) -> u32 {
        (self.usable | (self.model.allocatable & RegSet::below(self.spill_above))).len()
    }

    fn next_use(&mut self, value: Value, from: Position) -> NextUse {
        let (function, file) = (self.function, self.file);
        let uses = self.uses.get_or_insert_with(|| Uses::new(function, file));
        uses.next(function, self.liveness.sets(), value, self.block, from)
    }

    /// How far it is from `from`, in the current block, to the next use of `value`.
    pub(super) fn distance(&mut self, value: Value, from: Position) -> u64 {
        self.next_use(value, from)
            .horizon
            .saturating_sub(from.0.into())
    }

    fn prospect(&mut self, value: Value, from: Position) -> Prospect {
        let sets = self.liveness.sets();
        let around = sets.loops(self.flow).around(self.block).next();
        let is_invariant = around.is_some_and(|around| sets.first_block(value) < around.header);
        let web = self.hints[value].web as usize;
        let feeds_memory = web != value.index()
            && self.evicted.get(web).is_some_and(Option::is_some)
            && self.phi_regs[web].is_none();
        let stretch = match self.hints[value].recipe {
            Some(_) => 4,
            None if feeds_memory => 4,
            None if is_invariant || self.was_evicted(value) => 2,
            None => 1,
        };
        Prospect {
            value,
            next_use: self.next_use(value, from),
            stretch,
        }
    }

    /// The best value to evict of those that start in `regs`, and of `others`.
    pub(super) fn victim(
        &mut self,
        regs: RegSet,
        others: &[Value],
        from: Position,
    ) -> Option<Value> {
        let innermost = self.liveness.sets().loops(self.flow).innermost(self.block);
        if std::mem::replace(&mut self.prospects.seen_from, innermost) != innermost {
            self.prospects.by_reg.clear();
        }
        self.prospects
            .by_reg
            .resize(self.usable.end() as usize, None);

        let regs = regs & self.usable;
        let mut best = (0, None);
        let mut consider = |prospect: &Prospect| {
            let distance = prospect.next_use.horizon.saturating_sub(from.0.into());
            let expendability = (distance + 1) * u64::from(prospect.stretch);
            if expendability > best.0 {
                best = (expendability, Some(prospect.value));
            }
        };
        let mut outdated = Values::new();
        let units = std::iter::zip(self.regs.starts(), &self.prospects.by_reg).enumerate();
        for (_, (&value, known)) in units.filter(|&(unit, _)| regs.contains(Reg(unit as u8))) {
            match known {
                Some(known) if Some(known.value) == value && from <= known.next_use.valid_to => {
                    consider(known)
                }
                _ => outdated.extend(value),
            }
        }
        for &value in outdated.iter().chain(others) {
            let prospect = self.prospect(value, from);
            consider(&prospect);
            if let Some(known) = self
                .regs
                .home(value)
                .and_then(|reg| self.prospects.by_reg.get_mut(reg.index()))
            {
                *known = Some(prospect);
            }
        }
        best.1
    }

    /// The values that start in `regs`.
    pub(super) fn residents(&self, regs: RegSet) -> Vec<Value> {
        self.regs.values_in(regs).collect()
    }

    pub(super) fn was_evicted(&self, value: Value) -> bool {
        self.evicted.get(value.index()).is_some_and(Option::is_some)
    }

    /// Makes sure that `value` can be had from somewhere other than a register.
    pub(super) fn mark_evicted(&mut self, value: Value) {
        self.evicted.resize(self.function.value_count(), None);
        self.evicted[value.index()].get_or_insert(self.block);
    }

    pub(super) fn evict(&mut self, value: Value) {
        self.mark_evicted(value);
        self.uproot(value);
    }

    /// Takes `value` from its home, remembering where the parallel copy can still read it.
    pub(super) fn uproot(&mut self, value: Value) {
        if let Some(reg) = self.regs.release(value)
            && self.uprooted.iter().all(|&(other, _)| other != value)
        {
            self.uprooted.push((value, reg));
        }
    }

    /// Finds homes outside `blocked` for `homeless`, or evicts them or others.
    pub(super) fn settle(&mut self, mut homeless: Vec<Value>, blocked: RegSet, from: Position) {
        homeless.reverse();
        homeless.sort_by_key(|value| value.size());
        while let Some(value) = homeless.pop() {
            loop {
                let free = self.usable - self.regs.occupied() - blocked;
                if let Some(reg) = self.choose_for_value(value, free) {
                    break self.regs.occupy(value, reg);
                }
                if free.len() >= value.size()
                    && let Some(reg) = self.among_smaller(value, blocked)
                {
                    for smaller in self.residents(RegSet::range(reg, value.size())) {
                        self.uproot(smaller);
                        let place =
                            homeless.partition_point(|other| other.size() <= smaller.size());
                        homeless.insert(place, smaller);
                    }
                    break self.regs.occupy(value, reg);
                }
                if self.grow(self.spill_above) {
                    continue;
                }
                let victim = self.victim(!blocked, &[value], from).unwrap_or(value);
                self.evict(victim);
                if victim == value {
                    break;
                }
            }
        }
    }

    /// The place for `value` that displaces the fewest units, all of whole and smaller values.
    fn among_smaller(&self, value: Value, blocked: RegSet) -> Option<Reg> {
        let starts = (self.usable - blocked).starts(value.size(), value.class().align());
        let cost = |start: Reg| {
            let window = RegSet::range(start, value.size());
            let in_the_way = window & self.regs.occupied();
            let mut occupants = in_the_way.iter().filter_map(|reg| self.regs.occupant(reg));
            let can_move = |other: Value| {
                other.size() < value.size() && window.covers(self.regs.extent(other))
            };
            occupants.all(can_move).then(|| (in_the_way.len(), start))
        };
        starts.iter().filter_map(cost).min().map(|(_, start)| start)
    }
}
