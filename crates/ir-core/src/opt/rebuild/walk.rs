//! Follows the old control flow, and builds the new.

use super::{Copier, Rewrite};
use crate::opt::induction::{self, Trips};
use crate::{Block, Builder, Function, Hint, Op, Terminator, Type, Value};

/// Rebuilds `source` with a builder that [`builder_for`](super::builder_for) made.
pub(crate) fn rebuild(source: &Function, builder: Builder, rewrite: &mut impl Rewrite) -> Function {
    let mut walk = Walk {
        copy: Copier::new(source, builder),
        rewrite,
        tasks: vec![Task::Block(Function::ENTRY)],
        loops: Vec::new(),
    };
    while let Some(task) = walk.tasks.pop() {
        walk.perform(task);
    }
    walk.copy.builder.finish()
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
    /// Makes selects of the phis in a merge: all, or only those that become plain logic.
    Select {
        condition: Value,
        merge: Block,
        all: bool,
    },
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

    fn perform(&mut self, task: Task) {
        let builder = &mut self.copy.builder;
        match task {
            Task::Assume(condition, value) => self.copy.set(condition, value),
            Task::Guard(lanes) => self.copy.guard = lanes,
            Task::Else => builder.begin_else(),
            Task::EndIf => builder.end_if(),
            Task::EndLoop if self.loops.pop().is_some_and(|ended| ended.is_built) => {
                builder.end_loop()
            }
            Task::Block(block) if builder.is_reachable() => self.block(block),
            Task::Select {
                condition,
                merge,
                all,
            } if builder.is_reachable() => self.select(condition, merge, all),
            Task::EndLoop | Task::Block(_) | Task::Select { .. } => {}
        }
    }

    fn block(&mut self, block: Block) {
        let source = self.copy.source;
        self.copy.read_phis(block, self.rewrite);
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
        }
        self.copy.builder.loc = source.terminator_loc(block);
        match source.terminator(block) {
            Terminator::If {
                condition,
                otherwise,
                merge,
                hint,
            } => self.branch(block, condition, otherwise, merge, hint),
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

    fn branch(
        &mut self,
        head: Block,
        condition: Value,
        otherwise: Block,
        merge: Block,
        hint: Hint,
    ) {
        let source = self.copy.source;
        let copied = self.copy.value(condition);
        let mut arms = [
            Arm::new(source, head.next(), otherwise),
            Arm::new(source, otherwise, merge),
        ];
        let forced = self.loops.last().and_then(|open| open.trips?.decides(head));
        if let Some(taken) = forced.or(self.copy.builder.as_constant(copied).map(|bits| bits != 0))
        {
            let arm = arms[usize::from(!taken)];
            self.tasks
                .extend((!arm.breaks).then_some(Task::Block(merge)));
            return self.tasks.push(Task::Block(arm.first));
        }
        let after = Task::Block(merge);
        if self.rewrite.flattens(head) {
            let [then, otherwise] = arms.map(|arm| Task::Block(arm.first));
            let (b, outer) = (&mut self.copy.builder, self.copy.guard);
            let [in_then, in_else] = [copied, b.not(copied)]
                .map(|lanes| {
                    if outer == Value::NONE {
                        lanes
                    } else {
                        b.and(lanes, outer)
                    }
                })
                .map(Task::Guard);
            let select = Task::Select {
                condition: copied,
                merge,
                all: true,
            };
            return self.queue([
                in_then,
                then,
                in_else,
                otherwise,
                Task::Guard(outer),
                select,
                after,
            ]);
        }

        // The first arm is the one that breaks, else the one with code, else the one that saves a `not`.
        let builder = &mut self.copy.builder;
        let is_negated = builder.function()[copied].op == Op::Not;
        let swap = (arms[1].breaks, !arms[1].is_empty, is_negated)
            > (arms[0].breaks, !arms[0].is_empty, false);
        if swap {
            arms.reverse();
        }
        let tested = if swap { builder.not(copied) } else { copied };
        let [in_first, in_second] =
            [!swap, swap].map(|holds| Task::Assume(condition, builder.bool(holds)));
        let [first, second] = arms.map(|arm| Task::Block(arm.first));
        let forget = Task::Assume(condition, copied);
        builder.begin_if(tested, hint);
        if arms[0].breaks {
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
            let select = Task::Select {
                condition: copied,
                merge,
                all: false,
            };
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
struct Arm {
    first: Block,
    breaks: bool,
    is_empty: bool,
}

impl Arm {
    fn new(function: &Function, first: Block, end: Block) -> Self {
        let breaks = matches!(function.terminator(end.previous()), Terminator::Break(_));
        Self {
            first,
            breaks,
            is_empty: first.next() == end && function.contents(first).is_empty(),
        }
    }
}
