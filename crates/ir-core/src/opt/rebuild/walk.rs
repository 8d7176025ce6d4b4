//! Follows the old control flow, and builds the new.

use std::ops::Range;

use super::{Copier, Rewrite};
use crate::opt::induction::{self, Trips};
use crate::{Block, Builder, Function, Hint, Op, Terminator, TooLarge, Type, Value};

/// Rebuilds `source` with a builder that [`builder_for`](super::builder_for) made.
pub(crate) fn rebuild(
    source: &Function,
    builder: Builder,
    rewrite: &mut impl Rewrite,
) -> Result<Function, TooLarge> {
    let mut walk = Walk {
        copy: Copier::new(source, builder),
        rewrite,
        tasks: Vec::with_capacity(64),
        loops: Vec::new(),
    };
    walk.tasks.push(Task::Block(Function::ENTRY));
    while let Some(task) = walk.tasks.pop() {
        walk.perform(task)?;
    }
    Ok(walk.copy.builder.finish())
}

#[derive(Clone, Copy)]
enum Task {
    /// Copies a block, and the rest of its arm or body.
    Block(Block),
    /// Changes what a condition's uses see: inside an arm, its value is known.
    Assume(Value, Value),
    /// Sets [`Copier::guard`].
    Guard(Value),
    Else,
    EndIf,
    /// Makes selects on a condition of all the phis in a merge.
    SelectAll(Value, Block),
    /// Does so only for the phis that become plain logic.
    SelectFlags(Value, Block),
    EndLoop,
}

struct OpenLoop {
    /// Whether the copy has a loop here for breaks to leave.
    is_built: bool,
    /// What is left of an unrolling.
    trips: Option<Trips>,
}

struct Walk<'a, R> {
    copy: Copier<'a>,
    rewrite: &'a mut R,
    /// The next task is last.
    tasks: Vec<Task>,
    loops: Vec<OpenLoop>,
}

impl<R: Rewrite> Walk<'_, R> {
    fn queue<const N: usize>(&mut self, tasks: [Task; N]) {
        self.tasks.extend(tasks.into_iter().rev());
    }

    fn perform(&mut self, task: Task) -> Result<(), TooLarge> {
        let builder = &mut self.copy.builder;
        match task {
            Task::Assume(condition, value) => self.copy.set(condition, value),
            Task::Guard(lanes) => self.copy.guard = lanes,
            Task::Else => builder.begin_else(),
            Task::EndIf => builder.end_if(),
            Task::EndLoop if self.loops.pop().is_some_and(|ended| ended.is_built) => {
                builder.end_loop()
            }

            Task::EndLoop => {}
            _ if !builder.is_reachable() => {}
            Task::Block(block) => self.block(block)?,
            Task::SelectAll(condition, merge) => self.select(condition, merge, true),
            Task::SelectFlags(condition, merge) => self.select(condition, merge, false),
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Result<(), TooLarge> {
        let source = self.copy.source;
        self.copy.read_phis(block, self.rewrite)?;
        if source.is_repeating_header(block)
            && self.loops.last().is_some_and(|open| open.trips.is_none())
        {
            induction::bound_counters(&mut self.copy, block);
        }
        self.rewrite.enter_block(&mut self.copy, block);
        for &value in source.body(block) {
            self.copy.builder.loc = source[value].loc;
            self.copy.builder.strictness = source[value].strictness;
            let copied = self.rewrite.inst(&mut self.copy, value);
            self.copy.set(value, copied);
            self.copy.check_size()?;
        }
        self.leave(block);
        Ok(())
    }

    fn leave(&mut self, block: Block) {
        let source = self.copy.source;
        self.copy.builder.loc = source.terminator_loc(block);
        match source.terminator(block) {
            Terminator::If {
                condition,
                otherwise,
                merge,
                hint,
            } => {
                let arms =
                    [block.next()..otherwise, otherwise..merge].map(|arm| Arm::new(source, arm));
                self.branch(
                    block,
                    If {
                        condition,
                        arms,
                        merge,
                        hint,
                    },
                );
            }
            Terminator::Loop { exit, hint } => self.enter_loop(block, exit, hint),
            Terminator::Jump(merge) => self.copy.take_edge(block, merge, self.rewrite),
            Terminator::Break(exit) => {
                self.copy.take_edge(block, exit, self.rewrite);
                if self.loops.last().is_some_and(|open| open.is_built) {
                    self.copy.builder.break_loop();
                }
            }
            Terminator::Continue(header) => {
                self.copy.take_edge(block, header, self.rewrite);
                if let Some(OpenLoop {
                    trips: Some(trips), ..
                }) = self.loops.last_mut()
                {
                    trips.done += 1;
                    self.tasks.push(Task::Block(header));
                }
            }
            Terminator::Return => {}
        }
    }

    fn branch(&mut self, head: Block, branch: If) {
        let copied = self.copy.value(branch.condition);
        let forced = self.loops.last().and_then(|open| open.trips?.decides(head));
        let constant = self.copy.builder.as_constant(copied).map(|bits| bits != 0);
        match forced.or(constant) {
            Some(taken) => self.take_arm(branch.arms[usize::from(!taken)], branch.merge),
            None if self.rewrite.flattens(head) => self.flatten(branch, copied),
            None => self.keep_branch(branch, copied),
        }
    }

    fn take_arm(&mut self, arm: Arm, merge: Block) {
        if !arm.breaks {
            self.tasks.push(Task::Block(merge));
        }
        self.tasks.push(Task::Block(arm.first));
    }

    fn flatten(&mut self, If { arms, merge, .. }: If, condition: Value) {
        let (b, outer) = (&mut self.copy.builder, self.copy.guard);
        let [in_then, in_else] = [condition, b.not(condition)].map(|lanes| match outer {
            Value::NONE => lanes,
            _ => b.and(lanes, outer),
        });
        self.queue([
            Task::Guard(in_then),
            Task::Block(arms[0].first),
            Task::Guard(in_else),
            Task::Block(arms[1].first),
            Task::Guard(outer),
            Task::SelectAll(condition, merge),
            Task::Block(merge),
        ]);
    }

    fn keep_branch(&mut self, mut branch: If, copied: Value) {
        // The first arm is the one that breaks, else the one with code, else the one that saves a `not`.
        let b = &mut self.copy.builder;
        let is_negated = b.function()[copied].op == Op::Not;
        let rank = |arm: Arm, saves_not| (arm.breaks, !arm.is_empty, saves_not);
        let swap = rank(branch.arms[1], is_negated) > rank(branch.arms[0], false);
        if swap {
            branch.arms.reverse();
        }
        let tested = if swap { b.not(copied) } else { copied };
        let [in_first, in_second] =
            [!swap, swap].map(|holds| Task::Assume(branch.condition, b.bool(holds)));
        let [first, second] = branch.arms.map(|arm| Task::Block(arm.first));
        let forget = Task::Assume(branch.condition, copied);
        let after = Task::Block(branch.merge);
        b.begin_if(tested, branch.hint);
        if branch.arms[0].breaks {
            // The second arm then continues the enclosing one, where its condition is still known.
            self.queue([
                in_first,
                first,
                Task::EndIf,
                in_second,
                second,
                after,
                forget,
            ]);
        } else {
            let select = Task::SelectFlags(copied, branch.merge);
            self.queue([
                in_first,
                first,
                Task::Else,
                in_second,
                second,
                Task::EndIf,
                forget,
                select,
                after,
            ]);
        }
    }

    fn select(&mut self, condition: Value, merge: Block, all: bool) {
        let source = self.copy.source;
        for &phi in source
            .phis(merge)
            .iter()
            .filter(|&&phi| all || source.ty(phi) == Type::BOOL)
        {
            let operands = [0, 1].map(|edge| source.args(phi)[edge]);
            // Only constants and outer values are sure to have a copy if an arm was cut short.
            if all || operands.iter().all(|&operand| source[operand].is_leaf()) {
                let [then, otherwise] = operands.map(|operand| self.copy.value(operand));
                let chosen = self.copy.builder.select(condition, then, otherwise);
                self.copy.write_phi(phi, chosen);
            }
        }
    }

    fn enter_loop(&mut self, preheader: Block, exit: Block, hint: Hint) {
        let source = self.copy.source;
        let header = preheader.next();
        self.copy.take_edge(preheader, header, self.rewrite);
        let repeats = source.is_repeating_header(header);
        let trips = repeats
            .then(|| self.rewrite.unrolls(&mut self.copy, preheader))
            .flatten();
        let runs_straight = trips.map_or(!repeats, |trips| trips.exact);
        let is_built = !runs_straight
            || source.predecessors(exit).len() > 1
            || !repeats && source.predecessors(exit)[0].next() != exit;
        match (is_built, repeats && trips.is_none()) {
            (true, true) => self.copy.builder.begin_loop(hint),
            (true, false) => self.copy.builder.begin_single_trip(),
            (false, _) => {}
        }
        self.loops.push(OpenLoop { is_built, trips });
        self.queue([Task::Block(header), Task::EndLoop, Task::Block(exit)]);
    }
}

#[derive(Clone, Copy)]
struct If {
    condition: Value,
    arms: [Arm; 2],
    merge: Block,
    hint: Hint,
}

#[derive(Clone, Copy)]
struct Arm {
    first: Block,
    breaks: bool,
    is_empty: bool,
}

impl Arm {
    fn new(function: &Function, blocks: Range<Block>) -> Self {
        Self {
            first: blocks.start,
            breaks: function.arm_breaks(blocks.clone()),
            is_empty: function.is_arm_empty(blocks),
        }
    }
}
