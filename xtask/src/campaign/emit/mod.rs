//! Writes a program as SPIR-V, with the guards that make it well defined.

mod expression;
mod float;
mod module;

use std::collections::HashMap;

use spirv::{
    BuiltIn, Decoration, LoopControl, MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word,
};

use self::module::{Id, Module};
use super::program::*;

const SHARED_CELLS: u32 = 8;
const TABLE_CELLS: u32 = 32;

/// A variable of the module, which is declared when it is first used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Global {
    Variable(usize),
    BuiltIn(BuiltIn),
    Push,
    Buffer(Binding, Ty),
    Array(Memory, Ty),
}

/// Where the statements being written stand.
#[derive(Clone, Copy, Default)]
struct Place {
    after_break: Option<Id>,
    /// The innermost loop's merge block and continue target.
    in_loop: Option<(Id, Id)>,
    may_return: bool,
    /// Some of the workgroup may be elsewhere.
    may_diverge: bool,
}

struct Emitter<'a> {
    program: &'a Program,
    subgroup_size: u32,
    module: Module,
    globals: HashMap<Global, Id>,
    /// Of the enclosing loops, outermost first.
    counters: Vec<Id>,
}

pub(super) fn emit(program: &Program, subgroup_size: u32) -> Vec<u8> {
    let module = Module::default();
    let mut emitter = Emitter {
        program,
        subgroup_size,
        module,
        globals: HashMap::new(),
        counters: Vec::new(),
    };
    let main = emitter.function(&program.body, Place::default());
    emitter.module.finish(main, program)
}

impl Emitter<'_> {
    fn global(&mut self, global: Global) -> Id {
        if let Some(&id) = self.globals.get(&global) {
            return id;
        }
        let (program, module) = (self.program, &mut self.module);
        let (class, ty) = match global {
            Global::Variable(index) => (StorageClass::Private, module.ty(program.variables[index])),
            Global::BuiltIn(
                BuiltIn::LocalInvocationIndex
                | BuiltIn::SubgroupId
                | BuiltIn::SubgroupLocalInvocationId,
            ) => (StorageClass::Input, module.ty(WORD)),
            Global::BuiltIn(_) => (StorageClass::Input, module.vector(WORD, 3)),
            Global::Push => (
                StorageClass::PushConstant,
                module.block(WORD, Some(PUSH_WORDS)),
            ),
            Global::Buffer(Binding::Parts, element) => {
                let block = module.block(element, None);
                (StorageClass::StorageBuffer, module.array(block, PARTS))
            }
            Global::Buffer(_, element) => {
                (StorageClass::StorageBuffer, module.block(element, None))
            }
            Global::Array(memory, element) => {
                let cells = match memory {
                    Memory::Shared => SHARED_CELLS * program.invocations(),
                    Memory::Table => TABLE_CELLS,
                    _ => program.private_cells,
                };
                let element = module.ty(element);
                (storage_class(memory), module.array(element, cells))
            }
        };
        let mut contents = None;
        if let Global::Array(Memory::Table, element) = global {
            let mut rng = fastrand::Rng::with_seed(0);
            let cells: Vec<Id> = (0..TABLE_CELLS)
                .map(|_| module.constant(element, rng.u64(..)))
                .collect();
            contents = Some(module.declare(Op::ConstantComposite, Some(ty), &cells));
        }
        let id = module.global(class, ty, contents);
        match global {
            Global::BuiltIn(built_in) => {
                module.decorate(id, Decoration::BuiltIn, &[built_in as Word])
            }
            Global::Buffer(binding, _) => {
                module.decorate(id, Decoration::DescriptorSet, &[0]);
                module.decorate(id, Decoration::Binding, &[binding as Word]);
                match binding {
                    Binding::Input | Binding::Parts => {
                        module.decorate(id, Decoration::NonWritable, &[])
                    }
                    Binding::Cells => module.decorate(id, Decoration::Aliased, &[]),
                    _ => {}
                }
            }
            _ => {}
        }
        self.globals.insert(global, id);
        id
    }

    /// A pointer to an element of an array or block.
    fn element(&mut self, global: Global, index: Id) -> Id {
        let (variable, first) = (self.global(global), self.module.word(0));
        let (class, ty, path) = match global {
            Global::Array(memory, ty) => (storage_class(memory), ty, vec![variable, index]),
            Global::Buffer(_, ty) => (
                StorageClass::StorageBuffer,
                ty,
                vec![variable, first, index],
            ),
            _ => (
                StorageClass::PushConstant,
                WORD,
                vec![variable, first, index],
            ),
        };
        let ty = self.module.ty(ty);
        let pointer = self.module.pointer(class, ty);
        self.module.typed(Op::AccessChain, pointer, &path)
    }

    fn built_in(&mut self, built_in: BuiltIn, component: Option<u32>) -> Id {
        let variable = self.global(Global::BuiltIn(built_in));
        let Some(component) = component else {
            return self.module.op(Op::Load, WORD, &[variable]);
        };
        let vector = self.module.vector(WORD, 3);
        let vector = self.module.typed(Op::Load, vector, &[variable]);
        self.module
            .op(Op::CompositeExtract, WORD, &[vector, component])
    }

    fn multiply_add(&mut self, value: Id, factor: u32, addend: Id) -> Id {
        let product = self
            .module
            .with_constant(Op::IMul, WORD, value, factor.into());
        self.module.op(Op::IAdd, WORD, &[product, addend])
    }

    /// The number in the whole dispatch of an invocation of this workgroup; by default, this one.
    fn invocation(&mut self, local: Option<Id>) -> Id {
        let local = local.unwrap_or_else(|| self.built_in(BuiltIn::LocalInvocationIndex, None));
        let group = self.built_in(BuiltIn::WorkgroupId, Some(0));
        self.multiply_add(group, self.program.invocations(), local)
    }

    /// A pointer to a cell of the invocation `owner`; by default, of this one.
    fn cell(&mut self, memory: Memory, ty: Ty, index: &Expr, offset: u32, owner: Option<Id>) -> Id {
        let cells = match memory {
            Memory::Input => {
                INPUT_BYTES * 8 / ty.bits() * if self.program.overruns_input { 4 } else { 1 }
            }
            Memory::Part => INPUT_BYTES / PARTS * 8 / ty.bits(),
            Memory::Table => TABLE_CELLS,
            Memory::Buffer | Memory::Device => BUFFER_BYTES * 8 / ty.bits(),
            Memory::Shared => SHARED_CELLS,
            Memory::Private => self.program.private_cells,
        };
        let whole = self.expression(index).id;
        let mut index =
            self.module
                .with_constant(Op::BitwiseAnd, WORD, whole, (cells / 2 - 1).into());
        let owner = match memory {
            Memory::Buffer | Memory::Device => Some(self.invocation(owner)),
            Memory::Shared => {
                owner.or_else(|| Some(self.built_in(BuiltIn::LocalInvocationIndex, None)))
            }
            _ => None,
        };
        if let Some(owner) = owner {
            index = self.multiply_add(owner, cells, index);
        }
        let index = self
            .module
            .with_constant(Op::IAdd, WORD, index, offset.into());
        match memory {
            Memory::Input => self.element(Global::Buffer(Binding::Input, ty), index),
            Memory::Buffer => self.element(Global::Buffer(Binding::Cells, ty), index),
            Memory::Part => self.element_of_part(ty, whole, index),
            Memory::Device => self.element_at_address(ty, index),
            _ => self.element(Global::Array(memory, ty), index),
        }
    }

    fn element_of_part(&mut self, ty: Ty, part: Id, index: Id) -> Id {
        let (parts, module) = (
            self.global(Global::Buffer(Binding::Parts, ty)),
            &mut self.module,
        );
        let (path, ty) = (
            [
                parts,
                module.with_constant(Op::UMod, WORD, part, PARTS.into()),
                module.word(0),
                index,
            ],
            module.ty(ty),
        );
        let pointer = module.pointer(StorageClass::StorageBuffer, ty);
        let pointer = module.typed(Op::AccessChain, pointer, &path);
        module.decorate(pointer, Decoration::NonUniform, &[]);
        pointer
    }

    fn element_at_address(&mut self, ty: Ty, index: Id) -> Id {
        let (module, long) = (&mut self.module, Ty::Int(64));
        let index = module.op(Op::UConvert, long, &[index]);
        let offset = module.with_constant(Op::IMul, long, index, (ty.bits() / 8).into());
        let (address, ty) = (
            module.with_constant(Op::IAdd, long, offset, DEVICE_ADDRESS),
            module.ty(ty),
        );
        let pointer = module.pointer(StorageClass::PhysicalStorageBuffer, ty);
        module.typed(Op::ConvertUToPtr, pointer, &[address])
    }

    fn assign(&mut self, variable: usize, value: Id) {
        let variable = self.global(Global::Variable(variable));
        self.module.effect(Op::Store, &[variable, value]);
    }

    fn function(&mut self, body: &Block, place: Place) -> Id {
        let (function, outer) = self.module.begin_function();
        if self.block(body, place) {
            self.module.effect(Op::Return, &[]);
        }
        self.module.end_function(outer);
        function
    }

    /// Returns whether its end can be reached.
    fn block(&mut self, block: &Block, place: Place) -> bool {
        for statement in block {
            let Statement::Jump(jump) = statement else {
                self.statement(statement, place);
                continue;
            };
            match (jump, place.after_break, place.in_loop) {
                (Jump::Break, Some(target), _)
                | (Jump::Leave, _, Some((target, _)))
                | (Jump::Continue, _, Some((_, target))) => {
                    self.module.effect(Op::Branch, &[target]);
                }
                (Jump::Return, ..) if place.may_return => self.module.effect(Op::Return, &[]),
                _ => continue,
            }
            return false;
        }
        true
    }

    /// Writes a block under `label`, which goes on to `next`.
    fn arm(&mut self, label: Id, block: &Block, place: Place, next: Id) {
        self.module.effect(Op::Label, &[label]);
        if self.block(block, place) {
            self.module.effect(Op::Branch, &[next]);
        }
    }

    fn statement(&mut self, statement: &Statement, place: Place) {
        let divergent = Place {
            may_diverge: true,
            ..place
        };
        match statement {
            Statement::Assign(variable, value) => {
                let value = self.expression(value);
                let value = self.for_variable(value);
                self.assign(*variable, value.id);
            }
            Statement::Store(cell, value) => {
                let pointer = self.cell(cell.memory, value.ty, &cell.index, cell.offset, None);
                let operands = [
                    pointer,
                    self.expression(value).id,
                    MemoryAccess::ALIGNED.bits(),
                    value.ty.bits() / 8,
                ];
                self.module.effect(Op::Store, &operands);
            }
            Statement::Output(slot, value) => {
                let (invocation, slot) = (self.invocation(None), self.module.word(*slot));
                let index = self.multiply_add(invocation, self.program.result_words(), slot);
                let operands = [
                    self.element(Global::Buffer(Binding::Results, WORD), index),
                    self.expression(value).id,
                ];
                self.module.effect(Op::Store, &operands);
            }
            Statement::Atomic {
                op,
                cell,
                value,
                result,
            } => {
                let pointer = self.cell(cell.memory, value.ty, &cell.index, cell.offset, None);
                let old = self.atomic(*op, pointer, value);
                self.assign(*result, old);
            }
            Statement::Total(op, value) => {
                let index = COMMUTING_ATOMICS
                    .iter()
                    .take_while(|other| *other != op)
                    .count();
                let index = self.module.word(index as u32);
                let pointer = self.element(Global::Buffer(Binding::Totals, WORD), index);
                self.atomic(*op, pointer, value);
            }
            Statement::Peek {
                cell,
                owner,
                result,
            } => self.peek(cell, owner, *result, place),
            Statement::If(condition, arms) => {
                let condition = self.expression(condition).id;
                let [then, otherwise, merge] = [(); 3].map(|()| self.module.id());
                self.module.effect(Op::SelectionMerge, &[merge, 0]);
                self.module
                    .effect(Op::BranchConditional, &[condition, then, otherwise]);
                self.arm(then, &arms[0], divergent, merge);
                self.arm(otherwise, &arms[1], divergent, merge);
                self.module.effect(Op::Label, &[merge]);
            }
            Statement::Switch(selector, arms) => self.switch(selector, arms, divergent),
            Statement::Loop {
                trips,
                tests_first,
                unrolls,
                body,
            } => {
                let trips = self.expression(trips).id;
                let trips = self.module.with_constant(Op::UMod, WORD, trips, 6);
                let control = if *unrolls {
                    LoopControl::UNROLL
                } else {
                    LoopControl::NONE
                };
                self.counted_loop(trips, *tests_first, control, body, |merge, next| Place {
                    after_break: Some(merge),
                    in_loop: Some((merge, next)),
                    ..divergent
                });
            }
            Statement::Twice(body) => {
                let (trips, inside) = (
                    self.module.word(2),
                    Place {
                        after_break: None,
                        in_loop: None,
                        ..place
                    },
                );
                self.counted_loop(trips, true, LoopControl::DONT_UNROLL, body, |_, _| inside);
            }
            Statement::Call(body) => {
                let function = self.function(
                    body,
                    Place {
                        may_return: true,
                        may_diverge: true,
                        ..Place::default()
                    },
                );
                let void = self.module.declare(Op::TypeVoid, None, &[]);
                self.module.typed(Op::FunctionCall, void, &[function]);
            }
            Statement::Jump(_) => {}
        }
    }

    fn atomic(&mut self, op: Op, pointer: Id, value: &Expr) -> Id {
        let (scope, relaxed) = (self.module.word(Scope::Device as Word), self.module.word(0));
        let data = self.expression(value).id;
        if op != Op::AtomicCompareExchange {
            return self
                .module
                .op(op, value.ty, &[pointer, scope, relaxed, data]);
        }
        // It succeeds if the data is even.
        let (old, odd) = (
            self.module.load(value.ty, pointer),
            self.module.with_constant(Op::BitwiseAnd, value.ty, data, 1),
        );
        let expected = self.module.op(Op::BitwiseXor, value.ty, &[old, odd]);
        self.module.op(
            op,
            value.ty,
            &[pointer, scope, relaxed, relaxed, data, expected],
        )
    }

    fn peek(&mut self, cell: &Cell, owner: &Expr, result: usize, place: Place) {
        let ty = self.program.variables[result];
        let owner = (!place.may_diverge).then(|| {
            let owner = self.expression(owner).id;
            self.module
                .with_constant(Op::UMod, WORD, owner, self.program.invocations().into())
        });
        let pointer = self.cell(cell.memory, ty, &cell.index, cell.offset, owner);
        let memory = if cell.memory == Memory::Shared {
            MemorySemantics::WORKGROUP_MEMORY
        } else {
            MemorySemantics::UNIFORM_MEMORY
        };
        let barrier = [
            Scope::Workgroup as Word,
            Scope::Workgroup as Word,
            (memory | MemorySemantics::ACQUIRE_RELEASE).bits(),
        ];
        let barrier = owner.map(|_| barrier.map(|operand| self.module.word(operand)));
        barrier.inspect(|operands| self.module.effect(Op::ControlBarrier, operands));
        let value = self.module.load(ty, pointer);
        barrier.inspect(|operands| self.module.effect(Op::ControlBarrier, operands));
        self.assign(result, value);
    }

    fn switch(&mut self, selector: &Expr, arms: &[Block], place: Place) {
        let selector = self.expression(selector).id;
        let selector = self
            .module
            .with_constant(Op::UMod, WORD, selector, arms.len() as u64 + 1);
        let labels: Vec<Id> = (0..=arms.len()).map(|_| self.module.id()).collect();
        let (default, merge) = (labels[arms.len() - 1], labels[arms.len()]);
        let cases = (0..)
            .zip(&labels[..arms.len() - 1])
            .flat_map(|(case, &label)| [case, label]);
        self.module.effect(Op::SelectionMerge, &[merge, 0]);
        self.module.effect(
            Op::Switch,
            &[selector, default]
                .into_iter()
                .chain(cases)
                .collect::<Vec<_>>(),
        );
        for (arm, labels) in arms.iter().zip(labels.windows(2)) {
            self.arm(
                labels[0],
                arm,
                Place {
                    after_break: Some(merge),
                    ..place
                },
                labels[1],
            );
        }
        self.module.effect(Op::Label, &[merge]);
    }

    /// `inside` gives the body's place from the merge block and the continue target.
    fn counted_loop(
        &mut self,
        trips: Id,
        tests_first: bool,
        control: LoopControl,
        body: &Block,
        inside: impl Fn(Id, Id) -> Place,
    ) {
        let (word, zero) = (self.module.ty(WORD), self.module.word(0));
        let counter = self.module.global(StorageClass::Private, word, None);
        let [header, start, next, merge] = [(); 4].map(|()| self.module.id());
        let module = &mut self.module;
        module.effect(Op::Store, &[counter, zero]);
        module.effect(Op::Branch, &[header]);
        module.effect(Op::Label, &[header]);
        let count = module.op(Op::Load, WORD, &[counter]);
        let goes_on = module.op(Op::ULessThan, Ty::Bool, &[count, trips]);
        let branch = |module: &mut Module, tests: bool, to: Id| match tests {
            true => module.effect(Op::BranchConditional, &[goes_on, to, merge]),
            false => module.effect(Op::Branch, &[to]),
        };
        module.effect(Op::LoopMerge, &[merge, next, control.bits()]);
        branch(module, tests_first, start);
        self.counters.push(counter);
        self.arm(start, body, inside(merge, next), next);
        self.counters.pop();
        let module = &mut self.module;
        module.effect(Op::Label, &[next]);
        let count = module.with_constant(Op::IAdd, WORD, count, 1);
        module.effect(Op::Store, &[counter, count]);
        branch(module, !tests_first, header);
        module.effect(Op::Label, &[merge]);
    }
}

fn storage_class(memory: Memory) -> StorageClass {
    if memory == Memory::Shared {
        StorageClass::Workgroup
    } else {
        StorageClass::Private
    }
}
