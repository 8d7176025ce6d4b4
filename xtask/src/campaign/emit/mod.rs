//! Writes a program as SPIR-V, with the guards that make it well defined.

mod expression;
mod float;
mod image;
mod memory;
mod module;

use std::collections::HashMap;

use spirv::{BuiltIn, LoopControl, Op, StorageClass};

use self::memory::Global;
use self::module::{Id, Module};
use super::program::*;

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
    let place = Place {
        may_return: program.returns_early,
        may_diverge: program.returns_early,
        ..Place::default()
    };
    let main = emitter.function(&program.body, place);
    emitter.module.finish(main, program)
}

impl Emitter<'_> {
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
                let pointer = self.cell(cell, value.ty.into(), None);
                let value = self.expression(value);
                self.module.store(value.ty.into(), pointer, value.id);
            }
            Statement::Copy(element, cells) => self.copy(*element, cells),
            Statement::Paint {
                op,
                row,
                value,
                result,
            } => {
                let value = self.paint(*op, row, value);
                self.assign(*result, value);
            }
            Statement::Output(slot, value) => self.output(*slot, value),
            Statement::Atomic {
                op,
                cell,
                value,
                result,
            } => {
                let pointer = self.cell(cell, value.ty.into(), None);
                let data = self.expression(value).id;
                let old = self.atomic(*op, value.ty, pointer, data);
                self.assign(*result, old);
            }
            Statement::Total { op, value, traced } => self.total(*op, value, *traced),
            Statement::Peek {
                cell,
                owner,
                result,
            } => {
                let owner = (!place.may_diverge).then_some(owner);
                let value = self.peek(cell, self.program.variables[*result], owner);
                self.assign(*result, value);
            }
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
                counting,
                unrolls,
                body,
            } => {
                let control = if *unrolls {
                    LoopControl::UNROLL
                } else {
                    LoopControl::NONE
                };
                self.counted_loop(counting, control, body, |merge, next| Place {
                    after_break: Some(merge),
                    in_loop: Some((merge, next)),
                    ..divergent
                });
            }
            Statement::Twice(body) => {
                let counting = Counting {
                    first: Expr::constant(WORD, 0),
                    bound: Expr::constant(WORD, 2),
                    base: 0,
                    step: 1,
                    test: Op::ULessThan,
                    tested: Tested::BeforeBody,
                };
                let inside = Place {
                    after_break: None,
                    in_loop: None,
                    may_return: false,
                    ..place
                };
                self.counted_loop(&counting, LoopControl::DONT_UNROLL, body, |_, _| inside);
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

    fn output(&mut self, slot: u32, value: &Expr) {
        let (invocation, slot) = (self.invocation(None), self.module.word(slot));
        let index = self.multiply_add(invocation, self.program.result_words(), slot);
        let pointer = self.element(Global::Buffer(Binding::Results, WORD.into()), index);
        let value = self.expression(value).id;
        self.module.effect(Op::Store, &[pointer, value]);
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
        counting: &Counting,
        control: LoopControl,
        body: &Block,
        inside: impl Fn(Id, Id) -> Place,
    ) {
        let Counting {
            base,
            step,
            test,
            tested,
            ..
        } = *counting;
        // The lower end has the narrower span, so that most loops have trips.
        let spans = if step > 0 { [2, 6] } else { [6, 2] };
        let ends = [(&counting.first, spans[0]), (&counting.bound, spans[1])];
        let [first, bound] = ends.map(|(end, steps)| {
            let (end, span) = (self.expression(end).id, steps * step.unsigned_abs());
            let end = self.module.with_constant(Op::UMod, WORD, end, span.into());
            self.module.with_constant(Op::IAdd, WORD, end, base.into())
        });
        let module = &mut self.module;
        let word = module.ty(WORD);
        let counter = module.global(StorageClass::Private, word, None);
        let [header, start, next, merge] = [(); 4].map(|()| module.id());
        module.effect(Op::Store, &[counter, first]);
        module.effect(Op::Branch, &[header]);
        module.effect(Op::Label, &[header]);
        let count = module.op(Op::Load, WORD, &[counter]);
        let goes_on = module.op(test, Ty::Bool, &[count, bound]);
        module.effect(Op::LoopMerge, &[merge, next, control.bits()]);
        match tested {
            Tested::BeforeBody => module.effect(Op::BranchConditional, &[goes_on, start, merge]),
            _ => module.effect(Op::Branch, &[start]),
        }
        self.counters.push(counter);
        self.arm(start, body, inside(merge, next), next);
        self.counters.pop();
        let module = &mut self.module;
        module.effect(Op::Label, &[next]);
        let count = module.with_constant(Op::IAdd, WORD, count, step as u64);
        module.effect(Op::Store, &[counter, count]);
        match tested {
            Tested::BeforeBody => module.effect(Op::Branch, &[header]),
            Tested::AfterBody => module.effect(Op::BranchConditional, &[goes_on, header, merge]),
            Tested::AfterStep => {
                let goes_on = module.op(test, Ty::Bool, &[count, bound]);
                module.effect(Op::BranchConditional, &[goes_on, header, merge]);
            }
        }
        module.effect(Op::Label, &[merge]);
    }
}
