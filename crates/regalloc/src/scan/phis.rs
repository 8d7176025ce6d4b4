//! Decides the state in which a block with phis or several predecessors starts.
//!
//! All of the block's live phis are known before any takes a register. Since the edges are
//! repaired from the finished state, a value or phi that is moved to make room for a later phi
//! only changes its entry in that state, and never needs a phi of its own.

use std::cmp::Reverse;

use machine_ir::{LoopId, Opcode, Phi, Reg, Value};

use super::Scan;
use crate::next_use::LOOP_EXIT;
use crate::{PhiChoice, RegSet, Target};

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    /// Adds the block's phis to the state, which holds the values that are live into it.
    pub(super) fn place_phis(&mut self) {
        let all = self.function.phis(self.block);
        let is_live =
            |phi: &&Phi| phi.result.file() == self.file && self.liveness.is_used(phi.result);
        let mut phis: Vec<_> = all.iter().filter(is_live).collect();
        self.uprooted.clear();
        let mut homeless = Vec::new();
        let header = self.liveness.sets().loops(self.flow).headed_by(self.block);
        match header {
            Some(id) => {
                // The loop would overwrite a special register, and restore it on every trip.
                homeless = self.residents(!self.ordinary);
                for &value in &homeless {
                    self.regs.release(value);
                }
                self.fit_loop(id, &mut phis, &mut homeless);
            }
            None if phis.is_empty() => return,
            None => self.fit_merge(&mut phis),
        }

        for round in 0..self.target.phi_choices().len() {
            let choice = self.target.phi_choices()[round];
            phis.retain(|phi| {
                let chosen = self.phi_register(phi, choice);
                chosen
                    .inspect(|&reg| self.regs.occupy(phi.result, reg))
                    .is_none()
            });
        }
        // A phi that joins no input can still start the group that it will be part of.
        phis.sort_by_key(|phi| Reverse(phi.result.size()));
        phis.retain(|phi| {
            let chosen = self.choose_for_value(phi.result, !self.regs.occupied());
            let take = |&reg: &Reg| {
                self.regs.occupy(phi.result, reg);
                self.note_choice(phi.result, reg);
            };
            chosen.inspect(take).is_none()
        });
        homeless.extend(phis.iter().map(|phi| phi.result));
        self.settle(homeless, RegSet::EMPTY, self.position);

        self.touched |= self.regs.occupied();

        for value in all.iter().map(|phi| phi.result) {
            if let Some(reg) = self.regs.home(value) {
                let web = self.hints[value].web as usize;
                if web == value.index() {
                    self.web_regs[web] = Some(reg);
                }
                self.phi_regs[value.index()] = Some(reg);
                self.note_choice(value, reg);
            }
        }
    }

    /// The registers that the inputs of `phi` were in, on the edges seen so far.
    fn input_regs(&self, phi: &Phi) -> impl Iterator<Item = Reg> + Clone {
        self.locations[phi.input_range()]
            .iter()
            .filter_map(|location| location.reg())
    }

    fn phi_register(&self, phi: &Phi, choice: PhiChoice) -> Option<Reg> {
        let free = (self.usable | self.model.on_request) - self.regs.occupied();
        let is_free = |reg: &Reg| free.contains_all(*reg, phi.result.size());
        let mut inputs = self.input_regs(phi);
        match choice {
            PhiChoice::Shared => inputs
                .next()
                .filter(|&first| inputs.all(|reg| reg == first))
                .filter(is_free),
            PhiChoice::Affinity => self.affinity(phi.result, free),
            PhiChoice::Input => inputs.find(is_free),
        }
    }

    /// Evicts until the phis fit, and removes from `phis` those that start in memory.
    fn fit_merge(&mut self, phis: &mut Vec<&Phi>) {
        if !self.evicted.is_empty() {
            phis.retain(|phi| {
                let mut inputs = self
                    .function
                    .inputs(phi)
                    .iter()
                    .filter_map(|input| input.value());
                let is_stored = inputs.any(|input| self.hints[input].recipe.is_none());
                let stays_in_memory = is_stored && self.input_regs(phi).next().is_none();
                if stays_in_memory {
                    self.mark_evicted(phi.result);
                }
                !stays_in_memory
            });
        }
        let incoming: u32 = phis.iter().map(|phi| phi.result.size()).sum();
        let demand = (self.regs.occupied() & self.usable).len() + incoming;
        if demand > self.capacity() {
            let mut values = self.residents(self.usable);
            values.extend(phis.iter().map(|phi| phi.result));
            values.sort_by_cached_key(|&value| self.distance(value, self.position));
            self.evict_last(&mut values, demand - self.capacity(), phis);
        }
    }

    /// Chooses what a loop keeps in registers. What does not fit at its busiest point leaves before
    /// it: first values that it never uses, then those that it only reads, then its phis.
    /// What does fit, and is used in it, is loaded before it.
    fn fit_loop(&mut self, id: LoopId, phis: &mut Vec<&Phi>, homeless: &mut Vec<Value>) {
        let excess = self.loop_pressure[id].saturating_sub(self.capacity());
        if excess == 0 && self.evicted.is_empty() {
            return;
        }
        let sets = self.liveness.sets();
        let mut values = self.matter_to_loop(id, homeless);
        // The rest are in memory already, and stay there.
        let units: u32 = values.iter().map(|value| value.size()).sum();
        let excess = excess.saturating_sub(sets.units_in(self.block, self.file) - units);
        values.extend(phis.iter().map(|phi| phi.result));
        let (block, position) = (self.block, self.position);
        values.sort_by_cached_key(|&value| {
            let distance = self.distance(value, position);
            let is_unused = distance >= LOOP_EXIT;
            let is_absent = self.regs.home(value).is_none();
            let is_invariant = sets.first_block(value) != block;
            (
                is_unused && is_absent,
                is_unused,
                is_invariant,
                self.hints[value].recipe.is_some(),
                distance,
            )
        });
        self.evict_last(&mut values, excess, phis);
        let was_special = std::mem::take(homeless);
        for value in values {
            if self.regs.home(value).is_none()
                && sets.first_block(value) != block
                && (was_special.contains(&value) || self.distance(value, position) < LOOP_EXIT)
            {
                homeless.push(value);
            }
        }
    }

    /// The values live into a loop that have a register, have just lost one, or are used in it.
    /// Far more may be live, and to visit those at every loop would be quadratic.
    fn matter_to_loop(&self, id: LoopId, homeless: &[Value]) -> Vec<Value> {
        let (function, sets) = (self.function, self.liveness.sets());
        let mut values = self.residents(self.ordinary);
        values.extend(homeless);
        for block in sets.loops(self.flow)[id].blocks() {
            let insts = function.block_insts(block).iter();
            let inputs = function.phi_inputs_from(block, self.file);
            let operands = insts.flat_map(|inst| function.read_by(inst));
            let inputs = inputs.filter_map(|(.., entry)| function.pool()[entry].value());
            values.extend(operands.chain(inputs));
        }
        values.retain(|&value| value.file() == self.file && sets.is_live_in(self.block, value));
        values.sort_unstable();
        values.dedup();
        values
    }

    /// Evicts at least `units` from the end of `values`, and drops the evicted ones from `phis`.
    fn evict_last(&mut self, values: &mut Vec<Value>, mut units: u32, phis: &mut Vec<&Phi>) {
        while units > 0
            && let Some(value) = values.pop()
        {
            self.mark_evicted(value);
            self.regs.release(value);
            units = units.saturating_sub(value.size());
        }
        phis.retain(|phi| !self.was_evicted(phi.result));
    }
}
