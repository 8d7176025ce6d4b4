//! Lane-mask phis: booleans that meet after lanes have parted.
//!
//! A divergent boolean is one bit a lane in scalar registers, and scalar writes ignore EXEC. So its
//! phi becomes a variable along the linear flow, into which each incoming edge merges its lanes:
//!
//! ```text
//! mask = mask & !EXEC | input & EXEC
//! ```
//!
//! What the variable can hold at each write is worked out first. Before any write can have run it
//! is undefined, and the write is a plain assignment: no merge, no temporary, and no phi on the way
//! there. A write in a loop that repeats reaches itself around the loop, so it always merges.
//!
//! Each lane arrives only once. So the variable can start out as one of the inputs, if that is
//! known beforehand, and the edges that bring this input write nothing at all.

use cfg_emit::Edge;
use ir_core::{Block, Op, Type, Value};
use machine_ir::Variable;

use super::Selector;
use super::source::{Inactive, Mask, Word};
use crate::machine::MaskOp;

/// A boolean phi between the start of its construct and its block.
pub(super) struct LaneMaskPhi {
    phi: Value,
    variable: Variable,
    /// The input that the variable starts as.
    base: Option<Value>,
    /// Whether a write can have run before the next one.
    is_reached: bool,
}

impl Selector<'_> {
    /// Starts the boolean phis of `join`, at the end of the block `head` that opens its construct.
    pub(super) fn begin_lane_mask_phis(
        &mut self,
        join: Block,
        head: Block,
        repeats: bool,
    ) -> Vec<LaneMaskPhi> {
        let ir = self.ir;
        let booleans = ir
            .phis(join)
            .iter()
            .filter(|&&phi| ir.ty(phi) == Type::BOOL);
        let begin = |&phi: &Value| {
            let variable = self.out.variable(self.mask_class);
            let base = self.choose_base(phi, head);
            if let Some(base) = base {
                let word = self.upright(self.mask(base)).word;
                self.out.assign(variable, self.operand(word));
            }
            LaneMaskPhi {
                phi,
                variable,
                base,
                is_reached: repeats,
            }
        };
        booleans.map(begin).collect()
    }

    /// The input that saves most work: the commoner constant, or else one that is already known.
    fn choose_base(&self, phi: Value, head: Block) -> Option<Value> {
        let inputs = self.ir.args(phi).iter().copied();
        let with_bits = |bits| {
            inputs
                .clone()
                .filter(move |&input| self.ir.constant(input) == Some(bits))
        };
        let commoner = u64::from(with_bits(1).count() > with_bits(0).count());
        let is_known = |input: &Value| self.survey[*input].block <= head;
        with_bits(commoner)
            .next()
            .or_else(|| inputs.clone().find(is_known))
    }

    pub(super) fn write_lane_mask_phis(&mut self, phis: &mut [LaneMaskPhi], edge: Edge) {
        let ir = self.ir;
        let booleans = edge.values(ir).filter(|&(phi, _)| ir.ty(phi) == Type::BOOL);
        for (phi, (_, input)) in phis.iter_mut().zip(booleans) {
            if Some(input) != phi.base && self.ir[input].op != Op::Undef {
                let merged = self.merge_lanes(phi, self.mask(input));
                self.out.assign(phi.variable, self.operand(merged));
                phi.is_reached = true;
            }
        }
    }

    fn merge_lanes(&mut self, phi: &LaneMaskPhi, input: Mask) -> Word {
        let exec = Mask::new(Word::Exec, Inactive::Zero(self.exec.epoch));
        let old = match phi.base {
            _ if phi.is_reached => {
                Mask::new(Word::Temp(self.out.read(phi.variable)), Inactive::Garbage)
            }
            Some(base) => self.mask(base),
            None => return self.upright(input).word,
        };
        // These lanes still hold the base, so a constant one needs changing in one direction only.
        let base = phi.base.and_then(|base| self.ir.constant(base));
        let merged = match (base, input.word) {
            (Some(0), _) | (_, Word::ONES) => {
                let set = self.restrict(input, exec);
                self.or(old, set)
            }
            (Some(_), _) | (_, Word::ZERO) => {
                let cleared = self.restrict(!input, exec);
                self.and(old, !cleared)
            }
            (None, _) => {
                let (kept, set) = (self.and(old, !exec), self.restrict(input, exec));
                self.or(kept, set)
            }
        };
        match merged {
            Mask {
                word: Word::Exec,
                inverted: false,
                ..
            } => self.mask_op(MaskOp::Move, &[Word::Exec.into()], None),
            _ => self.upright(merged).word,
        }
    }

    /// A boolean that is false in the inactive lanes.
    fn restrict(&mut self, mask: Mask, exec: Mask) -> Mask {
        if !mask.inverted && self.is_within_exec(mask) {
            mask
        } else {
            self.and(exec, mask)
        }
    }

    pub(super) fn finish_lane_mask_phis(&mut self, phis: Vec<LaneMaskPhi>) {
        for LaneMaskPhi { phi, variable, .. } in phis {
            self.selected[phi] =
                Mask::new(Word::Temp(self.out.read(variable)), Inactive::Garbage).into();
        }
    }
}

#[cfg(test)]
mod tests {
    use ir_core::{Builder, Hint};

    use super::*;
    use crate::isa;
    use crate::machine::{Action, Function, SGPR};
    use crate::testing::{output, selected, uniform, varying, when};

    /// A loop that leaves by two divergent breaks with a boolean each, after some uniform `if`s.
    fn two_exits(ifs: u32, repeats: bool) -> Function {
        selected(crate::Target::Gfx1100, |b| {
            let flag = b.variable(Type::BOOL);
            let leave = |b: &mut Builder, index| {
                let x = varying(b, index);
                let (is_small, is_done) = (b.ult(x, 5), b.ult(x, 9));
                b.write(flag, is_small);
                is_done
            };
            b.begin_loop(Hint::None);
            for index in 0..ifs {
                let x = uniform(b, 0);
                let condition = b.ult(x, index + 2);
                when(b, condition, |b| output(b, 1, x));
            }
            let is_done = leave(b, 0);
            b.break_if(is_done);
            let is_done = leave(b, 1);
            if repeats {
                b.break_if(is_done)
            } else {
                b.break_loop()
            }
            b.end_loop();
            let flag = b.read(flag);
            let bit = b.zext(flag, Type::I32);
            output(b, 0, bit);
        })
    }

    fn mask_phis(function: &Function) -> usize {
        function
            .blocks()
            .flat_map(|block| function.phis(block))
            .filter(|phi| phi.result.file() == SGPR)
            .count()
    }

    fn merges(function: &Function) -> usize {
        function
            .insts()
            .iter()
            .filter(|inst| inst.op.action == Action::Machine(isa::Op::s_or_b32))
            .count()
    }

    #[test]
    fn the_first_write_does_not_merge() {
        assert_eq!(merges(&two_exits(0, false)), 1);
    }

    #[test]
    fn in_a_loop_the_first_write_reaches_itself() {
        assert_eq!(merges(&two_exits(0, true)), 2);
    }

    #[test]
    fn blocks_that_no_write_reaches_cost_no_phi_and_no_value() {
        let (short, long) = (two_exits(1, false), two_exits(101, false));
        assert_eq!(mask_phis(&short), mask_phis(&long));
        let defined = |function: &Function| {
            let results = function
                .insts()
                .iter()
                .flat_map(|inst| function.results(inst));
            results.filter(|result| result.value().is_some()).count() + mask_phis(function)
        };
        assert_eq!(
            long.value_count() - defined(&long),
            short.value_count() - defined(&short)
        );
    }
}
