//! Chooses the registers of one instruction's operands and results when some are out of place.
//!
//! Each group gets a *window*, the most constrained groups first, where it costs the fewest
//! copies. Nothing moves yet: whatever lies in a window is dealt with afterwards.

use std::cmp::Reverse;

use machine_ir::{Constraint, Inst, Kind, Opcode, Reg, Value};
use smallvec::SmallVec;

use super::Scan;
use super::choice::base_of;
use crate::group::Group;
use crate::{RegSet, Target};

/// The cost of a copy, against which a missed hint costs 1.
const COPY: u32 = 4;
/// The cost of moving a value that an edge may have to move back.
const REPAIR: u32 = 2;

/// A group of operands, a group of results, or one of each that are tied.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    operands: Option<Group>,
    results: Option<Group>,
    size: u32,
    align: u32,
    fixed: Option<Reg>,
    is_exclusive: bool,
}

pub(super) type Requests = SmallVec<[Request; 8]>;

/// The windows chosen so far.
#[derive(Default)]
pub(super) struct Windows {
    /// Closed to further operands, and to further results.
    reading: RegSet,
    writing: RegSet,
    /// What the instruction overwrites, and the part of it that it may do before reading.
    pub(super) written: RegSet,
    written_early: RegSet,
    /// Homes, present and to come, of the operands that a result should leave alone.
    precious: RegSet,
    /// Each operand's entry in the pool, with its register.
    pub(super) operands: SmallVec<[(usize, Reg); 8]>,
}

impl Windows {
    pub(super) fn all(&self) -> RegSet {
        self.reading | self.writing
    }
}

/// What is known about the instruction before any window is chosen.
pub(super) struct Situation<'a, Op> {
    pub(super) inst: &'a Inst<Op>,
    /// Operands that need no home afterwards.
    pub(super) leaving: &'a [Value],
}

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    /// The groups of `inst` that need registers, in the order in which they choose.
    pub(super) fn requests(&self, inst: &Inst<Op>, from_slot: Option<usize>) -> Requests {
        let pool = self.function.pool();
        let request = |group: Group, is_result: bool| {
            let head = &pool[group.first];
            let fixed = match (head.kind(), head.constraint()) {
                (Kind::Physical(reg), _) | (_, Constraint::Fixed(reg)) => Some(reg),
                _ => None,
            };
            let is_wanted = head.is_allocated() || is_result;
            (is_wanted && head.class().file() == self.file).then_some(Request {
                operands: (!is_result).then_some(group),
                results: is_result.then_some(group),
                size: group.size,
                align: group.align,
                fixed,
                is_exclusive: head.is_exclusive(),
            })
        };
        let operands = Group::all(pool, inst.operand_range());
        let operands = operands.filter(|group| Some(group.first) != from_slot);
        let mut requests: Requests = operands.filter_map(|group| request(group, false)).collect();
        for group in Group::all(pool, inst.result_range()) {
            let Some(result) = request(group, true) else {
                continue;
            };
            let tied = match pool[group.first].constraint() {
                Constraint::Tied(operand) => {
                    Some(inst.operand_range().start + usize::from(operand))
                }
                _ => None,
            };
            let is_tied =
                |other: &&mut Request| tied.is_some() && other.operands.map(|g| g.first) == tied;
            match requests.iter_mut().find(is_tied) {
                Some(operand) => {
                    operand.results = result.results;
                    operand.size = operand.size.max(result.size);
                    operand.align = operand.align.max(result.align);
                    operand.is_exclusive = result.is_exclusive;
                }
                None => requests.push(result),
            }
        }
        requests.sort_by_key(|request| {
            let is_tied = request.operands.is_some() && request.results.is_some();
            let rank = match (request.operands, request.results) {
                _ if request.fixed.is_some() => 0,
                (Some(group), _) if !group.is_lone() || is_tied => 1,
                (_, Some(group)) if !group.is_lone() => 2,
                (Some(_), _) => 3,
                (None, _) => 4,
            };
            (rank, Reverse(request.size))
        });
        requests
    }

    /// Gives every request a window, and fills in the locations.
    ///
    /// If `packed`, windows go as low as they can whatever that costs, for when the cheapest ones
    /// leave no gap large enough for the rest.
    pub(super) fn choose_windows(
        &mut self,
        situation: &Situation<Op>,
        requests: &[Request],
        packed: bool,
    ) -> Option<Windows> {
        let pool = self.function.pool();
        let mut windows = Windows {
            precious: self.regs.occupied(),
            ..Windows::default()
        };
        for &value in situation.leaving {
            windows.precious -= self.regs.extent(value);
        }
        for request in requests.iter().filter(|request| request.is_exclusive) {
            let members = request
                .operands
                .map_or(&[][..], |group| &pool[group.first..group.end]);
            for value in members.iter().filter_map(|member| member.value()) {
                windows.precious |= self.regs.extent(value);
            }
        }

        let mut requests = Requests::from(requests);
        if packed {
            requests.sort_by_key(|r| (r.fixed.is_none(), Reverse(r.align), Reverse(r.size)));
        }
        for request in &requests {
            if self.share_window(request, &mut windows) {
                continue;
            }
            let reads = request.operands.is_some() || request.is_exclusive;
            let writes = request.results.is_some() || request.is_exclusive;
            let side = |is_used, taken| if is_used { taken } else { RegSet::EMPTY };
            let open = !(side(reads, windows.reading) | side(writes, windows.writing));
            let base = match request.fixed {
                Some(reg) => reg,
                None if packed => (open & self.usable)
                    .starts(request.size, request.align)
                    .first()?,
                None => self.cheapest_window(situation, request, &windows, open)?,
            };
            let window = RegSet::range(base, request.size);
            windows.reading |= side(reads, window);
            windows.writing |= side(writes, window);
            if let Some(group) = request.results {
                windows.written |= window;
                windows.written_early |= side(request.is_exclusive, window);
                self.locate(group, base);
            }
            let Some(group) = request.operands else {
                continue;
            };
            self.locate(group, base);
            for (entry, offset) in group.members(pool) {
                windows.operands.push((entry, base.plus(offset)));
                let stays = |value: &Value| !situation.leaving.contains(value);
                if let Some(value) = pool[entry].value().filter(stays)
                    && self
                        .regs
                        .home(value)
                        .is_none_or(|home| !self.ordinary.contains(home))
                {
                    windows.precious |= RegSet::range(base.plus(offset), value.size());
                }
            }
        }
        Some(windows)
    }

    /// Lets a lone operand read its value from the window of another.
    fn share_window(&mut self, request: &Request, windows: &mut Windows) -> bool {
        let pool = self.function.pool();
        let Some(group) = request.operands.filter(|group| group.is_lone()) else {
            return false;
        };
        let Some(value) = pool[group.first]
            .value()
            .filter(|_| request.results.is_none())
        else {
            return false;
        };
        let unsafe_regs = if request.is_exclusive {
            windows.written
        } else {
            windows.written_early
        };
        let suits = |&&(entry, reg): &&(usize, Reg)| {
            let is_allowed = self.ordinary.contains(reg) && reg.is_aligned(request.align);
            pool[entry].value() == Some(value)
                && request.fixed.map_or(is_allowed, |fixed| fixed == reg)
                && !unsafe_regs.intersects(RegSet::range(reg, request.size))
        };
        let Some(&(_, reg)) = windows.operands.iter().find(suits) else {
            return false;
        };
        if request.is_exclusive {
            windows.writing |= RegSet::range(reg, request.size);
        }
        self.locate(group, reg);
        true
    }

    fn cheapest_window(
        &mut self,
        situation: &Situation<Op>,
        request: &Request,
        windows: &Windows,
        open: RegSet,
    ) -> Option<Reg> {
        let pool = self.function.pool();
        let (size, align) = (request.size, request.align);
        let mut candidates = SmallVec::<[Reg; 8]>::new();
        let mut allowed = open & (self.usable | self.model.on_request);
        let mut hinted = None;
        let vacant = open - self.regs.occupied();
        if let Some(results) = request.results {
            let clear = if request.is_exclusive {
                vacant
            } else {
                open - windows.precious
            };
            if request.operands.is_none() {
                if let Some(base) =
                    self.choose_for_results(situation.inst, results, clear, RegSet::EMPTY)
                {
                    return Some(base);
                }
            } else {
                hinted = pool[results.first]
                    .value()
                    .and_then(|value| self.affinity(value, allowed));
                candidates.extend(hinted);
            }
        }
        if let Some(group) = request.operands {
            if let Constraint::Prefer(reg) = pool[group.first].constraint()
                && request.results.is_none()
                && pool[group.first]
                    .value()
                    .is_some_and(|value| self.regs.home(value) == Some(reg))
            {
                allowed |= open & RegSet::range(reg, size);
            }
            for (entry, offset) in group.members(pool) {
                let home = pool[entry].value().and_then(|value| self.regs.home(value));
                let places = home.into_iter().chain(self.leftovers.find(&pool[entry]));
                candidates.extend(places.filter_map(|reg| base_of(reg, offset, size, align)));
            }
        }

        let starts = allowed.starts(size, align);
        let rate = |scan: &Self, base: Reg| {
            let missed_hint = u32::from(hinted.is_some_and(|reg| reg != base));
            (
                scan.window_cost(situation, request, windows, base) + missed_hint,
                base,
            )
        };
        let candidates = candidates.into_iter().filter(|&base| starts.contains(base));
        let best = candidates.map(|base| rate(self, base)).min();
        if let Some((0, base)) = best {
            return Some(base);
        }
        let lone_value = request
            .operands
            .filter(|group| group.is_lone() && request.results.is_none());
        let empty = match lone_value.and_then(|group| pool[group.first].value()) {
            Some(value) if align == value.class().align() => {
                self.choose_for_value(value, vacant - windows.written)
            }
            _ => self.pick(vacant - windows.written, size, align, RegSet::EMPTY),
        };
        let others = match empty {
            Some(base) => RegSet::range(base, 1),
            // Any other window takes a copy and displaces a value.
            None if best.is_some_and(|(cost, _)| cost < COPY * (size + 1)) => RegSet::EMPTY,
            None => (open & self.usable).starts(size, align),
        };
        let others = others.iter().map(|base| rate(self, base));
        best.into_iter()
            .chain(others)
            .min_by_key(|&(cost, _)| cost)
            .map(|(_, base)| base)
    }

    /// About how many units would have to be copied if `request` took the window at `base`.
    fn window_cost(
        &self,
        situation: &Situation<Op>,
        request: &Request,
        windows: &Windows,
        base: Reg,
    ) -> u32 {
        let pool = self.function.pool();
        let window = RegSet::range(base, request.size);
        let mut in_the_way = match request.operands.is_some() || request.is_exclusive {
            true => window & self.regs.occupied(),
            false => window & windows.precious,
        };
        let (mut copies, mut repairs) = (0, 0);
        for (entry, offset) in request
            .operands
            .into_iter()
            .flat_map(|group| group.members(pool))
        {
            let (member, reg) = (&pool[entry], base.plus(offset));
            let size = member.class().size();
            let home = member.value().and_then(|value| self.regs.home(value));
            let is_there = home == Some(reg)
                || member.kind() == Kind::Undefined
                || self.leftovers.holds(member, reg);
            copies += if is_there { 0 } else { size };
            if let Some(value) = member.value() {
                in_the_way -= self.regs.extent(value);
                let is_overwritten = request.results.is_some() || windows.written.contains(reg);
                let is_only_copy = home.is_none_or(|home| home == reg);
                if is_overwritten && is_only_copy && !situation.leaving.contains(&value) {
                    copies += size;
                    repairs += u32::from(
                        home.is_some() && self.liveness.sets().first_block(value) != self.block,
                    );
                }
            }
        }

        let disturbed = in_the_way.len();
        let is_reserved = copies > 0 && window.intersects(self.reservations.regs());
        (copies + disturbed) * COPY + (disturbed + repairs).min(1) * REPAIR + u32::from(is_reserved)
    }
}
