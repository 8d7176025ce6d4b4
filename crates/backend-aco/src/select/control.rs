//! Control flow: scalar branches where lanes agree, and EXEC masks where they do not.
//!
//! A lane follows the logical edges, which are the IR's. The program counter follows the linear
//! ones, which run through both arms of a divergent `if`:
//!
//! ```text
//! head:   saved = EXEC; EXEC &= condition; skip to `else` if no lane is left
//! then:   ...
//! else:   EXEC = saved & !EXEC; skip to `merge` if no lane is left
//! merge:  EXEC = saved
//! ```
//!
//! A lane that breaks is switched off until its loop's exit restores the mask that the loop was
//! entered with. An `if` that lanes break out of saves the lanes that are *not* in its arm, and adds
//! them back. So a break updates no saved mask, however deeply it is nested.
//!
//! A block with two linear successors falls through to the first, and branches to the second.

use std::ops::Range;

use cfg_emit::{Edge, If, Loop};
use ir_core::{Block, Op, Space, Terminator, Traits};
use machine_ir::{BlockId, Edges, Operand, Section};
use smallvec::SmallVec;

use super::Selector;
use super::copies::Scope;
use super::exec::Exec;
use super::phis::Join;
use super::source::Word;
use crate::graphics::StageLaunch;
use crate::isa::{self, Mods};
use crate::machine::MaskOp;

/// Code that costs more than this many simple instructions is skipped when no lane runs it.
const SKIP_COST: u32 = 10;

/// An open `if` or loop.
pub(super) struct Construct {
    kind: Kind,
    /// The block that branches, or the header of a loop.
    head: BlockId,
    outer_scope: Scope,
    /// The state at its entry. If it is divergent, that has a copy.
    exec: Exec,
    /// The merge or the exit.
    join: Join,
    /// Blocks that jump to the end of the current divergent arm or loop.
    skips: SmallVec<[BlockId; 2]>,
    /// The IR block after the current arm or the loop.
    end: Block,
    /// The innermost loop, and the innermost divergent arm or loop: perhaps this one.
    innermost_loop: Option<usize>,
    innermost_mask: Option<usize>,
}

enum Kind {
    UniformIf,
    DivergentIf,
    /// A divergent `if` that lanes may break out of. `parked` is the lanes to bring back.
    LeakyIf {
        parked: Word,
    },
    /// A divergent `if` whose first arm ends in a break.
    BreakIf {
        parked: Option<Word>,
    },
    /// The arm after one that breaks. It is just the rest of the enclosing construct.
    Continuation,
    Loop {
        header: Option<Join>,
        is_divergent: bool,
        may_be_empty: bool,
    },
}

impl Selector<'_> {
    fn open(&mut self, kind: Kind, exec: Exec, join: Join, end: Block) {
        let (index, outer) = (Some(self.constructs.len()), self.constructs.last());
        let (is_loop, is_masked) = match kind {
            Kind::Loop { is_divergent, .. } => (true, is_divergent),
            _ => (false, !matches!(kind, Kind::UniformIf)),
        };
        let construct = Construct {
            innermost_loop: if is_loop {
                index
            } else {
                outer.and_then(|it| it.innermost_loop)
            },
            innermost_mask: if is_masked {
                index
            } else {
                outer.and_then(|it| it.innermost_mask)
            },
            kind,
            head: self.out.block(),
            outer_scope: self.copies.enter(),
            exec,
            join,
            skips: SmallVec::new(),
            end,
        };
        self.constructs.push(construct);
    }

    fn innermost(&mut self) -> &mut Construct {
        self.constructs.last_mut().expect("events nest")
    }

    fn close(&mut self) -> Construct {
        self.constructs.pop().expect("events nest")
    }

    /// Starts a block that these blocks lead to in the linear flow.
    fn start_block(&mut self, linear: impl IntoIterator<Item = BlockId>) -> BlockId {
        let block = self.out.start_block();
        for from in linear {
            self.out.edge(from, block, Edges::Linear);
        }
        self.flag = None;
        block
    }

    /// Ends the block with a conditional branch.
    pub(super) fn branch(&mut self, op: isa::Op, operands: &[Operand]) {
        self.out.set_section(Section::Tail);
        self.pinned(op, Mods::None, operands);
    }

    /// Starts the next block of the logical flow after `logical`. If `may_skip`, a branch goes
    /// around it when no lane is active; the block that the branch leads to is returned.
    fn proceed(&mut self, logical: BlockId, may_skip: bool) -> Option<BlockId> {
        let from = self.out.block();
        let skip = may_skip.then(|| {
            self.branch(isa::Op::s_cbranch_execz, &[]);
            self.out.start_block()
        });
        let next = self.start_block([from]);
        self.out.edge(logical, next, Edges::Logical);
        skip.inspect(|&skip| self.out.edge(from, skip, Edges::Linear))
    }

    /// Whether blocks cost too much to run with no active lane, or would misbehave: a loop may
    /// never end, a load is still waited for, and `v_readfirstlane` gives garbage for an address.
    fn is_worth_skipping(&self, blocks: Range<Block>) -> bool {
        let indices = blocks.start.index()..blocks.end.index();
        let is_loop = |index| {
            matches!(
                self.ir.terminator(Block::new(index)),
                Terminator::Loop { .. }
            )
        };
        if indices.len() > SKIP_COST as usize || indices.into_iter().any(is_loop) {
            return true;
        }
        let mut cost = 0;
        self.ir.contents_of(blocks).iter().any(|&value| {
            let inst = &self.ir[value];
            cost += match (inst.op, inst.access()) {
                (Op::Tuple | Op::Extract | Op::Trunc | Op::AnyExt | Op::Phi, _) => 0,
                (_, Some(access))
                    if access.space == Space::Push && self.constant(inst.args[1]).is_some() =>
                {
                    0
                }
                (Op::Store, Some(_)) if self.constant(inst.args[0]).is_some() => 3,
                (op, _) if op.is(Traits::ALU) && op.is(Traits::SLOW) => 3,
                (op, _) if op.is(Traits::ALU) => 1,
                _ => SKIP_COST + 1,
            };
            cost > SKIP_COST
        })
    }

    /// How many breaks leave the innermost loop from these blocks.
    fn breaks_in(&self, blocks: Range<Block>) -> usize {
        let Some(index) = self.constructs.last().and_then(|it| it.innermost_loop) else {
            return 0;
        };
        let breaks = self.ir.predecessors(self.constructs[index].end);
        let before = |end: Block| breaks.partition_point(|&from| from < end);
        before(blocks.end) - before(blocks.start)
    }

    /// Goes on at `next` after lanes have broken out, perhaps all of them.
    fn proceed_with_survivors(&mut self, next: Block) {
        let index = self
            .innermost()
            .innermost_mask
            .expect("a divergent break is in a divergent loop");
        if self.is_worth_skipping(next..self.constructs[index].end) {
            let skip = self.proceed(self.out.block(), true);
            self.constructs[index].skips.extend(skip);
        } else if let Kind::Loop { may_be_empty, .. } = &mut self.constructs[index].kind {
            *may_be_empty = true;
        }
    }

    pub(super) fn begin_if(&mut self, branch: If) {
        let is_uniform = self.divergence.is_uniform(branch.condition);
        let breaks = branch.arms_break(self.ir);
        let mut join = self.prepare_merge(branch, is_uniform);
        self.hoist_phi_inputs(branch, is_uniform, &mut join);
        if is_uniform {
            self.branch_unless_condition();
            self.open(Kind::UniformIf, self.exec, join, branch.otherwise);
            self.proceed(self.out.block(), false);
            return;
        }
        debug_assert!(!breaks[1], "the optimiser puts a breaking arm first");
        let exec = self.enter_condition();
        let first_arm = branch.head.next()..branch.otherwise;
        let leaks = match breaks[0] {
            true => self.breaks_in(first_arm.clone()) > 1,
            false => self.breaks_in(first_arm.start..branch.merge) > 0,
        };
        let parked = exec
            .copy
            .filter(|_| leaks)
            .map(|saved| self.mask_op(MaskOp::AndNot, &[saved.into(), Word::Exec.into()], None));
        let kind = match parked {
            _ if breaks[0] => Kind::BreakIf { parked },
            Some(parked) => Kind::LeakyIf { parked },
            None => Kind::DivergentIf,
        };
        self.open(kind, exec, join, branch.otherwise);
        let skip = self.proceed(self.out.block(), self.is_worth_skipping(first_arm));
        self.innermost().skips.extend(skip);
    }

    /// Gives the innermost loop's exit, to change.
    pub(super) fn with_loop_exit(&mut self, change: impl FnOnce(&mut Self, &mut Join)) {
        let index = self
            .innermost()
            .innermost_loop
            .expect("a break is in a loop");
        let mut join = std::mem::take(&mut self.constructs[index].join);
        change(self, &mut join);
        self.constructs[index].join = join;
    }

    pub(super) fn jump(&mut self, edge: Edge) {
        let mut construct = self.close();
        if matches!(construct.kind, Kind::Continuation) {
            self.rename_phis(edge);
        } else {
            self.arrive(&mut construct.join, edge);
            construct.skips.push(self.out.block());
            construct.join.changes_exec |= self.exec.epoch != construct.exec.epoch;
        }
        self.constructs.push(construct);
    }

    pub(super) fn break_loop(&mut self, edge: Edge) {
        self.with_loop_exit(|this, exit| this.arrive(exit, edge));
        let innermost = self.constructs.len() - 1;
        let Construct {
            innermost_loop,
            innermost_mask,
            ..
        } = self.constructs[innermost];
        // Within a divergent arm, the lanes of other arms have yet to run.
        let target = innermost_loop
            .max(innermost_mask)
            .expect("a break is in a loop");
        if target != innermost && Some(target) != innermost_loop {
            self.out.set_section(Section::Tail);
            self.write_exec(MaskOp::Move, &[Word::ZERO]);
        }
        let block = self.out.block();
        self.constructs[target].skips.push(block);
    }

    /// Starts the second arm of a divergent `if`.
    fn switch_to_other_lanes(&mut self, construct: &mut Construct, arm: Range<Block>) {
        let block = self.start_block(construct.skips.drain(..));
        let may_skip =
            !matches!(construct.kind, Kind::BreakIf { .. }) && self.is_worth_skipping(arm.clone());
        self.out.set_section(if may_skip {
            Section::Tail
        } else {
            Section::Head
        });
        match &mut construct.kind {
            Kind::LeakyIf { parked } => {
                let others = *parked;
                *parked = match self.breaks_in(arm) {
                    0 => self.mask_op(MaskOp::Or, &[Word::Exec.into(), others.into()], None),
                    _ => Word::Temp(self.copy(Word::Exec, self.mask_class)),
                };
                self.write_exec(MaskOp::Move, &[others]);
            }
            Kind::BreakIf {
                parked: Some(parked),
            } => self.write_exec(MaskOp::Move, &[*parked]),
            _ => self.complement_exec(construct.exec.copy.unwrap_or(Word::Undefined)),
        }
        if may_skip {
            construct.skips.extend(self.proceed(construct.head, true));
        } else {
            self.out.edge(construct.head, block, Edges::Logical);
            self.out.set_section(Section::Body);
        }
    }

    pub(super) fn begin_else(&mut self, branch: If) {
        let mut construct = self.close();
        self.copies.leave(construct.outer_scope);
        construct.end = branch.merge;

        if matches!(construct.kind, Kind::UniformIf) {
            let block = self.start_block([construct.head]);
            self.out.edge(construct.head, block, Edges::Logical);
            self.exec = construct.exec;
        } else {
            self.switch_to_other_lanes(&mut construct, branch.otherwise..branch.merge);
        }
        let has_lost_lanes = matches!(construct.kind, Kind::BreakIf { .. });
        if branch.arms_break(self.ir)[0] {
            construct.kind = Kind::Continuation;
            construct.innermost_mask = self
                .constructs
                .last()
                .and_then(|outer| outer.innermost_mask);
        } else {
            self.copies.enter();
        }
        self.constructs.push(construct);
        if has_lost_lanes {
            self.proceed_with_survivors(branch.otherwise);
        }
    }

    /// Starts the block after a construct, with the section in which EXEC is put back.
    fn start_end_block(&mut self, construct: &mut Construct) {
        self.copies.leave(construct.outer_scope);
        self.start_block(construct.skips.drain(..));
        self.out.set_section(Section::Head);
    }

    pub(super) fn end_if(&mut self, branch: If) {
        let mut construct = self.close();
        if matches!(construct.kind, Kind::Continuation) {
            return;
        }
        self.start_end_block(&mut construct);
        match construct.kind {
            Kind::DivergentIf => self.restore_exec(construct.exec),
            Kind::LeakyIf { parked } => match self.breaks_in(branch.otherwise..branch.merge) {
                0 => self.write_exec(MaskOp::Move, &[parked]),
                _ => self.write_exec(MaskOp::Or, &[Word::Exec, parked]),
            },
            _ if construct.join.changes_exec => self.forget_exec(),
            _ => self.exec = construct.exec,
        }
        self.out.set_section(Section::Body);
        self.finish_join(construct.join);
        if matches!(construct.kind, Kind::LeakyIf { .. }) {
            self.proceed_with_survivors(branch.merge);
        }
    }

    pub(super) fn begin_loop(&mut self, body: Loop) {
        let is_divergent = self.divergence.is_divergent_loop(body.exit);
        let exit = self.prepare_exit(body, is_divergent);
        if is_divergent {
            self.save_exec();
        }
        let exec = self.exec;
        let header = body.repeats.then(|| {
            let mut header = Join::at(body.entry.to);
            self.arrive(&mut header, body.entry);
            self.start_block([self.out.block()]);
            if is_divergent {
                self.forget_exec();
            }
            self.start_header(&mut header);
            header
        });
        if header.is_none() {
            self.rename_phis(body.entry);
        }
        self.open(
            Kind::Loop {
                header,
                is_divergent,
                may_be_empty: false,
            },
            exec,
            exit,
            body.exit,
        );
    }

    pub(super) fn continue_loop(&mut self, edge: Edge) {
        let mut construct = self.close();
        if let Kind::Loop {
            header: Some(header),
            may_be_empty,
            ..
        } = &mut construct.kind
        {
            self.arrive(header, edge);
            let mut latch = self.out.block();
            if *may_be_empty {
                let last = latch;
                self.branch(isa::Op::s_cbranch_execz, &[]);
                latch = self.start_block([last]);
                construct.skips.push(self.start_block([last]));
            }
            self.out.edge(latch, construct.head, Edges::Linear);
            self.finish_header(header, construct.head, latch);
        }
        self.constructs.push(construct);
    }

    pub(super) fn end_loop(&mut self) {
        let mut construct = self.close();
        self.start_end_block(&mut construct);
        match construct.kind {
            Kind::Loop {
                is_divergent: true, ..
            } => self.restore_exec(construct.exec),
            _ => self.exec = construct.exec,
        }
        self.out.set_section(Section::Body);
        self.finish_join(construct.join);
    }

    pub(super) fn is_in_loop(&self) -> bool {
        self.constructs
            .last()
            .is_some_and(|it| it.innermost_loop.is_some())
    }

    pub(super) fn end_program(&mut self) {
        match self.graphics.map(|plan| (plan, &plan.launch.stage)) {
            Some((plan, StageLaunch::Fragment(fragment))) => {
                return self.jump_to_epilog(plan, fragment);
            }
            Some((plan, StageLaunch::Vertex(vertex))) => self.export_vertex(plan, vertex),
            None => {}
        }
        self.out.set_section(Section::Tail);
        self.pinned(isa::Op::s_endpgm, Mods::None, &[]);
    }
}
