//! Which values may differ between the active lanes of a subgroup.
//!
//! A value is divergent if an operand is. A phi is also divergent if lanes reach it along different
//! edges, or on different trips: a counter that is uniform inside a loop is divergent after a loop
//! that lanes leave at different times. Lanes that stay in a loop are all on one trip, so a header
//! phi depends on its operands alone.
//!
//! One sweep records what each uniform value depends on. When a back edge shows that a header phi
//! is divergent, the news spreads along those records, so no loop is swept twice.

use crate::{Block, Environment, Function, Imm, Inst, Op, Space, Terminator, Traits, Value};

/// Why a value is divergent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Its op differs between lanes by nature.
    Itself,
    /// It uses this divergent value, or is a phi that this divergent condition decides.
    Value(Value),
}

/// The divergent values and loops of a function.
#[derive(Clone, Debug)]
pub struct Divergence {
    /// For each value and then each block, the value that made it divergent, or [`Value::NONE`].
    /// An arm's first block stands for "lanes part between the loop header and here", and a loop's
    /// exit for "lanes leave separately".
    causes: Vec<Value>,
    first_block: usize,
}

impl Divergence {
    /// Analyses a function.
    pub fn of(function: &Function) -> Self {
        let first_block = function.value_count();
        let nodes = first_block + function.block_count();
        let mut analysis = Analysis {
            function,
            result: Self {
                causes: vec![Value::NONE; nodes],
                first_block,
            },
            first_dependent: vec![NO_LINK; nodes],
            links: Vec::with_capacity(2 * function.values().len()),
            pending: Vec::new(),
        };
        analysis.sweep();
        analysis.result
    }

    /// Whether active lanes may see different values.
    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        self.causes[value.index()] != Value::NONE
    }

    /// Whether all active lanes see one value.
    #[inline]
    pub fn is_uniform(&self, value: Value) -> bool {
        !self.is_divergent(value)
    }

    /// Whether lanes may leave the loop with this exit by different breaks or on different trips.
    pub fn is_divergent_loop(&self, exit: Block) -> bool {
        self.causes[self.first_block + exit.index()] != Value::NONE
    }

    /// Why a value is divergent. Following causes always ends at [`Cause::Itself`].
    pub fn cause(&self, value: Value) -> Option<Cause> {
        match self.causes[value.index()] {
            Value::NONE => None,
            cause if cause == value => Some(Cause::Itself),
            cause => Some(Cause::Value(cause)),
        }
    }
}

const NO_LINK: u32 = u32::MAX;

struct Analysis<'a> {
    function: &'a Function,
    result: Divergence,
    /// For each node, the head of its list in `links`.
    first_dependent: Vec<u32>,
    /// A dependent node, and the next link.
    links: Vec<(u32, u32)>,
    pending: Vec<usize>,
}

/// An open construct, and the node that says whether lanes have parted since the loop header.
struct Region {
    end: Block,
    parted: Option<usize>,
}

impl Analysis<'_> {
    fn sweep(&mut self) {
        let function = self.function;
        let mut regions: Vec<Region> = Vec::new();
        for block in function.blocks() {
            regions.pop_if(|region| region.end == block);
            let parted = regions.last().and_then(|region| region.parted);
            for &value in function.contents(block) {
                self.visit(value);
            }
            match function.terminator(block) {
                Terminator::If {
                    condition, merge, ..
                } => {
                    let arm = self.block_node(block.next());
                    self.depend(arm, condition.index());
                    parted.into_iter().for_each(|outer| self.depend(arm, outer));
                    if function.predecessors(merge).len() > 1 {
                        self.phis_depend(merge, condition.index());
                    }
                    regions.push(Region {
                        end: merge,
                        parted: Some(arm),
                    });
                }
                Terminator::Loop { exit, .. } => {
                    self.phis_depend(exit, self.block_node(exit));
                    regions.push(Region {
                        end: exit,
                        parted: None,
                    });
                }
                Terminator::Break(exit) => {
                    parted
                        .into_iter()
                        .for_each(|arm| self.depend(self.block_node(exit), arm));
                }
                Terminator::Jump(_) | Terminator::Continue(_) | Terminator::Return => {}
            }
        }
    }

    fn block_node(&self, block: Block) -> usize {
        self.result.first_block + block.index()
    }

    fn phis_depend(&mut self, block: Block, on: usize) {
        for phi in self.function.phis(block) {
            self.depend(phi.index(), on);
        }
    }

    fn visit(&mut self, value: Value) {
        let inst = &self.function[value];
        if is_uniform_by_nature(self.function, inst) {
            return;
        }
        if is_divergent_by_nature(inst) {
            return self.mark(value.index(), value);
        }
        for &arg in self.function.args(value) {
            self.depend(value.index(), arg.index());
        }
    }

    #[inline]
    fn depend(&mut self, node: usize, on: usize) {
        if self.result.causes[on] != Value::NONE {
            self.mark(node, self.blame(on));
        } else {
            let next = std::mem::replace(&mut self.first_dependent[on], self.links.len() as u32);
            self.links.push((node as u32, next));
        }
    }

    /// A divergent node as a cause: a value is its own, and a block passes on its condition.
    fn blame(&self, node: usize) -> Value {
        match node < self.result.first_block {
            true => Value::new(node),
            false => self.result.causes[node],
        }
    }

    fn mark(&mut self, mut node: usize, cause: Value) {
        if self.result.causes[node] != Value::NONE {
            return;
        }
        self.result.causes[node] = cause;
        loop {
            let mut link = self.first_dependent[node];
            while let Some(&(dependent, next)) = self.links.get(link as usize) {
                if self.result.causes[dependent as usize] == Value::NONE {
                    self.result.causes[dependent as usize] = self.blame(node);
                    self.pending.push(dependent as usize);
                }
                link = next;
            }
            match self.pending.pop() {
                Some(next) => node = next,
                None => return,
            }
        }
    }
}

fn is_divergent_by_nature(inst: &Inst) -> bool {
    inst.op.is(Traits::DIVERGENT)
        || inst
            .access()
            .is_some_and(|access| access.space == Space::Private)
}

fn is_uniform_by_nature(function: &Function, inst: &Inst) -> bool {
    let env = &function.env;
    match (inst.op, inst.imm) {
        (Op::Reduce, Imm::Reduction(reduction)) => {
            u32::from(reduction.cluster) >= env.subgroup_size
        }
        (Op::LocalId | Op::GlobalId, _) => is_uniform_axis(env, inst.index()),
        (Op::UShr, _) => {
            let drops_lane = |count| count % 32 >= u64::from(env.subgroup_size.ilog2());
            counts_lanes(env, &function[inst.args[0]])
                && function.constant(inst.args[1]).is_some_and(drops_lane)
        }
        _ => inst.op.is(Traits::UNIFORM),
    }
}

/// Invocations fill subgroups in order, so an axis is uniform if whole subgroups fit in its steps.
fn is_uniform_axis(env: &Environment, axis: usize) -> bool {
    let step: u32 = env.workgroup_size[..axis].iter().product();
    env.workgroup_size[axis] == 1 || step.is_multiple_of(env.subgroup_size)
}

/// Whether a value is the lane's number plus a uniform multiple of the subgroup size.
fn counts_lanes(env: &Environment, inst: &Inst) -> bool {
    match inst.op {
        Op::LocalIndex => true,
        Op::LocalId | Op::GlobalId => {
            inst.index() == 0 && env.workgroup_size[0].is_multiple_of(env.subgroup_size)
        }
        _ => false,
    }
}
