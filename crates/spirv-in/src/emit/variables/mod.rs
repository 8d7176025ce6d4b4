//! Gives variables their storage.
//!
//! An invocation's own variable is split: the arrays in it that are indexed at run time go to
//! private memory, and its other scalars become SSA variables. One that only ever holds a constant
//! becomes a table. Most global variables get storage when live code first uses them.

mod shared;

use std::ops::Range;

use ir_core::{Array, ArrayId, Builder, Space, Value, Variable};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::StorageClass;

use super::Translator;
use super::pointers::{Pointer, Root};
use super::values::{Def, Meaning};
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::{Layout, round_up};
use crate::limits::Limit;
use crate::module::EntryPoint;
use crate::survey::Writes;
use crate::types::TypeId;

/// A variable that would need more SSA variables than this goes to memory whole.
const MAX_REGISTERS: u32 = 4096;

/// Up to this much private memory, each inlined copy of a variable has its own array, which the
/// optimiser can promote on its own. Further copies share one, since none outlives its call.
const MAX_UNSHARED_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy)]
pub(super) struct GlobalId(u32);

#[derive(Clone, Copy)]
pub(super) struct Global {
    pub id: Id,
    pub ty: Id,
    pub class: StorageClass,
    pub pointee: TypeId,
    pub initializer: Option<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LocalId(u32);

struct Local {
    /// Where its entries start in [`Variables::registers`]. It has one for each granule that is
    /// not in memory.
    first_register: usize,
    granule_shift: u32,
    /// The bytes that are in memory.
    memory: Range<u32>,
    /// The array that holds them, and the byte of the variable at which it starts.
    array: ArrayId,
    origin: u32,
}

impl Local {
    #[inline]
    fn register_index(&self, offset: u32) -> Option<usize> {
        let outside = match offset {
            _ if offset < self.memory.start => offset,
            _ if offset >= self.memory.end => offset - self.memory.len() as u32,
            _ => return None,
        };
        Some(self.first_register + (outside >> self.granule_shift) as usize)
    }
}

#[derive(Default)]
pub(super) struct Variables {
    pub globals: Vec<Global>,
    locals: Vec<Local>,
    registers: Vec<Option<Variable>>,
    /// By the constant that they hold.
    tables: FxHashMap<Id, ArrayId>,
    /// The array of the latest inlined copy of each variable.
    private_arrays: FxHashMap<Id, ArrayId>,
    /// The array of the shared variables that may alias or be chosen between.
    shared_pool: Option<ArrayId>,
    pool_bytes: u32,
    pool_has_blocks: bool,
    private_bytes: u64,
    shared_bytes: u64,
    constant_bytes: u64,
    zero: Option<Value>,
}

impl Variables {
    #[inline]
    pub(super) fn zero(&mut self, b: &mut Builder) -> Value {
        *self.zero.get_or_insert_with(|| b.u32(0))
    }

    /// The SSA variable for the scalar at `offset`, unless it is in memory.
    #[inline]
    pub(super) fn register(&self, local: LocalId, offset: u32) -> Option<Variable> {
        self.registers[self.locals[local.0 as usize].register_index(offset)?]
    }

    pub(super) fn in_memory(&self, local: LocalId) -> Range<u32> {
        self.locals[local.0 as usize].memory.clone()
    }
}

impl Translator<'_> {
    pub(super) fn global_variable(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (id, ty) = (inst.id(1)?, self.result_type(inst)?);
        let (class, pointee) = self.types.pointee(ty)?;
        let globals = &mut self.variables.globals;
        let meaning = Meaning::Global(GlobalId(globals.len() as u32));
        globals.push(Global {
            id,
            ty: inst.id(0)?,
            class,
            pointee,
            initializer: inst.optional_id(3),
        });
        self.define_as(id, ty, meaning);
        Ok(())
    }

    /// Sets up the global variables that have work to do before the entry point's first block.
    pub(super) fn start_globals(&mut self, entry: &EntryPoint) -> Result<()> {
        self.find_aliased_bindings();
        self.start_ports(entry)?;
        // Shared blocks overlap, so one that no code uses may still clear another.
        let may_alias: FxHashSet<_> = match self.module.shared_blocks {
            true => entry.interface.iter().collect(),
            false => FxHashSet::default(),
        };
        let mut zeroed = Vec::new();
        for index in 0..self.variables.globals.len() {
            let Global {
                id,
                class,
                initializer,
                ..
            } = self.variables.globals[index];
            let is_used = self.survey.is_mentioned(id);
            match class {
                StorageClass::Private if is_used => drop(self.def(id)?),
                StorageClass::Workgroup
                    if initializer.is_some() && (is_used || may_alias.contains(&id)) =>
                {
                    zeroed.push(self.pointer(id)?)
                }
                _ => {}
            }
        }
        self.zero_shared(&zeroed);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn place_global(&mut self, id: GlobalId) -> Result<Def> {
        let global = self.variables.globals[id.0 as usize];
        let pointer = match global.class {
            StorageClass::Private | StorageClass::Output => {
                // Placing one such variable from another could go on without end.
                ensure!(
                    !global.initializer.is_some_and(|id| self.is_own_global(id)),
                    "an initializer points to an invocation's own variable"
                );
                self.own_variable(global.id, global.pointee, global.initializer)
            }
            StorageClass::Workgroup => self.shared_variable(global),
            StorageClass::Input => self.input_variable(global),
            StorageClass::PushConstant => self.push_constants(global),
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                self.descriptor_variable(global)
            }
            class => Err(unsupported!("variables in {class:?} storage")),
        }?;
        Ok(self.values.settle_global(global.id, pointer))
    }

    fn is_own_global(&self, id: Id) -> bool {
        let variable = self.module.definition(id).ok();
        let variable = variable.filter(|inst| inst.op == spirv::Op::Variable);
        let ty = variable.and_then(|inst| self.types.pointee(self.result_type(inst).ok()?).ok());
        matches!(ty, Some((StorageClass::Private | StorageClass::Output, _)))
    }

    pub(super) fn function_variable(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (id, ty) = (inst.id(1)?, self.result_type(inst)?);
        let (class, pointee) = self.types.pointee(ty)?;
        ensure!(
            class == StorageClass::Function,
            "a variable in a function has {class:?} storage"
        );
        let pointer = self.own_variable(id, pointee, inst.optional_id(3))?;
        let meaning = self.values.add_pointer(pointer);
        self.define_as(id, ty, meaning);
        Ok(())
    }

    fn own_variable(&mut self, id: Id, ty: TypeId, initializer: Option<Id>) -> Result<Pointer> {
        let usage = self.survey.usage(id);
        if let (Writes::Constant(contents), false) = (usage.writes, usage.indexed.is_empty())
            && let Some(table) = self.table(id, ty, contents)?
        {
            return Ok(self.array_pointer(table, ty));
        }
        let local = self.new_local(id, ty, usage.indexed)?;
        let pointer = self.baseless_pointer(Root::Local(local), ty);
        if let Some(initializer) = initializer {
            let run = self.value_of_type(initializer, ty)?;
            self.store(pointer, run)?;
        }
        Ok(pointer)
    }

    fn new_local(&mut self, id: Id, ty: TypeId, indexed: Range<u32>) -> Result<LocalId> {
        let extent = self.types[ty].extent;
        Limit::PrivateBytes.check(extent.bytes)?;
        let granule_shift = extent.granule.trailing_zeros();
        let fits = indexed.end <= extent.bytes
            && (indexed.start | indexed.end).is_multiple_of(extent.granule.into());
        let in_registers =
            |memory: &Range<u32>| (extent.bytes - memory.len() as u32) >> granule_shift;
        let memory = match fits && in_registers(&indexed) <= MAX_REGISTERS {
            true => indexed,
            false => 0..extent.bytes,
        };
        let first_register = self.variables.registers.len();
        let registers = in_registers(&memory) as usize;
        let origin = memory.start - memory.start % u32::from(extent.align);
        let mut local = Local {
            first_register,
            granule_shift,
            memory,
            array: ArrayId::NONE,
            origin,
        };
        if !local.memory.is_empty() {
            local.array = self.private_array(id, local.memory.end - origin)?;
        }
        if registers > 0 {
            self.work += registers * 4;
            self.variables
                .registers
                .resize(first_register + registers, None);
            self.with_leaves(ty, Layout::Natural, |this, leaves| {
                for leaf in leaves {
                    if let Some(index) = local.register_index(leaf.offset) {
                        this.variables.registers[index] = Some(this.b.variable(leaf.scalar.ir()));
                    }
                }
                Ok(())
            })?;
        }
        self.variables.locals.push(local);
        Ok(LocalId(self.variables.locals.len() as u32 - 1))
    }

    fn private_array(&mut self, id: Id, bytes: u32) -> Result<ArrayId> {
        if self.variables.private_bytes + u64::from(bytes) > MAX_UNSHARED_BYTES
            && let Some(&array) = self.variables.private_arrays.get(&id)
        {
            return Ok(array);
        }
        let array = self.new_array(id, Space::Private, bytes)?;
        self.variables.private_arrays.insert(id, array);
        Ok(array)
    }

    fn new_array(&mut self, id: Id, space: Space, bytes: u32) -> Result<ArrayId> {
        let bytes = self.reserve(space, bytes)?;
        let name = self.module.name(id).unwrap_or_default();
        Ok(self.b.env_mut().arrays.push(Array {
            name,
            ..Array::new(space, bytes)
        }))
    }

    /// Counts memory against its limit, and returns the size in whole words.
    fn reserve(&mut self, space: Space, bytes: u32) -> Result<u32> {
        let (total, limit) = match space {
            Space::Private => (&mut self.variables.private_bytes, Limit::PrivateBytes),
            Space::Shared => (&mut self.variables.shared_bytes, Limit::SharedBytes),
            _ => (&mut self.variables.constant_bytes, Limit::ConstantBytes),
        };
        let bytes = round_up(bytes.max(1), 4);
        *total += u64::from(bytes);
        limit.check(*total).map(|()| bytes)
    }

    fn array_pointer(&mut self, array: ArrayId, pointee: TypeId) -> Pointer {
        let base = self.b.u32(array.index() as u32);
        self.new_pointer(
            Root::Memory(self.b.env().arrays[array].space),
            base,
            pointee,
        )
    }

    /// A pointer to where a variable would start if all of it were in its array.
    pub(super) fn local_array(&mut self, local: LocalId, pointee: TypeId) -> Pointer {
        let Local { array, origin, .. } = self.variables.locals[local.0 as usize];
        Pointer {
            constant: origin.wrapping_neg(),
            ..self.array_pointer(array, pointee)
        }
    }

    /// Turns a pointer to an array of `bytes` in a variable into one that can be indexed.
    pub(super) fn move_to_memory(&mut self, pointer: &mut Pointer, bytes: u32) -> Result<()> {
        let holds = |memory: Range<u32>| {
            memory.start <= pointer.constant && pointer.constant.saturating_add(bytes) <= memory.end
        };
        match pointer.root {
            _ if bytes == 0 => pointer.root = Root::Nowhere,
            Root::Local(local) if holds(self.variables.in_memory(local)) => {
                let array = self.local_array(local, pointer.pointee);
                *pointer = Pointer {
                    constant: array.constant.wrapping_add(pointer.constant),
                    ..array
                };
            }
            _ => return Err(invalid!("a pointer's type does not match its variable")),
        }
        Ok(())
    }

    /// The table that holds the constant `contents`, unless it has a part that is no number.
    fn table(&mut self, id: Id, ty: TypeId, contents: Id) -> Result<Option<ArrayId>> {
        if self.module.definition(contents)?.op == spirv::Op::Variable {
            return Ok(None);
        }
        let (actual, run) = self.value(contents)?;
        if actual != ty {
            return Ok(None);
        }
        if let Some(&table) = self.variables.tables.get(&contents) {
            return Ok(Some(table));
        }
        let table = self.new_array(id, Space::Constant, self.types[ty].extent.bytes)?;
        let mut data = vec![0; self.b.env().arrays[table].bytes as usize];
        self.with_leaves(ty, Layout::Natural, |this, leaves| {
            for (leaf, &value) in leaves.iter().zip(&this.values[run]) {
                let bytes = this.b.as_constant(value).unwrap_or(0).to_le_bytes();
                let size = leaf.scalar.bytes() as usize;
                data[leaf.offset as usize..][..size].copy_from_slice(&bytes[..size]);
            }
            Ok(())
        })?;
        self.b.env_mut().arrays[table].data = data;
        self.variables.tables.insert(contents, table);
        Ok(Some(table))
    }
}
