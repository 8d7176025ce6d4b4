//! Carries the register state from block to block, and repairs the edges where states differ.

use machine_ir::{BlockId, Opcode};

use super::Scan;
use super::registers::{Arrival, Snapshot};
use crate::transfer::{Destination, Phase, Point, Source};
use crate::{Location, RegSet, Target};

/// The state in which a block with phis or several predecessors starts.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    state: Snapshot,
    occupied: RegSet,
}

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    /// Sets up the state for the current block. Returns whether the entry can reach it.
    pub(super) fn enter_block(&mut self) -> bool {
        let (function, block) = (self.function, self.block);
        let preds = function.preds(block, self.flow);
        // Copies are best kept off an edge block, which vanishes if it stays empty.
        let reached = preds
            .iter()
            .filter_map(|&pred| Some((pred, self.exits[pred.index()].as_ref()?)));
        let Some((leader, state)) =
            reached.min_by_key(|&(pred, _)| function.inst_range(pred).len())
        else {
            self.regs
                .restore(&Snapshot::default(), &mut self.differences);
            return block.index() == 0;
        };
        self.regs.restore(state, &mut self.differences);
        for value in self
            .liveness
            .sets()
            .ending_between(leader, block, self.file)
        {
            self.retire(value);
        }
        if preds.len() == 1 && function.phis(block).is_empty() {
            return true;
        }

        if !self.evicted.is_empty() {
            self.keep_common_values(preds);
        }
        self.place_phis();
        let entry = Entry {
            state: self.regs.save(),
            occupied: self.regs.occupied(),
        };
        for &pred in preds {
            if let Some(exit) = self.exits[pred.index()] {
                self.repair_edge(pred, &exit, block, &entry);
            }
        }
        if preds.iter().any(|&pred| pred >= block) {
            self.loop_entries.push((block, entry));
        }
        true
    }

    /// Drops the values that some predecessor has evicted, so that no edge reloads on a guess.
    fn keep_common_values(&mut self, preds: &[BlockId]) {
        let start = self.regs.save();
        for exit in preds
            .iter()
            .filter_map(|pred| self.exits[pred.index()].as_ref())
        {
            self.regs.compare(exit, &start, &mut self.differences);
            for arrival in self
                .differences
                .arrivals()
                .filter(|arrival| arrival.from.is_none())
            {
                self.regs.release(arrival.value);
            }
        }
    }

    pub(super) fn leave_block(&mut self) {
        let (function, block) = (self.function, self.block);
        let exit = self.regs.save();
        self.exits[block.index()] = Some(exit);
        for (_, _, entry) in function.phi_inputs_from(block, self.file) {
            let home = function.pool()[entry]
                .value()
                .and_then(|value| self.regs.home(value));
            self.locations[entry] = home.map_or(Location::None, Location::Reg);
        }
        if let &[header] = function.succs(block, self.flow)
            && header <= block
            && let Ok(found) = self
                .loop_entries
                .binary_search_by_key(&header, |&(block, _)| block)
        {
            let (_, entry) = self.loop_entries[found];
            self.repair_edge(block, &exit, header, &entry);
        }
    }

    /// Adds the copies that turn the state at the end of `pred` into that at the start of `succ`.
    fn repair_edge(&mut self, pred: BlockId, exit: &Snapshot, succ: BlockId, entry: &Entry) {
        let (function, sets) = (self.function, self.liveness.sets());
        self.regs.compare(exit, &entry.state, &mut self.differences);
        for Arrival { value, from, to } in self.differences.arrivals() {
            if sets.first_block(value) != succ {
                let source = self.source(value, from);
                self.copies.add(value.class(), Destination::Reg(to), source);
            }
        }

        for (_, phi, number) in function.phi_inputs_from(pred, self.file) {
            let (owner, input) = (phi.result, &function.pool()[number]);
            let to = match self.phi_regs[owner.index()] {
                Some(reg) => Destination::Reg(reg),
                None if self.liveness.is_used(owner) => Destination::SlotOf {
                    owner,
                    input: input.value().filter(|&input| self.was_evicted(input)),
                },
                None => continue,
            };
            match (to, self.operand_source(input, self.locations[number].reg())) {
                (Destination::Reg(to), Some(Source::Reg(from))) if to == from => {}
                (_, Some(source)) => self.copies.add(owner.class(), to, source),
                (_, None) => {}
            }
        }

        let point = Point {
            block: pred,
            before: self.copy_range(pred).end as u32,
            phase: Phase::Prepare,
        };
        self.copies.close(point, self.usable - entry.occupied);
    }
}
