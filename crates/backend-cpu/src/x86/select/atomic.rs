//! Atomics. The code does nearly all of 32 and 64 bits by itself, and asks the host for the rest.

use ir_core::{AtomicOp, Function, Imm, Scope, Space, Type, Value};
use machine_ir::Operand;

use super::Selector;
use super::operands::register;
use super::words::word_count;
use crate::request::{Atomic, Request};
use crate::x86::emit_atomic::{DATA, EXPECTED, OLD};
use crate::x86::inst::{Inst, SCALAR, Update, VECTOR, immediate};
use crate::x86::registers::ACCUMULATOR;

/// Whether no barrier orders memory for other workgroups, and so for other threads.
fn is_relaxed(function: &Function) -> bool {
    !function.values().iter().any(|&value| {
        matches!(function[value].imm, Imm::Barrier(barrier) if barrier.memory > Scope::Workgroup)
    })
}

impl Selector<'_> {
    pub(super) fn atomic(&mut self, value: Value) -> Option<()> {
        let inst = self.function[value];
        let (Imm::Atomic(op, access), [base, offset, data]) = (inst.imm, inst.args) else {
            return None;
        };
        let (ty, space) = (inst.ty, access.space);
        if !matches!(space, Space::Buffer | Space::Device | Space::Shared) {
            return None;
        }
        let is_direct = match op {
            AtomicOp::FMin | AtomicOp::FMax => false,
            AtomicOp::FAdd => ty == Type::I32,
            _ => !ty.is_narrow(),
        };
        if is_direct {
            return self.update_directly(value, op);
        }
        let mut arguments = self.arguments_of(&[base]);
        arguments.resize(2, immediate(0));
        arguments.extend(self.arguments_of(&[offset]));
        arguments.push(self.active_lanes());
        arguments.extend(self.arguments_of(&[data]));
        let atomic = Atomic {
            op,
            ty,
            space,
            displacement: self.displacement(base, access),
        };
        self.call_for(value, Request::Atomic(atomic), &arguments);
        Some(())
    }

    fn update_directly(&mut self, value: Value, op: AtomicOp) -> Option<()> {
        let inst = self.function[value];
        let piece = self.pieces(value, inst.ty)?.next()?;
        let (data, words) = (self.vectors_of(inst.args[2]), word_count(inst.ty));
        let is_sum = matches!(op, AtomicOp::Add | AtomicOp::FAdd);
        let update = Update {
            op,
            is_long: inst.ty == Type::I64,
            is_global: piece.access.space != Space::Shared,
            is_uniform: self.shapes[piece.offset].is_uniform(),
            skips_unchanged: !is_sum && *self.is_relaxed.get_or_init(|| is_relaxed(self.function)),
        };
        self.unless_idle(|s| {
            let [pointer, offsets] = s.locate_lanes(&piece, piece.bytes, &data);
            for (first, words) in [DATA, EXPECTED].into_iter().zip(data.chunks(words)) {
                s.stage(first, words);
            }
            let active = s.active.map_or(Operand::UNDEFINED, register);
            let mut scratch = [
                SCALAR, VECTOR, SCALAR, SCALAR, SCALAR, SCALAR, SCALAR, SCALAR,
            ]
            .map(|class| s.b.temporary(class));
            scratch[0] = scratch[0].fixed(ACCUMULATOR);
            s.b.push(Inst::Atomic(update), &scratch, &[pointer, offsets, active]);
        });
        let old = self.unstage(OLD, words);
        self.define_words(value, &old);
        Some(())
    }
}
