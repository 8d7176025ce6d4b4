//! The conditions of branches.
//!
//! A comparison that only a branch uses is selected with that branch. There it can write EXEC itself,
//! so that `a && b && c` is three `v_cmpx` and no logic. A disjunction does the same for its negation.

use ir_core::{Block, Op, Terminator, Value};
use smallvec::SmallVec;

use super::Selector;
use super::exec::Exec;
use super::source::Mask;
use crate::isa;
use crate::machine::{SCC, VCC};

/// The most terms of a conjunction. Their operands all stay alive until the branch.
const MOST_TERMS: usize = 6;

/// How the current block's branch gets its condition.
#[derive(Default)]
pub(super) struct Condition {
    /// Booleans that must all hold, or where the flag is set, not hold.
    terms: SmallVec<[(Value, bool); MOST_TERMS]>,
    /// The condition is the opposite of that.
    is_negated: bool,
    /// What is not selected in its own place.
    postponed: SmallVec<[Value; 2 * MOST_TERMS]>,
}

impl Condition {
    pub(super) fn postpones(&self, value: Value) -> bool {
        self.postponed.contains(&value)
    }
}

impl Selector<'_> {
    pub(super) fn plan_condition(&self, block: Block) -> Condition {
        let mut plan = Condition::default();
        let Terminator::If {
            condition,
            otherwise,
            ..
        } = self.ir.terminator(block)
        else {
            return plan;
        };
        let may_split = self.divergence.is_divergent(condition);
        // Turning to the other lanes is free only where the second arm would do it again at once.
        let may_negate = self.ir.contents_of(block.next()..otherwise).is_empty();
        let mut pending: SmallVec<[_; MOST_TERMS]> = smallvec::smallvec![(condition, false)];
        while let Some((value, mut negated)) = pending.pop() {
            let inst = &self.ir[value];
            let (is_own, is_comparison) = (self.is_private(value), self.is_comparison(value));
            let is_logic = is_own
                && !is_comparison
                && may_split
                && self.divergence.is_divergent(value)
                && matches!(inst.op, Op::And | Op::Or);
            let count = plan.terms.len() + pending.len();
            if is_logic && may_negate && count == 0 && negated != (inst.op == Op::Or) {
                (plan.is_negated, negated) = (true, !negated);
            }
            if is_own && inst.op == Op::Not {
                pending.push((inst.args[0], !negated));
            } else if is_logic && negated == (inst.op == Op::Or) && count + 2 <= MOST_TERMS {
                pending.extend([(inst.args[1], negated), (inst.args[0], negated)]);
            } else {
                plan.terms.push((value, negated));
                if !is_own || !is_comparison || may_split && self.survey.is_scalar(value) {
                    continue;
                }
            }
            plan.postponed.push(value);
        }
        plan
    }

    fn term(&mut self, (value, negated): (Value, bool)) -> Mask {
        if self.condition.postpones(value) {
            self.out.loc = self.ir[value].loc;
            return self.vector_compare(value, negated);
        }
        if negated {
            !self.mask(value)
        } else {
            self.mask(value)
        }
    }

    /// Switches off the lanes where a divergent condition is false, at the end of the block.
    /// Gives the state before, with a copy.
    pub(super) fn enter_condition(&mut self) -> Exec {
        let terms = self.condition.terms.clone();
        if terms.len() > 1 {
            self.save_exec();
        }
        let masks: SmallVec<[Mask; MOST_TERMS]> =
            terms.into_iter().map(|term| self.term(term)).collect();
        self.out.set_section(machine_ir::Section::Tail);
        let before = self.narrow_exec(&masks);
        if let Some(saved) = before.copy.filter(|_| self.condition.is_negated) {
            self.complement_exec(saved);
        }
        before
    }

    /// Ends the block with a branch that is taken if its uniform condition is false.
    pub(super) fn branch_unless_condition(&mut self) {
        let (value, negated) = self.condition.terms[0];
        if self.condition.postpones(value) && !self.survey.is_scalar(value) {
            let mask = self.term((value, negated));
            return self.branch(
                isa::Op::s_cbranch_vccz,
                &[self.operand(mask.word).fixed(VCC)],
            );
        }
        let flag = self.flag(value).inverted_if(negated);
        let op = if flag.inverted {
            isa::Op::s_cbranch_scc1
        } else {
            isa::Op::s_cbranch_scc0
        };
        self.branch(op, &[flag.scc.operand().fixed(SCC)]);
    }
}
