//! The map from old values to new ones, phis included.

use smallvec::SmallVec;

use super::Rewrite;
use crate::{Block, Builder, EntityVec, Function, Op, Strictness, TooLarge, Type, Value, Variable};

/// The old function, the new one, and the map between their values.
pub(crate) struct Copier<'a> {
    pub(crate) source: &'a Function,
    pub(crate) builder: Builder,
    copies: EntityVec<Value, Value>,
    variables: EntityVec<Value, Variable>,
    /// The lanes for which a flattened arm really runs, or [`Value::NONE`] outside such arms.
    pub(super) guard: Value,
}

impl<'a> Copier<'a> {
    pub(super) fn new(source: &'a Function, builder: Builder) -> Self {
        Self {
            source,
            builder,
            copies: EntityVec::filled(Value::NONE, source.value_count()),
            variables: EntityVec::filled(Variable::NONE, source.value_count()),
            guard: Value::NONE,
        }
    }

    /// The copy of a value that has been passed, or of a constant.
    #[inline]
    pub(crate) fn value(&mut self, value: Value) -> Value {
        match self.copies[value] {
            Value::NONE => self.leaf(value),
            copy => copy,
        }
    }

    #[inline(never)]
    fn leaf(&mut self, value: Value) -> Value {
        let inst = &self.source[value];
        debug_assert!(inst.is_leaf(), "{} has no copy", self.source.display(value));
        self.copies[value] = match inst.bits() {
            Some(bits) => self.builder.constant(inst.ty, bits),
            None => self.builder.undef(inst.ty),
        };
        self.copies[value]
    }

    /// Sets what an instruction's later uses see.
    pub(crate) fn set(&mut self, value: Value, copy: Value) {
        self.copies[value] = copy;
    }

    /// The copies of an instruction's operands.
    pub(crate) fn args(&mut self, value: Value) -> SmallVec<[Value; 16]> {
        let args = self.source.args(value).iter();
        args.map(|&arg| self.value(arg)).collect()
    }

    /// Copies an instruction.
    #[inline]
    pub(crate) fn inst(&mut self, value: Value) -> Value {
        let mut inst = self.source[value];
        if inst.op.arity().is_none() {
            let args = self.args(value);
            return self.builder.build_with(&mut inst, &args);
        }
        let mut args = inst.args.map(|arg| self.operand(arg));
        if inst.op == Op::Demote && self.guard != Value::NONE {
            args[0] = self.builder.and(args[0], self.guard);
        }
        self.builder.build_with(&mut inst, &args)
    }

    /// As [`Self::value`], but it also takes the padding after an instruction's operands.
    #[inline]
    pub(crate) fn operand(&mut self, arg: Value) -> Value {
        match arg {
            Value::NONE => arg,
            _ => self.value(arg),
        }
    }

    /// Whether a phi merges only widened f16 values. It then merges them as they are, in half the
    /// registers, and the one conversion after it may fold into its users.
    fn holds_halves(&self, phi: Value) -> bool {
        let source = self.source;
        let is_widened = |&operand: &Value| {
            source
                .matches(operand, Op::FConvert)
                .is_some_and(|args| source.ty(args[0]) == Type::I16)
        };
        let is_zero = |&operand: &Value| source.constant(operand) == Some(0);
        let operands = source.args(phi);
        matches!(operands, [_, _])
            && source.ty(phi) == Type::I32
            && operands.iter().any(is_widened)
            && operands
                .iter()
                .all(|operand| is_widened(operand) || is_zero(operand))
    }

    pub(super) fn write_phi(&mut self, phi: Value, mut value: Value) {
        if self.holds_halves(phi) {
            self.builder.strictness = Strictness::empty();
            value = self.builder.fconvert(value, Type::I16);
        }
        if self.variables[phi] == Variable::NONE {
            self.variables[phi] = self.builder.variable(self.builder.ty(value));
        }
        self.builder.write(self.variables[phi], value);
    }

    pub(super) fn take_edge(&mut self, from: Block, to: Block, rewrite: &impl Rewrite) {
        let source = self.source;
        let edge = source.edge_index(from, to);
        for &phi in source.phis(to) {
            let value = match rewrite.joined_phis(phi) {
                Some(pair) if pair[0] == phi => {
                    let [low, high] = pair.map(|half| self.value(source.args(half)[edge]));
                    self.builder.pack(low, high)
                }
                None if self.unchanging(phi, to).is_none() => self.value(source.args(phi)[edge]),
                _ => continue,
            };
            self.write_phi(phi, value);
        }
    }

    /// The first value of a header phi that no trip changes.
    fn unchanging(&self, phi: Value, block: Block) -> Option<Value> {
        match *self.source.args(phi) {
            [first, next]
                if (next == phi || next == first) && self.source.is_repeating_header(block) =>
            {
                Some(first)
            }
            _ => None,
        }
    }

    #[inline]
    pub(super) fn check_size(&self) -> Result<(), TooLarge> {
        TooLarge::check(self.builder.function().size())
    }

    pub(super) fn read_phis(
        &mut self,
        block: Block,
        rewrite: &impl Rewrite,
    ) -> Result<(), TooLarge> {
        for &phi in self.source.phis(block) {
            self.builder.loc = self.source[phi].loc;
            self.copies[phi] = match (rewrite.joined_phis(phi), self.unchanging(phi, block)) {
                (Some([low, _]), _) if self.variables[low] != Variable::NONE => {
                    let word = self.builder.read(self.variables[low]);
                    self.builder.halves(word)[usize::from(phi != low)]
                }
                (None, Some(first)) => self.value(first),
                // No edge has come this way if the loop's every break folded away.
                _ if self.variables[phi] == Variable::NONE => {
                    self.builder.undef(self.source.ty(phi))
                }
                _ if self.holds_halves(phi) => {
                    let half = self.builder.read(self.variables[phi]);
                    self.builder.fconvert(half, Type::I32)
                }
                _ => self.builder.read(self.variables[phi]),
            };
            self.check_size()?;
        }
        Ok(())
    }
}
