//! Merges equal instructions and phis of selected code, and renames plain copies away.
//!
//! Selection repeats itself: two IR instructions may each need the same conversion, address or
//! lane mask. The table is ir-core's, one for the whole function. On machine code an earlier
//! instruction stands in for a later one only if it dominates in each flow and every loop around
//! it also encloses the later one, since a lane mask made inside a loop lacks the lanes that left
//! early. Phis and instructions that see the active lanes must also have the same mask id.

use std::hash::{Hash, Hasher};

use ir_core::{MaskId, ValueTable};
use rustc_hash::FxHasher;

use crate::substitutes::Substitutes;
use crate::{BlockId, Constraint, Effects, Function, Inst, Opcode, Operand, Phi};

impl<Op: Opcode> Function<Op> {
    pub fn number_values(&mut self) {
        let analyse = |flow| (self.dominators(flow), self.loops(flow));
        let flows: Vec<_> = self.followed_flows().map(analyse).collect();
        let is_available = |made_in: BlockId, block: BlockId| {
            flows.iter().all(|(dominators, loops)| {
                dominators.dominates(made_in, block) && loops.stays_within(block, made_in)
            })
        };

        let mut insts = ValueTable::<u32, BlockId>::with_capacity(self.insts.len());
        let mut phis = ValueTable::<u32, BlockId>::with_capacity(self.phis.len());
        let mut substitutes = Substitutes::default();
        let mut is_redundant = vec![false; self.insts.len()];
        let mut mask = MaskId::ANY;
        for block in self.blocks() {
            mask.advance();
            for number in self.blocks[block.index()].phis.clone() {
                let phi = self.phis[number as usize];
                self.rename(phi.input_range(), &substitutes);
                let same = |other: u32| {
                    let other = &self.phis[other as usize];
                    other.result.class() == phi.result.class()
                        && self.inputs(other) == self.inputs(&phi)
                };
                let equal = self.sole_input(&phi).or_else(|| {
                    let hash = hash((), self.inputs(&phi));
                    let other = phis.find_or_insert(hash, (number, block, mask), same, |_| true)?;
                    Some(self.phis[other as usize].result.operand())
                });
                if let Some(equal) = equal {
                    substitutes.add(phi.result, equal);
                }
            }

            for position in self.body_range(block) {
                let inst = self.insts[position];
                let effects = inst.op.effects();
                if effects.contains(Effects::SETS_LANES) {
                    mask.advance();
                }
                if effects.intersects(Effects::READS)
                    || effects.is_observable()
                    || !self.is_movable(&inst)
                {
                    continue;
                }
                self.rename(inst.operand_range(), &substitutes);
                let equal = self.copied(&inst, effects).or_else(|| {
                    let mask = if effects.contains(Effects::SEES_LANES) {
                        mask
                    } else {
                        MaskId::ANY
                    };
                    let other = insts.find_or_insert(
                        hash(inst.op, self.operands(&inst)),
                        (position as u32, block, mask),
                        |other| self.are_equal(&self.insts[other as usize], &inst),
                        |made_in| made_in == block || is_available(made_in, block),
                    )?;
                    Some(self.results(&self.insts[other as usize]))
                });
                is_redundant[position] = equal.is_some();
                for (result, equal) in self.results(&inst).iter().zip(equal.unwrap_or_default()) {
                    if let Some(value) = result.value() {
                        substitutes.add(value, *equal);
                    }
                }
            }
        }
        // This also reaches what comes to a loop header over its back edge.
        self.retain_insts(|_, position| !is_redundant[position]);
        substitutes.apply(self);
    }

    fn rename(&mut self, entries: std::ops::Range<usize>, substitutes: &Substitutes) {
        for operand in &mut self.pool[entries] {
            *operand = substitutes.resolve(*operand);
        }
    }

    /// The one value, other than its own result, that `phi` receives.
    fn sole_input(&self, phi: &Phi) -> Option<Operand> {
        let mut inputs = self
            .inputs(phi)
            .iter()
            .filter(|input| input.value() != Some(phi.result));
        let first = inputs.next()?.value()?;
        inputs
            .all(|input| input.value() == Some(first))
            .then(|| first.operand())
    }

    /// A result in a fixed register, such as a flag, is cheaper to compute again than to keep.
    fn is_movable(&self, inst: &Inst<Op>) -> bool {
        let first = self.results(inst).first();
        first.is_some_and(|result| !matches!(result.constraint(), Constraint::Fixed(_)))
    }

    /// The operand of a plain copy.
    fn copied(&self, inst: &Inst<Op>, effects: Effects) -> Option<&[Operand]> {
        let ([result], operands @ [operand]) = (self.results(inst), self.operands(inst)) else {
            return None;
        };
        let is_plain = operand.value().is_some()
            && operand.class() == result.class()
            && operand.modifiers() == 0;
        (effects.contains(Effects::COPY) && is_plain).then_some(operands)
    }

    fn are_equal(&self, a: &Inst<Op>, b: &Inst<Op>) -> bool {
        let shape =
            |result: &Operand| (result.class(), result.modifiers(), result.value().is_some());
        a.op == b.op
            && self.operands(a) == self.operands(b)
            && self
                .results(a)
                .iter()
                .map(shape)
                .eq(self.results(b).iter().map(shape))
    }
}

fn hash(op: impl Hash, operands: &[Operand]) -> u64 {
    let mut hasher = FxHasher::default();
    op.hash(&mut hasher);
    for operand in operands {
        hasher.write_u32(operand.payload());
    }
    hasher.finish()
}
