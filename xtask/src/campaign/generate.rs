//! Makes a random program from a seed.

use fastrand::Rng;
use spirv::{BuiltIn, GlslStd450Op as Glsl, GroupOperation, Op};

use super::program::*;

const WORKGROUP_SIZES: [[u32; 3]; 8] = [
    [1, 1, 1],
    [7, 1, 1],
    [32, 1, 1],
    [8, 4, 1],
    [64, 1, 1],
    [5, 3, 5],
    [96, 1, 1],
    [16, 8, 1],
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
    let count = if rng.u32(..8) == 0 {
        rng.usize(60..300)
    } else {
        rng.usize(4..24)
    };
    let mut generator = Generator {
        uniform_share: [0, 2, 4, 7][rng.usize(..4)],
        uses_lanes: rng.bool(),
        uses_memory: rng.u32(..3) > 0,
        budget: if rng.u32(..16) == 0 {
            rng.i32(70..300)
        } else {
            rng.i32(5..70)
        },
        recent: Vec::new(),
        is_wide,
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
    uses_memory: bool,
    is_wide: bool,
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
                trips: if self.one_in(3) {
                    self.constant(WORD)
                } else {
                    self.any(WORD)
                },
                tests_first: self.rng.bool(),
                unrolls: self.one_in(4),
                body: self.block(nesting, loops + 1),
            },
            8 if may_loop => Statement::Twice(self.block(nesting, loops + 1)),
            9 if may_nest => Statement::Call(self.block(nesting, loops)),
            10 if may_nest => {
                let arms = (0..self.rng.u32(1..6)).map(|_| {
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

    fn memory_statements(&mut self, block: &mut Block) {
        let ty = self.int();
        let memory = self.pick(&[
            Memory::Buffer,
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
        match (self.rng.u32(..8), self.variable(ty, false)) {
            (0, _) => block.push(Statement::Total(
                self.pick(&COMMUTING_ATOMICS),
                self.any(WORD),
            )),
            (1, Some(result)) if is_atomic_type && memory != Memory::Private => {
                let others = [
                    Op::AtomicISub,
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
            (4, Some(_)) => block.extend(offsets.filter_map(|offset| {
                let load = Expr::new(ty, Kind::Load(memory, offset), [index.clone()]);
                Some(Statement::Assign(self.variable(ty, false)?, load))
            })),
            _ => block.extend(offsets.map(|offset| Statement::Store(cell(offset), self.any(ty)))),
        }
    }

    fn constant(&mut self, ty: Ty) -> Expr {
        let top = 1u64 << (ty.bits() - 1);
        let power = 1u64 << self.rng.u32(..ty.bits());
        let (small, any) = (self.rng.i64(-17..66) as u64, self.rng.u64(..));
        let edges = [
            0,
            1,
            2,
            !0,
            top,
            top - 1,
            power,
            power - 1,
            !(power - 1),
            0xff,
            16,
            0x3f80_0000,
        ];
        let edge = self.pick(&edges);
        Expr::constant(ty, self.pick(&[edge, edge, small, any]))
    }

    fn leaf(&mut self, ty: Ty, is_uniform: bool) -> Expr {
        const UNIFORM: usize = 3;
        const BUILT_INS: [Kind; 9] = [
            Kind::BuiltIn(BuiltIn::WorkgroupId, Some(0)),
            Kind::BuiltIn(BuiltIn::NumWorkgroups, Some(0)),
            Kind::BuiltIn(BuiltIn::SubgroupId, None),
            Kind::BuiltIn(BuiltIn::SubgroupLocalInvocationId, None),
            Kind::BuiltIn(BuiltIn::LocalInvocationIndex, None),
            Kind::BuiltIn(BuiltIn::GlobalInvocationId, Some(0)),
            Kind::BuiltIn(BuiltIn::LocalInvocationId, Some(0)),
            Kind::BuiltIn(BuiltIn::LocalInvocationId, Some(1)),
            Kind::BuiltIn(BuiltIn::LocalInvocationId, Some(2)),
        ];
        let word = match (self.rng.u32(..16), self.variable(ty, is_uniform)) {
            (0..9, Some(index)) => return Expr::new(ty, Kind::Variable(index), []),
            (0..2 | 9, _) => Kind::Push(self.rng.u32(..PUSH_WORDS)),
            (2..4 | 10, _) => self.pick(if is_uniform {
                &BUILT_INS[..UNIFORM]
            } else {
                &BUILT_INS
            }),
            (11, _) => Kind::Counter(self.rng.usize(..2)),
            _ => return self.constant(ty),
        };
        Expr::new(
            ty,
            Kind::Convert { signed: false },
            [Expr::new(WORD, word, [])],
        )
    }

    fn expression(&mut self, ty: Ty, shape: Shape) -> Expr {
        if shape.depth == 0 {
            return self.leaf(ty, shape.is_uniform);
        }
        if self.one_in(5)
            && let Some(earlier) = self
                .recent
                .iter()
                .rev()
                .take(24)
                .filter(|it| it.ty == ty)
                .nth(self.rng.usize(..3))
        {
            return earlier.clone();
        }
        let (kind, types) = match (self.rng.u32(..16), ty) {
            (0, _) => (Kind::Core(Op::Select), vec![Ty::Bool, ty, ty]),
            (1 | 2, _) => (
                Kind::Convert {
                    signed: self.rng.bool(),
                },
                vec![self.any_type()],
            ),
            (3, _) if self.uses_lanes => self.lane_operation(ty, shape.is_uniform),
            (4, Ty::Int(_)) if self.uses_memory => {
                use Memory::*;
                let memories = [Input, Part, Table, Private, Buffer, Device, Shared];
                let memory = self.pick(if shape.is_uniform {
                    &memories[..4]
                } else {
                    &memories
                });
                (Kind::Load(memory, self.rng.u32(..4)), vec![WORD])
            }
            (_, Ty::Bool) => self.condition(),
            (_, Ty::Int(_)) => self.integer_operation(ty),
            (_, Ty::Float(_)) => self.float_operation(ty),
        };
        let is_gathered = matches!(
            kind,
            Kind::Combine(_, GroupOperation::Reduce, _)
                | Kind::Core(Op::GroupNonUniformBroadcastFirst)
        );
        let operand = |ty| {
            let depth = self.rng.u32(..shape.depth);
            self.expression(
                ty,
                Shape {
                    depth,
                    is_uniform: shape.is_uniform && !is_gathered,
                },
            )
        };
        let expr = Expr::new(ty, kind, types.into_iter().map(operand).collect::<Vec<_>>());
        // Only small ones, or reuse would grow without bound.
        if expr
            .args
            .iter()
            .flat_map(|arg| &arg.args)
            .all(|part| part.args.len() <= 1)
        {
            self.recent.push(expr.clone());
        }
        expr
    }

    fn condition(&mut self) -> (Kind, Vec<Ty>) {
        use Op::*;
        let ty = self.any_type();
        let ops: &[Op] = match ty {
            Ty::Bool if self.one_in(4) => return (Kind::Core(LogicalNot), vec![ty]),
            Ty::Float(bits) if self.one_in(3) => {
                let ops = [
                    FOrdEqual,
                    FOrdNotEqual,
                    FUnordEqual,
                    FUnordNotEqual,
                    FOrdLessThan,
                    FOrdGreaterThanEqual,
                    FUnordLessThan,
                    FUnordGreaterThanEqual,
                ];
                return (
                    Kind::CompareBits(self.pick(&ops), self.rng.u32(..4)),
                    vec![Ty::Int(bits); 2],
                );
            }
            Ty::Bool => &[LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual],
            Ty::Int(_) => &[
                IEqual,
                INotEqual,
                ULessThan,
                UGreaterThanEqual,
                UGreaterThan,
                SLessThan,
                SLessThanEqual,
                SGreaterThan,
            ],
            Ty::Float(_) => &[
                FOrdEqual,
                FOrdNotEqual,
                FUnordNotEqual,
                FOrdLessThan,
                FOrdGreaterThanEqual,
                FUnordLessThanEqual,
            ],
        };
        (Kind::Core(self.pick(ops)), vec![ty, ty])
    }

    fn integer_operation(&mut self, ty: Ty) -> (Kind, Vec<Ty>) {
        use Op::*;
        let is_float_width = self.types.contains(&Ty::Float(ty.bits()));
        let (kinds, types): (&[Kind], &[Ty]) = match self.rng.u32(..20) {
            0..4 => (
                &[ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic].map(Kind::Core),
                &[ty, WORD],
            ),
            4 => (&[UDiv, SDiv, UMod, SRem, SMod].map(Kind::Core), &[ty, ty]),
            5 => (
                &[
                    Kind::Core(Not),
                    Kind::Core(SNegate),
                    Kind::Glsl(Glsl::SAbs),
                    Kind::Glsl(Glsl::SSign),
                ],
                &[ty],
            ),
            6 | 7 => (
                &[Glsl::UMin, Glsl::UMax, Glsl::SMin, Glsl::SMax].map(Kind::Glsl),
                &[ty, ty],
            ),
            8 => (
                &[UMulExtended, SMulExtended, IAddCarry, ISubBorrow].map(Kind::Core),
                &[ty, ty],
            ),
            9 if ty == WORD => (
                &[BitFieldUExtract, BitFieldSExtract].map(Kind::Core),
                &[ty; 3],
            ),
            10 if ty == WORD && self.rng.bool() => (&[Kind::Core(BitFieldInsert)], &[ty; 4]),
            10 if ty == WORD => (&[UDot, SDot, SUDot].map(Kind::Core), &[ty, ty]),
            11 if ty == WORD && self.rng.bool() => (&[BitCount, BitReverse].map(Kind::Core), &[ty]),
            11 if ty == WORD => (
                &[Glsl::FindILsb, Glsl::FindUMsb, Glsl::FindSMsb].map(Kind::Glsl),
                &[ty],
            ),
            13 if ty == WORD => {
                let ops = [
                    IAdd,
                    ISub,
                    IMul,
                    ShiftLeftLogical,
                    ShiftRightLogical,
                    ShiftRightArithmetic,
                    FAdd,
                    FSub,
                    FMul,
                ];
                let op = self.pick(&ops);
                let element = if matches!(op, FAdd | FSub | FMul) {
                    Ty::Float(16)
                } else {
                    Ty::Int(self.pick(&[8, 16, 16]))
                };
                (&[Kind::Packed(op, element)], &[ty, ty])
            }
            14 if let Some(Ty::Float(bits)) = self.ty(|ty| matches!(ty, Ty::Float(_))) => {
                match self.rng.bool() {
                    true if is_float_width && bits != ty.bits() => {
                        (&[Kind::RoundedConvert(FConvert)], &[Ty::Int(bits)])
                    }
                    false if is_float_width => (
                        &[ConvertSToF, ConvertUToF].map(Kind::RoundedConvert),
                        &[self.int()],
                    ),
                    _ => (
                        &[ConvertFToS, ConvertFToU].map(Kind::RoundedConvert),
                        &[Ty::Int(bits)],
                    ),
                }
            }
            12 if is_float_width => (&[FAdd, FSub, FMul].map(Kind::Rounded), &[ty, ty]),
            _ => (
                &[IAdd, IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor].map(Kind::Core),
                &[ty, ty],
            ),
        };
        (self.pick(kinds), types.to_vec())
    }

    fn float_operation(&mut self, ty: Ty) -> (Kind, Vec<Ty>) {
        use Glsl::*;
        let (kinds, types): (&[Kind], &[Ty]) = match self.rng.u32(..12) {
            0..3 => (&[Kind::Core(Op::FNegate), Kind::Glsl(FAbs)], &[ty]),
            3 => (
                &[Floor, Ceil, Trunc, RoundEven, Fract, FSign, Sqrt, NClamp].map(Kind::Glsl),
                &[ty],
            ),
            4 | 5 => (&[FMin, FMax, Step].map(Kind::Glsl), &[ty, ty]),
            6 => (&[Fma, Fma, FMix].map(Kind::Glsl), &[ty; 3]),
            7 if self.rng.bool() => (&[Kind::Glsl(Ldexp)], &[ty, WORD]),
            _ => (&[Op::FAdd, Op::FSub, Op::FMul].map(Kind::Core), &[ty, ty]),
        };
        (self.pick(kinds), types.to_vec())
    }

    fn lane_operation(&mut self, ty: Ty, is_uniform: bool) -> (Kind, Vec<Ty>) {
        use GroupOperation::*;
        use Op::*;
        match (self.rng.u32(..8), ty) {
            (0, _) => return (Kind::Core(GroupNonUniformBroadcastFirst), vec![ty]),
            (1, _) => return (Kind::Exchange(GroupNonUniformBroadcast), vec![ty, WORD]),
            (2 | 3, _) if !is_uniform => {
                let ops = [
                    GroupNonUniformShuffle,
                    GroupNonUniformShuffleXor,
                    GroupNonUniformShuffleUp,
                    GroupNonUniformShuffleDown,
                    GroupNonUniformQuadBroadcast,
                    GroupNonUniformQuadSwap,
                ];
                return (Kind::Exchange(self.pick(&ops)), vec![ty, WORD]);
            }
            (4, Ty::Bool) if !is_uniform => return (Kind::Core(GroupNonUniformElect), Vec::new()),
            (5, Ty::Bool) => {
                return (
                    Kind::Core(self.pick(&[GroupNonUniformAny, GroupNonUniformAll])),
                    vec![ty],
                );
            }
            (6, Ty::Bool) => return (Kind::Core(GroupNonUniformAllEqual), vec![self.any_type()]),
            (4, WORD) => return (Kind::Core(GroupNonUniformBallot), vec![Ty::Bool]),
            (5, WORD) if !is_uniform => {
                let operation = self.pick(&[Reduce, InclusiveScan, ExclusiveScan]);
                return (
                    Kind::Combine(GroupNonUniformBallotBitCount, operation, 0),
                    vec![Ty::Bool],
                );
            }
            _ => {}
        }
        let ops: &[Op] = match ty {
            Ty::Bool => &[
                GroupNonUniformLogicalAnd,
                GroupNonUniformLogicalOr,
                GroupNonUniformLogicalXor,
            ],
            Ty::Float(_) => &[
                GroupNonUniformFAdd,
                GroupNonUniformFMin,
                GroupNonUniformFMax,
            ],
            Ty::Int(_) => &[
                GroupNonUniformIAdd,
                GroupNonUniformIMul,
                GroupNonUniformUMin,
                GroupNonUniformUMax,
                GroupNonUniformSMin,
                GroupNonUniformSMax,
                GroupNonUniformBitwiseAnd,
                GroupNonUniformBitwiseOr,
                GroupNonUniformBitwiseXor,
            ],
        };
        let op = self.pick(ops);
        let operation = match self.pick(&[Reduce, ClusteredReduce, InclusiveScan, ExclusiveScan]) {
            _ if is_uniform => Reduce,
            // The first lane would get an infinity.
            ExclusiveScan if matches!(op, GroupNonUniformFMin | GroupNonUniformFMax) => {
                InclusiveScan
            }
            operation => operation,
        };
        (
            Kind::Combine(op, operation, self.pick(&[1, 2, 4, 8, 16, 32])),
            vec![ty],
        )
    }
}
