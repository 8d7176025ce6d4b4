//! Variables, the cells of each memory, and the statements that access them.

use spirv::{
    BuiltIn, Decoration, GlslStd450Op as Glsl, MemorySemantics, Op, Scope, StorageClass, Word,
};

use super::Emitter;
use super::module::Id;
use crate::campaign::program::*;

const SHARED_CELLS: u32 = 8;
const TABLE_CELLS: u32 = 32;

/// A variable of the module, which is declared when it is first used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Global {
    Variable(usize),
    BuiltIn(BuiltIn),
    Push,
    Buffer(Binding, Element),
    Image(Binding),
    Array(Memory, Ty),
}

impl Global {
    fn class(self) -> StorageClass {
        match self {
            Self::BuiltIn(_) => StorageClass::Input,
            Self::Image(_) => StorageClass::UniformConstant,
            Self::Push => StorageClass::PushConstant,
            Self::Buffer(Binding::Uniform, _) => StorageClass::Uniform,
            Self::Buffer(..) => StorageClass::StorageBuffer,
            Self::Array(Memory::Shared, _) => StorageClass::Workgroup,
            Self::Variable(_) | Self::Array(..) => StorageClass::Private,
        }
    }
}

impl Emitter<'_> {
    pub(super) fn global(&mut self, global: Global) -> Id {
        if let Some(&id) = self.globals.get(&global) {
            return id;
        }
        let ty = self.type_of(global);
        let module = &mut self.module;
        let mut contents = None;
        if let Global::Array(Memory::Table, element) = global {
            let mut rng = fastrand::Rng::with_seed(0);
            let cells: Vec<Id> = (0..TABLE_CELLS)
                .map(|_| module.constant(element, rng.u64(..)))
                .collect();
            contents = Some(module.declare(Op::ConstantComposite, Some(ty), &cells));
        }
        let id = module.global(global.class(), ty, contents);
        if let Global::BuiltIn(built_in) = global {
            module.decorate(id, Decoration::BuiltIn, &[built_in as Word]);
        }
        if let Global::Buffer(binding, _) | Global::Image(binding) = global {
            module.decorate(id, Decoration::DescriptorSet, &[0]);
            module.decorate(id, Decoration::Binding, &[binding as Word]);
            match binding {
                Binding::Input | Binding::Parts => {
                    module.decorate(id, Decoration::NonWritable, &[])
                }
                Binding::Cells | Binding::Alias => module.decorate(id, Decoration::Aliased, &[]),
                _ => {}
            }
        }
        self.globals.insert(global, id);
        id
    }

    fn type_of(&mut self, global: Global) -> Id {
        use BuiltIn::*;
        let (program, module) = (self.program, &mut self.module);
        match global {
            Global::Variable(index) => module.ty(program.variables[index]),
            Global::BuiltIn(
                LocalInvocationIndex | SubgroupId | NumSubgroups | SubgroupLocalInvocationId,
            ) => module.ty(WORD),
            Global::BuiltIn(_) => module.vector(WORD, 3),
            Global::Image(Binding::Picture) => self.picture_type(),
            Global::Image(binding) => self.image_type(binding),
            Global::Push => module.block(WORD.into(), Some(PUSH_WORDS)),
            Global::Buffer(Binding::Parts, element) => {
                let block = module.block(element, None);
                module.array(block, PARTS)
            }
            Global::Buffer(Binding::Uniform, element) => {
                module.block(element, Some(INPUT_BYTES / element.stride()))
            }
            Global::Buffer(_, element) => module.block(element, None),
            Global::Array(memory, element) => {
                let cells = match memory {
                    Memory::Shared => SHARED_CELLS * program.invocations(),
                    Memory::Table => TABLE_CELLS,
                    _ => program.private_cells,
                };
                let element = module.ty(element);
                module.array(element, cells)
            }
        }
    }

    /// A pointer to an element of an array or block.
    pub(super) fn element(&mut self, global: Global, index: Id) -> Id {
        let first = self.module.word(0);
        match global {
            Global::Array(_, ty) => self.chain(global, ty.into(), &[index]),
            Global::Buffer(_, element) => self.chain(global, element, &[first, index]),
            _ => self.chain(global, WORD.into(), &[first, index]),
        }
    }

    fn chain(&mut self, global: Global, element: Element, indices: &[Id]) -> Id {
        let (variable, element) = (self.global(global), self.module.element(element));
        let pointer = self.module.pointer(global.class(), element);
        self.module
            .typed(Op::AccessChain, pointer, &[&[variable], indices].concat())
    }

    /// The number in the whole dispatch of an invocation of this workgroup; by default, this one.
    pub(super) fn invocation(&mut self, local: Option<Id>) -> Id {
        if let (None, [_, 1, 1]) = (local, self.program.workgroup_size) {
            return self.built_in(BuiltIn::GlobalInvocationId, Some(0));
        }
        let local = local.unwrap_or_else(|| self.built_in(BuiltIn::LocalInvocationIndex, None));
        let group = self.built_in(BuiltIn::WorkgroupId, Some(0));
        self.multiply_add(group, self.program.invocations(), local)
    }

    /// How many cells an invocation can reach.
    fn cell_count(&self, memory: Memory, element: Element) -> u32 {
        let bytes = match memory {
            Memory::Input if self.program.overruns_input => 4 * INPUT_BYTES,
            Memory::Input | Memory::Stray | Memory::Uniform => INPUT_BYTES,
            Memory::Part => INPUT_BYTES / PARTS,
            Memory::Buffer | Memory::Alias | Memory::Device => BUFFER_BYTES,
            Memory::Push => return PUSH_WORDS,
            Memory::Table => return TABLE_CELLS,
            Memory::Shared => return SHARED_CELLS,
            Memory::Private => return self.program.private_cells,
        };
        bytes / element.stride()
    }

    /// A pointer to a cell of the invocation `owner`; by default, of this one.
    pub(super) fn cell(&mut self, cell: &Cell, element: Element, owner: Option<Id>) -> Id {
        let (memory, cells) = (cell.memory, self.cell_count(cell.memory, element));
        let whole = self.expression(&cell.index).id;
        let wrapped = match memory {
            Memory::Stray => whole,
            _ => self
                .module
                .with_constant(Op::BitwiseAnd, WORD, whole, (cells / 2 - 1).into()),
        };
        let offset = cell.offset.min(cells / 2);
        let mut index = self
            .module
            .with_constant(Op::IAdd, WORD, wrapped, offset.into());
        let (invocations, turn_bytes) = (self.program.invocations(), self.program.turn_bytes);
        if memory == Memory::Shared {
            let owner = owner.unwrap_or_else(|| self.built_in(BuiltIn::LocalInvocationIndex, None));
            let turn = (SHARED_CELLS * turn_bytes / BUFFER_BYTES).max(1);
            index = self.owned(index, owner, invocations, turn, cells);
        } else if matches!(memory, Memory::Buffer | Memory::Alias | Memory::Device) {
            let (owner, turn) = (self.invocation(owner), turn_bytes / element.stride());
            index = self.owned(index, owner, GROUPS * invocations, turn, cells);
        }
        let buffer = |binding| Global::Buffer(binding, element);
        match memory {
            Memory::Input | Memory::Stray => self.element(buffer(Binding::Input), index),
            Memory::Uniform => self.element(buffer(Binding::Uniform), index),
            Memory::Push => self.element(Global::Push, index),
            Memory::Buffer => self.element(buffer(Binding::Cells), index),
            Memory::Alias => {
                let skipped = (ALIAS_START / element.stride()).into();
                let index = self.module.with_constant(Op::ISub, WORD, index, skipped);
                self.element(buffer(Binding::Alias), index)
            }
            Memory::Part => {
                let part = self
                    .module
                    .with_constant(Op::UMod, WORD, whole, PARTS.into());
                let path = [part, self.module.word(0), index];
                let pointer = self.chain(buffer(Binding::Parts), element, &path);
                self.module.decorate(pointer, Decoration::NonUniform, &[]);
                pointer
            }
            Memory::Device => self.element_at_address(element, index),
            Memory::Table | Memory::Shared | Memory::Private => {
                self.element(Global::Array(memory, element.ty), index)
            }
        }
    }

    /// Where one of an owner's `cells` is, if `owners` take turns of `turn` cells each.
    fn owned(&mut self, index: Id, owner: Id, owners: u32, turn: u32, cells: u32) -> Id {
        if turn == cells {
            return self.multiply_add(owner, cells, index);
        }
        let [round, within] =
            [Op::UDiv, Op::UMod].map(|op| self.module.with_constant(op, WORD, index, turn.into()));
        let turns = self.multiply_add(round, owners, owner);
        self.multiply_add(turns, turn, within)
    }

    fn element_at_address(&mut self, element: Element, index: Id) -> Id {
        let (module, long) = (&mut self.module, Ty::Int(64));
        let index = module.op(Op::UConvert, long, &[index]);
        let offset = module.with_constant(Op::IMul, long, index, element.stride().into());
        let address = module.with_constant(Op::IAdd, long, offset, DEVICE_ADDRESS);
        let element = module.element(element);
        let pointer = module.pointer(StorageClass::PhysicalStorageBuffer, element);
        module.typed(Op::ConvertUToPtr, pointer, &[address])
    }

    pub(super) fn copy(&mut self, element: Element, [from, to]: &[Cell; 2]) {
        let (from, to) = (self.cell(from, element, None), self.cell(to, element, None));
        let (vector, ty) = (
            self.module.load(element, from),
            self.module.element(element),
        );
        let operands = Vec::from_iter([vector; 2].into_iter().chain((0..element.count).rev()));
        let reversed = self.module.typed(Op::VectorShuffle, ty, &operands);
        self.module.store(element, to, reversed);
    }

    pub(super) fn atomic(&mut self, op: Op, ty: Ty, pointer: Id, data: Id) -> Id {
        let module = &mut self.module;
        let (scope, relaxed) = (module.word(Scope::Device as Word), module.word(0));
        let mut operands = vec![pointer, scope, relaxed];
        match op {
            Op::AtomicLoad | Op::AtomicIIncrement | Op::AtomicIDecrement => {}
            Op::AtomicStore => {
                module.effect(op, &[pointer, scope, relaxed, data]);
                return data;
            }
            Op::AtomicCompareExchange => {
                // It succeeds if the data is even.
                let old = module.load(ty.into(), pointer);
                let odd = module.with_constant(Op::BitwiseAnd, ty, data, 1);
                operands.extend([relaxed, data, module.op(Op::BitwiseXor, ty, &[old, odd])]);
            }
            _ => operands.push(data),
        }
        module.op(op, ty, &operands)
    }

    pub(super) fn total(&mut self, op: Op, value: &Expr, traced: bool) {
        let index = COMMUTING_ATOMICS.iter().take_while(|other| **other != op);
        let data = self.expression(value).id;
        let old = self.update_total(2 * index.count() as u32 + u32::from(traced), op, data);
        if !traced {
            return;
        }
        let (module, operands) = (&mut self.module, [old, data]);
        let new = match op {
            Op::AtomicUMin => module.glsl(Glsl::UMin, WORD, &operands),
            Op::AtomicUMax => module.glsl(Glsl::UMax, WORD, &operands),
            Op::AtomicSMin => module.glsl(Glsl::SMin, WORD, &operands),
            Op::AtomicSMax => module.glsl(Glsl::SMax, WORD, &operands),
            Op::AtomicAnd => module.op(Op::BitwiseAnd, WORD, &operands),
            Op::AtomicOr => module.op(Op::BitwiseOr, WORD, &operands),
            Op::AtomicXor => module.op(Op::BitwiseXor, WORD, &operands),
            _ => module.op(Op::IAdd, WORD, &operands),
        };
        let hashes = [new, old].map(|word| module.op(Op::IMul, WORD, &[word, word]));
        let change = module.op(Op::ISub, WORD, &hashes);
        self.update_total(TRACE, Op::AtomicIAdd, change);
    }

    fn update_total(&mut self, index: u32, op: Op, data: Id) -> Id {
        let index = self.module.word(index);
        let pointer = self.element(Global::Buffer(Binding::Totals, WORD.into()), index);
        self.atomic(op, WORD, pointer, data)
    }

    /// Reads the cell of `owner` between two barriers, or else this invocation's own.
    pub(super) fn peek(&mut self, cell: &Cell, ty: Ty, owner: Option<&Expr>) -> Id {
        let owner = owner.map(|owner| {
            let (owner, owners) = (self.expression(owner).id, self.program.invocations());
            self.module
                .with_constant(Op::UMod, WORD, owner, owners.into())
        });
        let pointer = self.cell(cell, ty.into(), owner);
        let memory = match cell.memory {
            Memory::Shared => MemorySemantics::WORKGROUP_MEMORY,
            _ => MemorySemantics::UNIFORM_MEMORY,
        };
        let (scope, semantics) = (
            Scope::Workgroup as Word,
            memory | MemorySemantics::ACQUIRE_RELEASE,
        );
        let barrier =
            owner.map(|_| [scope, scope, semantics.bits()].map(|word| self.module.word(word)));
        barrier.inspect(|operands| self.module.effect(Op::ControlBarrier, operands));
        let value = self.module.load(ty.into(), pointer);
        barrier.inspect(|operands| self.module.effect(Op::ControlBarrier, operands));
        value
    }
}
