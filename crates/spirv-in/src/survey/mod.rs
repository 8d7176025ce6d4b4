//! What must be known about a function before the first of its instructions is translated.
//!
//! One sweep in the plan's order finds the copies that feed phis, the values that are used after
//! the `if` or loop they are made in has closed, and the parts of variables that are indexed at
//! run time.

mod usage;

use spirv::Op;

use self::usage::Trace;
pub(crate) use self::usage::{Usage, Writes};
use crate::binary::Id;
use crate::error::Result;
use crate::flow::{self, BlockId, Cfg, Known, Piece, Plan, Step, Test};
use crate::module::{Function, FunctionId, Module};
use crate::types::{TypeId, Types};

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
}
