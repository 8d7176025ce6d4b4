//! Replaces each op that a target lacks with ops that it may have.
//!
//! A replacement goes through the builder like any other code, so it is simplified and, where the
//! target lacks its ops too, lowered again.

mod atomic;
mod bits;
mod conversion;
mod division;
mod float;
mod ids;
mod narrow;
mod pairs;
mod subgroup;

use crate::{Builder, ImageAccess, Imm, Inst, Op, Traits, Type, Value};

impl Builder {
    /// The replacement for an instruction that the target lacks, or does slowly.
    #[inline]
    pub(crate) fn lower(&mut self, inst: &Inst) -> Option<Value> {
        if !self.is_final {
            return None;
        }
        if matches!(inst.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
            && let Some(product) = division::by_constant(self, inst)
        {
            return Some(product);
        }
        let (from, to) = self.deciding_types(inst);
        let is_native = match inst.imm {
            Imm::Atomic(op, access) => self.support.has_atomic(op, access.space, to),
            Imm::Image(ImageAccess {
                atomic: Some(op), ..
            }) if !self.support.has_image_atomic(op) => false,
            Imm::Reduction(reduction) => {
                self.support.has(inst.op, to) && self.support.reduces(reduction.op)
            }
            _ => self.support.converts(inst.op, from, to),
        };
        if is_native {
            return None;
        }
        self.support.own_lowering()(self, inst).or_else(|| expand(self, inst, from))
    }

    /// The operand and result type by which [`Support`](crate::Support) lists an instruction.
    #[inline]
    fn deciding_types(&self, inst: &Inst) -> (Type, Type) {
        match inst.op {
            Op::Store => (self.ty(inst.args[2]), self.ty(inst.args[2])),
            Op::Select | Op::Load => (inst.ty, inst.ty),
            op if op.arity().unwrap_or(0) == 0 => (inst.ty, inst.ty),
            _ => (self.ty(inst.args[0]), inst.ty),
        }
    }

    /// Builds `inst` again with other operands and another result type.
    fn like(&mut self, inst: &Inst, ty: Type, args: &[Value]) -> Value {
        self.op_with(inst.op, ty, args, inst.imm)
    }
}

fn expand(b: &mut Builder, inst: &Inst, from: Type) -> Option<Value> {
    match inst.op {
        Op::Atomic => atomic::expand(b, inst),
        Op::ImageAtomic if let Imm::Image(image) = inst.imm => {
            atomic::expand_on_image(b, inst, image)
        }
        op if op.arity().is_none() => None,
        Op::FConvert | Op::FConvertTowardZero | Op::FToS | Op::FToU | Op::SToF | Op::UToF => {
            conversion::expand(b, inst, from)
        }
        op if op.is(Traits::LANES) => subgroup::expand(b, inst),
        op if op.is(Traits::FLOAT) => float::expand(b, inst, from),
        op if op.arity() == Some(0) => ids::expand(b, inst),
        _ if from.is_narrow() && inst.ty != Type::I64 => narrow::expand(b, inst, from),
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => Some(division::expand(b, inst)),
        _ if from.element() == Type::I64 || inst.ty == Type::I64 => pairs::expand(b, inst, from),
        _ => bits::expand(b, inst),
    }
}
