//! Replays plans into the builder, inlining calls with a stack of frames.

use std::rc::Rc;

use ir_core::{Hint, SourceLoc, Type, Value, Variable};
use spirv::{LoopControl, Op, SelectionControl};

use super::Translator;
use super::values::{Carrier, Def, Meaning};
use crate::binary::{Id, Instruction, WordOffset};
use crate::decorations::Qualifiers;
use crate::error::{Result, ensure, invalid};
use crate::flow::{BlockId, CaseSet, Label, Piece, Step, Test};
use crate::limits::Limit;
use crate::module::{BlockSpan, FunctionId};
use crate::survey::Prepared;
use crate::types::Scalar;

/// One inlined copy of a function.
struct Frame {
    function: FunctionId,
    prepared: Rc<Prepared>,
    step: usize,
    block: BlockId,
    /// Where to go on in `block` after a call.
    resume: Option<WordOffset>,
    /// Where its entries start in [`Frames::flags`] and [`Frames::phis`].
    first_flag: usize,
    first_phi: usize,
    /// The call's id, and what it returns.
    result: Option<(Id, Carrier)>,
    caller_loc: SourceLoc,
}

#[derive(Default)]
pub(super) struct Frames {
    pub prepared: Vec<Option<Rc<Prepared>>>,
    stack: Vec<Frame>,
    flags: Vec<Option<Variable>>,
    phis: Vec<Option<Carrier>>,
    /// For each open `If` step: whether its condition was constant, so that the IR has no `if`.
    folded: Vec<bool>,
}

impl Frames {
    fn top(&mut self) -> &mut Frame {
        self.stack
            .last_mut()
            .expect("a function is being translated")
    }

    fn flag(&mut self, label: Label) -> &mut Option<Variable> {
        let index = self.top().first_flag + label.index();
        &mut self.flags[index]
    }
}

fn hint(remove: bool, keep: bool) -> Hint {
    match (remove, keep) {
        (true, false) => Hint::Remove,
        (false, true) => Hint::Keep,
        _ => Hint::None,
    }
}

impl Translator<'_> {
    pub(super) fn run(&mut self, root: FunctionId) -> Result<()> {
        let parameters = &self.module.functions[root.index()].parameters;
        ensure!(parameters.is_empty(), "the entry point has parameters");
        self.enter(root, None)?;
        while let Some(frame) = self.frames.stack.last() {
            let (prepared, depth) = (Rc::clone(&frame.prepared), self.frames.stack.len());
            let mut position = frame.step;
            while let Some(step) = prepared.plan.steps.get(position) {
                position = self.step(&prepared, step, position)?;
                if self.frames.stack.len() > depth {
                    break;
                }
            }
            self.frames.stack[depth - 1].step = position;
            if self.frames.stack.len() == depth {
                self.leave();
            }
        }
        Ok(())
    }

    fn enter(&mut self, function: FunctionId, result: Option<(Id, Carrier)>) -> Result<()> {
        let frames = &mut self.frames;
        let prepared = frames.prepared[function.index()]
            .clone()
            .expect("callees are prepared");
        let (first_flag, first_phi) = (frames.flags.len(), frames.phis.len());
        frames
            .flags
            .resize(first_flag + prepared.plan.is_tested.len(), None);
        frames.phis.resize(first_phi + prepared.phis as usize, None);
        frames.stack.push(Frame {
            function,
            prepared,
            step: 0,
            block: BlockId::ENTRY,
            resume: None,
            first_flag,
            first_phi,
            result,
            caller_loc: self.b.loc,
        });
        self.open_scope()
    }

    fn leave(&mut self) {
        let frame = self
            .frames
            .stack
            .pop()
            .expect("a function is being translated");
        self.frames.flags.truncate(frame.first_flag);
        self.frames.phis.truncate(frame.first_phi);
        self.values.close_scope();
        self.b.loc = frame.caller_loc;
        if let Some((id, carrier)) = frame.result {
            let run = self.read_carrier(carrier);
            self.define_as(id, carrier.ty, Meaning::Scalars(run));
        }
    }

    fn open_scope(&mut self) -> Result<()> {
        Limit::FlowNesting.check(self.values.open_scope())
    }

    fn call(&mut self, inst: Instruction<'_>) -> Result<()> {
        let callee = self.module.function(inst.id(2)?)?;
        let arguments = inst.rest(3).iter().map(|&argument| self.def(Id(argument)));
        let arguments: smallvec::SmallVec<[Def; 8]> = arguments.collect::<Result<_>>()?;
        let carrier = self.new_carrier(self.result_type(inst)?)?;
        self.frames.top().resume = Some(inst.end());
        self.enter(callee, Some((inst.id(1)?, carrier)))?;
        for (&(_, parameter), argument) in self.module.functions[callee.index()]
            .parameters
            .iter()
            .zip(arguments)
        {
            let meaning = self.qualified(argument.meaning, parameter);
            self.define_as(parameter, argument.ty, meaning);
        }
        Ok(())
    }

    /// A parameter may be more coherent, volatile or aliased than its argument.
    fn qualified(&mut self, argument: Meaning, parameter: Id) -> Meaning {
        let more = self.module.decorations.qualifiers(parameter) - Qualifiers::NON_WRITABLE;
        match argument {
            Meaning::Pointer(index) if !more.is_empty() => {
                let mut pointer = self.values[index];
                pointer.qualifiers |= more;
                self.values.add_pointer(pointer)
            }
            _ => argument,
        }
    }

    pub(super) fn return_value(&mut self, inst: Instruction<'_>) -> Result<()> {
        let result = self.frames.top().result;
        let (_, carrier) = result.ok_or_else(|| invalid!("the entry point returns a value"))?;
        self.write_carrier(carrier, inst.id(0)?)
    }

    /// Whether the definition of `id` dominates the current block in the SPIR-V.
    pub(super) fn is_defined_above(&self, id: Id) -> bool {
        self.frames.stack.last().is_some_and(|frame| {
            let block = self
                .module
                .block_of(&self.module.functions[frame.function.index()], id);
            let dominators = &frame.prepared.plan.dominators;
            block.is_some_and(|block| dominators.dominates(BlockId(block), frame.block))
        })
    }

    /// Takes one step, and returns the position of the next.
    fn step(&mut self, prepared: &Prepared, step: &Step, position: usize) -> Result<usize> {
        match *step {
            Step::Else { end } => {
                if self.frames.folded.last() == Some(&true) {
                    return Ok(end);
                }
                self.values.close_scope();
                self.b.begin_else();
                self.open_scope()?;
            }
            Step::EndIf => {
                if self.frames.folded.pop() == Some(false) {
                    self.values.close_scope();
                    self.b.end_if();
                }
            }
            Step::EndLoop => {
                self.values.close_scope();
                self.b.end_loop();
            }
            Step::If { otherwise, .. } if !self.b.is_reachable() => {
                self.frames.folded.push(true);
                return Ok(otherwise);
            }
            Step::Loop { end, .. } if !self.b.is_reachable() => return Ok(end + 1),
            _ if !self.b.is_reachable() => {}
            Step::Block(ref piece) => {
                if !self.block(prepared, piece)? {
                    return Ok(position);
                }
            }
            Step::If {
                ref test,
                negated,
                control,
                otherwise,
            } => {
                let mut condition = self.test(prepared, test)?;
                if negated {
                    condition = self.b.not(condition);
                }
                if !self.begin_if(condition, control)? {
                    return Ok(otherwise + 1);
                }
            }
            Step::Loop { control, .. } => {
                let unroll = control.contains(LoopControl::UNROLL);
                self.b
                    .begin_loop(hint(unroll, control.contains(LoopControl::DONT_UNROLL)));
                self.open_scope()?;
            }
            Step::Break => self.b.break_loop(),
            Step::Declare(label) | Step::Set(label, _)
                if !prepared.plan.is_tested[label.index()] => {}
            Step::Declare(label) => {
                *self.frames.flag(label) = Some(self.b.variable(Type::BOOL));
                let clear = self.b.bool(false);
                self.set_flag(label, clear);
            }
            Step::Set(label, value) => {
                let value = self.b.bool(value);
                self.set_flag(label, value);
            }
            Step::Match(label, ref set) => {
                let (earlier, matches) = (self.any_flag(&[label]), self.matches(prepared, set)?);
                let either = self.b.or(earlier, matches);
                self.set_flag(label, either);
            }
        }
        Ok(position + 1)
    }

    /// Opens an `if` unless the condition is constant, and returns whether its first arm may run.
    fn begin_if(&mut self, condition: Value, control: SelectionControl) -> Result<bool> {
        let constant = self.b.as_constant(condition);
        self.frames.folded.push(constant.is_some());
        if constant.is_none() {
            let flatten = control.contains(SelectionControl::FLATTEN);
            let keep = control.contains(SelectionControl::DONT_FLATTEN);
            self.b.begin_if(condition, hint(flatten, keep));
            self.open_scope()?;
        }
        Ok(constant != Some(0))
    }

    fn set_flag(&mut self, label: Label, value: Value) {
        if let Some(flag) = *self.frames.flag(label) {
            self.b.write(flag, value);
        }
    }

    fn any_flag(&mut self, labels: &[Label]) -> Value {
        let mut any = None;
        for &label in labels {
            if let Some(flag) = *self.frames.flag(label) {
                let set = self.b.read(flag);
                any = Some(any.map_or(set, |earlier| self.b.or(earlier, set)));
            }
        }
        any.unwrap_or_else(|| self.b.bool(false))
    }

    fn span(&mut self, block: BlockId) -> BlockSpan {
        let function = &self.module.functions[self.frames.top().function.index()];
        self.module.spans(function)[block.index()]
    }

    /// Runs `read` as if for the terminator of `block`.
    fn at_end_of<T>(
        &mut self,
        block: BlockId,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.frames.top().block = block;
        read(self).map_err(|error| {
            let terminator = self.span(block).terminator;
            error.at(self.module.binary.place(terminator))
        })
    }

    fn test(&mut self, prepared: &Prepared, test: &Test) -> Result<Value> {
        match test {
            &Test::Condition(block, id) => {
                self.at_end_of(block, |this| this.scalar_of(id, Scalar::BOOL))
            }
            Test::Cases(set) => self.matches(prepared, set),
            Test::AnyFlag(labels) => Ok(self.any_flag(labels)),
            Test::Discarded => Ok(self.is_discarded()),
        }
    }

    fn matches(&mut self, prepared: &Prepared, set: &CaseSet) -> Result<Value> {
        let selector = self.at_end_of(set.header, |this| this.integer(set.selector))?;
        let literals = &prepared.plan.literals;
        let Some(all) = &set.default_of else {
            return Ok(self.is_among(selector, &literals[set.literals.clone()]));
        };
        let mut others = [
            &literals[all.start..set.literals.start],
            &literals[set.literals.end..all.end],
        ]
        .concat();
        others.sort_unstable();
        let is_other = self.is_among(selector, &others);
        Ok(self.b.not(is_other))
    }

    fn is_among(&mut self, selector: Value, literals: &[u64]) -> Value {
        let mut any = None;
        for range in literals.chunk_by(|&a, &b| a.checked_add(1) == Some(b)) {
            let within = match *range {
                [first, .., last] => {
                    let distance = self.b.isub(selector, first);
                    self.b.ule(distance, last - first)
                }
                _ => self.b.ieq(selector, range[0]),
            };
            any = Some(any.map_or(within, |earlier| self.b.or(earlier, within)));
        }
        any.unwrap_or_else(|| self.b.bool(false))
    }

    /// Translates a block up to its end, or up to a call. Returns whether it reached the end.
    fn block(&mut self, prepared: &Prepared, piece: &Piece) -> Result<bool> {
        let binary = self.module.binary;
        let (block, span) = (piece.block, &piece.words);
        let frame = self.frames.top();
        frame.block = block;
        let mut offset = frame.resume.take().unwrap_or(span.start);
        while offset < span.end {
            let inst = binary.instruction(offset)?;
            let locate = |error: crate::Error| error.at(binary.place(offset));
            if inst.op == Op::FunctionCall {
                self.call(inst).map_err(locate)?;
                return Ok(false);
            }
            self.instruction(inst).map_err(locate)?;
            offset = inst.end();
        }
        // Feeding the phis of every successor is safe: whoever takes another edge to one of them
        // later writes it again. So the edges themselves need no code.
        for copy in prepared.copies(piece) {
            self.at_end_of(block, |this| {
                let slot = this.frames.top().first_phi + this.survey.phi_index(copy.phi);
                let carrier = match this.frames.phis[slot] {
                    Some(carrier) => carrier,
                    None => this.new_carrier(copy.ty)?,
                };
                this.frames.phis[slot] = Some(carrier);
                this.write_carrier(carrier, copy.value)
            })?;
        }
        Ok(true)
    }

    pub(super) fn phi(&mut self, inst: Instruction<'_>) -> Result<()> {
        let slot = self.frames.top().first_phi + self.survey.phi_index(inst.id(1)?);
        let (ty, run) = match self.frames.phis[slot] {
            Some(carrier) => (carrier.ty, self.read_carrier(carrier)),
            // Every predecessor was skipped as dead code.
            None => {
                let ty = self.result_type(inst)?;
                (ty, self.filled(ty, ir_core::Builder::undef)?)
            }
        };
        self.define(inst, ty, run)
    }
}
