//! Copies a function through a new builder. Every pass that changes instructions works this way.
//!
//! The copy is folded, simplified and numbered again, so each pass cleans up after itself. Phis
//! become variables, written on each edge and read at the merge; that is all it takes to drop an arm,
//! flatten an `if`, or lay a loop's body down several times.

use super::induction::{self, Trips};
use crate::{Block, Builder, EntityVec, Function, Hint, Op, Terminator, Type, Value, Variable};

/// What a pass does differently from a plain copy.
pub(crate) trait Rewrite {
    /// Builds an instruction's replacement.
    fn inst(&mut self, copy: &mut Copier, value: Value) -> Value {
        copy.inst(value)
    }

    /// Called before each block's instructions.
    fn enter_block(&mut self, _copy: &mut Copier, _block: Block) {}

    /// Whether the `if` at the end of `head` becomes selects.
    fn flattens(&self, _head: Block) -> bool {
        false
    }

    /// The two narrow phis, low and high, that share one word, if `phi` is one of such a pair.
    fn joined_phis(&self, _phi: Value) -> Option<[Value; 2]> {
        None
    }

    /// Whether to unroll the loop after `preheader`, and how.
    fn unrolls(&mut self, _copy: &mut Copier, _preheader: Block) -> Option<Trips> {
        None
    }
}

/// The plain copy.
impl Rewrite for () {}

/// The old function, the new one, and the map between their values.
pub(crate) struct Copier<'a> {
    pub(crate) source: &'a Function,
    pub(crate) builder: Builder,
    copies: EntityVec<Value, Value>,
    variables: EntityVec<Value, Variable>,
    /// The lanes for which a flattened arm really runs, or [`Value::NONE`] outside such arms.
    guard: Value,
}

impl Copier<'_> {
    /// The copy of a value that has been passed, or of a constant.
    #[inline]
    pub(crate) fn value(&mut self, value: Value) -> Value {
        if self.copies[value] == Value::NONE {
            let inst = &self.source[value];
            debug_assert!(inst.is_leaf(), "{} has no copy", self.source.display(value));
            self.copies[value] = match inst.bits() {
                Some(bits) => self.builder.constant(inst.ty, bits),
                None => self.builder.undef(inst.ty),
            };
        }
        self.copies[value]
    }

    /// Gives an instruction its copy ahead of its turn.
    pub(crate) fn set(&mut self, value: Value, copy: Value) {
        self.copies[value] = copy;
    }

    /// Copies an instruction.
    #[inline]
    pub(crate) fn inst(&mut self, value: Value) -> Value {
        let mut inst = self.source[value];
        let Some(arity) = inst.op.signature().arity() else {
            let args: smallvec::SmallVec<[Value; 16]> = self
                .source
                .args(value)
                .iter()
                .map(|&arg| self.value(arg))
                .collect();
            return self.builder.op_with(inst.op, inst.ty, &args, inst.imm);
        };
        for arg in &mut inst.args[..arity] {
            *arg = self.value(*arg);
        }
        if inst.op == Op::Demote && self.guard != Value::NONE {
            inst.args[0] = self.builder.and(inst.args[0], self.guard);
        }
        self.builder
            .op_with(inst.op, inst.ty, &inst.args[..arity], inst.imm)
    }

    fn write_phi(&mut self, phi: Value, value: Value) {
        if self.variables[phi] == Variable::NONE {
            self.variables[phi] = self.builder.variable(self.builder.ty(value));
        }
        self.builder.write(self.variables[phi], value);
    }

    fn take_edge(&mut self, from: Block, to: Block, rewrite: &impl Rewrite) {
        let source = self.source;
        let edge = source
            .predecessors(to)
            .partition_point(|&block| block < from);
        for &phi in source.phis(to) {
            let value = match rewrite.joined_phis(phi) {
                Some(pair) if pair[0] == phi => {
                    let [low, high] = pair.map(|half| self.value(source.args(half)[edge]));
                    self.builder.pack(low, high)
                }
                None if self.unchanging(phi, to).is_none() => self.value(source.args(phi)[edge]),
                _ => continue,
            };
            self.write_phi(phi, value);
        }
    }

    /// The first value of a header phi that no trip changes.
    fn unchanging(&self, phi: Value, block: Block) -> Option<Value> {
        match *self.source.args(phi) {
            [first, next]
                if (next == phi || next == first) && self.source.is_repeating_header(block) =>
            {
                Some(first)
            }
            _ => None,
        }
    }

    fn read_phis(&mut self, block: Block, rewrite: &impl Rewrite) {
        for &phi in self.source.phis(block) {
            self.builder.loc = self.source[phi].loc;
            self.copies[phi] = match (rewrite.joined_phis(phi), self.unchanging(phi, block)) {
                (Some([low, _]), _) if self.variables[low] != Variable::NONE => {
                    let word = self.builder.read(self.variables[low]);
                    self.builder.halves(word)[usize::from(phi != low)]
                }
                (None, Some(first)) => self.value(first),
                // No edge has come this way if the loop's every break folded away.
                _ if self.variables[phi] == Variable::NONE => {
                    self.builder.undef(self.source.ty(phi))
                }
                _ => self.builder.read(self.variables[phi]),
            };
        }
    }
}

/// Rebuilds `source` with a builder that [`builder_for`] made.
pub(crate) fn rebuild(source: &Function, builder: Builder, rewrite: &mut impl Rewrite) -> Function {
    let copy = Copier {
        source,
        builder,
        copies: EntityVec::filled(Value::NONE, source.value_count()),
        variables: EntityVec::filled(Variable::NONE, source.value_count()),
        guard: Value::NONE,
    };
    let mut walk = Walk {
        copy,
        rewrite,
        tasks: vec![Task::Block(Function::ENTRY)],
        loops: Vec::new(),
    };
    while let Some(task) = walk.tasks.pop() {
        walk.perform(task);
    }
    walk.copy.builder.finish()
}

/// A builder with room for a copy of `source`.
pub(crate) fn builder_for(source: &Function) -> Builder {
    let values = source.values().len();
    Builder::with_capacity(source.env.clone(), values + values / 2 + 32)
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
            Task::Assume(condition, value) => self.copy.copies[condition] = value,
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
            self.copy.copies[value] = self.rewrite.inst(&mut self.copy, value);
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
