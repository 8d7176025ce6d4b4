//! The kinds of operand that x86 instructions take, and how to emit one instruction.

use iced_x86::Code;
use machine_ir::{Class, Kind, Operand};
use smallvec::SmallVec;

use super::Selector;
use crate::x86::inst::{Inst, Role, SCALAR, VECTOR, as_immediate, immediate, stored};

pub(super) fn class_of(operand: Operand) -> Class {
    match operand.value() {
        Some(value) => value.class(),
        None if Role::of(&operand).contains(Role::LANES) => VECTOR,
        None => SCALAR,
    }
}

/// An operand that must be in a register.
pub(super) fn register(operand: Operand) -> Operand {
    operand.in_register(class_of(operand))
}

/// An operand that may be in a register or in memory.
pub(super) fn anywhere(operand: Operand) -> Operand {
    match as_immediate(operand) {
        Some(_) => register(operand),
        None if operand.value().is_some() => operand.or_slot(),
        None => operand,
    }
}

/// The low half of a vector, in a register.
pub(super) fn low(operand: Operand) -> Operand {
    Role::LOW.on(register(operand))
}

/// A memory operand.
#[derive(Clone, Copy)]
pub(super) struct Address {
    /// Has [`Role::ADDRESS`].
    pub(super) base: Operand,
    pub(super) displacement: u32,
    /// A register to add.
    index: Option<Operand>,
}

impl Address {
    /// `area` says what `offset` counts from, unless it is a pointer.
    pub(super) fn new(area: Role, offset: Operand, displacement: u32) -> Self {
        let (base, known) = match as_immediate(offset) {
            Some(known) => (Operand::UNDEFINED, known),
            None => (register(offset), 0),
        };
        Self {
            base: (area | Role::ADDRESS).on(base),
            displacement: displacement.wrapping_add(known),
            index: None,
        }
    }

    pub(super) fn in_storage(offset: u32) -> Self {
        Self::new(Role::IN_STORAGE, immediate(0), offset)
    }

    pub(super) fn plus(self, bytes: u32) -> Self {
        let displacement = self.displacement.wrapping_add(bytes);
        Self {
            displacement,
            ..self
        }
    }

    pub(super) fn indexed(pointer: Operand, index: Operand) -> Self {
        Self {
            index: Some(Role::INDEX.on(index)),
            ..Self::new(Role::empty(), pointer, 0)
        }
    }

    /// The operands of an instruction that has this one between others.
    pub(super) fn between(self, before: &[Operand], after: &[Operand]) -> SmallVec<[Operand; 4]> {
        let mut operands = SmallVec::from_slice(before);
        operands.push(self.base);
        operands.extend(self.index);
        operands.extend_from_slice(after);
        operands
    }

    /// The offset in the storage, if that is all it is.
    pub(super) fn as_stored(self) -> Option<u32> {
        let is_fixed =
            self.base.kind() == Kind::Undefined && Role::of(&self.base).contains(Role::IN_STORAGE);
        is_fixed.then_some(self.displacement)
    }
}

impl Selector<'_> {
    /// Emits an instruction with one result, which `shape` may constrain or give a role.
    pub(super) fn emit_as(
        &mut self,
        inst: Inst,
        class: Class,
        shape: impl FnOnce(Operand) -> Operand,
        operands: &[Operand],
    ) -> Operand {
        let result = self.b.value(class).operand();
        self.b.push(inst, &[shape(result)], operands);
        result
    }

    pub(super) fn plain_as(
        &mut self,
        code: Code,
        class: Class,
        role: Role,
        operands: &[Operand],
    ) -> Operand {
        self.addressing(code, class, role, Address::in_storage(0), operands)
    }

    pub(super) fn plain(&mut self, code: Code, class: Class, operands: &[Operand]) -> Operand {
        self.plain_as(code, class, Role::empty(), operands)
    }

    /// Emits an instruction whose operands include the base of `address`.
    pub(super) fn addressing(
        &mut self,
        code: Code,
        class: Class,
        role: Role,
        address: Address,
        operands: &[Operand],
    ) -> Operand {
        let displacement = address.displacement as i32;
        self.emit_as(
            Inst::Plain { code, displacement },
            class,
            |result| role.on(result),
            operands,
        )
    }

    pub(super) fn read(&mut self, code: Code, class: Class, address: Address) -> Operand {
        self.addressing(
            code,
            class,
            Role::empty(),
            address,
            &address.between(&[], &[]),
        )
    }

    /// Loads a word or a vector.
    pub(super) fn read_class(&mut self, class: Class, address: Address) -> Operand {
        match class {
            SCALAR => self.read(Code::Mov_r32_rm32, class, address),
            _ => self.read(Code::VEX_Vmovups_ymm_ymmm256, class, address),
        }
    }

    pub(super) fn pointer(&mut self, address: Address) -> Operand {
        self.addressing(
            Code::Lea_r64_m,
            SCALAR,
            Role::WIDE,
            address,
            &[address.base],
        )
    }

    pub(super) fn write(&mut self, code: Code, address: Address, operands: &[Operand]) {
        let displacement = address.displacement as i32;
        let operands = address.between(&[], operands);
        self.b
            .push(Inst::Store { code, displacement }, &[], &operands);
    }

    pub(super) fn write_vector(&mut self, address: Address, vector: Operand) {
        self.write(Code::VEX_Vmovups_ymmm256_ymm, address, &[register(vector)]);
    }

    /// Puts a register's contents in the arena, where later sections and the host can read them.
    pub(super) fn keep(&mut self, operand: Operand) -> Operand {
        let Some(value) = operand.value() else {
            return operand;
        };
        if value.class() == VECTOR {
            let offset = self.layout.reserve(1);
            self.write_vector(Address::in_storage(offset), operand);
            return stored(offset, VECTOR);
        }
        let offset = self.layout.reserve_scalar();
        self.write(
            Code::Mov_rm64_r64,
            Address::in_storage(offset),
            &[Role::WIDE.on(operand)],
        );
        stored(offset, SCALAR)
    }
}
