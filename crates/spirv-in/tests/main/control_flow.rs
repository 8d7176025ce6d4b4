//! Random structured control flow, run both as a graph and as the IR that it becomes.
//!
//! Every block hashes the path so far with a value from one of its dominators, so the result shows
//! a wrong path, a wrong phi, and a value that did not survive the end of an `if` or a loop.

use std::fmt::Write;

use fastrand::Rng;
use ir_core::{EntityVec, Function, Op, Terminator, Traits};

use crate::assemble::Compute;

#[derive(Clone, Default)]
enum Branch {
    #[default]
    Return,
    Jump(usize),
    If([usize; 2]),
    /// The target for each value of the selector; the last is the default.
    Switch(Vec<usize>),
}

#[derive(Clone, Default)]
struct Block {
    merge: String,
    branch: Branch,
}

impl Block {
    fn successors(&self) -> &[usize] {
        match &self.branch {
            Branch::Return => &[],
            Branch::Jump(target) => std::slice::from_ref(target),
            Branch::If(targets) => targets,
            Branch::Switch(targets) => targets,
        }
    }
}

pub(crate) struct Program {
    blocks: Vec<Block>,
    rng: Rng,
    /// For each block, the dominator whose hash it uses.
    witnesses: Vec<usize>,
}

const RETURN: usize = 1;

impl Program {
    pub(crate) fn random(seed: u64) -> Self {
        let mut program = Self {
            blocks: vec![Block::default(); 2],
            rng: Rng::with_seed(seed),
            witnesses: Vec::new(),
        };
        program.list(0, RETURN, &[], 4);
        program.choose_witnesses();
        program
    }

    fn block(&mut self) -> usize {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    /// One of `exits`, or a new block that returns.
    fn exit(&mut self, exits: &[usize]) -> usize {
        let index = self.rng.usize(..=exits.len() * 2) / 2;
        exits.get(index).copied().unwrap_or_else(|| self.block())
    }

    /// Fills in statements from block `here` to block `end`.
    fn list(&mut self, mut here: usize, end: usize, exits: &[usize], depth: u32) {
        let is_long = self.rng.u32(..12) == 0;
        for _ in 0..if is_long {
            self.rng.u32(20..100)
        } else {
            self.rng.u32(..3)
        } {
            let next = self.block();
            let kinds = if depth == 0 || is_long { 2 } else { 6 };
            match self.rng.u32(..kinds) {
                0 if !exits.is_empty() => {
                    let exit = exits[self.rng.usize(..exits.len())];
                    self.blocks[here].branch = Branch::If(if self.rng.bool() {
                        [exit, next]
                    } else {
                        [next, exit]
                    });
                }
                0 | 1 => {
                    self.blocks[here].merge = format!("SelectionMerge %b{next} 0");
                    self.blocks[here].branch = Branch::If([self.exit(exits), next]);
                }
                2 | 3 => self.selection(here, next, exits, depth - 1),
                4 => self.switch(here, next, exits, depth - 1),
                _ => self.repeat(here, next, depth - 1),
            }
            here = next;
        }
        let target = if self.rng.u32(..5) == 0 {
            self.exit(exits)
        } else {
            end
        };
        self.blocks[here].branch = Branch::Jump(target);
    }

    fn selection(&mut self, header: usize, merge: usize, exits: &[usize], depth: u32) {
        let arms = [self.block(), self.block()];
        let mut exits = exits.to_vec();
        if exits.len() < 4 && self.rng.u32(..4) == 0 {
            exits.push(merge);
        }
        // The arms may meet early, and run on together to the merge block.
        let mut join = merge;
        if self.rng.u32(..6) == 0 {
            join = self.block();
            self.list(join, merge, &exits, depth);
        }
        arms.into_iter()
            .for_each(|arm| self.list(arm, join, &exits, depth));
        self.blocks[header] = Block {
            merge: format!("SelectionMerge %b{merge} 0"),
            branch: Branch::If(arms),
        };
    }

    fn switch(&mut self, header: usize, merge: usize, exits: &[usize], depth: u32) {
        let count = if self.rng.u32(..4) == 0 {
            14
        } else {
            self.rng.usize(1..4)
        };
        let mut targets: Vec<_> = (0..count).map(|_| self.block()).collect();
        let exits = [&exits[..exits.len().min(2)], &[merge]].concat();
        for (index, &case) in targets.clone().iter().enumerate() {
            let end = targets.get(index + 1).filter(|_| self.rng.u32(..3) == 0);
            self.list(
                case,
                end.copied().unwrap_or(merge),
                &exits,
                if count > 3 { 0 } else { depth },
            );
        }
        for _ in 0..self.rng.u32(..3) {
            targets.push(if self.rng.bool() { merge } else { targets[0] });
        }
        self.rng.shuffle(&mut targets);
        self.blocks[header] = Block {
            merge: format!("SelectionMerge %b{merge} 0"),
            branch: Branch::Switch(targets),
        };
    }

    fn repeat(&mut self, before: usize, merge: usize, depth: u32) {
        let [header, body, continues, latch] = [(); 4].map(|()| self.block());
        self.blocks[before].branch = Branch::Jump(header);
        let tests_first = self.rng.bool();
        self.blocks[header] = Block {
            merge: format!("LoopMerge %b{merge} %b{continues} 0"),
            branch: if tests_first {
                Branch::If([merge, body])
            } else {
                Branch::Jump(body)
            },
        };
        self.list(body, continues, &[merge, continues], depth);
        self.blocks[continues].branch = Branch::Jump(latch);
        self.blocks[latch].branch = if tests_first {
            Branch::Jump(header)
        } else {
            Branch::If([merge, header])
        };
    }

    /// The blocks that can be reached without passing through `without`.
    fn reachable(&self, without: usize) -> Vec<bool> {
        let mut seen = vec![false; self.blocks.len()];
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            if block != without && !std::mem::replace(&mut seen[block], true) {
                pending.extend(self.blocks[block].successors());
            }
        }
        seen
    }

    fn choose_witnesses(&mut self) {
        let mut dominators = vec![vec![0]; self.blocks.len()];
        let live = self.reachable(usize::MAX);
        for above in 2..self.blocks.len() {
            for (below, is_reached) in self.reachable(above).into_iter().enumerate() {
                if live[below] && !is_reached && below != above {
                    dominators[below].push(above);
                }
            }
        }
        self.witnesses = dominators
            .iter()
            .map(|list| list[self.rng.usize(..list.len())])
            .collect();
    }

    fn run(&self, input: u32) -> u32 {
        let mut hashes = vec![0; self.blocks.len()];
        let (mut block, mut hash) = (0, input);
        loop {
            let witness = if block == 0 {
                input
            } else {
                hashes[self.witnesses[block]]
            };
            hash = (hash ^ (witness >> 9))
                .wrapping_add(block as u32)
                .wrapping_mul(0x9e37_79b1);
            hashes[block] = hash;
            block = match &self.blocks[block].branch {
                Branch::Return => return hash,
                Branch::Jump(target) => *target,
                Branch::If(targets) => targets[usize::from(hash >= 0x5000_0000)],
                Branch::Switch(targets) => targets[((hash >> 28) as usize).min(targets.len() - 1)],
            };
        }
    }

    /// A module that calls the program twice, the second time on its own result.
    pub(crate) fn bytes(&self) -> Vec<u8> {
        let mut incoming = vec![String::new(); self.blocks.len()];
        for (from, block) in self.blocks.iter().enumerate() {
            block
                .successors()
                .iter()
                .for_each(|&to| write!(incoming[to], " %h{from} %b{from}").unwrap());
        }
        let mut constants = "%unary = TypeFunction %u32 %u32; %odd = Constant %u32 2654435761
            %limit = Constant %u32 1342177280; %c28 = Constant %u32 28;"
            .to_owned();
        let mut text = "%f = Function %u32 0 %unary; %input = FunctionParameter %u32;".to_owned();
        for (n, block) in self.blocks.iter().enumerate() {
            write!(constants, "%n{n} = Constant %u32 {n};").unwrap();
            let (start, witness) = match n {
                0 => ("CopyObject %u32 %input".to_owned(), "%input".to_owned()),
                _ => (
                    format!("Phi %u32 {}", incoming[n]),
                    format!("%h{}", self.witnesses[n]),
                ),
            };
            let branch = match &block.branch {
                Branch::Return => format!("ReturnValue %h{n}"),
                Branch::Jump(target) => format!("Branch %b{target}"),
                Branch::If([then, otherwise]) => {
                    format!("BranchConditional %t{n} %b{then} %b{otherwise}")
                }
                Branch::Switch(targets) => {
                    let (default, cases) = targets.split_last().unwrap();
                    let cases = cases
                        .iter()
                        .enumerate()
                        .map(|(value, case)| format!(" {value} %b{case}"));
                    format!("Switch %s{n} %b{default}{}", cases.collect::<String>())
                }
            };
            let merge = &block.merge;
            writeln!(
                text,
                "%b{n} = Label; %p{n} = {start}; %w{n} = ShiftRightLogical %u32 {witness} %c9
                %m{n} = BitwiseXor %u32 %p{n} %w{n}; %a{n} = IAdd %u32 %m{n} %n{n}
                %h{n} = IMul %u32 %a{n} %odd; %t{n} = ULessThan %bool %h{n} %limit
                %s{n} = ShiftRightLogical %u32 %h{n} %c28; {merge}; {branch}"
            )
            .unwrap();
        }
        let body = "%y = FunctionCall %u32 %f %x; %z = FunctionCall %u32 %f %y; Store %cell %z";
        Compute {
            declarations: &constants,
            functions: &(text + "FunctionEnd"),
            ..Compute::of(body)
        }
        .bytes()
    }
}

/// Runs one invocation of a function whose only memory is one word.
pub(crate) fn interpret(function: &Function, mut memory: u32) -> u32 {
    let mut values = EntityVec::filled(0xdead_beef_u64, function.value_count());
    let mut block = Function::ENTRY;
    loop {
        let read =
            |values: &EntityVec<_, u64>, value| function.constant(value).unwrap_or(values[value]);
        for &value in function.body(block) {
            let (inst, args) = (function[value], function.args(value));
            let bits = std::array::from_fn(|i| args.get(i).map_or(0, |&arg| read(&values, arg)));
            match inst.op {
                Op::Load => values[value] = memory.into(),
                Op::Store => memory = bits[2] as u32,
                op => {
                    assert!(op.is(Traits::ALU), "{op:?}");
                    let controls = &function.env.float_controls;
                    values[value] =
                        ir_core::eval(op, inst.ty, function.ty(args[0]), bits, controls);
                }
            }
        }
        let next = match function.terminator(block) {
            Terminator::If {
                condition,
                otherwise,
                ..
            } if read(&values, condition) & 1 == 0 => otherwise,
            _ => match function.successors(block).next() {
                Some(next) => next,
                None => return memory,
            },
        };
        let moves: Vec<_> = function
            .edge_values(block, next)
            .map(|(phi, value)| (phi, read(&values, value)))
            .collect();
        moves.into_iter().for_each(|(phi, bits)| values[phi] = bits);
        block = next;
    }
}

#[test]
fn random_programs_take_the_same_paths() {
    let seeds = std::env::var("SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let program = Program::random(seed);
        let options = spirv_in::Options {
            verbatim: seed % 2 == 0,
            ..Default::default()
        };
        let shader = crate::assemble::translate(&program.bytes(), &options);
        let function = shader
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"))
            .function;
        for input in (0..40).map(|n: u32| n.wrapping_mul(0x85eb_ca6b)) {
            assert_eq!(
                interpret(&function, input),
                program.run(program.run(input)),
                "seed {seed}, input {input}"
            );
        }
    }
}
