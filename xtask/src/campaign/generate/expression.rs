//! Random expressions.

use spirv::{BuiltIn, GlslStd450Op as Glsl, GroupOperation, Op};

use super::{Generator, Shape};
use crate::campaign::program::{Expr, Kind, Memory, PUSH_WORDS, Ty, WORD};

impl Generator {
    pub(super) fn constant(&mut self, ty: Ty) -> Expr {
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

    pub(super) fn leaf(&mut self, ty: Ty, is_uniform: bool) -> Expr {
        const UNIFORM: usize = 4;
        const BUILT_INS: [Kind; 10] = [
            Kind::BuiltIn(BuiltIn::WorkgroupId, Some(0)),
            Kind::BuiltIn(BuiltIn::NumWorkgroups, Some(0)),
            Kind::BuiltIn(BuiltIn::SubgroupId, None),
            Kind::BuiltIn(BuiltIn::NumSubgroups, None),
            Kind::BuiltIn(BuiltIn::SubgroupLocalInvocationId, None),
            Kind::BuiltIn(BuiltIn::LocalInvocationIndex, None),
            Kind::BuiltIn(BuiltIn::GlobalInvocationId, Some(0)),
            Kind::BuiltIn(BuiltIn::LocalInvocationId, Some(0)),
            Kind::BuiltIn(BuiltIn::LocalInvocationId, Some(1)),
            Kind::BuiltIn(BuiltIn::LocalInvocationId, Some(2)),
        ];
        let mut args = Vec::new();
        let word = match (self.rng.u32(..16), self.variable(ty, is_uniform)) {
            (0..9, Some(index)) => return Expr::new(ty, Kind::Variable(index), []),
            (0..2 | 9, _) => {
                args.push(Expr::constant(WORD, self.rng.u32(..PUSH_WORDS).into()));
                Kind::Load(Memory::Push, self.rng.u32(..4))
            }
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
            [Expr::new(WORD, word, args)],
        )
    }

    pub(super) fn expression(&mut self, ty: Ty, shape: Shape) -> Expr {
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
        let (kind, types) = match (self.rng.u32(..20), ty) {
            (16 | 17, Ty::Int(_)) => return self.chain(ty, shape),
            (16 | 17, Ty::Bool) => return self.range_test(shape),
            (18, Ty::Int(_)) if self.uses_memory && !shape.is_uniform => {
                return Expr::new(
                    ty,
                    Kind::Load(Memory::Stray, 0),
                    [self.stray_index(ty.into())],
                );
            }
            (5, WORD) if self.uses_images => {
                let op = self.pick(&[Op::ImageFetch, Op::ImageSampleExplicitLod, Op::ImageGather]);
                (Kind::Texel(op, self.rng.u32(..4)), vec![WORD; 3])
            }
            (19, _) if self.one_in(4) => (Kind::Component, vec![ty, ty, ty, ty, ty, WORD, WORD]),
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
                const UNIFORM: usize = 5;
                let memories = [
                    Input, Uniform, Part, Table, Private, Buffer, Alias, Device, Shared,
                ];
                let memory = match shape.is_uniform {
                    _ if ty == WORD && self.one_in(8) => Push,
                    true => self.pick(&memories[..UNIFORM]),
                    false => self.pick(&memories),
                };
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
        let mut expr = Expr::new(ty, kind, types.into_iter().map(operand).collect::<Vec<_>>());
        if self.one_in(4) {
            self.echo(&mut expr.args);
        }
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
                    FOrdGreaterThan,
                    FOrdLessThanEqual,
                    FUnordGreaterThan,
                    FUnordLessThanEqual,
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
                ULessThanEqual,
                SGreaterThanEqual,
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
            15 if self.rng.bool() => (&[Glsl::UClamp, Glsl::SClamp].map(Kind::Glsl), &[ty; 3]),
            10 if ty == WORD && self.one_in(4) => (
                &[UDotAccSat, SDotAccSat, SUDotAccSat].map(Kind::Core),
                &[ty; 3],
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
            4 | 5 => (&[FMin, FMax, NMin, NMax, Step].map(Kind::Glsl), &[ty, ty]),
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
                    GroupNonUniformRotateKHR,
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
            (7, Ty::Bool) if !is_uniform && self.rng.bool() => {
                return (Kind::Core(GroupNonUniformInverseBallot), vec![WORD]);
            }
            (6, WORD) if self.rng.bool() => {
                let op = self.pick(&[GroupNonUniformBallotFindLSB, GroupNonUniformBallotFindMSB]);
                return (Kind::Core(op), vec![Ty::Bool]);
            }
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
