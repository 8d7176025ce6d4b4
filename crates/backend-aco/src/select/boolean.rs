//! Comparisons, logic and selects.
//!
//! Every boolean has a lane mask. A uniform one can also be put in SCC, by repeating its comparison
//! where it is needed, so that nothing has to keep SCC alive; a mask that no one reads then dies.

use ir_core::{Op, Signature, Type, Value};

use super::Selector;
use super::source::{Flag, Inactive, Mask, Source, Word};
use crate::isa::{self, Condition};
use crate::machine::{MaskOp, S1};

/// An IR comparison in the terms of the opcode table.
fn condition(op: Op, ty: Type) -> Option<(Condition, isa::Type)> {
    use isa::Type::{B16, B32, B64, F16, F32, F64, I16, I32, I64};
    let (unsigned, signed, float) = ([B16, B32, B64], [I16, I32, I64], [F16, F32, F64]);
    let (condition, types) = match op {
        Op::IEq => (Condition::Eq, unsigned),
        Op::INe => (Condition::Ne, unsigned),
        Op::ULt => (Condition::Lt, unsigned),
        Op::ULe => (Condition::Le, unsigned),
        Op::SLt => (Condition::Lt, signed),
        Op::SLe => (Condition::Le, signed),
        Op::FEq => (Condition::Eq, float),
        Op::FNe => (Condition::NotEq, float),
        Op::FLt => (Condition::Lt, float),
        Op::FLe => (Condition::Le, float),
        _ => return None,
    };
    (ty.bits() >= 16).then(|| (condition, types[ty.bits() as usize / 32]))
}

impl Selector<'_> {
    /// A value without the `not`s around it, and whether their number is odd.
    fn strip_not(&self, mut value: Value) -> (Value, bool) {
        let mut inverted = false;
        while let Some([operand, ..]) = self.ir.matches(value, Op::Not) {
            (value, inverted) = (operand, !inverted);
        }
        (value, inverted)
    }

    /// A boolean as one comparison, if it is one.
    fn comparison(&self, value: Value) -> Option<(Condition, isa::Type, [Value; 2])> {
        let inst = &self.ir[value];
        let [a, b, _] = inst.args;
        if inst.op == Op::Or {
            // The IR has no ordered `!=`.
            let ([x, y, _], reversed) =
                (self.ir.matches(a, Op::FLt)?, self.ir.matches(b, Op::FLt)?);
            let (_, ty) = condition(Op::FLt, self.ir.ty(x)).filter(|_| reversed[..2] == [y, x])?;
            return Some((Condition::Ne, ty, [x, y]));
        }
        (inst.op.signature() == Signature::Compare).then_some(())?;
        condition(inst.op, self.ir.ty(a)).map(|(condition, ty)| (condition, ty, [a, b]))
    }

    pub(super) fn is_comparison(&self, value: Value) -> bool {
        self.comparison(value).is_some()
    }

    fn compared(&self, value: Value) -> (Condition, isa::Type, [Value; 2]) {
        self.comparison(value).expect("it is a comparison")
    }

    pub(super) fn vector_compare(&mut self, value: Value, inverted: bool) -> Mask {
        let (condition, ty, args) = self.compared(value);
        let op = isa::Op::vector_compare(condition, ty)
            .and_then(|op| if inverted { op.inverted() } else { Some(op) });
        let sources = args.map(|arg| {
            if ty.is_float() {
                self.float(arg)
            } else {
                self.source(arg)
            }
        });
        let mask = self.valu(op.expect("every chip has every comparison"), &sources);
        Mask::new(mask.word, Inactive::Zero(self.exec.epoch))
    }

    fn scalar_compare(&mut self, value: Value) -> Flag {
        let (condition, ty, [a, b]) = self.compared(value);
        let mut sources = [self.source(a), self.source(b)];
        let mut op = isa::Op::scalar_compare(condition, ty);
        if matches!(ty, isa::Type::B16 | isa::Type::I16) {
            let signed = ty == isa::Type::I16;
            sources = sources.map(|source| self.extend(source, 16, signed));
            op = isa::Op::scalar_compare(
                condition,
                if signed {
                    isa::Type::I32
                } else {
                    isa::Type::B32
                },
            );
        }
        // `s_and` says whether its result is zero.
        if let (Condition::Eq | Condition::Ne, isa::Type::B32, Some(0)) =
            (condition, ty, self.constant(b))
            && let Some([x, y, _]) = self.absorbable(a, Op::And)
        {
            let (_, scc) =
                self.salu_with_scc(isa::Op::s_and_b32, S1, &[self.source(x), self.source(y)]);
            return Flag {
                scc,
                inverted: condition == Condition::Eq,
            };
        }
        let (_, scc) =
            self.salu_with_scc(op.expect("the survey found a scalar form"), S1, &sources);
        Flag {
            scc,
            inverted: false,
        }
    }

    /// Puts a uniform boolean in SCC.
    pub(super) fn flag(&mut self, value: Value) -> Flag {
        let (value, inverted) = self.strip_not(value);
        let flag = match self.flag {
            Some((held, flag)) if held == value => flag,
            _ if self.is_comparison(value) && self.survey.is_scalar(value) => {
                self.scalar_compare(value)
            }
            _ => {
                let mask = self.mask(value);
                let (op, other) = match mask.inactive {
                    Inactive::Garbage => (MaskOp::And, Word::Exec),
                    Inactive::Zero(_) | Inactive::Alike => (MaskOp::Differs, Word::ZERO),
                };
                let (_, scc) = self.salu_with_scc(
                    op.op(self.isa.wave),
                    self.mask_class,
                    &[mask.word.into(), other.into()],
                );
                Flag {
                    scc,
                    inverted: mask.inverted,
                }
            }
        };
        self.flag = Some((value, flag));
        flag.inverted_if(inverted)
    }

    fn select_mask_by_flag(&mut self, flag: Flag, [yes, no]: [Word; 2]) -> Word {
        let sources = if flag.inverted { [no, yes] } else { [yes, no] }.map(Source::from);
        self.mask_op(MaskOp::Select, &sources, Some(flag.scc))
    }

    /// Makes `flag` the meaning of `value`, and gives its mask.
    pub(super) fn define_by_flag(&mut self, value: Value, flag: Flag) -> Mask {
        self.flag = Some((value, flag));
        Mask::new(
            self.select_mask_by_flag(flag, [Word::ONES, Word::ZERO]),
            Inactive::Alike,
        )
    }

    /// A uniform boolean as 0 or -1.
    pub(super) fn alike_mask(&mut self, value: Value) -> Word {
        match self.mask(value) {
            Mask {
                word,
                inverted: false,
                inactive: Inactive::Alike,
            } => word,
            _ => {
                let flag = self.flag(value);
                self.select_mask_by_flag(flag, [Word::ONES, Word::ZERO])
            }
        }
    }

    /// The same boolean, not inverted.
    pub(super) fn upright(&mut self, mask: Mask) -> Mask {
        if !mask.inverted {
            return mask;
        }
        let inactive = if mask.inactive == Inactive::Alike {
            Inactive::Alike
        } else {
            Inactive::Garbage
        };
        Mask::new(
            self.mask_op(MaskOp::Not, &[mask.word.into()], None),
            inactive,
        )
    }

    /// Selects an op whose result is a boolean.
    pub(super) fn boolean(&mut self, value: Value) -> Option<Mask> {
        let inst = &self.ir[value];
        let [a, b, c] = inst.args;
        if self.is_comparison(value) {
            if !self.survey.is_scalar(value) {
                return Some(self.vector_compare(value, false));
            }
            let flag = self.scalar_compare(value);
            return Some(self.define_by_flag(value, flag));
        }
        if self.ir.ty(a) != Type::BOOL {
            return None;
        }
        Some(match inst.op {
            Op::Not if self.is_comparison(a) && self.is_private(a) && !self.survey.is_scalar(a) => {
                self.vector_compare(a, true)
            }
            Op::Not => !self.mask(a),
            Op::And | Op::Or => self.and_or(value),
            Op::Xor | Op::INe => self.xor(self.mask(a), self.mask(b)),
            Op::IEq => !self.xor(self.mask(a), self.mask(b)),
            Op::Select if self.survey.is_scalar(a) => {
                let [yes, no] = [b, c].map(|arm| self.upright(self.mask(arm)));
                let flag = self.flag(a);
                let inactive = if yes.inactive == no.inactive {
                    yes.inactive
                } else {
                    Inactive::Garbage
                };
                Mask::new(
                    self.select_mask_by_flag(flag, [yes.word, no.word]),
                    inactive,
                )
            }
            Op::Select => {
                let (yes, no) = (
                    self.and(self.mask(a), self.mask(b)),
                    self.and(!self.mask(a), self.mask(c)),
                );
                self.or(yes, no)
            }
            _ => return None,
        })
    }

    fn and_or(&mut self, value: Value) -> Mask {
        let inst = &self.ir[value];
        let [a, b, _] = inst.args;
        // By De Morgan, an `or` is an `and` with everything inverted.
        let is_or = inst.op == Op::Or;
        let polar = |mask: Mask| if is_or { !mask } else { mask };
        // A scalar comparison with no other use needs no mask of its own.
        for (test, other) in [(b, a), (a, b)] {
            let comparison = self.strip_not(test).0;
            if self.is_comparison(comparison)
                && self.survey.is_scalar(comparison)
                && self.is_private(comparison)
            {
                let other = self.mask(other);
                let flag = self.flag(test).inverted_if(is_or);
                let absorbing = if is_or == other.inverted {
                    Word::ZERO
                } else {
                    Word::ONES
                };
                let word = self.select_mask_by_flag(flag, [other.word, absorbing]);
                let stays_zero =
                    absorbing == Word::ZERO && other.inactive == Inactive::Zero(self.exec.epoch);
                let inactive = if stays_zero || other.inactive == Inactive::Alike {
                    other.inactive
                } else {
                    Inactive::Garbage
                };
                return Mask {
                    word,
                    inactive,
                    ..other
                };
            }
        }
        let (mask, scc) = self.and_with_scc(polar(self.mask(a)), polar(self.mask(b)));
        let mask = polar(mask);
        if let Some(scc) =
            scc.filter(|_| mask.inactive != Inactive::Garbage && self.divergence.is_uniform(value))
        {
            self.flag = Some((
                value,
                Flag {
                    scc,
                    inverted: mask.inverted,
                },
            ));
        }
        mask
    }

    pub(super) fn and(&mut self, a: Mask, b: Mask) -> Mask {
        self.and_with_scc(a, b).0
    }

    pub(super) fn or(&mut self, a: Mask, b: Mask) -> Mask {
        !self.and(!a, !b)
    }

    /// Also gives the SCC that says whether the result's word is not zero.
    fn and_with_scc(&mut self, a: Mask, b: Mask) -> (Mask, Option<machine_ir::Value>) {
        let (a, b) = match (a.word, b.word) {
            (Word::ZERO, _) | (_, Word::ONES) => return (a, None),
            (Word::ONES, _) | (_, Word::ZERO) => return (b, None),
            _ if a.inverted => (b, a),
            _ => (a, b),
        };
        let [a_within, b_within] = [a, b].map(|mask| self.is_within_exec(mask));
        let (op, is_within) = match (a.inverted, b.inverted) {
            (false, false) => (MaskOp::And, a_within || b_within),
            (false, true) => (MaskOp::AndNot, a_within),
            (true, _) => (MaskOp::Or, a_within && b_within),
        };
        let (word, scc) = self.salu_with_scc(
            op.op(self.isa.wave),
            self.mask_class,
            &[a.word.into(), b.word.into()],
        );
        (
            Mask {
                word,
                inverted: a.inverted,
                inactive: self.inactive_of(a, b, is_within),
            },
            Some(scc),
        )
    }

    fn xor(&mut self, a: Mask, b: Mask) -> Mask {
        let word = self.mask_op(MaskOp::Xor, &[a.word.into(), b.word.into()], None);
        let inactive = self.inactive_of(a, b, self.is_within_exec(a) && self.is_within_exec(b));
        Mask {
            word,
            inverted: a.inverted != b.inverted,
            inactive,
        }
    }

    fn inactive_of(&self, a: Mask, b: Mask, is_within_exec: bool) -> Inactive {
        match (a.inactive, b.inactive) {
            (Inactive::Alike, Inactive::Alike) => Inactive::Alike,
            _ if is_within_exec => Inactive::Zero(self.exec.epoch),
            _ => Inactive::Garbage,
        }
    }

    /// Selects [`Op::Select`] of numbers.
    pub(super) fn select(&mut self, value: Value) -> Source {
        let inst = &self.ir[value];
        let [condition, yes, no] = inst.args;
        let takes_modifiers = inst.ty == Type::I32 && !self.survey.is_scalar(value);
        let arms = [yes, no].map(|arm| {
            if takes_modifiers {
                self.float(arm)
            } else {
                self.source(arm)
            }
        });
        self.choose(value, condition, arms)
    }

    /// Picks one of two numbers, on the unit that computes `value`.
    pub(super) fn choose(
        &mut self,
        value: Value,
        condition: Value,
        [yes, no]: [Source; 2],
    ) -> Source {
        if self.survey.is_scalar(value) {
            let flag = self.flag(condition);
            let sources = if flag.inverted { [no, yes] } else { [yes, no] };
            return self.salu_reading(isa::Op::s_cselect_b32, &sources, Some(flag.scc));
        }
        self.choose_by_mask(self.mask(condition), yes, no)
    }

    pub(super) fn choose_by_mask(&mut self, mask: Mask, yes: Source, no: Source) -> Source {
        let [first, second] = if mask.inverted { [yes, no] } else { [no, yes] };
        self.valu(isa::Op::v_cndmask_b32, &[first, second, mask.word.into()])
    }
}
