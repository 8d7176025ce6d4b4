//! Phis: one for each dword, along the flow that its register file follows.

use cfg_emit::{Edge, If, Loop};
use ir_core::{Block, Type, Value};
use machine_ir::{BlockId, Class, Edges, Operand, PhiId};
use smallvec::SmallVec;

use super::lane_mask_phis::LaneMaskPhi;
use super::source::{Inactive, Mask, Selected, Word};
use super::{Selector, Words, dwords};
use crate::machine::{S1, SGPR, V1};

/// A block with phis, while its incoming edges are gathered.
#[derive(Default)]
pub(super) struct Join {
    block: Block,
    /// The logical predecessors so far.
    preds: SmallVec<[BlockId; 2]>,
    /// For each of them, an input for each machine phi.
    inputs: Vec<Operand>,
    /// The inputs of the edge from an empty arm, made before the branch.
    hoisted: Option<(Block, Vec<Operand>)>,
    /// The boolean phis, if lanes arrive at different times.
    lane_masks: Option<Vec<LaneMaskPhi>>,
    /// The machine phis of a loop header.
    phis: Vec<(PhiId, Class)>,
    /// Whether lanes have left on the way here.
    pub(super) changes_exec: bool,
}

impl Join {
    pub(super) fn at(block: Block) -> Self {
        Self {
            block,
            ..Self::default()
        }
    }
}

impl Selector<'_> {
    pub(super) fn prepare_merge(&mut self, branch: If, is_uniform: bool) -> Join {
        let is_parted = !is_uniform && self.ir.predecessors(branch.merge).len() > 1;
        let lane_masks =
            is_parted.then(|| self.begin_lane_mask_phis(branch.merge, branch.head, false));
        Join {
            lane_masks,
            ..Join::at(branch.merge)
        }
    }

    pub(super) fn prepare_exit(&mut self, body: Loop, is_divergent: bool) -> Join {
        let lane_masks = is_divergent
            .then(|| self.begin_lane_mask_phis(body.exit, body.entry.from, body.repeats));
        Join {
            lane_masks,
            ..Join::at(body.exit)
        }
    }

    /// The class of the machine phis that stand for an IR phi, and how many there are.
    fn phi_shape(&self, join: &Join, phi: Value) -> (Class, usize) {
        match self.ir.ty(phi) {
            Type::BOOL => (self.mask_class, usize::from(join.lane_masks.is_none())),
            ty if self.survey.is_scalar(phi) => (S1, dwords(ty)),
            ty => (V1, dwords(ty)),
        }
    }

    fn phi_inputs(
        &mut self,
        join: &Join,
        edge: Edge,
        inputs: &mut Vec<Operand>,
        needs_registers: bool,
    ) {
        for (phi, input) in edge.values(self.ir) {
            let (class, count) = self.phi_shape(join, phi);
            let words = match self.ir.ty(phi) {
                _ if count == 0 => continue,
                Type::BOOL if self.survey.is_scalar(phi) => {
                    Words::from_elem(self.alike_mask(input), 1)
                }
                Type::BOOL => Words::from_elem(self.upright(self.mask(input)).word, 1),
                _ => self.words(input),
            };
            for word in words {
                let needs_copy = match word.file() {
                    Some(file) => file != class.file(),
                    None => needs_registers && word != Word::Undefined,
                };
                let word = if needs_copy {
                    Word::Temp(self.own_copy(word, class))
                } else {
                    word
                };
                inputs.push(self.operand(word));
            }
        }
    }

    /// Makes the phi inputs of an empty arm before the branch, so that the arm stays empty and
    /// needs neither a jump nor a mask. They are not live in the other arm.
    pub(super) fn hoist_phi_inputs(&mut self, branch: If, is_uniform: bool, merge: &mut Join) {
        let hoist = |this: &mut Self, join: &mut Join, from: Block| {
            if !this.ir.phis(join.block).is_empty() {
                let mut inputs = Vec::with_capacity(this.ir.phis(join.block).len());
                this.phi_inputs(
                    join,
                    Edge {
                        from,
                        to: join.block,
                    },
                    &mut inputs,
                    true,
                );
                join.hoisted = Some((from, inputs));
            }
        };
        let [first, second] = branch.arm_ends();
        match (branch.arms_empty(self.ir), branch.arms_break(self.ir)) {
            ([_, true], [false, false]) => hoist(self, merge, second),
            ([true, _], [false, false]) => hoist(self, merge, first),
            ([true, _], [true, _]) if !is_uniform => {
                self.with_loop_exit(|this, exit| hoist(this, exit, first))
            }
            _ => {}
        }
    }

    /// Leads the current block to a join.
    pub(super) fn arrive(&mut self, join: &mut Join, edge: Edge) {
        let mut inputs = std::mem::take(&mut join.inputs);
        if join.preds.is_empty() {
            inputs.reserve(self.ir.phis(join.block).len() * self.ir.predecessors(join.block).len());
        }
        match join.hoisted.take_if(|(from, _)| *from == edge.from) {
            Some((_, hoisted)) => inputs.extend(hoisted),
            None => self.phi_inputs(join, edge, &mut inputs, false),
        }
        join.inputs = inputs;
        if let Some(lane_masks) = &mut join.lane_masks {
            self.write_lane_mask_phis(lane_masks, edge);
        }
        join.preds.push(self.out.block());
    }

    /// Gives the phis of a block with one predecessor their inputs' values.
    pub(super) fn rename_phis(&mut self, edge: Edge) {
        for (phi, input) in edge.values(self.ir) {
            self.selected[phi] = match self.ir.ty(phi) {
                Type::BOOL => self.mask(input).into(),
                ty => self.assemble(ty, &self.words(input)),
            };
        }
    }

    /// Defines a join's phis in the current block.
    fn define_phis(&mut self, join: &Join) -> Vec<(PhiId, Class)> {
        let mut phis = Vec::with_capacity(self.ir.phis(join.block).len());
        for &phi in self.ir.phis(join.block) {
            let (class, count) = self.phi_shape(join, phi);
            let mut words = Words::new();
            for _ in 0..count {
                let result = self.out.value(class);
                phis.push((self.out.phi(self.out.block(), result), class));
                words.push(Word::Temp(result));
            }
            self.selected[phi] = match self.ir.ty(phi) {
                _ if count == 0 => Selected::Nothing,
                Type::BOOL if self.survey.is_scalar(phi) => {
                    Mask::new(words[0], Inactive::Alike).into()
                }
                Type::BOOL => Mask::new(words[0], Inactive::Garbage).into(),
                ty => self.assemble(ty, &words),
            };
        }
        phis
    }

    /// Makes the current block a merge or an exit.
    pub(super) fn finish_join(&mut self, join: Join) {
        let phis = self.define_phis(&join);
        for (index, &pred) in join.preds.iter().enumerate() {
            self.out.edge(pred, self.out.block(), Edges::Logical);
            for (&(phi, _), &input) in phis.iter().zip(&join.inputs[index * phis.len()..]) {
                self.out.phi_input(phi, pred, input);
            }
        }
        if let Some(lane_masks) = join.lane_masks {
            self.finish_lane_mask_phis(lane_masks);
        }
    }

    /// Makes the current block a loop's header. All lanes there come along one edge, so even its
    /// divergent booleans are plain phis.
    pub(super) fn start_header(&mut self, header: &mut Join) {
        header.phis = self.define_phis(header);
        self.out
            .edge(header.preds[0], self.out.block(), Edges::Logical);
        for (&(phi, _), input) in header.phis.iter().zip(header.inputs.drain(..)) {
            self.out.phi_input(phi, header.preds[0], input);
        }
    }

    /// Adds the back edge, whose linear counterpart starts at `latch`.
    pub(super) fn finish_header(&mut self, header: &Join, block: BlockId, latch: BlockId) {
        let last = header.preds[1];
        self.out.edge(last, block, Edges::Logical);
        for (&(phi, class), &input) in header.phis.iter().zip(&header.inputs) {
            self.out
                .phi_input(phi, if class.file() == SGPR { latch } else { last }, input);
        }
    }
}
