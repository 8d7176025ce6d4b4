//! Random structured programs with every kind of constraint, on random register models.

use std::collections::{BTreeMap, BTreeSet};

use machine_ir::{
    BlockId, Builder, Class, Edges, File, Function, Inst, LiveSets, Operand, Reg, Section, Value,
    Variable,
};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};
use regalloc::Budget;

use crate::machine::{CARRY, FLAG, FLOWS, Machine, Op, S1, SCALAR, VECTOR};

const SHAPES: [(u32, u32); 6] = [(1, 1), (2, 2), (2, 1), (4, 4), (3, 1), (4, 2)];

struct Generator {
    rng: TestRng,
    b: Builder<Op>,
    /// The values that dominate the cursor.
    scope: Vec<Value>,
    variables: Vec<(Variable, Class)>,
    /// For each open loop, the blocks that break out of it.
    breaks: Vec<Vec<BlockId>>,
    shapes: usize,
}

impl Generator {
    fn below(&mut self, end: usize) -> usize {
        self.rng.next_u32() as usize % end
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn file(&mut self) -> File {
        if self.one_in(3) { SCALAR } else { VECTOR }
    }

    fn class(&mut self, file: File) -> Class {
        let (size, align) = SHAPES[self.below(self.shapes)];
        Class::new(file, size, align)
    }

    fn operand(&mut self, class: Class) -> Operand {
        let start = self.below(self.variables.len());
        let variable = self.variables[start..]
            .iter()
            .copied()
            .find(|v| v.1 == class);
        let values: Vec<Value> = self
            .scope
            .iter()
            .copied()
            .filter(|v| v.class() == class)
            .collect();
        match (self.below(20), variable) {
            (0, _) => Operand::UNDEFINED.in_register(class),
            (1..=5, Some((variable, _))) => self.b.read(variable).operand(),
            (7.., _) if !values.is_empty() => {
                let reach = if self.one_in(2) {
                    values.len().min(3)
                } else {
                    values.len()
                };
                values[values.len() - 1 - self.below(reach)].operand()
            }
            _ => Operand::constant(self.below(3) as u32).in_register(class),
        }
    }

    fn result(&mut self, class: Class) -> Operand {
        let value = self.b.value(class);
        self.scope.push(value);
        value.operand()
    }

    fn group(
        &mut self,
        class: Class,
        count: usize,
        make: fn(&mut Self, Class) -> Operand,
    ) -> Vec<Operand> {
        let mut members: Vec<_> = (0..count).map(|_| make(self, class)).collect();
        let align = 1 << self.below(3);
        Operand::group(&mut members, align);
        members
    }

    fn inst(&mut self) {
        let file = self.file();
        let class = self.class(file);
        let mut operands = vec![self.operand(class)];
        for _ in 0..self.below(3) {
            let file = if self.one_in(4) { SCALAR } else { file };
            let class = self.class(file);
            let operand = self.operand(class);
            operands.push(match self.below(8) {
                0 => operand.exclusive(),
                1..4 => operand.or_slot(),
                _ => operand,
            });
        }
        let count = 2 + self.below(3);
        let (op, results) = match self.below(16) {
            0 => {
                operands = vec![Operand::constant(self.rng.next_u32())];
                (Op::Constant, vec![self.result(class)])
            }
            1 => (Op::Load, self.group(class, count, Self::result)),
            2 | 3 => {
                operands.extend(self.group(class, count, Self::operand));
                (Op::Store, vec![])
            }
            4 => {
                operands.splice(..1, self.group(class, count, Self::operand));
                let mut results = self.group(class, count - 1, Self::result);
                results[0] = results[0].tied(0);
                (Op::Compute, results)
            }
            5 => (Op::Compute, vec![self.result(class).tied(0)]),
            6 => (
                Op::Compute,
                vec![self.result(class).prefer_tied(0), self.b.temporary(class)],
            ),
            7 => (Op::Compute, vec![self.result(class).exclusive()]),
            8 => (Op::Compute, vec![self.result(S1).fixed(FLAG)]),
            9 => {
                operands.push(self.operand(S1).fixed(FLAG));
                (Op::Compute, vec![self.result(class)])
            }
            10 => (
                Op::Compute,
                vec![self.result(class), Operand::physical(S1, FLAG)],
            ),
            11 => {
                operands[0] = operands[0].fixed(Reg(4 + 4 * self.below(2) as u8));
                let fixed = self.result(class).fixed(Reg(4));
                (Op::Compute, vec![fixed, Operand::physical(class, Reg(8))])
            }
            12 => (Op::Compute, vec![self.result(S1).prefer(CARRY)]),
            13 if self.one_in(8) => {
                let clobber = |reg| Operand::physical(Class::new(file, 1, 1), Reg(reg));
                (Op::Branch, (2..16).map(clobber).collect())
            }
            _ => (Op::Compute, vec![self.result(class)]),
        };
        self.b.push(op, &results, &operands);
    }

    fn assignment(&mut self) {
        let number = self.below(self.variables.len());
        let (variable, class) = self.variables[number];
        let contents = self.operand(class);
        self.b.assign(variable, contents);
    }

    fn branch(&mut self) -> BlockId {
        let condition = self.operand(S1).prefer(FLAG);
        self.b.set_section(Section::Tail);
        self.b.push(Op::Branch, &[], &[condition]);
        self.b.block()
    }

    fn follow(&mut self, pred: BlockId, edges: Edges) -> BlockId {
        let block = self.b.start_block();
        self.b.edge(pred, block, edges);
        block
    }

    /// A region whose values are out of scope afterwards. Returns its last block.
    fn arm(&mut self, depth: usize) -> BlockId {
        let outer = self.scope.len();
        self.region(depth);
        self.scope.truncate(outer);
        self.b.block()
    }

    fn uniform_if(&mut self, depth: usize) {
        let header = self.branch();
        self.follow(header, Edges::Both);
        let then = self.arm(depth);
        if !self.breaks.is_empty() && self.one_in(3) {
            self.breaks.last_mut().unwrap().push(then);
            self.follow(header, Edges::Both);
            return;
        }
        self.follow(header, Edges::Both);
        let otherwise = self.arm(depth);
        let merge = self.follow(then, Edges::Both);
        self.b.edge(otherwise, merge, Edges::Both);
    }

    /// The wave runs or skips each arm in turn, while a lane takes exactly one.
    fn divergent_if(&mut self, depth: usize) {
        let breaks = std::mem::take(&mut self.breaks);
        let header = self.b.block();
        let ends = [(); 2].map(|()| {
            let fork = self.branch();
            let start = self.follow(fork, Edges::Linear);
            self.b.edge(header, start, Edges::Logical);
            let end = self.arm(depth);
            let skip = self.follow(fork, Edges::Linear);
            let join = self.follow(end, Edges::Linear);
            self.b.edge(skip, join, Edges::Linear);
            self.b.set_section(Section::Head);
            self.b.push(Op::Branch, &[], &[]);
            self.b.set_section(Section::Body);
            end
        });
        for end in ends {
            self.b.edge(end, self.b.block(), Edges::Logical);
        }
        self.breaks = breaks;
    }

    fn repeat(&mut self, depth: usize) {
        let header = self.follow(self.b.block(), Edges::Both);
        self.breaks.push(Vec::new());
        for _ in 0..self.below(4) {
            self.inst();
        }
        let outer = self.scope.len();
        self.region(depth);
        let test = self.branch();
        let last_break = self.follow(test, Edges::Both);
        self.follow(test, Edges::Both);
        let latch = self.arm(depth);
        self.b.edge(latch, header, Edges::Both);
        self.scope.truncate(outer);
        let exit = self.follow(last_break, Edges::Both);
        for block in self.breaks.pop().unwrap() {
            self.b.edge(block, exit, Edges::Both);
        }
    }

    fn region(&mut self, depth: usize) {
        for _ in 0..self.below(4 + 5 * depth) {
            match self.below(16) {
                0 if depth > 0 => self.uniform_if(depth - 1),
                1 if depth > 0 => self.divergent_if(depth - 1),
                2 if depth > 0 => self.repeat(depth - 1),
                3..7 => self.assignment(),
                _ => self.inst(),
            }
        }
    }
}

pub(crate) fn program(seed: u64) -> Function<Op> {
    let mut generator = Generator {
        rng: TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)),
        b: Builder::new(&FLOWS),
        scope: Vec::new(),
        variables: Vec::new(),
        breaks: Vec::new(),
        shapes: 1,
    };
    generator.shapes += generator.below(SHAPES.len());
    for _ in 0..1 + generator.below(24) {
        let file = generator.file();
        let class = generator.class(file);
        generator
            .variables
            .push((generator.b.variable(class), class));
        generator.assignment();
    }
    let depth = 1 + generator.below(3);
    generator.region(depth);
    for (variable, _) in generator.variables {
        let value = generator.b.read(variable);
        generator.b.push(Op::Store, &[], &[value.operand()]);
    }
    generator.b.finish().unwrap()
}

fn machine() -> impl Strategy<Value = Machine> {
    (0..3u32, any::<bool>(), 0..40u32, 0..3u32).prop_map(
        |(reserved, can_swap, preferred, slack)| {
            let spill_above = preferred + slack * slack * 30;
            Machine {
                reserved,
                can_swap,
                rotates: preferred % 2 == 0,
                budget: Budget {
                    preferred,
                    spill_above,
                },
            }
        },
    )
}

/// Each instruction that touches memory or is pinned, with how many stores and pins precede it.
fn memory_order(function: &Function<Op>) -> BTreeMap<usize, usize> {
    let mut fences = 0;
    let ordered = function
        .insts()
        .iter()
        .filter(|inst| matches!(inst.op, Op::Load | Op::Store | Op::Branch));
    let number = |inst: &Inst<Op>| {
        fences += usize::from(inst.op != Op::Load);
        (inst.pool_range().start, fences)
    };
    ordered.map(number).collect()
}

/// The values live into each block, by the textbook iteration.
fn plain_liveness(function: &Function<Op>) -> Vec<BTreeSet<Value>> {
    let mut live_in = vec![BTreeSet::<Value>::new(); function.block_count()];
    loop {
        let before = live_in.clone();
        for block in function.blocks().rev() {
            let mut live = BTreeSet::new();
            for file in function.files() {
                let succs = function.succs(block, function.flow(file)).iter();
                live.extend(
                    succs
                        .flat_map(|succ| &live_in[succ.index()])
                        .filter(|value| value.file() == file),
                );
                let inputs = function.phi_inputs_from(block, file);
                live.extend(inputs.filter_map(|(.., entry)| function.pool()[entry].value()));
            }
            for inst in function.block_insts(block).iter().rev() {
                live.retain(|&value| {
                    function
                        .results(inst)
                        .iter()
                        .all(|result| result.value() != Some(value))
                });
                live.extend(function.operands(inst).iter().filter_map(Operand::value));
            }
            live.retain(|&value| function.phis(block).iter().all(|phi| phi.result != value));
            live_in[block.index()] = live;
        }
        if before == live_in {
            return live_in;
        }
    }
}

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn allocations_pass_the_checker(seed: u64, machine in machine(), optimise: bool) {
        let mut function = program(seed);
        if optimise {
            function.number_values();
            function.remove_dead_code();
        }
        machine.allocate(&function);
    }

    #[test]
    fn liveness_is_exact(seed: u64) {
        let function = program(seed);
        let sets = LiveSets::new(&function);
        let values = || function.pool().iter().filter_map(Operand::value);
        let live_into = |block| values().filter(|&value| sets.is_live_in(block, value)).collect();
        let live_in: Vec<BTreeSet<_>> = function.blocks().map(live_into).collect();
        prop_assert_eq!(live_in, plain_liveness(&function));
    }

    #[test]
    fn scheduling_keeps_dependences(seed: u64, machine in machine(), step in 1..30u32) {
        let original = program(seed);
        let mut function = original.clone();
        function.schedule(|_, pressure| pressure.max(1).next_multiple_of(step));
        prop_assert_eq!(memory_order(&original), memory_order(&function));
        // The checker sees any use that has got ahead of its definition.
        machine.allocate(&function);
    }
}
