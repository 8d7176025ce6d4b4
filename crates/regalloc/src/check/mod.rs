//! Verifies an allocation by running it on symbols. It trusts no analysis of the allocator's:
//! liveness only lets it forget facts, which can make it fail but never pass.
//!
//! Each file is followed along its own flow, so a linear register that one arm of a divergent `if`
//! overwrites is seen to be lost in the other. A unit of a register or slot holds a set of facts,
//! since a phi's input and result may be in one place. Merges keep the facts that hold on every
//! edge, and blocks are visited again until nothing changes.

mod state;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use machine_ir::{BlockId, Class, Constraint, File, Flow, Function, Kind, LiveSets, Operand, Reg};

use self::state::{Content, State, content, slot_unit, unit_of};
use crate::{Allocation, Location, Placed, RegSet, RegisterFile, Step, Target};

/// A fault in an allocation, or in the function that it is for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("register allocation is wrong in block {block}, file {file}: {problem}")]
pub struct CheckError {
    pub block: usize,
    pub file: u8,
    pub problem: String,
}

/// Checks that every operand reads its value, and that every constraint is met.
pub fn check<Op>(
    function: &Function<Op>,
    target: &impl Target,
    allocation: &Allocation,
) -> Result<(), CheckError> {
    let live = &LiveSets::new(function);
    for file in function.files() {
        let checker = Checker {
            function,
            live,
            allocation,
            file,
            flow: function.flow(file),
            model: target.file(file),
        };
        checker.run().map_err(|(block, problem)| CheckError {
            block: block.index(),
            file: file.0,
            problem,
        })?;
    }
    Ok(())
}

macro_rules! require {
    ($condition:expr, $($problem:tt)+) => {
        if !$condition {
            return Err(format!($($problem)+));
        }
    };
}

struct Checker<'a, Op> {
    function: &'a Function<Op>,
    live: &'a LiveSets,
    allocation: &'a Allocation,
    file: File,
    flow: Flow,
    model: RegisterFile,
}

impl<Op> Checker<'_, Op> {
    fn run(&self) -> Result<(), (BlockId, String)> {
        let function = self.function;
        let units = RegSet::CAPACITY + self.allocation.usage(self.file).slots;
        let mut entries: Vec<Option<State>> = vec![None; function.block_count()];
        entries[0] = Some(State::new(units));
        let mut pending = BTreeSet::from([BlockId::new(0)]);
        let mut block = BlockId::new(0);
        // Sweeping on to the end lets nested loops settle together, not once for each trip of the outer.
        while let Some(&next) = pending.range(block..).next().or(pending.first()) {
            block = next;
            pending.remove(&block);
            let Some(mut state) = entries[block.index()].clone() else {
                continue;
            };
            self.run_block(block, &mut state)
                .map_err(|problem| (block, problem))?;
            for &succ in function.succs(block, self.flow) {
                let mut arriving = self
                    .cross_edge(block, succ, &state)
                    .map_err(|problem| (succ, problem))?;
                let entry = &mut entries[succ.index()];
                if let Some(known) = entry {
                    arriving = known.meet(&arriving);
                }
                if entry.as_ref() != Some(&arriving) {
                    *entry = Some(arriving);
                    pending.insert(succ);
                }
            }
        }
        Ok(())
    }

    fn cross_edge(&self, pred: BlockId, succ: BlockId, state: &State) -> Result<State, String> {
        let function = self.function;
        let preds = function.preds(succ, self.flow);
        let mut state = state.clone();
        let number = preds
            .iter()
            .position(|&other| other == pred)
            .unwrap_or_default();
        let mut phis = Vec::new();
        for phi in function
            .phis(succ)
            .iter()
            .filter(|phi| phi.result.file() == self.file)
        {
            let input = &function.inputs(phi)[number];
            let is_alike = input
                .value()
                .is_none_or(|value| value.class() == phi.result.class());
            require!(is_alike, "phi {:?} has the input {input:?}", phi.result);
            phis.push((phi.result, content(input)));
        }
        let needs_copies = preds.len() > 1 || !phis.is_empty();
        let is_critical = needs_copies && function.succs(pred, self.flow).len() > 1;
        require!(!is_critical, "the edge from {pred:?} is critical");
        state.define_phis(&phis, |value| self.live.is_live_in(succ, value));
        Ok(state)
    }

    fn run_block(&self, block: BlockId, state: &mut State) -> Result<(), String> {
        let (function, steps) = (self.function, self.allocation.steps(block));
        let mut expected = function.inst_range(block);
        let body = function.body_range(block);
        let may_copy_in_tail = function.succs(block, self.flow).len() > 1;
        for step in steps {
            let is_original = matches!(step, Step::Inst(placement) if !expected.is_empty()
                && placement.first_location as usize == function.insts()[expected.start].pool_range().start
                && placement.inst.index() == expected.start);
            if is_original {
                expected.start += 1;
            } else if self.flow == Flow::Logical
                && self.class_of(step).map(Class::file) == Some(self.file)
            {
                let has_lanes = expected.start >= body.start
                    && (expected.start <= body.end || may_copy_in_tail);
                require!(has_lanes, "{step:?} is outside the block's body");
            } else if expected.is_empty() && function.succs(block, Flow::Linear).len() > 1 {
                return Err(format!("{step:?} comes after the branch"));
            }
            self.run_step(step, state)?;
        }
        require!(
            expected.is_empty(),
            "instruction {} is missing",
            expected.start
        );
        Ok(())
    }

    fn class_of(&self, step: &Step) -> Option<Class> {
        match *step {
            Step::Inst(placement) => {
                let results = self.function.results(self.function.inst(placement.inst));
                results.first().map(Operand::class)
            }
            Step::Move { class, .. }
            | Step::Swap { class, .. }
            | Step::Constant { class, .. }
            | Step::Spill { class, .. }
            | Step::Reload { class, .. } => Some(class),
        }
    }

    fn run_step(&self, step: &Step, state: &mut State) -> Result<(), String> {
        let reg = |reg: Reg, class: Class| self.check_location(Location::Reg(reg), class);
        let slot = |slot, class| self.check_location(Location::Slot(slot), class);
        let is_ordinary = |reg: Reg| self.model.ordinary().contains(reg);
        let apart = |a: Reg, b: Reg, class: Class| u32::from(a.0.abs_diff(b.0)) >= class.size();
        match *step {
            Step::Inst(placement) => {
                let placed = self.allocation.placed(self.function, placement);
                let at = |problem| format!("instruction {}: {problem}", placement.inst.index());
                self.run_inst(&placed, state).map_err(at)?;
            }
            _ if self.class_of(step).map(Class::file) != Some(self.file) => {}
            Step::Move { class, to, from } => {
                require!(apart(to, from, class), "{step:?} overlaps itself");
                state.copy(reg(to, class)?, reg(from, class)?, class.size());
            }
            Step::Swap { class, a, b } => {
                let is_possible = self.model.can_swap && is_ordinary(a) && is_ordinary(b);
                require!(is_possible && apart(a, b, class), "{step:?} is impossible");
                state.swap(reg(a, class)?, reg(b, class)?, class.size());
            }
            Step::Constant {
                class,
                to,
                bits,
                modifiers,
            } => {
                state.write(
                    reg(to, class)?,
                    class.size(),
                    Some(Content::Constant(bits, modifiers)),
                );
            }
            Step::Spill { class, to, from } => {
                require!(is_ordinary(from), "{step:?} reads a special register");
                state.copy(slot(to, class)?, reg(from, class)?, class.size());
            }
            Step::Reload { class, to, from } => {
                require!(is_ordinary(to), "{step:?} writes a special register");
                state.copy(reg(to, class)?, slot(from, class)?, class.size());
            }
        }
        Ok(())
    }

    /// The first unit of `location`, if it is aligned and within what the allocation declares.
    fn check_location(&self, location: Location, class: Class) -> Result<u32, String> {
        let usage = self.allocation.usage(self.file);
        let unit = unit_of(location).ok_or("an operand has no location")?;
        let is_declared = match location {
            Location::Slot(slot) => {
                slot_unit(slot) + class.size() <= RegSet::CAPACITY + usage.slots
            }
            _ => usage
                .touched
                .covers(RegSet::range(Reg(unit as u8), class.size())),
        };
        require!(is_declared, "{location:?} is beyond the declared usage");
        require!(
            unit % class.align() == 0,
            "{location:?} is misaligned for {class:?}"
        );
        Ok(unit)
    }

    fn run_inst(&self, placed: &Placed<Op>, state: &mut State) -> Result<(), String> {
        self.check_constraints(placed, placed.operands, placed.operand_locations)?;
        self.check_constraints(placed, placed.results, placed.result_locations)?;
        let in_slots = placed
            .operand_locations
            .iter()
            .filter(|at| matches!(at, Location::Slot(_)));
        require!(in_slots.count() <= 1, "two operands are in slots");

        let extent = |operand: &Operand, location: Location| match location.reg() {
            Some(reg) if operand.class().file() == self.file => {
                RegSet::range(reg, operand.class().size())
            }
            _ => RegSet::EMPTY,
        };
        let (mut written, mut early, mut tied) = (RegSet::EMPTY, RegSet::EMPTY, 0u128);
        let mut is_early = false;
        for (result, &location) in placed.results.iter().zip(placed.result_locations) {
            let regs = extent(result, location);
            require!(
                result.value().is_none() || !written.intersects(regs),
                "{result:?} overlaps a result"
            );
            is_early = if result.follows() {
                is_early
            } else {
                result.is_exclusive()
            };
            written |= regs;
            early |= if is_early { regs } else { RegSet::EMPTY };
            if let Constraint::Tied(operand) = result.constraint() {
                tied |= 1u128.unbounded_shl(operand.into());
            }
        }

        let mut forbidden = RegSet::EMPTY;
        for (number, (operand, &location)) in placed
            .operands
            .iter()
            .zip(placed.operand_locations)
            .enumerate()
        {
            if !operand.follows() {
                forbidden = match (
                    tied.unbounded_shr(number as u32) & 1 != 0,
                    operand.is_exclusive(),
                ) {
                    (true, _) => RegSet::EMPTY,
                    (false, true) => written,
                    (false, false) => early,
                };
            }
            if !operand.is_allocated() || operand.class().file() != self.file {
                continue;
            }
            require!(
                !extent(operand, location).intersects(forbidden),
                "{operand:?} overlaps a result"
            );
            let unit = self.check_location(location, operand.class())?;
            let is_there = content(operand)
                .is_none_or(|wanted| state.holds(unit, operand.class().size(), wanted));
            require!(is_there, "{location:?} does not hold {operand:?}");
        }

        for (result, &location) in placed.results.iter().zip(placed.result_locations) {
            if result.class().file() == self.file {
                let unit = self.check_location(location, result.class())?;
                state.write(unit, result.class().size(), content(result));
            }
        }
        Ok(())
    }

    fn check_constraints(
        &self,
        placed: &Placed<Op>,
        list: &[Operand],
        locations: &[Location],
    ) -> Result<(), String> {
        let mut next = None;
        for (operand, &location) in list.iter().zip(locations) {
            if let Kind::Physical(reg) = operand.kind() {
                require!(
                    location == Location::Reg(reg),
                    "{operand:?} is in {location:?}"
                );
                continue;
            }
            require!(
                operand.is_allocated() || !operand.follows(),
                "{operand:?} is in a group but has no register"
            );
            if !operand.is_allocated() || operand.class().file() != self.file {
                continue;
            }
            let is_met = match (location, operand.constraint()) {
                (Location::None, _) => false,
                (Location::Slot(_), _) => operand.allows_slot(),
                (Location::Reg(reg), _) if operand.follows() => Some(reg.index()) == next,
                (Location::Reg(reg), _) if !reg.is_aligned(operand.align()) => false,
                (Location::Reg(reg), Constraint::Fixed(fixed)) => reg == fixed,
                (Location::Reg(reg), Constraint::Prefer(preferred)) if reg == preferred => true,
                (_, Constraint::Tied(tied)) => {
                    location == placed.operand_locations[usize::from(tied)]
                }
                (Location::Reg(reg), _) => self
                    .model
                    .ordinary()
                    .covers(RegSet::range(reg, operand.class().size())),
            };
            require!(is_met, "{operand:?} is in {location:?}");
            next = location
                .reg()
                .map(|reg| reg.index() + operand.class().size() as usize);
        }
        Ok(())
    }
}
