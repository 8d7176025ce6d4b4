//! Carries the register state from block to block, and repairs the edges where states differ.

use machine_ir::{BlockId, Opcode};

use super::Scan;
use super::registers::Snapshot;
use crate::transfer::{Destination, Phase, Point, Source};
use crate::{Location, RegSet, Target};

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    /// Sets up the state for the current block. Returns whether the entry can reach it.
    pub(super) fn enter_block(&mut self) -> bool {
        let (function, block) = (self.function, self.block);
        let preds = function.preds(block, self.flow);
        // Copies are best kept off an edge block, which vanishes if it stays empty.
        let reached = preds
            .iter()
            .filter_map(|&pred| Some((pred, self.exits[pred.index()]?)));
        let leader = reached.min_by_key(|&(pred, _)| function.inst_range(pred).len());
        let Some((_, state)) = leader else {
            self.regs.restore(Snapshot::default());
            return block.index() == 0;
        };
        self.regs.restore(state);
        let sets = self.liveness.sets();
        if !sets.same_across(preds[0], block) || preds.len() > 1 {
            let mut dead = Vec::new();
            dead.extend(
                self.regs
                    .values_in(!RegSet::EMPTY)
                    .filter(|&value| !sets.is_live_in(block, value)),
            );
            for value in dead {
                self.retire(value);
            }
        }

        let phis = self.live_phis();
        if preds.len() == 1 && phis.is_empty() {
            return true;
        }
        if !self.evicted.is_empty() {
            self.keep_common_values(preds);
        }
        self.place_phis(&phis);
        let entry = self.regs.save();
        self.entries[block.index()] = entry;
        for &pred in preds {
            if let Some(exit) = self.exits[pred.index()]
                && (exit != entry || !phis.is_empty())
            {
                self.regs.restore(exit);
                self.repair_edge(pred, block);
            }
        }
        self.regs.restore(entry);
        true
    }

    /// Drops the values that some predecessor has evicted, so that no edge reloads on a guess.
    fn keep_common_values(&mut self, preds: &[BlockId]) {
        for exit in preds.iter().filter_map(|pred| self.exits[pred.index()]) {
            let homes = self
                .regs
                .saved(exit)
                .iter()
                .filter_map(|&(value, _)| self.regs.home(value));
            let common: RegSet = homes.collect();
            for value in self.residents(!common) {
                self.regs.release(value);
            }
        }
    }

    pub(super) fn leave_block(&mut self) {
        let (function, block) = (self.function, self.block);
        for (_, _, entry) in function.phi_inputs_from(block, self.file) {
            let home = function.pool()[entry]
                .value()
                .and_then(|value| self.regs.home(value));
            self.locations[entry] = home.map_or(Location::None, Location::Reg);
        }
        for &succ in function.succs(block, self.flow) {
            if succ <= block {
                self.repair_edge(block, succ);
            }
        }
        self.exits[block.index()] = Some(self.regs.save());
    }

    /// Adds the copies that turn the current state, the end of `pred`, into the start of `succ`.
    fn repair_edge(&mut self, pred: BlockId, succ: BlockId) {
        let (function, sets) = (self.function, self.liveness.sets());
        let mut spare = self.usable;
        let mut phi_regs = Vec::new();
        for &(value, reg) in self.regs.saved(self.entries[succ.index()]) {
            let home = self.regs.home(value);
            spare -= RegSet::range(reg, value.size());
            if sets.first_block(value) == succ {
                phi_regs.push((value, reg));
            } else if home != Some(reg) {
                let source = self.source(value, home);
                self.copies
                    .add(value.class(), Destination::Reg(reg), source);
            }
        }
        phi_regs.sort_unstable();

        for (_, phi, entry) in function.phi_inputs_from(pred, self.file) {
            let (owner, input) = (phi.result, &function.pool()[entry]);
            if !self.liveness.is_used(owner) {
                continue;
            }
            let to = match phi_regs.binary_search_by_key(&owner, |&(value, _)| value) {
                Ok(found) => Destination::Reg(phi_regs[found].1),
                Err(_) => Destination::SlotOf {
                    owner,
                    input: input.value(),
                },
            };
            match (to, self.operand_source(input, self.locations[entry].reg())) {
                (Destination::Reg(to), Some(Source::Reg(from))) if to == from => {}
                (_, Some(source)) => self.copies.add(owner.class(), to, source),
                (_, None) => {}
            }
        }

        let (block, before, phase) = (pred, self.copy_range(pred).end as u32, Phase::Prepare);
        self.copies.close(
            Point {
                block,
                before,
                phase,
            },
            spare,
        );
    }
}
