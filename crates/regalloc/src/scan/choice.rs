//! Picks among free registers so that later copies are not needed.

use machine_ir::{Class, Constraint, Inst, Opcode, Reg, Value};

use super::Scan;
use crate::group::Group;
use crate::hints::Membership;
use crate::position::Position;
use crate::{RegSet, Target};

/// How many more units than a block needs its rotation spans.
const ROTATION_SLACK: u32 = 16;

/// Free registers that a later definition is counting on. Others take them last.
pub(super) struct Reservations {
    regs: RegSet,
    wanted_at: [Position; RegSet::CAPACITY as usize],
}

impl Default for Reservations {
    fn default() -> Self {
        Self {
            regs: RegSet::EMPTY,
            wanted_at: [Position::NEVER; _],
        }
    }
}

impl Reservations {
    pub(super) fn regs(&self) -> RegSet {
        self.regs
    }

    fn add(&mut self, first: Reg, size: u32, wanted_at: Position) {
        self.regs.insert(first, size);
        self.wanted_at[first.index()..][..size as usize].fill(wanted_at);
    }

    fn expire(&mut self, now: Position) {
        for reg in self.regs.iter() {
            if self.wanted_at[reg.index()] < now {
                self.regs.remove(reg, 1);
            }
        }
    }

    /// When the first of `size` units from `first` on is wanted.
    fn deadline(&self, first: Reg, size: u32) -> Position {
        let reserved = RegSet::range(first, size) & self.regs;
        let deadlines = reserved.iter().map(|reg| self.wanted_at[reg.index()]);
        deadlines.min().unwrap_or(Position::NEVER)
    }
}

/// The start of `size` units, aligned to `align`, in which `member` lies `offset` units in.
pub(super) fn base_of(member: Reg, offset: u32, size: u32, align: u32) -> Option<Reg> {
    let base = u32::from(member.0).checked_sub(offset)?;
    (base + size <= RegSet::CAPACITY && Reg(base as u8).is_aligned(align))
        .then_some(Reg(base as u8))
}

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    /// Any `size` units of `available` within the budget.
    #[inline]
    pub(super) fn pick(
        &mut self,
        available: RegSet,
        size: u32,
        align: u32,
        avoid: RegSet,
    ) -> Option<Reg> {
        let available = available & self.usable;
        let unwanted = available - self.reservations.regs - self.leftovers.regs() - avoid;
        if size == 1
            && let Some(reg) = self.next_in_rotation(unwanted)
        {
            return Some(reg);
        }
        (unwanted.starts(size, align).first()).or_else(|| self.pick_wanted(available, size, align))
    }

    /// The rotation spans only a little more than the block needs, so wide values still find room.
    #[inline]
    fn next_in_rotation(&mut self, regs: RegSet) -> Option<Reg> {
        let start = self.rotation?;
        let regs = regs
            & RegSet::below(self.liveness.block_pressure(self.block, self.file) + ROTATION_SLACK);
        let reg = (regs - RegSet::below(start.0.into()))
            .first()
            .or(regs.first())?;
        self.rotation = Some(Reg(reg.0.wrapping_add(1)));
        Some(reg)
    }

    fn pick_wanted(&mut self, available: RegSet, size: u32, align: u32) -> Option<Reg> {
        let starts = available.starts(size, align);
        let first = starts.first()?;
        if starts == RegSet::range(first, 1) {
            return Some(first);
        }
        self.reservations.expire(self.position);
        let unreserved = (available - self.reservations.regs).starts(size, align);
        let deadline = |&reg: &Reg| self.reservations.deadline(reg, size);
        unreserved
            .first()
            .or_else(|| starts.iter().max_by_key(deadline))
    }

    /// Registers among `available` for a group of results that is neither fixed nor tied.
    #[inline]
    pub(super) fn choose_for_results(
        &mut self,
        inst: &Inst<Op>,
        group: Group,
        available: RegSet,
        avoid: RegSet,
    ) -> Option<Reg> {
        let pool = self.function.pool();
        let allowed = available & (self.usable | self.model.on_request);
        let fits = |base: Reg, among: RegSet| {
            base.is_aligned(group.align) && among.contains_all(base, group.size)
        };
        let preferred = match pool[group.first].constraint() {
            Constraint::Prefer(reg) => {
                Some(reg).filter(|&reg| fits(reg, allowed | (available - self.ordinary)))
            }
            Constraint::PreferTied(operand) => {
                let tied = self.locations[inst.operand_range().start + usize::from(operand)];
                tied.reg().filter(|&reg| fits(reg, allowed))
            }
            _ => None,
        };
        for (entry, offset) in group.members(pool) {
            if let Some(value) = pool[entry].value()
                && self.has_affinity(value)
                && let Some(reg) = self.affinity(value, allowed)
                && let Some(base) = base_of(reg, offset, group.size, group.align)
                && fits(base, allowed)
            {
                return Some(base);
            }
        }
        let kept = self.kept_for_wide(allowed, group.size);
        let preferred = preferred.filter(|&reg| !kept.contains(reg));
        let avoid = avoid | kept;
        let head = pool[group.first].value();
        head.and_then(|value| {
            self.plan_group(value, group.size, group.align, allowed, preferred, avoid)
        })
        .or(preferred)
        .or_else(|| self.pick(available, group.size, group.align, avoid))
    }

    /// In a crowded block, a place among `available` that narrower results should leave in one
    /// piece for the next wide ones.
    #[inline]
    fn kept_for_wide(&self, available: RegSet, size: u32) -> RegSet {
        let inst = self.position.0 as usize - self.block.index();
        let is_wider = |class: &Class| class.file() == self.file && class.size() > size;
        let Some(wide) =
            self.hints.next_wide[inst].filter(|class| self.is_crowded && is_wider(class))
        else {
            return RegSet::EMPTY;
        };
        let starts = (available & self.usable).starts(wide.size(), wide.align());
        starts.end().checked_sub(1).map_or(RegSet::EMPTY, |last| {
            RegSet::range(Reg(last as u8), wide.size())
        })
    }

    /// Registers among `available` for a value that no instruction constrains here.
    pub(super) fn choose_for_value(&mut self, value: Value, available: RegSet) -> Option<Reg> {
        let (size, align) = (value.size(), value.class().align());
        let allowed = available & self.usable;
        (self.affinity(value, allowed))
            .or_else(|| self.plan_group(value, size, align, allowed, None, RegSet::EMPTY))
            .or_else(|| self.pick(available, size, align, RegSet::EMPTY))
    }

    #[inline]
    fn has_affinity(&self, value: Value) -> bool {
        let hint = &self.hints[value];
        hint.membership.is_some()
            || hint.requested.is_some()
            || self.web_regs[hint.web as usize].is_some()
    }

    /// The register among `allowed` in which `value` saves a copy later.
    pub(super) fn affinity(&self, value: Value, allowed: RegSet) -> Option<Reg> {
        let hint = &self.hints[value];
        let in_group = hint.membership.and_then(|Membership { group, offset }| {
            Some(self.group_bases[group as usize]?.plus(offset.into()))
        });
        let fits = |reg: &Reg| {
            reg.is_aligned(value.class().align()) && allowed.contains_all(*reg, value.size())
        };
        (self.web_regs[hint.web as usize].filter(fits))
            .or_else(|| in_group.filter(fits))
            .or_else(|| hint.requested.filter(fits))
    }

    /// If `value` is the first of a later operand group to need a place, finds one for the whole
    /// group and returns the value's part, which starts `size` available units.
    #[inline]
    fn plan_group(
        &mut self,
        value: Value,
        size: u32,
        align: u32,
        allowed: RegSet,
        preferred: Option<Reg>,
        avoid: RegSet,
    ) -> Option<Reg> {
        let membership = self.hints[value].membership?;
        if self.group_bases[membership.group as usize].is_some() {
            return None;
        }
        let own_starts = (allowed & self.usable).starts(size, align);
        let base = self.find_group_base(membership, own_starts, allowed, preferred, avoid)?;
        Some(base.plus(membership.offset.into()))
    }

    fn find_group_base(
        &mut self,
        membership: Membership,
        own_starts: RegSet,
        allowed: RegSet,
        preferred: Option<Reg>,
        avoid: RegSet,
    ) -> Option<Reg> {
        let (pool, own_offset) = (self.function.pool(), u32::from(membership.offset));
        let group = self.hints.groups[membership.group as usize];
        let base_for = |reg, offset| base_of(reg, offset, group.size, group.align);
        let has_own_part = |base: &Reg| own_starts.contains(base.plus(own_offset));

        let anchored = group
            .members(pool)
            .filter_map(|(entry, offset)| base_for(self.regs.home(pool[entry].value()?)?, offset));
        let mut obvious = anchored.chain(preferred.and_then(|reg| base_for(reg, own_offset)));
        if let Some(base) = obvious.find(|base| has_own_part(base) && self.will_clear(group, *base))
        {
            return Some(base);
        }
        let unreserved = (allowed & self.usable) - self.reservations.regs;
        for regs in [unreserved - avoid, unreserved] {
            if let Some(base) = regs
                .starts(group.size, group.align)
                .iter()
                .find(has_own_part)
            {
                return Some(base);
            }
        }
        // With no room to spare, the members can still replace other values one by one.
        self.reservations.expire(self.position);
        let mut bases = own_starts
            .iter()
            .filter_map(|reg| base_for(reg, own_offset));
        bases.find(|&base| self.will_clear(group, base))
    }

    /// Whether each member's place from `base` on should be free by the time it is defined.
    fn will_clear(&self, group: Group, base: Reg) -> bool {
        let pool = self.function.pool();
        let has_place = |(entry, offset): (usize, u32)| {
            let member = pool[entry].value();
            let defined = member.map_or(Position::NEVER, |value| self.hints[value].defined);
            let is_clear = |unit: Reg| match self.regs.occupant(unit) {
                Some(occupant) if Some(occupant) == member => true,
                Some(occupant) => {
                    let is_local = self.liveness.sets().last_block(occupant) == self.block;
                    is_local && self.hints[occupant].last_use <= defined
                }
                None => !self.reservations.regs.contains(unit),
            };
            (0..pool[entry].class().size()).all(|unit| is_clear(base.plus(offset + unit)))
        };
        self.usable.contains_all(base, group.size) && group.members(pool).all(has_place)
    }

    /// Lets the values related to `value` know that it was defined in `reg`.
    #[inline]
    pub(super) fn note_choice(&mut self, value: Value, reg: Reg) {
        let hint = &self.hints[value];
        if !self.ordinary.contains(reg) {
            return;
        }
        self.web_regs[hint.web as usize].get_or_insert(reg);
        if self.reservations.regs.contains(reg)
            && self.reservations.wanted_at[reg.index()] <= hint.last_use
        {
            self.reservations.regs.remove(reg, value.size());
        }
        if let Some(membership) = hint.membership
            && self.group_bases[membership.group as usize].is_none()
        {
            self.reserve_group(membership, reg);
        }
    }

    #[cold]
    fn reserve_group(&mut self, membership: Membership, reg: Reg) {
        let pool = self.function.pool();
        let group = self.hints.groups[membership.group as usize];
        let base = base_of(reg, membership.offset.into(), group.size, group.align);
        let Some(base) = base.filter(|&base| self.usable.contains_all(base, group.size)) else {
            return;
        };
        let mut others = RegSet::range(base, group.size) & self.regs.occupied();
        others -= self
            .regs
            .occupant(reg)
            .map_or(RegSet::EMPTY, |own| self.regs.extent(own));
        if !others.is_empty() && !self.will_clear(group, base) {
            return;
        }
        self.group_bases[membership.group as usize] = Some(base);
        for (entry, offset) in group.members(pool) {
            let defined = pool[entry].value().map(|value| self.hints[value].defined);
            let wanted_at =
                defined.unwrap_or(self.hints.group_positions[membership.group as usize]);
            if offset != u32::from(membership.offset) && wanted_at > self.position {
                self.reservations
                    .add(base.plus(offset), pool[entry].class().size(), wanted_at);
            }
        }
    }

    /// Whether a later value of the web of `value` will want `reg`.
    #[inline]
    pub(super) fn is_awaited(&self, value: Value, reg: Reg) -> bool {
        let hint = &self.hints[value];
        hint.successor != Position::NEVER
            && hint.successor > self.position
            && self.web_regs[hint.web as usize] == Some(reg)
    }

    /// Frees the register of a value that has died, keeping it for the next value of its web.
    #[inline]
    pub(super) fn retire(&mut self, value: Value) {
        if let Some(reg) = self.regs.release(value)
            && self.is_awaited(value, reg)
        {
            self.reservations
                .add(reg, value.size(), self.hints[value].successor);
        }
    }
}
