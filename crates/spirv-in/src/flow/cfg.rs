//! A function's branches and merge declarations, decoded.

use std::ops::Range;

use spirv::{LoopControl, Op, SelectionControl};

use crate::binary::{Id, Instruction, WordOffset};
use crate::error::{Place, Result, ensure, invalid, unsupported};
use crate::module::{BlockSpan, Function, Module};

/// The position of a block in its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlockId(pub u32);

impl BlockId {
    pub(crate) const ENTRY: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(super) enum Merge {
    None,
    Selection {
        merge: BlockId,
        control: SelectionControl,
    },
    Loop {
        merge: BlockId,
        continue_target: BlockId,
        control: LoopControl,
    },
}

pub(super) enum Terminator {
    Branch(BlockId),
    Conditional {
        condition: Id,
        targets: [BlockId; 2],
    },
    Switch {
        selector: Id,
        default: BlockId,
        cases: Vec<(u64, BlockId)>,
    },
    Return,
    /// No invocation goes on from here.
    Stop,
}

pub(super) struct Block {
    pub words: Range<WordOffset>,
    /// The ends of the calls after which a discarded fragment must return.
    pub discard_points: Vec<WordOffset>,
    pub merge: Merge,
    pub terminator: Terminator,
    /// Of the terminator.
    pub place: Place,
}

pub(crate) struct Cfg {
    pub(super) blocks: Vec<Block>,
    /// Whether it may return because the fragment was discarded.
    pub discards: bool,
}

/// What decoding needs to know beyond the function.
pub(crate) struct Known<'a> {
    /// Branches on an id that this knows lose the targets that they cannot take, so code that
    /// specialization turns off costs nothing further.
    pub constant: &'a dyn Fn(Id) -> Option<u64>,
    /// Whether a function may return because the fragment was discarded. Absent if a discarded
    /// fragment may simply run on as a helper.
    pub discards: Option<&'a dyn Fn(Id) -> bool>,
}

impl Cfg {
    /// By block: how many two-way and one-way branches go there.
    pub(super) fn predecessor_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.blocks.len()];
        for block in &self.blocks {
            let targets = match &block.terminator {
                Terminator::Branch(target) => std::slice::from_ref(target),
                Terminator::Conditional { targets, .. } => targets,
                _ => &[],
            };
            targets
                .iter()
                .for_each(|target| counts[target.index()] += 1);
        }
        counts
    }

    /// How many places may return.
    pub(super) fn return_count(&self) -> usize {
        let returns = |block: &Block| {
            block.discard_points.len() + usize::from(matches!(block.terminator, Terminator::Return))
        };
        self.blocks.iter().map(returns).sum()
    }

    pub(crate) fn decode(
        module: &Module<'_>,
        function: &Function,
        known: &Known<'_>,
    ) -> Result<Self> {
        if function.blocks.is_empty() {
            let place = module.binary.place(function.start);
            return Err(unsupported!("a call to a function with no body").at(place));
        }
        let mut decoder = Decoder {
            module,
            function,
            known,
            calls: &function.calls,
            discards: false,
        };
        let spans = module.spans(function);
        let mut blocks = Vec::with_capacity(spans.len());
        for span in spans {
            let place = module.binary.place(span.terminator);
            blocks.push(
                decoder
                    .block(span, place)
                    .map_err(|error| error.at(place))?,
            );
        }
        Ok(Self {
            blocks,
            discards: decoder.discards,
        })
    }
}

/// The block of `function` that has `label`.
pub(crate) fn target(module: &Module<'_>, function: &Function, label: Id) -> Result<BlockId> {
    ensure!(
        module.definition(label)?.op == Op::Label,
        "{label} is not a label"
    );
    let block = module.block_of(function, label);
    block
        .map(BlockId)
        .ok_or_else(|| invalid!("{label} is in another function"))
}

struct Decoder<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    known: &'a Known<'a>,
    /// Those of the blocks not yet decoded.
    calls: &'a [(Id, Range<WordOffset>)],
    discards: bool,
}

impl Decoder<'_> {
    fn block(&mut self, span: &BlockSpan, place: Place) -> Result<Block> {
        let merge = match span.merge {
            Some(offset) => self.merge(self.module.binary.instruction(offset)?)?,
            None => Merge::None,
        };
        let terminator = self.terminator(self.module.binary.instruction(span.terminator)?)?;
        let mut discard_points = Vec::new();
        if let Some(discards) = self.known.discards {
            let own;
            (own, self.calls) = self.calls.split_at(
                self.calls
                    .partition_point(|(_, words)| words.start < span.end),
            );
            discard_points.extend(
                own.iter()
                    .filter(|(callee, _)| discards(*callee))
                    .map(|(_, words)| words.end),
            );
            self.discards |= !discard_points.is_empty();
        }
        Ok(Block {
            words: span.start..span.end,
            discard_points,
            merge,
            terminator,
            place,
        })
    }

    fn target(&self, label: Id) -> Result<BlockId> {
        target(self.module, self.function, label)
    }

    fn merge(&self, instruction: Instruction<'_>) -> Result<Merge> {
        let merge = self.target(instruction.id(0)?)?;
        Ok(match instruction.op {
            Op::LoopMerge => Merge::Loop {
                merge,
                continue_target: self.target(instruction.id(1)?)?,
                control: LoopControl::from_bits_retain(instruction.word(2)?),
            },
            _ => Merge::Selection {
                merge,
                control: SelectionControl::from_bits_retain(instruction.word(1)?),
            },
        })
    }

    fn terminator(&mut self, instruction: Instruction<'_>) -> Result<Terminator> {
        Ok(match instruction.op {
            Op::Branch => Terminator::Branch(self.target(instruction.id(0)?)?),
            Op::BranchConditional => {
                let condition = instruction.id(0)?;
                let targets = [
                    self.target(instruction.id(1)?)?,
                    self.target(instruction.id(2)?)?,
                ];
                match (self.known.constant)(condition) {
                    Some(0) => Terminator::Branch(targets[1]),
                    None if targets[0] != targets[1] => {
                        Terminator::Conditional { condition, targets }
                    }
                    _ => Terminator::Branch(targets[0]),
                }
            }
            Op::Switch => self.switch(instruction)?,
            Op::Return | Op::ReturnValue => Terminator::Return,
            Op::Kill | Op::TerminateInvocation if self.known.discards.is_some() => {
                self.discards = true;
                Terminator::Return
            }
            _ => Terminator::Stop,
        })
    }

    fn switch(&self, instruction: Instruction<'_>) -> Result<Terminator> {
        let selector = instruction.id(0)?;
        let default = self.target(instruction.id(1)?)?;
        let ty = self
            .module
            .definition(self.module.definition(selector)?.id(0)?)?;
        ensure!(
            ty.op == Op::TypeInt,
            "the selector {selector} is not an integer"
        );
        let bits = ty.word(1)?.clamp(1, 64);
        let literal_words = bits.div_ceil(32) as usize;
        let mut cases = Vec::new();
        for case in instruction.rest(2).chunks(literal_words + 1) {
            ensure!(case.len() > literal_words, "a case has no label");
            let high = if literal_words == 2 { case[1] } else { 0 };
            // A narrow signed literal is sign-extended to its word.
            let literal = (u64::from(high) << 32 | u64::from(case[0])) & (u64::MAX >> (64 - bits));
            cases.push((literal, self.target(Id(case[literal_words]))?));
        }
        Ok(match (self.known.constant)(selector) {
            Some(value) => {
                let taken = cases.iter().find(|&&(literal, _)| literal == value);
                Terminator::Branch(taken.map_or(default, |&(_, target)| target))
            }
            None => Terminator::Switch {
                selector,
                default,
                cases,
            },
        })
    }
}
