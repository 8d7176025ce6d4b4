//! The map from old values to new ones, phis included.

use super::Rewrite;
use crate::{Block, Builder, EntityVec, Function, Op, Strictness, Type, Value, Variable};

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
        if self.copies[value] == Value::NONE {
            let inst = &self.source[value];
            debug_assert!(inst.is_leaf(), "{} has no copy", self.source.display(value));
            self.copies[value] = match inst.bits() {
                Some(bits) => self.builder.constant(inst.ty, bits),
                None => self.builder.undef(inst.ty),
            };
        }
        self.copies[value]
    }

    /// Sets what an instruction's later uses see.
    pub(crate) fn set(&mut self, value: Value, copy: Value) {
        self.copies[value] = copy;
    }

    /// Copies an instruction.
    #[inline]
    pub(crate) fn inst(&mut self, value: Value) -> Value {
        let mut inst = self.source[value];
        let Some(arity) = inst.op.signature().arity() else {
            let args: smallvec::SmallVec<[Value; 16]> = self
                .source
                .args(value)
                .iter()
                .map(|&arg| self.value(arg))
                .collect();
            return self.builder.op_with(inst.op, inst.ty, &args, inst.imm);
        };
        for arg in &mut inst.args[..arity] {
            *arg = self.value(*arg);
        }
        if inst.op == Op::Demote && self.guard != Value::NONE {
            inst.args[0] = self.builder.and(inst.args[0], self.guard);
        }
        self.builder
            .op_with(inst.op, inst.ty, &inst.args[..arity], inst.imm)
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
        let edge = source
            .predecessors(to)
            .partition_point(|&block| block < from);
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

    pub(super) fn read_phis(&mut self, block: Block, rewrite: &impl Rewrite) {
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
        }
    }
}
