//! Barriers and atomics. The IR's atomics are relaxed, so their semantics become barriers.

use ir_core::{AtomicOp, Barrier, Ordering, Scope, Space, Value};
use spirv::{MemorySemantics, Op, StorageClass};

use super::Translator;
use super::pointers::Root;
use crate::binary::{Id, Instruction};
use crate::decorations::Qualifiers;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::Leaf;
use crate::types::{Class, Kind, Scalar};

const DIRECTIONS: Ordering = Ordering::ACQUIRE.union(Ordering::RELEASE);

/// What an atomic instruction does, with its data.
#[derive(Clone, Copy)]
pub(super) enum Action {
    Load,
    Store(Value),
    Modify(AtomicOp, Value),
}

/// The IR's op, and the class that it needs. Loads and stores are exchanges here.
fn atomic_op(op: Op) -> Option<(AtomicOp, Option<Class>)> {
    let integer = match op {
        Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange => {
            return Some((AtomicOp::Exchange, None));
        }
        Op::AtomicFAddEXT => return Some((AtomicOp::FAdd, Some(Class::Float))),
        Op::AtomicFMinEXT => return Some((AtomicOp::FMin, Some(Class::Float))),
        Op::AtomicFMaxEXT => return Some((AtomicOp::FMax, Some(Class::Float))),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement => {
            AtomicOp::Add
        }
        Op::AtomicSMin => AtomicOp::SMin,
        Op::AtomicUMin => AtomicOp::UMin,
        Op::AtomicSMax => AtomicOp::SMax,
        Op::AtomicUMax => AtomicOp::UMax,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        _ => return None,
    };
    Some((integer, Some(Class::Int)))
}

impl Translator<'_> {
    fn scope(&mut self, id: Id) -> Result<Scope> {
        use spirv::Scope::*;
        let scope = self.constant(id)?;
        match spirv::Scope::from_u32(scope as u32) {
            Some(Invocation) => Ok(Scope::Invocation),
            Some(Subgroup) => Ok(Scope::Subgroup),
            Some(Workgroup) => Ok(Scope::Workgroup),
            Some(Device | QueueFamily | CrossDevice) => Ok(Scope::Device),
            _ => Err(unsupported!("the scope {scope}")),
        }
    }

    fn ordering(&mut self, id: Id) -> Result<Ordering> {
        use MemorySemantics as Semantics;
        let semantics = Semantics::from_bits_retain(self.constant(id)? as u32);
        let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
        let meanings = [
            (Semantics::ACQUIRE | both, Ordering::ACQUIRE),
            (Semantics::RELEASE | both, Ordering::RELEASE),
            (Semantics::WORKGROUP_MEMORY, Ordering::SHARED),
            (
                Semantics::UNIFORM_MEMORY | Semantics::IMAGE_MEMORY,
                Ordering::GLOBAL,
            ),
        ];
        let present = meanings
            .into_iter()
            .filter(|&(bits, _)| semantics.intersects(bits));
        Ok(present.map(|(_, ordering)| ordering).collect())
    }

    /// Builds a barrier, less whatever part of it orders nothing.
    fn fence(&mut self, execution: Scope, memory: Scope, ordering: Ordering) {
        let orders = memory != Scope::Invocation
            && ordering.intersects(DIRECTIONS)
            && ordering.intersects(!DIRECTIONS);
        match (orders, execution) {
            (false, Scope::Invocation) => {}
            (false, _) => {
                self.b.barrier(Barrier {
                    execution,
                    memory: Scope::Invocation,
                    ordering: Ordering::empty(),
                });
            }
            (true, _) => self.b.barrier(Barrier {
                execution,
                memory,
                ordering,
            }),
        }
    }

    pub(super) fn barrier(&mut self, inst: Instruction<'_>) -> Result<()> {
        let waits = inst.op == Op::ControlBarrier;
        let execution = if waits {
            self.scope(inst.id(0)?)?
        } else {
            Scope::Invocation
        };
        ensure!(
            execution != Scope::Device,
            "a barrier waits for more than the workgroup"
        );
        let first = usize::from(waits);
        let mut memory = self.scope(inst.id(first)?)?;
        let mut ordering = self.ordering(inst.id(first + 1)?)?;
        // Old versions of glslang left out what GLSL's barriers imply.
        if !self.module.vulkan_memory_model && !ordering.intersects(DIRECTIONS) {
            if ordering.is_empty() && execution == Scope::Workgroup {
                (memory, ordering) = (Scope::Workgroup, Ordering::SHARED);
            }
            ordering |= DIRECTIONS;
        }
        self.fence(execution, memory, ordering);
        Ok(())
    }

    /// Translates `inst` if it is an atomic.
    pub(super) fn atomic(&mut self, inst: Instruction<'_>) -> Option<Result<()>> {
        atomic_op(inst.op).map(|(op, class)| self.ordered_atomic(inst, op, class))
    }

    fn ordered_atomic(
        &mut self,
        inst: Instruction<'_>,
        op: AtomicOp,
        class: Option<Class>,
    ) -> Result<()> {
        let first = if inst.op == Op::AtomicStore { 0 } else { 2 };
        let target = inst.id(first)?;
        let ty = self.def(target)?.ty;
        let (storage, ty) = self.types.pointee(ty)?;
        let (pointee, scalar) = (self.types[ty], self.types.shape(ty)?.scalar);
        if pointee.kind != Kind::Scalar {
            return Err(unsupported!("atomics on vectors"));
        }
        let fits = class.map_or(scalar != Scalar::BOOL, |class| scalar.class == class);
        ensure!(fits, "this atomic cannot work on the type {}", pointee.id);
        if scalar.bits < 32 && !matches!(inst.op, Op::AtomicLoad | Op::AtomicStore) {
            return Err(unsupported!("{}-bit atomics", scalar.bits));
        }

        let scope = self.scope(inst.id(first + 1)?)?;
        let mut ordering = self.ordering(inst.id(first + 2)?)?;
        ordering |= if storage == StorageClass::Workgroup {
            Ordering::SHARED
        } else {
            Ordering::GLOBAL
        };
        let action = match inst.op {
            Op::AtomicLoad => Action::Load,
            Op::AtomicStore => Action::Store(self.scalar_of(inst.id(3)?, scalar)?),
            _ => Action::Modify(op, self.atomic_data(inst, scalar)?),
        };
        if inst.op != Op::AtomicLoad {
            self.fence(Scope::Invocation, scope, ordering - Ordering::ACQUIRE);
        }
        let old = match storage {
            StorageClass::Image => self.texel_atomic(target, scalar, action)?,
            _ => self.memory_atomic(target, scalar, action)?,
        };
        if inst.op == Op::AtomicStore {
            return Ok(());
        }
        self.fence(Scope::Invocation, scope, ordering - Ordering::RELEASE);
        self.define_components(inst, &[old])
    }

    fn atomic_data(&mut self, inst: Instruction<'_>, scalar: Scalar) -> Result<Value> {
        let mut operand = |word| self.scalar_of(inst.id(word)?, scalar);
        Ok(match inst.op {
            Op::AtomicIIncrement => self.b.constant(scalar.ir(), 1),
            Op::AtomicIDecrement => self.b.constant(scalar.ir(), u64::MAX),
            Op::AtomicISub => {
                let amount = operand(5)?;
                self.b.ineg(amount)
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let pair = [operand(6)?, operand(7)?];
                self.b.tuple(&pair)
            }
            _ => operand(5)?,
        })
    }

    /// Returns the old contents, unless the action is a store.
    fn memory_atomic(&mut self, target: Id, scalar: Scalar, action: Action) -> Result<Value> {
        let mut pointer = self.pointer(target)?;
        let space = match pointer.root {
            Root::Memory(space @ (Space::Buffer | Space::Device | Space::Shared)) => space,
            Root::Nowhere => return Ok(self.b.constant(scalar.ir(), 0)),
            _ => {
                return Err(invalid!(
                    "an atomic needs a buffer, an image or shared memory"
                ));
            }
        };
        pointer.qualifiers = match action {
            Action::Modify(..) => Qualifiers::empty(),
            _ => Qualifiers::UNCACHED,
        };
        if !matches!(action, Action::Load) {
            self.note_write(&pointer);
        }
        let ([base, offset], access) = (
            pointer.address,
            pointer.access(space, Leaf { scalar, offset: 0 })?,
        );
        Ok(match action {
            Action::Load => self.b.load(scalar.ir(), access, base, offset),
            Action::Store(data) => {
                self.b.store(access, base, offset, data);
                data
            }
            Action::Modify(op, data) => self.b.atomic(op, access, base, offset, data),
        })
    }
}
