//! Drops the EXEC writes that nothing reads, and merges the rest with their neighbours.
//!
//! This waits until after register allocation, which may put copies into an empty arm, and those
//! need their lanes. Once a restore is gone, the save that fed it goes too.

use machine_ir::{Flow, InstId, Kind, Opcode as _, Operand as Virtual, Value};
use regalloc::{Allocation, Placed, Step};

use super::{Lowering, result};
use crate::isa::{Ext, Flags, Format, Inst, Isa, Op, Operand};
use crate::machine::{Action, EXEC, Function, MaskOp, Opcode, VGPR};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    Dropped,
    /// A narrowing whose arm is empty: it goes straight to the other lanes.
    Flipped,
}

/// What becomes of each instruction.
pub(super) struct Fates {
    insts: Vec<Fate>,
    /// How often kept instructions read each value.
    uses: Vec<u32>,
}

/// What a backward sweep knows of the code that follows.
struct Ahead {
    reads_exec: bool,
    /// The next instruction, if it is an [`Action::Complement`].
    complement: Option<InstId>,
}

fn is_exec(operand: &Virtual) -> bool {
    operand.kind() == Kind::Physical(EXEC) && operand.class().file() != VGPR
}

fn reads_exec(opcode: &Opcode, operands: &[Virtual]) -> bool {
    match opcode.action {
        Action::Machine(Op::s_endpgm)
        | Action::Inputs
        | Action::WideConstant
        | Action::Describe => false,
        Action::Machine(Op::s_setpc_b64) => true,
        Action::Machine(op)
            if op.format().is_salu() || matches!(op.format(), Format::Smem | Format::Sopp) =>
        {
            op.has(Flags::READS_EXEC) || operands.iter().any(is_exec)
        }
        _ => true,
    }
}

impl Fates {
    pub(super) fn new(function: &Function, allocation: &Allocation, isa: Isa) -> Self {
        let mut fates = Self {
            insts: vec![Fate::Kept; function.insts().len()],
            uses: vec![0; function.value_count()],
        };
        let phis = function.blocks().flat_map(|block| function.phis(block));
        let lists = function
            .insts()
            .iter()
            .map(|inst| function.operands(inst))
            .chain(phis.map(|phi| function.inputs(phi)));
        for value in lists.flatten().filter_map(Virtual::value) {
            fates.uses[value.index()] += 1;
        }
        // A loop's header is not yet known when its back edge is met, and is taken to need EXEC.
        let mut needs_exec = vec![true; function.block_count()];
        let mut ahead = Ahead {
            reads_exec: false,
            complement: None,
        };
        for block in function.blocks().rev() {
            let succs = function.succs(block, Flow::Linear);
            ahead.reads_exec = succs.iter().any(|succ| needs_exec[succ.index()]);
            if !matches!(succs, [next] if next.index() == block.index() + 1 && function.preds(*next, Flow::Linear).len() == 1)
            {
                ahead.complement = None;
            }
            for step in allocation.steps(block).iter().rev() {
                match step {
                    Step::Inst(placement) => fates.visit(function, placement.inst, isa, &mut ahead),
                    Step::Move { class, .. }
                    | Step::Swap { class, .. }
                    | Step::Constant { class, .. }
                    | Step::Spill { class, .. }
                    | Step::Reload { class, .. } => {
                        ahead.reads_exec |= class.file() == VGPR;
                        ahead.complement = None;
                    }
                }
            }
            needs_exec[block.index()] = ahead.reads_exec;
        }
        fates
    }

    fn visit(&mut self, function: &Function, id: InstId, isa: Isa, ahead: &mut Ahead) {
        let inst = function.inst(id);
        let results = function.results(inst);
        if results
            .first()
            .is_some_and(|result| result.class().file() == VGPR)
        {
            *ahead = Ahead {
                reads_exec: true,
                complement: None,
            };
            return;
        }
        let operands = function.operands(inst);
        let is_narrowing = matches!(inst.op.action, Action::Narrow { .. });
        let writes_exec = is_narrowing || results.first().is_some_and(is_exec);
        let is_needed = if writes_exec {
            ahead.reads_exec
        } else {
            inst.op.effects().is_observable()
        };
        if !is_needed
            && results
                .iter()
                .filter_map(Virtual::value)
                .all(|value| self.uses(value) == 0)
        {
            return self.drop(function, id);
        }
        if inst.op.action == Action::Complement
            && let Some(next) = ahead.complement.take()
            && operands[0] == function.operands(function.inst(next))[0]
        {
            self.drop(function, next);
            return self.drop(function, id);
        }
        if is_narrowing
            && operands.len() == 1
            && let Some(next) = ahead.complement
        {
            let saved = results[0].value();
            let is_own =
                saved.is_none() || saved == function.operands(function.inst(next))[0].value();
            let can_flip = isa.has(MaskOp::AndNotSaveExec.op(isa.wave))
                || saved.is_none_or(|saved| self.uses(saved) == 1);
            if is_own && can_flip {
                self.drop(function, next);
                self.insts[id.index()] = Fate::Flipped;
            }
        }
        ahead.complement = (inst.op.action == Action::Complement).then_some(id);
        ahead.reads_exec = reads_exec(&inst.op, operands) || ahead.reads_exec && !writes_exec;
    }

    fn drop(&mut self, function: &Function, id: InstId) {
        if std::mem::replace(&mut self.insts[id.index()], Fate::Dropped) != Fate::Dropped {
            for value in function
                .operands(function.inst(id))
                .iter()
                .filter_map(Virtual::value)
            {
                self.uses[value.index()] -= 1;
            }
        }
    }

    pub(super) fn of(&self, inst: InstId) -> Fate {
        self.insts[inst.index()]
    }

    fn uses(&self, value: Value) -> u32 {
        self.uses[value.index()]
    }
}

impl Lowering<'_> {
    /// The instruction `distance` before the last, if it makes `operand` for one reader alone.
    fn sole_producer(&mut self, operand: &Virtual, distance: usize) -> Option<&mut Inst> {
        let value = self
            .latest
            .iter()
            .copied()
            .nth_back(distance)
            .filter(|&it| operand.value() == Some(it))?;
        self.code
            .iter_mut()
            .nth_back(distance)
            .filter(|_| self.fates.uses(value) == 1)
    }

    /// Lets the comparison that makes a mask write EXEC itself.
    fn compare_into_exec(&mut self, mask: &Virtual, distance: usize, inverted: bool) -> Option<()> {
        let is_rdna = self.isa.is_rdna();
        let compare = self
            .sole_producer(mask, distance)
            .filter(|it| it.mods.valu().ext == Ext::None)?;
        compare.op = if inverted {
            compare.op.inverted()?
        } else {
            compare.op
        }
        .writing_exec()?;
        if is_rdna {
            compare.dst[0] = Operand::EXEC;
        }
        Some(())
    }

    pub(super) fn narrow(&mut self, placed: &Placed<Opcode>, inverted: u8, is_within: bool) {
        let wave = self.isa.wave;
        let is_saved = placed.results[0]
            .value()
            .is_some_and(|saved| self.fates.uses(saved) > 0);
        let masks = placed
            .operands
            .iter()
            .enumerate()
            .map(|(index, mask)| (index, mask, inverted >> index & 1 != 0));
        // A comparison after one that has narrowed EXEC must be a term too, or it would lack lanes.
        let mut done = 0_u8;
        for distance in (0..placed.operands.len()).take_while(|_| !is_saved) {
            match masks.clone().find(|&(_, mask, inverted)| {
                self.compare_into_exec(mask, distance, inverted).is_some()
            }) {
                Some((index, ..)) => done |= 1 << index,
                None => break,
            }
        }
        if let ([mask], 0, 0, false) = (placed.operands, done, inverted, is_saved || !is_within) {
            done = self.produce_into_exec(mask).into();
        }
        self.latest.clear();
        for (index, mask, inverted) in masks.filter(|(index, ..)| done >> index & 1 == 0) {
            // A restore just before has only to supply the lanes.
            let is_restore = |it: &mut Inst| {
                it.op == MaskOp::Move.op(wave)
                    && it.dst[0] == Operand::EXEC
                    && !it.has_literal()
                    && !is_saved
            };
            let lanes = self
                .code
                .pop_if(is_restore)
                .map_or(Operand::EXEC, |restore| restore.src[0]);
            let mut inst = match (is_saved, inverted) {
                (true, false) => Inst::new(MaskOp::AndSaveExec.op(wave), &[result(placed, 0)], &[]),
                (true, true) => {
                    Inst::new(MaskOp::AndNotSaveExec.op(wave), &[result(placed, 0)], &[])
                }
                (false, false) => Inst::new(MaskOp::And.op(wave), &[Operand::EXEC], &[lanes]),
                (false, true) => Inst::new(MaskOp::AndNot.op(wave), &[Operand::EXEC], &[lanes]),
            };
            self.set_source(
                &mut inst,
                usize::from(!is_saved),
                mask,
                placed.operand_locations[index],
            );
            self.push(inst);
        }
    }

    /// Lets the logic that has just made a mask write it to EXEC. Returns whether it does.
    fn produce_into_exec(&mut self, mask: &Virtual) -> bool {
        let producer = self
            .sole_producer(mask, 0)
            .filter(|it| it.op.format() == Format::Sop2);
        producer
            .map(|it| it.dst[0] = Operand::EXEC)
            .inspect(|()| self.latest.clear())
            .is_some()
    }

    /// Returns whether a move to EXEC has become part of the instruction before it.
    pub(super) fn fold_into_latest(&mut self, op: Op, placed: &Placed<Opcode>) -> bool {
        op == MaskOp::Move.op(self.isa.wave)
            && is_exec(&placed.results[0])
            && self.produce_into_exec(&placed.operands[0])
    }
}
