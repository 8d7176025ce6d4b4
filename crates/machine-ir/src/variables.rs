//! Variables that may be assigned many times, which the builder turns into SSA form.
//!
//! Phis go on the iterated dominance frontier of a variable's assignments, but only within the
//! blocks where it can be read, and one walk of the dominator tree then renames all variables.
//! The cost follows the number of phis, not variables times blocks.

use ir_core::{Dominators, EntityVec, entity};
use smallvec::SmallVec;

use crate::substitutes::Substitutes;
use crate::{BlockId, Builder, Class, Cursor, Flow, Operand, PhiId, Value};

entity!(
    /// See [`Builder::variable`].
    pub struct Variable = "variable"
);

struct Declaration {
    class: Class,
    declared_in: BlockId,
    last_read_in: BlockId,
}

#[derive(Clone, Copy)]
enum Access {
    Assign(Operand),
    Read(Value),
}

#[derive(Default)]
pub(crate) struct Variables {
    declarations: EntityVec<Variable, Declaration>,
    accesses: Vec<(Cursor, Variable, Access)>,
}

/// The phi of a variable.
struct Merge {
    block: BlockId,
    variable: Variable,
    phi: PhiId,
    result: Value,
}

/// The part of `sorted` whose key is `block`.
fn in_block<T>(sorted: &[T], block: BlockId, key: impl Fn(&T) -> BlockId) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key(item) < block)..];
    &rest[..rest.iter().take_while(|item| key(item) == block).count()]
}

impl<Op: Copy> Builder<Op> {
    /// A variable that follows the flow of its class's file. It starts out undefined, and does so
    /// again on each trip of the loops that have already begun.
    pub fn variable(&mut self, class: Class) -> Variable {
        let block = self.block();
        self.variables.declarations.push(Declaration {
            class,
            declared_in: block,
            last_read_in: block,
        })
    }

    /// Sets `variable` at the cursor to a value of its class, a constant or undefined.
    pub fn assign(&mut self, variable: Variable, contents: Operand) {
        self.variables
            .accesses
            .push((self.cursor(), variable, Access::Assign(contents)));
    }

    /// What `variable` holds at the cursor. If that turns out to be a constant or undefined, the
    /// operands that name the result become one, [in a register](Operand::in_register).
    pub fn read(&mut self, variable: Variable) -> Value {
        let cursor = self.cursor();
        let declaration = &mut self.variables.declarations[variable];
        declaration.last_read_in = declaration.last_read_in.max(cursor.block);
        let class = declaration.class;
        let value = self.value(class);
        self.variables
            .accesses
            .push((cursor, variable, Access::Read(value)));
        value
    }

    pub(crate) fn resolve_variables(&mut self) -> Substitutes {
        let mut substitutes = Substitutes::default();
        let Variables {
            declarations,
            mut accesses,
        } = std::mem::take(&mut self.variables);
        accesses.sort_by_key(|&(cursor, ..)| cursor);
        for flow in self.function.followed_flows() {
            let follows = |variable: Variable| {
                self.function.flow(declarations[variable].class.file()) == flow
            };
            let accesses: Vec<_> = accesses
                .iter()
                .copied()
                .filter(|access| follows(access.1))
                .collect();
            if accesses.is_empty() {
                continue;
            }
            let dominators = self.function.dominators(flow);
            let merges = self.place_merges(flow, &dominators, &declarations, &accesses);
            let mut renamer = Renamer {
                flow,
                accesses: &accesses,
                merges: &merges,
                contents: EntityVec::filled(Operand::UNDEFINED, declarations.len()),
                undo: Vec::new(),
                substitutes: &mut substitutes,
            };
            renamer.run(self, &dominators);
        }
        substitutes
    }

    fn frontiers(
        &self,
        flow: Flow,
        dominators: &Dominators<BlockId>,
    ) -> EntityVec<BlockId, SmallVec<[BlockId; 4]>> {
        let mut frontiers = EntityVec::filled(SmallVec::new(), self.function.block_count());
        for merge in self.function.blocks() {
            for mut block in self.preds(merge, flow).iter().copied() {
                while block != dominators.parent(merge) && frontiers[block].last() != Some(&merge) {
                    frontiers[block].push(merge);
                    block = dominators.parent(block);
                }
            }
        }
        frontiers
    }

    /// The phis, in block order.
    fn place_merges(
        &mut self,
        flow: Flow,
        dominators: &Dominators<BlockId>,
        declarations: &EntityVec<Variable, Declaration>,
        accesses: &[(Cursor, Variable, Access)],
    ) -> Vec<Merge> {
        let frontiers = self.frontiers(flow, dominators);
        let loops = self.function.loops(flow);
        let assignments = accesses
            .iter()
            .filter(|access| matches!(access.2, Access::Assign(_)));
        let mut assignments: Vec<_> = assignments
            .map(|&(cursor, variable, _)| (variable, cursor.block))
            .collect();
        assignments.sort_unstable();

        let mut merges = Vec::new();
        let mut merged = EntityVec::filled(Variable::NONE, self.function.block_count());
        let mut pending = Vec::new();
        for assignments in assignments.chunk_by(|a, b| a.0 == b.0) {
            let variable = assignments[0].0;
            let Declaration {
                class,
                declared_in,
                last_read_in,
            } = declarations[variable];
            let repeating = loops
                .around(last_read_in)
                .take_while(|l| l.header > declared_in);
            let last = repeating
                .last()
                .map_or(last_read_in, |outermost| outermost.latch);
            pending.extend(assignments.iter().map(|&(_, block)| block));
            while let Some(assigned_in) = pending.pop() {
                for &block in &frontiers[assigned_in] {
                    if declared_in < block && block <= last && merged[block] != variable {
                        merged[block] = variable;
                        pending.push(block);
                        let result = self.value(class);
                        let phi = self.phi(block, result);
                        merges.push(Merge {
                            block,
                            variable,
                            phi,
                            result,
                        });
                    }
                }
            }
        }
        merges.sort_by_key(|merge| merge.block);
        merges
    }
}

struct Renamer<'a> {
    flow: Flow,
    accesses: &'a [(Cursor, Variable, Access)],
    merges: &'a [Merge],
    contents: EntityVec<Variable, Operand>,
    /// What to put back on leaving a subtree: the assigning block, and the earlier contents.
    undo: Vec<(BlockId, Variable, Operand)>,
    substitutes: &'a mut Substitutes,
}

impl Renamer<'_> {
    fn run<Op: Copy>(&mut self, builder: &mut Builder<Op>, dominators: &Dominators<BlockId>) {
        let later_blocks = builder.function.blocks().skip(1);
        let mut children: Vec<_> = later_blocks
            .map(|block| (dominators.parent(block), block))
            .collect();
        children.sort_unstable();
        let mut pending = vec![BlockId::new(0)];
        while let Some(block) = pending.pop() {
            while let Some((_, variable, earlier)) = self
                .undo
                .pop_if(|(at, ..)| !dominators.dominates(*at, block))
            {
                self.contents[variable] = earlier;
            }
            self.visit(builder, block);
            pending.extend(
                in_block(&children, block, |edge| edge.0)
                    .iter()
                    .map(|edge| edge.1),
            );
        }
    }

    fn visit<Op: Copy>(&mut self, builder: &mut Builder<Op>, block: BlockId) {
        for merge in in_block(self.merges, block, |merge| merge.block) {
            self.assign(block, merge.variable, merge.result.operand());
        }
        for &(_, variable, access) in in_block(self.accesses, block, |access| access.0.block) {
            match access {
                Access::Assign(contents) => {
                    self.assign(block, variable, self.substitutes.resolve(contents))
                }
                Access::Read(value) => self.substitutes.add(value, self.contents[variable]),
            }
        }
        for succ in SmallVec::<[BlockId; 2]>::from(builder.function.succs(block, self.flow)) {
            for merge in in_block(self.merges, succ, |merge| merge.block) {
                builder.phi_input(merge.phi, block, self.contents[merge.variable]);
            }
        }
    }

    fn assign(&mut self, block: BlockId, variable: Variable, contents: Operand) {
        let earlier = std::mem::replace(&mut self.contents[variable], contents);
        self.undo.push((block, variable, earlier));
    }
}
