//! Pointers. Where one points is known while translating, apart from a base and an offset.

use ir_core::{Access, Space, Type, Value};
use spirv::{Op, StorageClass};

use super::Translator;
use super::ports::InputId;
use super::values::{Meaning, Run};
use super::variables::LocalId;
use crate::binary::{Id, Instruction};
use crate::decorations::Qualifiers;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::Layout;
use crate::types::{Class, Kind, TypeId, handle_scalars};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Root {
    Memory(Space),
    /// A variable of the invocation, at an offset that is constant.
    Local(LocalId),
    Input(InputId),
    /// Descriptors, from the slot in the base on.
    Descriptors,
    /// Past the end of a variable: loads give zero and stores do nothing.
    Nowhere,
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub root: Root,
    pub pointee: TypeId,
    pub layout: Layout,
    /// The base and the run-time offset, as the IR's accesses take them.
    pub address: [Value; 2],
    /// The rest of the offset.
    pub constant: u32,
    /// The stride of the array in memory that was last indexed, or zero.
    pub stride: u32,
    /// A power of two that divides the address without `constant`.
    pub align: u32,
    /// Each scalar is aligned to its own size, or to this if it is less.
    pub scalar_align: u8,
    pub qualifiers: Qualifiers,
    /// An index into the interface's bindings, if it is known.
    pub binding: Option<u32>,
    /// If not zero, the pointer is to one of this many components of a vector in SSA
    /// variables, and the run-time offset is its index.
    pub choices: u8,
}

impl Translator<'_> {
    pub(super) fn new_pointer(&mut self, root: Root, base: Value, pointee: TypeId) -> Pointer {
        let explicit = matches!(
            root,
            Root::Descriptors | Root::Memory(Space::Buffer | Space::Device | Space::Push)
        );
        Pointer {
            root,
            pointee,
            layout: if explicit {
                Layout::Explicit(None)
            } else {
                Layout::Natural
            },
            address: [base, self.variables.zero(&mut self.b)],
            constant: 0,
            stride: 0,
            align: Access::MAX_ALIGN,
            scalar_align: u8::MAX,
            qualifiers: Qualifiers::empty(),
            binding: None,
            choices: 0,
        }
    }

    /// A pointer whose root says all there is to say about its base.
    pub(super) fn baseless_pointer(&mut self, root: Root, pointee: TypeId) -> Pointer {
        let zero = self.variables.zero(&mut self.b);
        self.new_pointer(root, zero, pointee)
    }

    pub(super) fn dangling_pointer(&mut self, ty: TypeId) -> Result<Pointer> {
        let (_, pointee) = self.types.pointee(ty)?;
        Ok(self.baseless_pointer(Root::Nowhere, pointee))
    }

    #[inline]
    pub(super) fn pointer(&mut self, id: Id) -> Result<Pointer> {
        let def = self.def(id)?;
        match def.meaning {
            Meaning::Pointer(index) => Ok(self.values[index]),
            Meaning::Scalars(run) => self.data_as_pointer(def.ty, run),
            Meaning::Global(_) => Err(id.undefined()),
        }
    }

    fn data_as_pointer(&mut self, ty: TypeId, run: Run) -> Result<Pointer> {
        let (class, pointee) = self.types.pointee(ty)?;
        let mut pointer = match (class, &self.values[run]) {
            (StorageClass::PhysicalStorageBuffer, &[address]) => {
                let mut pointer = self.new_pointer(Root::Memory(Space::Device), address, pointee);
                // Unlike bindings, addresses alias by default.
                pointer
                    .qualifiers
                    .set(Qualifiers::ALIASED, self.resources.writes_overlap);
                pointer
            }
            (StorageClass::StorageBuffer, &[slot, offset]) => {
                let slot = self.b.isub(slot, 1);
                let pointer = self.new_pointer(Root::Memory(Space::Buffer), slot, pointee);
                Pointer {
                    address: [slot, offset],
                    qualifiers: self.resources.strictest,
                    ..pointer
                }
            }
            (StorageClass::Workgroup, &[offset]) => {
                let pointer = self.shared_pool_pointer(pointee);
                Pointer {
                    address: [pointer.address[0], self.b.isub(offset, 1)],
                    ..pointer
                }
            }
            _ => self.dangling_pointer(ty)?,
        };
        // Each access is at least aligned to its own scalar.
        pointer.align = 1;
        Ok(pointer)
    }

    /// The scalars that stand for a pointer. Those of a null pointer are zero, and no others.
    pub(super) fn pointer_as_data(&mut self, id: Id, ty: TypeId) -> Result<Run> {
        let pointer = self.pointer(id)?;
        let [base, offset] = pointer.address;
        let offset = self.b.iadd(offset, pointer.constant);
        let (class, _) = self.types.pointee(ty)?;
        let is_block = matches!(self.types[pointer.pointee].kind, Kind::Struct { .. });
        Ok(match (pointer.root, class) {
            (Root::Memory(Space::Device), StorageClass::PhysicalStorageBuffer) => {
                let offset = self.b.zext(offset, Type::I64);
                let address = self.b.iadd(base, offset);
                self.values.add(&[address])
            }
            (Root::Memory(Space::Buffer) | Root::Descriptors, StorageClass::StorageBuffer)
                if pointer.root != Root::Descriptors || is_block =>
            {
                if !pointer.qualifiers.contains(Qualifiers::NON_WRITABLE) {
                    self.note_write(&pointer);
                }
                let slot = self.b.iadd(base, 1);
                self.values.add(&[slot, offset])
            }
            (Root::Memory(Space::Shared), StorageClass::Workgroup)
                if self.module.variable_pointers =>
            {
                let offset = self.b.iadd(offset, 1);
                self.values.add(&[offset])
            }
            (Root::Nowhere, _) if !handle_scalars(self.types[ty].kind).is_empty() => {
                self.filled(ty, |b, ty| b.constant(ty, 0))?
            }
            _ => {
                return Err(invalid!(
                    "{id}, a pointer to {class:?} storage, is used as data"
                ));
            }
        })
    }

    fn finish_chain(
        &mut self,
        inst: Instruction<'_>,
        mut pointer: Pointer,
        indices: &[u32],
    ) -> Result<()> {
        for &index in indices {
            let index = self.integer(Id(index))?;
            self.descend(&mut pointer, index)?;
        }
        let (ty, meaning) = (self.result_type(inst)?, self.values.add_pointer(pointer));
        ensure!(
            matches!(self.types[ty].kind, Kind::Pointer { .. }),
            "the result is not a pointer"
        );
        self.define_as(inst.id(1)?, ty, meaning);
        Ok(())
    }

    pub(super) fn access_chain(&mut self, inst: Instruction<'_>) -> Result<()> {
        let base = self.pointer(inst.id(2)?)?;
        self.finish_chain(inst, base, inst.rest(3))
    }

    pub(super) fn pointer_access_chain(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut pointer = self.pointer(inst.id(2)?)?;
        let element = self.integer(inst.id(3)?)?;
        match pointer.root {
            _ if self.b.as_constant(element) == Some(0) => {}
            Root::Memory(Space::Device | Space::Buffer | Space::Shared) => {
                let stride = self.pointer_stride(inst.id(2)?, &pointer)?;
                self.advance(&mut pointer, element, stride);
            }
            Root::Nowhere => {}
            _ => return Err(unsupported!("pointer arithmetic in this storage class")),
        }
        self.finish_chain(inst, pointer, inst.rest(4))
    }

    fn pointer_stride(&mut self, id: Id, pointer: &Pointer) -> Result<u32> {
        let ty = self.def(id)?.ty;
        match self.types[ty].kind {
            _ if pointer.layout == Layout::Natural => Ok(self.types[pointer.pointee].extent.bytes),
            Kind::Pointer {
                stride: Some(stride),
                ..
            } => Ok(stride),
            _ => Err(invalid!("{} has no ArrayStride", self.types[ty].id)),
        }
    }

    /// The stride of the array that both pointers are in. Their type need not declare it.
    fn common_stride(&mut self, ids: [Id; 2]) -> Result<u32> {
        let pointers = [self.pointer(ids[0])?, self.pointer(ids[1])?];
        let mut indexed = pointers.iter().map(|pointer| pointer.stride);
        let stride = self.pointer_stride(ids[0], &pointers[0]).ok();
        let stride = stride.or(indexed.find(|&stride| stride != 0));
        stride.ok_or_else(|| unsupported!("subtracting two variable pointers with no ArrayStride"))
    }

    /// Moves a pointer to a part of what it points to.
    fn descend(&mut self, pointer: &mut Pointer, index: Value) -> Result<()> {
        let outer = pointer.pointee;
        let constant = self.b.as_constant(index);
        if let Kind::Struct { .. } = self.types[outer].kind {
            let index = constant.ok_or_else(|| invalid!("a member index is not constant"))?;
            let (member, offset, layout) =
                self.types.locate_member(outer, index, pointer.layout)?;
            if pointer.root == Root::Descriptors {
                pointer.root = Root::Memory(Space::Buffer);
            }
            (pointer.pointee, pointer.layout) = (member, layout);
            pointer.constant = pointer.constant.wrapping_add(offset);
            pointer.qualifiers |= self.types.member(outer, index)?.qualifiers;
            return Ok(());
        }
        let (element, length) = self.types.elements(outer)?;
        pointer.pointee = element;
        if pointer.root == Root::Descriptors {
            self.index_descriptors(pointer, index, length);
            return Ok(());
        }
        let stride = self.types.stride(outer, pointer.layout)?;
        match (pointer.root, constant) {
            (Root::Memory(_) | Root::Input(_), _) => self.advance(pointer, index, stride),
            (Root::Nowhere, _) => {}
            (_, Some(index)) if index < length.unwrap_or(0).into() => {
                pointer.constant = pointer
                    .constant
                    .wrapping_add(stride.wrapping_mul(index as u32));
            }
            (_, Some(_)) => pointer.root = Root::Nowhere,
            (_, None) if matches!(self.types[outer].kind, Kind::Vector { .. }) => {
                pointer.address[1] = self.b.resize(index, Type::I32, true);
                pointer.choices = length.unwrap_or(0) as u8;
            }
            (_, None) => {
                self.move_to_memory(pointer, self.types[outer].extent.bytes)?;
                self.advance(pointer, index, stride);
            }
        }
        Ok(())
    }

    /// Adds `index * stride` to a pointer into memory. Indices are signed.
    fn advance(&mut self, pointer: &mut Pointer, index: Value, stride: u32) {
        pointer.stride = stride;
        let is_device = pointer.root == Root::Memory(Space::Device);
        if let Some(bits) = self.b.as_constant(index) {
            let bytes = self.b.ty(index).signed(bits).wrapping_mul(stride.into());
            let total = bytes.wrapping_add(pointer.constant.into());
            if !is_device || (0..1 << 24).contains(&total) {
                pointer.constant = total as u32;
                return;
            }
        }
        let (part, ty) = if is_device {
            (0, Type::I64)
        } else {
            (1, Type::I32)
        };
        let index = self.b.resize(index, ty, true);
        let bytes = self.b.imul(index, stride);
        pointer.address[part] = match self.b.as_constant(pointer.address[part]) {
            Some(0) => bytes,
            _ => self.b.iadd(pointer.address[part], bytes),
        };
        pointer.align = 1 << (pointer.align | stride).trailing_zeros();
    }

    pub(super) fn compare_pointers(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (ty, left) = self.value(inst.id(2)?)?;
        self.types.pointee(ty)?;
        let right = self.value_of_type(inst.id(3)?, ty)?;
        let pairs: Vec<_> = self.values[left]
            .iter()
            .copied()
            .zip(self.values[right].to_vec())
            .collect();
        let &(left, right) = pairs
            .last()
            .ok_or_else(|| invalid!("these pointers cannot be compared"))?;
        let result = if inst.op == Op::PtrDiff {
            let stride = self.common_stride([inst.id(2)?, inst.id(3)?])?;
            let bytes = self.b.isub(left, right);
            let elements = self.b.sdiv(bytes, stride);
            let shape = self.result_shape(inst, Class::Int)?;
            self.b.resize(elements, shape.scalar.ir(), true)
        } else {
            let mut differ = self.b.bool(false);
            for (left, right) in pairs {
                let here = self.b.ine(left, right);
                differ = self.b.or(differ, here);
            }
            if inst.op == Op::PtrEqual {
                self.b.not(differ)
            } else {
                differ
            }
        };
        self.define_components(inst, &[result])
    }

    pub(super) fn array_length(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut pointer = self.pointer(inst.id(2)?)?;
        let member = self.b.u32(inst.word(3)?);
        self.descend(&mut pointer, member)?;
        let stride = self.types.stride(pointer.pointee, pointer.layout)?;
        let [slot, offset] = pointer.address;
        let length = match pointer.root {
            Root::Memory(Space::Buffer) => {
                let (size, start) = (
                    self.b.buffer_size(slot),
                    self.b.iadd(offset, pointer.constant),
                );
                let end = self.b.umax(size, start);
                let bytes = self.b.isub(end, start);
                self.b.udiv(bytes, stride)
            }
            Root::Nowhere => self.b.u32(0),
            _ => return Err(invalid!("only an array in a bound buffer has a length")),
        };
        let shape = self.result_shape(inst, Class::Int)?;
        let length = self.b.resize(length, shape.scalar.ir(), false);
        self.define_components(inst, &[length])
    }
}
