//! Makes a random program from a seed.

mod expression;
mod idiom;

use fastrand::Rng;
use spirv::{BuiltIn, Op};

use super::program::*;

const WORKGROUP_SIZES: [[u32; 3]; 12] = [
    [1, 1, 1],
    [7, 1, 1],
    [32, 1, 1],
    [8, 4, 1],
    [64, 1, 1],
    [5, 3, 5],
    [96, 1, 1],
    [16, 8, 1],
    [33, 1, 1],
    [2, 4, 2],
    [1, 12, 1],
    [200, 1, 1],
];
const MAX_NESTING: u32 = 5;
const MAX_LOOPS: u32 = 3;

pub(super) fn generate(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let is_wide = rng.u32(..4) == 0;
    // Each program leaves some features out, so that the others meet more often.
    let mut types = vec![WORD, WORD, WORD, Ty::Bool];
    let optional = [
        Ty::Int(8),
        Ty::Int(16),
        Ty::Int(64),
        Ty::Float(16),
        Ty::Float(32),
        Ty::Float(32),
    ];
    types.extend(optional.into_iter().filter(|_| rng.bool()));
    types.extend(is_wide.then_some(Ty::Float(64)));
    // An integer never has two owners, nor lies across the end of a binding.
    let widest = if types.contains(&Ty::Int(64)) { 8 } else { 4 };
    let turn_bytes = [widest, 16, BUFFER_BYTES][rng.usize(..3)];
    let count = if rng.u32(..8) == 0 {
        rng.usize(60..300)
    } else {
        rng.usize(4..24)
    };
    let mut generator = Generator {
        uniform_share: [0, 2, 4, 7][rng.usize(..4)],
        uses_lanes: rng.bool(),
        uses_images: rng.u32(..4) == 0,
        uses_memory: rng.u32(..3) > 0,
        budget: if rng.u32(..16) == 0 {
            rng.i32(70..300)
        } else {
            rng.i32(5..70)
        },
        recent: Vec::new(),
        is_wide,
        turn_bytes,
        variables: Vec::new(),
        types,
        rng,
    };
    let mut body = generator.declare(count);
    while generator.budget > 0 {
        generator.statement(&mut body, 0, 0);
    }
    body.extend(generator.outputs());
    Program {
        workgroup_size: generator.pick(&WORKGROUP_SIZES),
        variables: generator
            .variables
            .iter()
            .map(|variable| variable.ty)
            .collect(),
        private_cells: generator.pick(&[8, 8, 64]),
        overruns_input: generator.one_in(4),
        unbound_bytes: widest * generator.pick(&[0, 0, 1, 3, 6]),
        turn_bytes,
        returns_early: generator.one_in(8),
        keeps_specials: generator.one_in(3),
        is_wide,
        body,
    }
}

#[derive(Clone, Copy)]
struct Variable {
    ty: Ty,
    /// It is given only uniform values, though perhaps in divergent flow.
    is_uniform: bool,
}

struct Generator {
    rng: Rng,
    types: Vec<Ty>,
    variables: Vec<Variable>,
    /// In eighths, of variables and conditions.
    uniform_share: u32,
    uses_lanes: bool,
    uses_images: bool,
    uses_memory: bool,
    is_wide: bool,
    turn_bytes: u32,
    /// How many more statements to make.
    budget: i32,
    /// Expressions to use again, so that the compiler has values to number and to share.
    recent: Vec<Expr>,
}

/// What an expression may be.
#[derive(Clone, Copy)]
struct Shape {
    depth: u32,
    is_uniform: bool,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn ty(&mut self, is_wanted: fn(Ty) -> bool) -> Option<Ty> {
        let wanted: Vec<Ty> = self
            .types
            .iter()
            .copied()
            .filter(|&ty| is_wanted(ty))
            .collect();
        self.rng.choice(wanted)
    }

    fn int(&mut self) -> Ty {
        self.ty(|ty| matches!(ty, Ty::Int(_))).unwrap_or(WORD)
    }

    fn any_type(&mut self) -> Ty {
        self.ty(|_| true).unwrap_or(WORD)
    }

    fn shape(&mut self) -> Shape {
        Shape {
            depth: self.rng.u32(1..4),
            is_uniform: self.rng.u32(..8) < self.uniform_share,
        }
    }

    fn any(&mut self, ty: Ty) -> Expr {
        let shape = self.shape();
        self.expression(ty, shape)
    }

    fn variable(&mut self, ty: Ty, must_be_uniform: bool) -> Option<usize> {
        let fits =
            |variable: &Variable| variable.ty == ty && (variable.is_uniform || !must_be_uniform);
        let fitting: Vec<usize> = (0..self.variables.len())
            .filter(|&at| fits(&self.variables[at]))
            .collect();
        self.rng.choice(fitting)
    }

    /// Makes the variables, and reads each from the input.
    fn declare(&mut self, count: usize) -> Block {
        let declare = |index: usize| {
            let variable = Variable {
                ty: self.any_type(),
                is_uniform: self.shape().is_uniform,
            };
            self.variables.push(variable);
            let id = match variable.is_uniform {
                true => Kind::BuiltIn(BuiltIn::WorkgroupId, Some(0)),
                false => Kind::BuiltIn(BuiltIn::LocalInvocationIndex, None),
            };
            let row = Expr::constant(WORD, index as u64 / 4 * 36);
            let at = Expr::new(WORD, Kind::Core(Op::IAdd), [Expr::new(WORD, id, []), row]);
            let stored = if matches!(variable.ty, Ty::Int(_)) {
                variable.ty
            } else {
                WORD
            };
            let loaded = Expr::new(stored, Kind::Load(Memory::Input, index as u32 % 4), [at]);
            Statement::Assign(
                index,
                Expr::new(variable.ty, Kind::Convert { signed: true }, [loaded]),
            )
        };
        (0..count).map(declare).collect()
    }

    fn outputs(&self) -> Block {
        let convert = |ty, value| Expr::new(ty, Kind::Convert { signed: true }, [value]);
        let mut outputs = Vec::new();
        for (index, &Variable { ty, .. }) in self.variables.iter().enumerate() {
            let mut value = Expr::new(ty, Kind::Variable(index), []);
            if ty == Ty::Int(64) {
                let high = Expr::new(
                    ty,
                    Kind::Core(Op::ShiftRightLogical),
                    [value.clone(), Expr::constant(WORD, 32)],
                );
                outputs.push(Statement::Output(2 * index as u32 + 1, convert(WORD, high)));
            } else if matches!(ty, Ty::Float(_)) {
                // Times 4, to show some of the fraction.
                value = Expr::new(ty, Kind::Core(Op::FMul), [value, Expr::constant(ty, 8)]);
            }
            outputs.push(Statement::Output(2 * index as u32, convert(WORD, value)));
        }
        outputs
    }

    fn block(&mut self, nesting: u32, loops: u32) -> Block {
        let mut block = Vec::new();
        for _ in 0..self.rng.u32(0..5) {
            self.statement(&mut block, nesting + 1, loops);
        }
        block
    }

    fn statement(&mut self, block: &mut Block, nesting: u32, loops: u32) {
        self.budget -= 1;
        let may_nest = nesting < MAX_NESTING && self.budget > 0;
        let may_loop = may_nest && loops < MAX_LOOPS;
        let statement = match self.rng.u32(..32) {
            0..5 if may_nest => {
                let otherwise = if self.rng.bool() {
                    self.block(nesting, loops)
                } else {
                    Vec::new()
                };
                Statement::If(self.any(Ty::Bool), [self.block(nesting, loops), otherwise])
            }
            5..8 if may_loop => Statement::Loop {
                counting: self.counting(),
                unrolls: self.one_in(4),
                body: self.block(nesting, loops + 1),
            },
            8 if may_loop => Statement::Twice(self.block(nesting, loops + 1)),
            9 if may_nest => Statement::Call(self.block(nesting, loops)),
            10 if may_nest => {
                let most = self.pick(&[5, 5, 5, 12]);
                let arms = (0..self.rng.u32(1..=most)).map(|_| {
                    let mut arm = self.block(nesting, loops);
                    arm.extend((!self.one_in(4)).then_some(Statement::Jump(Jump::Break)));
                    arm
                });
                let arms = arms.collect();
                Statement::Switch(self.any(WORD), arms)
            }
            11..15 if nesting > 0 => {
                let jump = self.pick(&[Jump::Break, Jump::Leave, Jump::Continue, Jump::Return]);
                let mut taken = if self.rng.bool() {
                    vec![self.assignment()]
                } else {
                    Vec::new()
                };
                taken.push(Statement::Jump(jump));
                Statement::If(self.any(Ty::Bool), [taken, Vec::new()])
            }
            21..24
                if self.uses_images
                    && let Some(result) = self.variable(WORD, false) =>
            {
                let atomic = self.pick(&COMMUTING_ATOMICS);
                Statement::Paint {
                    op: self.pick(&[Op::ImageRead, Op::ImageWrite, Op::AtomicExchange, atomic]),
                    row: self.any(WORD),
                    value: self.any(WORD),
                    result,
                }
            }
            15..21 if self.uses_memory => return self.memory_statements(block),
            _ => self.assignment(),
        };
        block.push(statement);
    }

    fn assignment(&mut self) -> Statement {
        let index = self.rng.usize(..self.variables.len());
        let Variable { ty, is_uniform } = self.variables[index];
        let shape = Shape {
            depth: self.rng.u32(0..5),
            is_uniform,
        };
        Statement::Assign(index, self.expression(ty, shape))
    }

    /// Copies a vector to a cell of a buffer, if an invocation's turn has room for one.
    fn copy(&mut self, ty: Ty, to: Cell) -> Option<Statement> {
        use Memory::*;
        let element = Element {
            ty,
            count: self.rng.u32(2..=4),
        };
        let from = Cell {
            memory: self.pick(&[Input, Stray, Stray, Uniform, Part, Buffer, Alias, Device]),
            index: self.stray_index(element),
            offset: self.rng.u32(..4),
        };
        (element.stride() <= self.turn_bytes).then_some(Statement::Copy(element, [from, to]))
    }

    /// Loads a cell and those after it into variables.
    fn loads(&mut self, ty: Ty, first: Cell) -> Block {
        let load = |offset| {
            let load = Expr::new(ty, Kind::Load(first.memory, offset), [first.index.clone()]);
            Some(Statement::Assign(self.variable(ty, false)?, load))
        };
        (first.offset..4).filter_map(load).collect()
    }

    fn memory_statements(&mut self, block: &mut Block) {
        let ty = self.int();
        let memory = self.pick(&[
            Memory::Buffer,
            Memory::Alias,
            Memory::Device,
            Memory::Shared,
            Memory::Private,
        ]);
        let index = if self.one_in(3) {
            self.constant(WORD)
        } else {
            self.any(WORD)
        };
        let cell = |offset| Cell {
            memory,
            index: index.clone(),
            offset,
        };
        // Neighbouring cells, which the compiler may merge into one access.
        let offsets = self.rng.u32(..4)..4;
        let is_atomic_type = ty == WORD || ty == Ty::Int(64) && self.is_wide;
        let is_buffer = !matches!(memory, Memory::Shared | Memory::Private);
        match (self.rng.u32(..12), self.variable(ty, false)) {
            (0, _) => block.push(Statement::Total {
                op: self.pick(&COMMUTING_ATOMICS),
                value: self.any(WORD),
                traced: self.rng.bool(),
            }),
            (8 | 9, _) if is_buffer => block.extend(self.copy(ty, cell(0))),
            (1, Some(result)) if is_atomic_type && memory != Memory::Private => {
                let others = [
                    Op::AtomicISub,
                    Op::AtomicIIncrement,
                    Op::AtomicIDecrement,
                    Op::AtomicLoad,
                    Op::AtomicStore,
                    Op::AtomicExchange,
                    Op::AtomicCompareExchange,
                ];
                let op = self.pick(&[&COMMUTING_ATOMICS[..], &others].concat());
                block.push(Statement::Atomic {
                    op,
                    cell: cell(0),
                    value: self.any(ty),
                    result,
                });
            }
            (2 | 3, Some(result)) => {
                block.push(Statement::Store(cell(0), self.any(ty)));
                block.push(Statement::Peek {
                    cell: cell(0),
                    owner: self.any(WORD),
                    result,
                });
            }
            (4, Some(_)) => block.extend(self.loads(ty, cell(offsets.start))),
            (10 | 11, Some(_)) => {
                let (memory, index) = (Memory::Stray, self.stray_index(ty.into()));
                block.extend(self.loads(
                    ty,
                    Cell {
                        memory,
                        index,
                        offset: offsets.start,
                    },
                ));
            }
            _ => block.extend(offsets.map(|offset| Statement::Store(cell(offset), self.any(ty)))),
        }
    }
}
