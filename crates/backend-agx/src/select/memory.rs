//! Loads, stores, atomics and barriers.

use ir_core::{Access, AccessFlags, Imm, Inst, Op, Ordering, Scope, Space, Type, Value};
use machine_ir::Operand;
use smallvec::SmallVec;

use super::address::{Address, MAX_IMMEDIATE};
use super::sum::Term;
use super::texel::IMAGE_FENCES;
use super::{Selector, part_size};
use crate::error::Unsupported;
use crate::isa::{self, AtomicOp, COHERENT, Flags, Kind, Modifier, Opcode, Operation, Size};
use crate::machine::{self, Source, class, transfer};
use crate::stack;

/// The most elements that one instruction moves.
const MAX_ELEMENTS: usize = 4;
/// The coherency bits of every device atomic on a G13G.
const ATOMIC_COHERENCY: u32 = 1;

/// The fences that order device memory between workgroups, after the one for a workgroup.
const DEVICE_FENCES: [Opcode; 6] = [
    Opcode::UnknownBarrier1,
    Opcode::MemoryBarrier2,
    Opcode::DeviceBarrier2,
    Opcode::UnknownBarrier2,
    Opcode::MemoryBarrier3,
    Opcode::DeviceBarrier1,
];

type Sources = SmallVec<[Source; MAX_ELEMENTS]>;

fn signed_immediate(value: u32) -> Source {
    isa::Operand::new(Kind::SignedImmediate, value, Size::Half).into()
}

fn atomic_op(op: ir_core::AtomicOp) -> Option<AtomicOp> {
    use ir_core::AtomicOp::*;
    Some(match op {
        Add => AtomicOp::Add,
        UMin => AtomicOp::UnsignedMin,
        UMax => AtomicOp::UnsignedMax,
        SMin => AtomicOp::SignedMin,
        SMax => AtomicOp::SignedMax,
        And => AtomicOp::And,
        Or => AtomicOp::Or,
        Xor => AtomicOp::Xor,
        Exchange => AtomicOp::Exchange,
        CompareExchange => AtomicOp::CompareExchange,
        FAdd | FMin | FMax => return None,
    })
}

/// The value of [`Modifier::Coherency`] for a load or store.
pub(super) fn coherency(flags: AccessFlags) -> u32 {
    match flags.intersects(AccessFlags::COHERENT | AccessFlags::VOLATILE) {
        true => COHERENT,
        false => 0,
    }
}

fn device_transfer(
    opcode: Opcode,
    element: Type,
    count: usize,
    access: Access,
    address: Address,
) -> Operation {
    transfer(opcode, element.bytes(), count)
        .with(Modifier::Shift, address.shift)
        .with(Modifier::Coherency, coherency(access.flags))
}

impl Selector<'_> {
    pub(super) fn select_access(&mut self, value: Value, inst: &Inst) -> Result<(), Unsupported> {
        let (access, ty) = match inst.imm {
            Imm::Atomic(op, access) => return self.select_atomic(value, inst, op, access),
            Imm::Access(access) if inst.op == Op::Load => (access, inst.ty),
            Imm::Access(access) => (access, self.ir.ty(inst.args[2])),
            _ => return Err(Unsupported::Op(inst.op.name())),
        };
        if u32::from(access.align) < ty.element().bytes() {
            self.select_misaligned(inst, access, ty);
            return Ok(());
        }
        for first in (0..ty.count()).step_by(MAX_ELEMENTS) {
            let count = (ty.count() - first).min(MAX_ELEMENTS);
            let access = access.advanced(first as u32 * ty.element().bytes());
            if inst.op == Op::Load {
                let loaded = self.load(inst, access, ty.element(), count);
                self.parts.extend(loaded);
            } else {
                let data: Sources = (first..first + count)
                    .map(|index| self.part(inst.args[2], index))
                    .collect();
                self.store(inst, access, ty.element(), &data);
            }
        }
        Ok(())
    }

    /// The hardware rounds an address down to a multiple of the element's size, so each element
    /// moves as a vector of pieces that are aligned.
    fn select_misaligned(&mut self, inst: &Inst, access: Access, ty: Type) {
        let (element, piece) = (ty.element(), Type::int(8 * u32::from(access.align)));
        let starts = (0..element.bits()).step_by(piece.bits() as usize);
        for index in 0..ty.count() {
            let access = access.advanced(index as u32 * element.bytes());
            if inst.op == Op::Load {
                let pieces = self.load(inst, access, piece, starts.len());
                let insert = Opcode::Bfi.with(Modifier::FieldWidth, piece.bits());
                let whole =
                    starts
                        .clone()
                        .zip(&pieces)
                        .skip(1)
                        .fold(pieces[0], |low, (start, &piece)| {
                            self.emit(
                                insert,
                                part_size(element),
                                [low, piece, Source::immediate(start)],
                            )
                        });
                self.parts.push(whole);
            } else {
                let whole = self.part(inst.args[2], index);
                let pieces: Sources = starts
                    .clone()
                    .map(|start| {
                        self.shift_right(whole, Source::immediate(start), false, Size::Half)
                    })
                    .collect();
                self.store(inst, access, piece, &pieces);
            }
        }
    }

    /// Emits an instruction whose result is a vector.
    pub(super) fn emit_vector(
        &mut self,
        op: machine::Op,
        size: Size,
        count: usize,
        operands: &[Operand],
    ) -> Sources {
        let elements: Sources = (0..count)
            .map(|_| self.out.value(class(size)).into())
            .collect();
        let mut results: SmallVec<[Operand; MAX_ELEMENTS]> =
            elements.iter().map(|&element| element.into()).collect();
        Operand::group(&mut results, size.halves());
        self.out.push(op, &results, operands);
        elements
    }

    fn load(&mut self, inst: &Inst, access: Access, element: Type, count: usize) -> Sources {
        let size = part_size(element);
        if matches!(access.space, Space::Shared | Space::Private) {
            let (opcode, address) =
                self.local_address(inst, access, [Opcode::LocalLoad, Opcode::StackLoad]);
            return self.emit_vector(
                transfer(opcode, element.bytes(), count).into(),
                size,
                count,
                &address,
            );
        }
        if let Some(preloaded) = self.preloaded_push_constants(inst, access, element, count) {
            return preloaded;
        }
        let address = self.address(inst, access, element.bytes().ilog2());
        let zero = |size| Source::literal(0, size);
        let first_in_range = self.in_range(address, 0);
        let index = first_in_range.map_or(address.index, |holds| {
            self.choose(holds, address.index_value(), zero(Size::Word))
        });
        let load = device_transfer(Opcode::Load, element, count, access, address);
        let op = match access.is_read_only() {
            true => machine::Op::Invariant {
                load,
                speculative: self.scope.conditional && address.limit.is_none(),
            },
            false => load.into(),
        };
        let mut loaded = self.emit_vector(
            op,
            size,
            count,
            &[address.base.into(), index.without_uniform().into()],
        );
        for (element, loaded) in (0..).zip(&mut loaded) {
            if let Some(holds) = self.in_range(address, element) {
                *loaded = self.choose(holds, *loaded, zero(size));
            }
        }
        loaded
    }

    fn preloaded_push_constants(
        &mut self,
        inst: &Inst,
        access: Access,
        element: Type,
        count: usize,
    ) -> Option<Sources> {
        let offset = self
            .constant_operand(inst, 1)
            .filter(|_| access.space == Space::Push)?;
        let first = self
            .arguments
            .push_constants
            .checked_add(offset.wrapping_add(access.offset))?;
        if first.checked_add(element.bytes() * count as u32)? > self.arguments.buffer_addresses {
            return None;
        }
        let read = |index| {
            let offset = first + index * element.bytes();
            let uniform = self.preloaded(offset, part_size(element))?;
            Some(if offset.is_multiple_of(2) {
                uniform
            } else {
                self.shift_right(uniform, Source::immediate(8), false, Size::Half)
            })
        };
        (0..count as u32).map(read).collect()
    }

    fn store(&mut self, inst: &Inst, access: Access, element: Type, data: &[Source]) {
        if matches!(access.space, Space::Shared | Space::Private) {
            let (opcode, address) =
                self.local_address(inst, access, [Opcode::LocalStore, Opcode::StackStore]);
            let mut operands = self.vector(data);
            operands.extend(address);
            return self.out.push(
                transfer(opcode, element.bytes(), data.len()).into(),
                &[],
                &operands,
            );
        }
        // Each element is in or out of range by itself.
        let at_once = if self.checked && access.space == Space::Buffer {
            1
        } else {
            MAX_ELEMENTS
        };
        for (index, data) in (0..).zip(data.chunks(at_once)) {
            let address = self.address(
                inst,
                access.advanced(index * element.bytes()),
                element.bytes().ilog2(),
            );
            let store = device_transfer(Opcode::Store, element, data.len(), access, address);
            self.write_device(store, &[], data, address);
        }
    }

    fn write_device(
        &mut self,
        operation: Operation,
        results: &[Operand],
        data: &[Source],
        address: Address,
    ) {
        let mut operands = self.vector(data);
        operands.extend([address.base, address.index.without_uniform()].map(Operand::from));
        let guard = self.in_range(address, 0);
        operands.extend(
            guard
                .into_iter()
                .flat_map(|guard| guard.sources)
                .map(Operand::from),
        );
        let op = if guard.is_some() {
            machine::Op::Guarded(operation)
        } else {
            operation.into()
        };
        self.out.push(op, results, &operands);
    }

    /// The operands that address shared or private memory, and which of two opcodes takes them.
    fn local_address(
        &mut self,
        inst: &Inst,
        access: Access,
        [shared, private]: [Opcode; 2],
    ) -> (Opcode, SmallVec<[Operand; 2]>) {
        let array = &self.ir.env.arrays[self.ir.array_of(inst).expect("an array")];
        let start = array.start.wrapping_add(access.offset);
        if access.space == Space::Shared {
            let base = match self.byte_address(inst.args[1], start, Size::Half) {
                zero if zero.constant() == Some(0) => Source::NONE,
                base if shared == Opcode::LocalAtomic => base.without_uniform(),
                base => base,
            };
            return (shared, [base.into(), signed_immediate(0).into()].into());
        }
        let offset = self.byte_address(
            inst.args[1],
            start.wrapping_add(stack::private_start(&self.ir.env)),
            Size::Word,
        );
        let offset = match offset.constant() {
            Some(bytes @ ..=MAX_IMMEDIATE) => signed_immediate(bytes),
            _ => offset.with(Flags::SIGN_EXTEND).without_uniform(),
        };
        (private, smallvec::smallvec![offset.into()])
    }

    fn byte_address(&mut self, offset: Value, constant: u32, size: Size) -> Source {
        match self.part(offset, 0).constant() {
            Some(bits) => Source::literal(bits.wrapping_add(constant), Size::Word).view(0, size),
            None if constant == 0 => self.part(offset, 0).view(0, size),
            None => {
                let term = self.term(offset, 0, true);
                self.add(term, Term::constant(constant, size), false, size)
            }
        }
    }

    fn select_atomic(
        &mut self,
        value: Value,
        inst: &Inst,
        op: ir_core::AtomicOp,
        access: Access,
    ) -> Result<(), Unsupported> {
        if u32::from(access.align) < self.ir.ty(inst.args[2]).element().bytes().min(4) {
            return Err(Unsupported::Misaligned);
        }
        if access.space != Space::Shared {
            let address = self.address(inst, access, 2);
            return self.device_atomic(value, op, inst.args[2], address);
        }
        let (op, data, old) = self.atomic_parts(value, op, inst.args[2])?;
        let (opcode, address) = self.local_address(inst, access, [Opcode::LocalAtomic; 2]);
        let mut operands = self.vector(&data);
        operands.extend(address);
        self.out.push(
            opcode.with(Modifier::AtomicOp, op).into(),
            old.map(Operand::from).as_slice(),
            &operands,
        );
        self.parts.extend(old);
        Ok(())
    }

    /// An atomic's operation and data, and a value for the old contents if they are used.
    fn atomic_parts(
        &mut self,
        value: Value,
        op: ir_core::AtomicOp,
        data: Value,
    ) -> Result<(AtomicOp, Sources, Option<Source>), Unsupported> {
        let ty = self.ir.ty(data);
        let op = atomic_op(op)
            .filter(|_| ty.element() == Type::I32)
            .ok_or(Unsupported::Atomic(ty.bits()))?;
        let old = (self.use_counts[value] > 0).then(|| self.out.value(class(Size::Word)).into());
        Ok((
            op,
            (0..ty.count())
                .map(|index| self.part(data, index))
                .collect(),
            old,
        ))
    }

    pub(super) fn device_atomic(
        &mut self,
        value: Value,
        op: ir_core::AtomicOp,
        data: Value,
        address: Address,
    ) -> Result<(), Unsupported> {
        let (op, data, old) = self.atomic_parts(value, op, data)?;
        let atomic = Opcode::Atomic
            .with(Modifier::AtomicOp, op)
            .with(Modifier::Coherency, ATOMIC_COHERENCY);
        self.write_device(atomic, old.map(Operand::from).as_slice(), &data, address);
        if let Some(old) = old {
            let old = self.in_range(address, 0).map_or(old, |holds| {
                self.choose(holds, old, Source::literal(0, Size::Word))
            });
            self.parts.push(old);
        }
        Ok(())
    }

    pub(super) fn fence(&mut self, opcodes: &[Opcode]) {
        for &opcode in opcodes {
            self.out.push(opcode.into(), &[], &[]);
        }
    }

    /// The lanes of a SIMD-group run in step, and threadgroup memory is never out of date.
    pub(super) fn select_barrier(&mut self, inst: &Inst) {
        let Imm::Barrier(barrier) = inst.imm else {
            return;
        };
        let orders_device =
            barrier.ordering.contains(Ordering::GLOBAL) && barrier.memory > Scope::Invocation;
        // An image that is only read may share its memory with a buffer that is written.
        let orders_images =
            orders_device && (self.survey.writes_images || self.survey.last_image_read.is_some());
        for (is_needed, opcodes) in [
            (orders_device, &[Opcode::MemoryBarrier][..]),
            (
                orders_device && barrier.memory == Scope::Device,
                &DEVICE_FENCES,
            ),
            (orders_images, &IMAGE_FENCES[..2]),
            (
                barrier.execution >= Scope::Workgroup && self.ir.env.subgroups() > 1,
                &[Opcode::Barrier],
            ),
            (orders_images, &IMAGE_FENCES[2..]),
        ] {
            self.fence(if is_needed { opcodes } else { &[] });
        }
    }
}
