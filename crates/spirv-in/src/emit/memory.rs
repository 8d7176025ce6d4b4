//! Loads and stores, one scalar at a time. The optimiser merges neighbours.

use ir_core::{Access, AccessFlags, Hint, Space, Type, Value};
use spirv::MemoryAccess;

use super::Translator;
use super::pointers::{Pointer, Root};
use super::values::Run;
use crate::binary::Instruction;
use crate::decorations::Qualifiers;
use crate::error::{Result, ensure, invalid};
use crate::layout::{Layout, Leaf};
use crate::types::{Class, Kind, Scalar};

/// Storing more zeros than this to an array takes a loop.
const MAX_UNROLLED_ZEROS: usize = 128;

/// Applies the memory operands at the start of `words` to `pointer`, and returns what follows.
fn apply_operands<'a>(pointer: &mut Pointer, words: &'a [u32]) -> &'a [u32] {
    let Some((&mask, mut rest)) = words.split_first() else {
        return words;
    };
    let mask = MemoryAccess::from_bits_retain(mask);
    if let (true, Some((&align, after))) =
        (mask.contains(MemoryAccess::ALIGNED), rest.split_first())
    {
        if pointer.root == Root::Memory(Space::Device) {
            let largest_factor = |n: u32| 1 << (n | Access::MAX_ALIGN).trailing_zeros();
            pointer.scalar_align = largest_factor(align) as u8;
            // The promise is about the whole address, of which the constant is a part.
            pointer.align = pointer.align.max(largest_factor(align | pointer.constant));
        }
        rest = after;
    }
    let scoped = MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
    if mask.intersects(scoped | MemoryAccess::NON_PRIVATE_POINTER) {
        pointer.qualifiers |= Qualifiers::COHERENT;
    }
    if mask.contains(MemoryAccess::VOLATILE) {
        pointer.qualifiers |= Qualifiers::UNCACHED;
    }
    rest.get((mask & scoped).bits().count_ones() as usize..)
        .unwrap_or_default()
}

impl Pointer {
    /// The access to one scalar of the pointee.
    #[inline]
    pub(super) fn access(&self, space: Space, leaf: Leaf) -> Result<Access> {
        let mut access =
            Access::new(space, self.align).advanced(self.constant.wrapping_add(leaf.offset));
        let mut natural = self.scalar_align.min(leaf.scalar.bytes() as u8);
        if space == Space::Buffer {
            // The pointer counts from the start of the bound range, which is no better aligned.
            access.align = access.align.min(Access::BINDING_ALIGN as u8);
            natural = natural.min(Access::BINDING_ALIGN as u8);
        }
        if access.align < natural {
            // A pointer that was data has lost its alignment, but Vulkan promises this much.
            ensure!(
                self.align == 1 || space == Space::Device,
                "a {natural}-byte scalar is misaligned"
            );
            access.align = natural;
        }
        match space {
            Space::Buffer | Space::Device => access.flags = self.qualifiers.into(),
            Space::Shared => {
                access.flags = AccessFlags::from(self.qualifiers) & AccessFlags::VOLATILE
            }
            _ => {}
        }
        Ok(access)
    }
}

impl Translator<'_> {
    pub(super) fn op_load(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut pointer = self.pointer(inst.id(2)?)?;
        apply_operands(&mut pointer, inst.rest(3));
        let ty = self.result_type(inst)?;
        self.check_compatible(pointer.pointee, ty)?;
        let run = self.load(pointer)?;
        self.define(inst, ty, run)
    }

    pub(super) fn op_store(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut pointer = self.pointer(inst.id(0)?)?;
        apply_operands(&mut pointer, inst.rest(2));
        let run = self.value_of_type(inst.id(1)?, pointer.pointee)?;
        self.store(pointer, run)
    }

    pub(super) fn copy_memory(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (mut target, mut source) = (self.pointer(inst.id(0)?)?, self.pointer(inst.id(1)?)?);
        let second = apply_operands(&mut target, inst.rest(2));
        apply_operands(
            &mut source,
            if second.is_empty() {
                inst.rest(2)
            } else {
                second
            },
        );
        self.check_compatible(source.pointee, target.pointee)?;
        let run = self.load(source)?;
        self.store(target, run)
    }

    /// Readies a pointer for an access to all of its pointee.
    #[inline]
    fn whole(&self, pointer: &mut Pointer) {
        let pointee = &self.types[pointer.pointee];
        pointer.qualifiers |= pointee.qualifiers;
        if pointer.root == Root::Descriptors && matches!(pointee.kind, Kind::Struct { .. }) {
            pointer.root = Root::Memory(Space::Buffer);
        }
    }

    pub(super) fn load(&mut self, mut pointer: Pointer) -> Result<Run> {
        self.whole(&mut pointer);
        if pointer.root == Root::Descriptors {
            return self.load_descriptors(&pointer);
        }
        self.with_leaves(pointer.pointee, pointer.layout, |this, leaves| {
            let mark = this.values.mark();
            for &leaf in leaves {
                let mut value = this.load_leaf(&pointer, leaf)?;
                for choice in 1..u32::from(pointer.choices) {
                    let other = this.load_leaf(&pointer, component(leaf, choice))?;
                    let chosen = this.b.ieq(pointer.address[1], choice);
                    value = this.b.select(chosen, other, value);
                }
                this.values.scalars.push(value);
            }
            Ok(this.values.since(mark))
        })
    }

    #[inline]
    fn load_leaf(&mut self, pointer: &Pointer, leaf: Leaf) -> Result<Value> {
        let offset = pointer.constant.wrapping_add(leaf.offset);
        match pointer.root {
            Root::Memory(space) => {
                let ([base, offset], access) = (pointer.address, pointer.access(space, leaf)?);
                if leaf.scalar.class != Class::Bool {
                    return Ok(self.b.load(leaf.scalar.ir(), access, base, offset));
                }
                let word = self.b.load(Type::I32, access, base, offset);
                Ok(self.b.ine(word, 0))
            }
            Root::Local(local) => match self.variables.register(local, offset) {
                Some(register) => Ok(self.b.read(register)),
                None => {
                    let array = self.local_array(local, pointer.pointee);
                    self.load_leaf(&array, Leaf { offset, ..leaf })
                }
            },
            Root::Input(input) => self.read_input(input, pointer, leaf, None),
            Root::Descriptors | Root::Nowhere => Ok(self.b.constant(leaf.scalar.ir(), 0)),
        }
    }

    pub(super) fn store(&mut self, mut pointer: Pointer, run: Run) -> Result<()> {
        self.whole(&mut pointer);
        self.note_write(&pointer);
        let scalars = &self.values[run];
        let clears = scalars.len() > MAX_UNROLLED_ZEROS
            && scalars
                .iter()
                .all(|&value| self.b.as_constant(value) == Some(0))
            && self.clear(&pointer);
        self.with_leaves(pointer.pointee, pointer.layout, |this, leaves| {
            for (&leaf, position) in leaves.iter().zip(run.range()) {
                let value = this.values.scalars[position];
                if pointer.choices == 0 {
                    this.store_leaf(&pointer, leaf, value, clears)?;
                }
                for choice in 0..u32::from(pointer.choices) {
                    let leaf = component(leaf, choice);
                    let old = this.load_leaf(&pointer, leaf)?;
                    let chosen = this.b.ieq(pointer.address[1], choice);
                    let new = this.b.select(chosen, value, old);
                    this.store_leaf(&pointer, leaf, new, false)?;
                }
            }
            Ok(())
        })
    }

    #[inline]
    fn store_leaf(
        &mut self,
        pointer: &Pointer,
        leaf: Leaf,
        value: Value,
        is_cleared: bool,
    ) -> Result<()> {
        let offset = pointer.constant.wrapping_add(leaf.offset);
        match pointer.root {
            // The one store to a table gives it the contents that it has already.
            Root::Memory(Space::Constant) | Root::Nowhere => {}
            Root::Memory(Space::Push) | Root::Input(_) | Root::Descriptors => {
                return Err(invalid!("a store goes to read-only storage"));
            }
            Root::Memory(_) if is_cleared => {}
            Root::Memory(space) => {
                let mut access = pointer.access(space, leaf)?;
                access.flags.remove(AccessFlags::READ_ONLY);
                let is_bool = leaf.scalar.class == Class::Bool;
                let data = if is_bool {
                    self.b.zext(value, Type::I32)
                } else {
                    value
                };
                self.b
                    .store(access, pointer.address[0], pointer.address[1], data);
            }
            Root::Local(local) => match self.variables.register(local, offset) {
                Some(register) => self.b.write(register, value),
                None => {
                    let array = self.local_array(local, pointer.pointee);
                    self.store_leaf(&array, Leaf { offset, ..leaf }, value, is_cleared)?;
                }
            },
        }
        Ok(())
    }

    /// Zeroes the part of the pointee that is in memory, unless its layout may have gaps to keep.
    fn clear(&mut self, pointer: &Pointer) -> bool {
        let mut bytes = self.types[pointer.pointee].extent.bytes;
        let mut target = *pointer;
        if let Root::Local(local) = pointer.root {
            let memory = self.variables.in_memory(local);
            let start = pointer.constant.max(memory.start);
            bytes = (pointer.constant + bytes)
                .min(memory.end)
                .saturating_sub(start);
            if bytes == 0 {
                return false;
            }
            target = self.local_array(local, pointer.pointee);
            target.constant = target.constant.wrapping_add(start);
        }
        let (Root::Memory(space @ (Space::Private | Space::Shared)), Layout::Natural) =
            (target.root, target.layout)
        else {
            return false;
        };
        let step = 1 << (target.align | target.constant | bytes).trailing_zeros();
        let access = Access::new(space, step);
        let first = self.b.u32(0);
        self.zero_loop(
            Access {
                offset: target.constant,
                ..access
            },
            target.address,
            first,
            step,
            bytes,
        );
        true
    }

    /// Stores `access.align` zero bytes at `first`, `first + step` and so on below `bytes`.
    pub(super) fn zero_loop(
        &mut self,
        access: Access,
        [base, offset]: [Value; 2],
        first: Value,
        step: u32,
        bytes: u32,
    ) {
        let b = &mut self.b;
        let unit = access.align.min(4);
        let zero = b.constant(Scalar::int(unit * 8).ir(), 0);
        let counter = b.variable(Type::I32);
        b.write(counter, first);
        b.begin_loop(Hint::None);
        let position = b.read(counter);
        let done = b.ule(bytes, position);
        b.break_if(done);
        let address = b.iadd(offset, position);
        for part in (0..access.align).step_by(unit.into()) {
            b.store(access.advanced(part.into()), base, address, zero);
        }
        let next = b.iadd(position, step);
        b.write(counter, next);
        b.end_loop();
    }
}

/// Another component of the vector whose first is `leaf`.
fn component(leaf: Leaf, index: u32) -> Leaf {
    Leaf {
        offset: leaf.offset + index * leaf.scalar.bytes(),
        ..leaf
    }
}
