//! What must be known about a function before the first of its instructions is translated.
//!
//! One sweep in the plan's order finds the copies that feed phis, the values that are used after
//! the `if` or loop they are made in has closed, and the parts of variables that are indexed at
//! run time.

use std::ops::Range;

use spirv::{GlslStd450Op, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure};
use crate::flow::{self, BlockId, Cfg, Known, Piece, Plan, Step, Test};
use crate::layout::Layout;
use crate::module::{Function, FunctionId, Module};
use crate::types::{Kind, TypeId, Types};

/// A value that a block hands to a phi of a successor.
#[derive(Clone, Copy)]
pub(crate) struct PhiCopy {
    pub from: BlockId,
    pub phi: Id,
    pub ty: TypeId,
    pub value: Id,
}

/// A function that is ready to be inlined any number of times.
pub(crate) struct Prepared {
    pub plan: Plan,
    pub phis: u32,
    copies: Vec<PhiCopy>,
    /// By block: where its copies start. There is one more at the end.
    first_copy: Vec<u32>,
}

impl Prepared {
    /// The copies to make at the end of a piece.
    pub(crate) fn copies(&self, piece: &Piece) -> &[PhiCopy] {
        let first = &self.first_copy[piece.block.index()..];
        let (start, end) = (
            first[0] as usize,
            first[usize::from(piece.is_last)] as usize,
        );
        &self.copies[start..end]
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Writes {
    #[default]
    None,
    /// Only this constant is ever stored, and to the whole variable.
    Constant(Id),
    Other,
}

/// How an invocation's own variable, or a pointer parameter, is used.
#[derive(Clone, Default)]
pub(crate) struct Usage {
    /// The bytes of the natural layout from the first to the last array indexed at run time.
    pub indexed: Range<u32>,
    pub writes: Writes,
}

impl Usage {
    fn index(&mut self, start: u32, bytes: u32) {
        let end = start.saturating_add(bytes);
        self.indexed = match self.indexed.is_empty() {
            true => start..end,
            false => self.indexed.start.min(start)..self.indexed.end.max(end),
        };
    }

    fn write(&mut self, write: Writes) {
        self.writes = match self.writes {
            Writes::None => write,
            earlier if earlier == write => write,
            _ => Writes::Other,
        };
    }
}

/// Where a pointer into such a variable points.
#[derive(Clone, Copy)]
struct Trace {
    usage: u32,
    pointee: TypeId,
    /// Absent inside an array that is indexed at run time.
    offset: Option<u32>,
    is_whole: bool,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// The step that closes the construct in which the id is defined, or zero.
    closed_at: u32,
    /// One more than an index into the traces, or zero.
    trace: u32,
    /// For a phi, its position among those of its function.
    phi: u32,
    is_mentioned: bool,
    escapes: bool,
}

pub(crate) struct Survey {
    facts: Vec<Facts>,
    traces: Vec<Trace>,
    usages: Vec<Usage>,
    /// By function: whether it may return because the fragment was discarded.
    discards: Vec<bool>,
    /// Whether anything is written through a device address.
    pub writes_by_address: bool,
}

/// What a survey reads.
pub(crate) struct Context<'a> {
    pub module: &'a Module<'a>,
    pub types: &'a Types,
    pub constant: &'a dyn Fn(Id) -> Option<u64>,
    /// Whether a discarded fragment must stop, and not run on as a helper.
    pub discard_returns: bool,
}

fn is_atomic_update(op: Op) -> bool {
    (Op::AtomicExchange..=Op::AtomicXor).contains(&op)
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}

impl Survey {
    pub(crate) fn new(module: &Module<'_>) -> Self {
        Self {
            facts: vec![Facts::default(); module.id_bound()],
            traces: Vec::new(),
            usages: Vec::new(),
            discards: vec![false; module.functions.len()],
            writes_by_address: false,
        }
    }

    /// Whether `id` may be used after the construct it is defined in has closed.
    #[inline]
    pub(crate) fn escapes(&self, id: Id) -> bool {
        self.facts
            .get(id.index())
            .is_some_and(|facts| facts.escapes)
    }

    /// Whether any surveyed instruction may refer to `id`.
    pub(crate) fn is_mentioned(&self, id: Id) -> bool {
        self.facts[id.index()].is_mentioned
    }

    pub(crate) fn phi_index(&self, phi: Id) -> usize {
        self.facts[phi.index()].phi as usize
    }

    pub(crate) fn usage(&self, variable: Id) -> Usage {
        let trace = self.trace(variable);
        trace
            .map(|trace| self.usages[trace.usage as usize].clone())
            .unwrap_or_default()
    }

    #[inline]
    fn trace(&self, id: Id) -> Option<Trace> {
        let index = self.facts.get(id.index())?.trace.checked_sub(1)?;
        Some(self.traces[index as usize])
    }

    fn set_trace(&mut self, id: Id, trace: Trace) {
        self.traces.push(trace);
        self.facts[id.index()].trace = self.traces.len() as u32;
    }

    /// Starts to follow a variable or parameter, if it points to an invocation's own storage.
    pub(crate) fn follow(&mut self, cx: &Context<'_>, ty: Id, id: Id, initializer: Option<Id>) {
        use StorageClass::{Function, Output, Private};
        let Some(Kind::Pointer {
            class: Function | Private | Output,
            pointee,
            ..
        }) = cx.types.find(ty).map(|ty| cx.types[ty].kind)
        else {
            return;
        };
        // Nothing in a scalar or a vector has to live in memory.
        let Some(pointee) = (cx.types.find(pointee))
            .filter(|&ty| !matches!(cx.types[ty].kind, Kind::Scalar | Kind::Vector { .. }))
        else {
            return;
        };
        let usage = self.usages.len() as u32;
        self.usages.push(Usage::default());
        self.set_trace(
            id,
            Trace {
                usage,
                pointee,
                offset: Some(0),
                is_whole: true,
            },
        );
        if let Some(initializer) = initializer {
            self.write(cx, id, Some(initializer));
        }
    }

    /// Plans and surveys a function. Those that it calls must have been prepared.
    pub(crate) fn prepare(&mut self, cx: &Context<'_>, id: FunctionId) -> Result<Prepared> {
        let function = &cx.module.functions[id.index()];
        let discards = |callee| {
            cx.module
                .function(callee)
                .is_ok_and(|callee| self.discards[callee.index()])
        };
        let known = Known {
            constant: cx.constant,
            discards: cx.discard_returns.then_some(&discards),
        };
        let cfg = Cfg::decode(cx.module, function, &known)?;
        self.discards[id.index()] = cfg.discards;
        let plan = flow::plan(&cfg)?;
        let prepared = self.collect_phis(cx, function, plan)?;
        for &(ty, parameter) in &function.parameters {
            self.follow(cx, ty, parameter, None);
        }
        let mut closers = vec![0];
        for (position, step) in (0..).zip(&prepared.plan.steps) {
            match step {
                Step::Block(piece) => {
                    let closed_at = *closers.last().expect("the function is open");
                    self.block(cx, piece, position, closed_at)?;
                    for copy in prepared.copies(piece) {
                        self.mention(copy.value.0, position);
                    }
                }
                Step::If {
                    test, otherwise, ..
                } => {
                    match test {
                        Test::Condition(_, condition) => self.mention(condition.0, position),
                        Test::Cases(set) => self.mention(set.selector.0, position),
                        Test::AnyFlag(_) | Test::Discarded => {}
                    }
                    closers.push(*otherwise as u32);
                }
                Step::Else { end } => *closers.last_mut().expect("an if is open") = *end as u32,
                Step::Loop { end, .. } => closers.push(*end as u32),
                Step::EndIf | Step::EndLoop => drop(closers.pop()),
                Step::Match(_, set) => self.mention(set.selector.0, position),
                Step::Break | Step::Declare(_) | Step::Set(..) => {}
            }
        }
        Ok(prepared)
    }

    fn collect_phis(
        &mut self,
        cx: &Context<'_>,
        function: &Function,
        plan: Plan,
    ) -> Result<Prepared> {
        let spans = cx.module.spans(function);
        let mut copies = Vec::new();
        let mut phis = 0;
        for (block, span) in (0..).map(BlockId).zip(spans) {
            if !plan.dominators.is_visited(block) {
                continue;
            }
            cx.module
                .binary
                .for_each(span.start..span.phis_end, |instruction| {
                    if instruction.op != Op::Phi {
                        return Ok(());
                    }
                    let (ty, phi) = (cx.types.get(instruction.id(0)?)?, instruction.id(1)?);
                    self.facts[phi.index()].phi = phis;
                    phis += 1;
                    for &[value, label] in instruction.rest(2).as_chunks().0 {
                        let from = flow::target(cx.module, function, Id(label))?;
                        copies.push(PhiCopy {
                            from,
                            phi,
                            ty,
                            value: Id(value),
                        });
                    }
                    Ok(())
                })?;
        }
        copies.sort_by_key(|copy| copy.from);
        let mut first_copy = vec![0; spans.len() + 1];
        copies
            .iter()
            .for_each(|copy| first_copy[copy.from.index() + 1] += 1);
        (0..spans.len()).for_each(|block| first_copy[block + 1] += first_copy[block]);
        Ok(Prepared {
            plan,
            phis,
            copies,
            first_copy,
        })
    }

    /// Takes any word for an id. A literal that looks like one costs an unused variable at most.
    #[inline]
    fn mention(&mut self, word: u32, position: u32) {
        if let Some(facts) = self.facts.get_mut(word as usize) {
            facts.is_mentioned = true;
            facts.escapes |= facts.closed_at.wrapping_sub(1) < position;
        }
    }

    fn block(
        &mut self,
        cx: &Context<'_>,
        piece: &Piece,
        position: u32,
        closed_at: u32,
    ) -> Result<()> {
        cx.module
            .binary
            .for_each(piece.words.clone(), |instruction| {
                let result = instruction.result();
                let operands = match instruction.op {
                    Op::Phi | Op::Line => &[],
                    Op::CompositeExtract => instruction.operands.get(2..3).unwrap_or_default(),
                    _ => instruction.rest(if result.is_some() { 2 } else { 0 }),
                };
                operands
                    .iter()
                    .for_each(|&word| self.mention(word, position));
                if let Some(result) = result {
                    self.facts[result.index()].closed_at = closed_at;
                }
                self.pointer_use(cx, instruction)
            })
    }

    #[inline]
    fn pointer_use(&mut self, cx: &Context<'_>, instruction: Instruction<'_>) -> Result<()> {
        const MODF: u32 = GlslStd450Op::Modf as u32;
        const FREXP: u32 = GlslStd450Op::Frexp as u32;
        match (instruction.op, instruction.operands) {
            (Op::Variable, &[ty, id, _, ref initializer @ ..]) => {
                self.follow(cx, Id(ty), Id(id), initializer.first().copied().map(Id));
            }
            (
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
                &[_, id, base, ref indices @ ..],
            ) => {
                if let Some(base) = self.trace(Id(base)) {
                    let trace = self.chain(cx, base, indices)?;
                    self.set_trace(Id(id), trace);
                }
            }
            (Op::Store, &[pointer, value, ..]) => self.write(cx, Id(pointer), Some(Id(value))),
            (Op::CopyMemory | Op::AtomicStore, &[pointer, ..])
            | (Op::ExtInst, &[_, _, _, MODF | FREXP, _, pointer]) => {
                self.write(cx, Id(pointer), None);
            }
            (op, &[_, _, pointer, ..]) if cx.module.device_addresses && is_atomic_update(op) => {
                self.write(cx, Id(pointer), None)
            }
            (Op::FunctionCall, &[_, _, callee, ref arguments @ ..]) => {
                let callee = &cx.module.functions[cx.module.function(Id(callee))?.index()];
                ensure!(
                    arguments.len() == callee.parameters.len(),
                    "wrong number of arguments"
                );
                for (&argument, &(_, parameter)) in arguments.iter().zip(&callee.parameters) {
                    self.pass(Id(argument), &self.usage(parameter));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn chain(&mut self, cx: &Context<'_>, mut trace: Trace, indices: &[u32]) -> Result<Trace> {
        for &index in indices {
            let outer = &cx.types[trace.pointee];
            let index = (cx.constant)(Id(index));
            let mut step = 0;
            if let Kind::Struct { .. } = outer.kind {
                ensure!(
                    index.is_some(),
                    "a structure is indexed by a value that is not constant"
                );
                let index = index.unwrap_or_default();
                (trace.pointee, step, _) =
                    cx.types
                        .locate_member(trace.pointee, index, Layout::Natural)?;
            } else {
                (trace.pointee, _) = cx.types.elements(trace.pointee)?;
                if let Some(index) = index {
                    step = cx.types[trace.pointee]
                        .extent
                        .bytes
                        .wrapping_mul(index as u32);
                } else if !matches!(outer.kind, Kind::Vector { .. })
                    && let Some(start) = trace.offset.take()
                {
                    self.usages[trace.usage as usize].index(start, outer.extent.bytes);
                }
            }
            trace.offset = trace.offset.map(|offset| offset.wrapping_add(step));
            trace.is_whole = false;
        }
        Ok(trace)
    }

    fn write(&mut self, cx: &Context<'_>, pointer: Id, value: Option<Id>) {
        if cx.module.device_addresses {
            let ty = cx
                .module
                .definition(pointer)
                .and_then(|definition| cx.types.get(definition.id(0)?));
            let class = ty
                .and_then(|ty| cx.types.pointee(ty))
                .map(|(class, _)| class);
            self.writes_by_address |= class == Ok(StorageClass::PhysicalStorageBuffer);
        }
        if let Some(trace) = self.trace(pointer) {
            let constant = value.filter(|&value| trace.is_whole && cx.module.is_global(value));
            let write = constant.map_or(Writes::Other, Writes::Constant);
            self.usages[trace.usage as usize].write(write);
        }
    }

    /// Does to `argument` whatever the callee does to its parameter.
    fn pass(&mut self, argument: Id, callee: &Usage) {
        let Some(trace) = self.trace(argument) else {
            return;
        };
        let usage = &mut self.usages[trace.usage as usize];
        if callee.writes != Writes::None {
            usage.write(Writes::Other);
        }
        if let Some(offset) = trace.offset.filter(|_| !callee.indexed.is_empty()) {
            usage.index(
                offset.saturating_add(callee.indexed.start),
                callee.indexed.len() as u32,
            );
        }
    }
}
