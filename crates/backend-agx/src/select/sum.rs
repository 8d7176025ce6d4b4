//! Sums and products, which the hardware computes as `a * b ± (c << shift)`.

use ir_core::{Inst, Op, Type, Value};
use machine_ir::Operand;

use super::bits::Extension;
use super::{Derived, Selector, part_size};
use crate::isa::{Flags, Modifier, Opcode, Size};
use crate::machine::{Source, class};

/// The greatest shift that an addend can have.
const MAX_SHIFT: u32 = 4;

#[derive(Clone, Copy)]
pub(super) enum Term {
    Shifted(Source, u32),
    Product(Source, Source),
}

impl Term {
    pub(super) fn constant(bits: u32, size: Size) -> Self {
        Self::Shifted(literal(bits, size), 0)
    }
}

fn literal(bits: u32, size: Size) -> Source {
    Source::literal(bits & (u32::MAX >> (32 - size.bits())), size).as_integer()
}

impl Selector<'_> {
    pub(super) fn select_sum(&mut self, value: Value, inst: &Inst) -> Source {
        let size = part_size(inst.ty);
        match inst.op {
            Op::IMul | Op::Shl => {
                let term = self.scaled_term(inst, 0);
                self.evaluate(term, size)
            }
            _ => self.sum_of_operands(value, 0, size),
        }
    }

    /// The sum or difference `value`, each of whose operands is first divided by `2^scale`.
    fn sum_of_operands(&mut self, value: Value, scale: u32, size: Size) -> Source {
        let inst = &self.ir[value];
        let subtract = inst.op == Op::ISub;
        let a = self.term(inst.args[0], scale, true);
        // Only one side can be a product, and not one that is subtracted.
        let takes_product = !matches!(a, Term::Product(..))
            && (!subtract || self.has_constant_factor(inst.args[1]));
        let b = self.term(inst.args[1], scale, takes_product);
        self.add(a, b, subtract, size)
    }

    fn has_constant_factor(&self, value: Value) -> bool {
        let inst = &self.ir[value];
        matches!(inst.op, Op::IMul | Op::Shl) && self.constant_operand(inst, 1).is_some()
    }

    /// `value` divided by `2^scale`, which [`Self::scale_of`] must allow.
    pub(super) fn term(&mut self, value: Value, scale: u32, takes_product: bool) -> Term {
        let inst = &self.ir[value];
        if let Some(bits) = inst.bits() {
            return Term::constant((bits as i32 >> scale) as u32, part_size(inst.ty));
        }
        if inst.op == Op::IMul || self.has_constant_factor(value) {
            let term = self.scaled_term(inst, scale);
            if matches!(term, Term::Shifted(..)) && (scale > 0 || self.blocks[value] == self.block)
                || takes_product && self.is_absorbable(value)
            {
                return term;
            }
        }
        Term::Shifted(
            if scale == 0 {
                self.integer(value, Extension::Either)
            } else {
                self.quotient(value, scale)
            },
            0,
        )
    }

    /// A product or a constant shift, with its constant divided by `2^scale`.
    fn scaled_term(&self, inst: &Inst, scale: u32) -> Term {
        let x = self.integer(inst.args[0], Extension::Either);
        let factor = match (inst.op, self.constant_operand(inst, 1)) {
            (Op::Shl, Some(count)) => 1 << (count % inst.ty.bits() - scale),
            (_, Some(factor)) => (factor as i32 >> scale) as u32,
            (_, None) => return Term::Product(x, self.integer(inst.args[1], Extension::Either)),
        };
        match factor.is_power_of_two() && factor.ilog2() <= MAX_SHIFT {
            true => Term::Shifted(x, factor.ilog2()),
            false => Term::Product(x, literal(factor, part_size(inst.ty))),
        }
    }

    /// The power of two that divides `value` by the very form of its expression.
    pub(super) fn scale_of(&self, value: Value, depth: u32) -> u32 {
        let inst = &self.ir[value];
        match inst.op {
            Op::Const => inst.bits().map_or(0, |bits| (bits as u32).trailing_zeros()),
            Op::Shl => self.constant_operand(inst, 1).map_or(0, |count| count % 32),
            Op::IMul => self
                .constant_operand(inst, 1)
                .map_or(0, u32::trailing_zeros),
            _ if depth > 0
                && (matches!(inst.op, Op::IAdd | Op::ISub) || self.is_disjoint_union(inst)) =>
            {
                self.scale_of(inst.args[0], depth - 1)
                    .min(self.scale_of(inst.args[1], depth - 1))
            }
            _ => 0,
        }
    }

    /// `value` divided by `2^scale`, by leaving the factor out of its expression.
    pub(super) fn quotient(&mut self, value: Value, scale: u32) -> Source {
        let inst = &self.ir[value];
        let term = self
            .has_constant_factor(value)
            .then(|| self.scaled_term(inst, scale));
        if let Some(Term::Shifted(x, 0)) = term
            && x.size == Size::Word
        {
            return x;
        }
        self.derive(value, Derived::Quotient(scale), |s| match term {
            Some(term) => s.evaluate(term, Size::Word),
            None => s.sum_of_operands(value, scale, Size::Word),
        })
    }

    pub(super) fn evaluate(&mut self, term: Term, size: Size) -> Source {
        match term {
            Term::Shifted(x, 0) if x.size >= size && x.constant().is_none() => {
                x.view(0, size).without_flags()
            }
            Term::Shifted(..) => self.add(Term::constant(0, size), term, false, size),
            Term::Product(x, factor) => {
                match factor.constant().map(|factor| factor.wrapping_sub(1)) {
                    // An add is faster than a multiplication.
                    Some(rest @ (2 | 4 | 8 | 16)) => self.add(
                        Term::Shifted(x, 0),
                        Term::Shifted(x, rest.ilog2()),
                        false,
                        size,
                    ),
                    _ => self.emit(Opcode::Imul, size, [x, factor]),
                }
            }
        }
    }

    pub(super) fn add(&mut self, a: Term, b: Term, subtract: bool, size: Size) -> Source {
        use Term::{Product, Shifted};
        let negated = |source: Source| {
            source
                .constant()
                .map(|bits| literal(bits.wrapping_neg(), size))
        };
        let (a, (mut addend, shift), mut subtract) = match (a, b) {
            (Shifted(x, shift), Product(y, factor)) if subtract && negated(factor).is_some() => (
                Product(y, negated(factor).unwrap_or(factor)),
                (x, shift),
                false,
            ),
            (Shifted(x, shift), Product(..)) | (Shifted(x, shift @ 1..), Shifted(_, 0))
                if !subtract =>
            {
                (b, (x, shift), false)
            }
            (_, Shifted(x, shift)) => (a, (x, shift), subtract),
            (_, Product(..)) => (a, (self.evaluate(b, size), 0), subtract),
        };
        if let Some(small) = negated(addend)
            .filter(|negated| negated.constant() < addend.constant().map(|bits| bits.min(0x100)))
        {
            (addend, subtract) = (small, !subtract);
        }
        let operation =
            |add: Opcode, sub| if subtract { sub } else { add }.with(Modifier::Shift, shift);
        let (x, factor) = match a {
            Shifted(x, 0) => {
                return self.emit(operation(Opcode::Iadd, Opcode::Isub), size, [x, addend]);
            }
            Shifted(x, shift) => (x, Source::immediate(1 << shift)),
            Product(x, factor) => (x, factor),
        };
        self.emit(
            operation(Opcode::Imadd, Opcode::Imsub),
            size,
            [x, factor, addend],
        )
    }

    pub(super) fn select_high_product(&mut self, inst: &Inst) -> Source {
        let factor = |value| match inst.op {
            Op::UMulHigh => self.unsigned(value),
            _ => self
                .integer(value, Extension::Sign)
                .with(Flags::SIGN_EXTEND),
        };
        let factors = [inst.args[0], inst.args[1]].map(factor).map(Operand::from);
        let [low, high] = [(); 2].map(|()| Source::from(self.out.value(class(Size::Word))));
        let mut product = [low.view(0, Size::Double), high].map(Operand::from);
        Operand::group(&mut product, Size::Double.halves());
        self.out.push(Opcode::Imul.into(), &product, &factors);
        high
    }

    pub(super) fn select_wide_sum(&mut self, inst: &Inst) -> Source {
        let opcode = if inst.op == Op::IAdd {
            Opcode::Iadd
        } else {
            Opcode::Isub
        };
        let sources = [inst.args[0], inst.args[1]].map(|value| match self.extended_word(value) {
            Some(word) => word,
            None => self.wide(value).without_uniform(),
        });
        self.emit(opcode, Size::Double, sources)
    }

    /// The word that a 64-bit value merely extends, with the flag that says how.
    fn extended_word(&self, value: Value) -> Option<Source> {
        let (low, high) = (self.part(value, 0), self.part(value, 1));
        let is_sign = |[low, high, _]: [Value; 3]| {
            self.ir
                .matches(high, Op::SShr)
                .is_some_and(|[x, count, _]| x == low && self.ir.constant(count) == Some(31))
        };
        let is_negative = high.constant() == Some(u32::MAX)
            && low.constant().is_some_and(|bits| (bits as i32) < 0);
        match high.constant() {
            Some(0) => Some(low.as_integer()),
            _ => (is_negative || self.ir.matches(value, Op::Pack).is_some_and(is_sign))
                .then(|| low.with(Flags::SIGN_EXTEND)),
        }
    }

    /// A 64-bit value in one aligned place.
    pub(super) fn wide(&mut self, value: Value) -> Source {
        debug_assert_eq!(self.ir.ty(value), Type::I64);
        self.derive(value, Derived::Joined, |s| {
            s.join(s.part(value, 0), s.part(value, 1))
        })
    }
}
