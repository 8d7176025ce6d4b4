//! Expressions, apart from arithmetic on floats.

use spirv::{BuiltIn, Decoration, GlslStd450Op as Glsl, GroupOperation, Op, Scope, Word};

use super::Emitter;
use super::float::Extent;
use super::memory::Global;
use super::module::Id;
use crate::campaign::program::{Cell, Expr, Kind, Ty, WORD};

/// What an expression computed.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub id: Id,
    pub ty: Ty,
    /// Only floats have one.
    pub extent: Extent,
}

impl Emitter<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> Value {
        let ty = expr.ty;
        let plain = |id| Value {
            id,
            ty,
            extent: Extent::of_variables(ty),
        };
        if let Kind::Load(memory, offset) = expr.kind {
            let index = expr.args[0].clone();
            let pointer = self.cell(
                &Cell {
                    memory,
                    index,
                    offset,
                },
                ty.into(),
                None,
            );
            return plain(self.module.load(ty.into(), pointer));
        }
        let args: Vec<Value> = expr.args.iter().map(|arg| self.expression(arg)).collect();
        let ids: Vec<Id> = args.iter().map(|arg| arg.id).collect();
        let is_float = matches!(ty, Ty::Float(_));
        // What only moves values has the widest extent among them.
        let moved = |id| Value {
            id,
            ty,
            extent: Extent::covering(args.iter().filter(|arg| arg.ty == ty)),
        };
        match expr.kind {
            Kind::Constant(bits) if is_float => self.float_constant(ty, bits),
            Kind::Constant(bits) => plain(self.module.constant(ty, bits)),
            Kind::Variable(index) => {
                let variable = self.global(Global::Variable(index));
                plain(self.module.op(Op::Load, ty, &[variable]))
            }
            Kind::Counter(depth) => plain(match self.counters.iter().nth_back(depth) {
                Some(&counter) => self.module.op(Op::Load, ty, &[counter]),
                None => self.module.word(3),
            }),
            Kind::BuiltIn(built_in, component) => plain(self.built_in(built_in, component)),
            Kind::Texel(op, component) => {
                plain(self.texel(op, component, [ids[0], ids[1], ids[2]]))
            }
            Kind::Component => moved(self.component(ty, &ids)),
            Kind::Convert { signed } => self.convert(args[0], ty, signed),
            Kind::Exchange(op) => moved(self.exchange(op, ty, ids[0], ids[1])),
            Kind::Core(op @ (Op::Select | Op::GroupNonUniformBroadcastFirst)) => {
                moved(self.core(op, ty, &ids))
            }
            Kind::Rounded(op) => plain(self.rounded(op, ty, [ids[0], ids[1]])),
            Kind::Packed(op, element) => plain(self.packed(op, element, [ids[0], ids[1]])),
            Kind::RoundedConvert(op) => plain(self.rounded_convert(op, args[0], ty)),
            Kind::CompareBits(op, modifiers) => {
                plain(self.compare_bits(op, modifiers, [args[0], args[1]]))
            }
            kind if is_float => self.float_operation(kind, ty, args),
            Kind::Core(op) => plain(self.core(op, ty, &ids)),
            Kind::Glsl(op @ (Glsl::UClamp | Glsl::SClamp)) => {
                let max = if op == Glsl::UClamp {
                    Glsl::UMax
                } else {
                    Glsl::SMax
                };
                let high = self.module.glsl(max, ty, &ids[1..]);
                plain(self.module.glsl(op, ty, &[ids[0], ids[1], high]))
            }
            Kind::Glsl(op) => plain(self.module.glsl(op, ty, &ids)),
            Kind::Combine(op, operation, cluster) => {
                plain(self.combine(op, operation, cluster, ty, ids[0]))
            }
            Kind::Load(..) => unreachable!("a load evaluates its own operand"),
        }
    }

    fn core(&mut self, op: Op, ty: Ty, args: &[Id]) -> Id {
        use Op::*;
        let mut args = args.to_vec();
        let module = &mut self.module;
        match op {
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                args[1] = module.with_constant(BitwiseAnd, WORD, args[1], (ty.bits() - 1).into());
            }
            UDiv | SDiv | UMod | SRem | SMod => {
                // Neither 0 nor -1.
                let (next, one) = (
                    module.with_constant(IAdd, ty, args[1], 1),
                    module.constant(ty, 1),
                );
                let operands = [
                    module.op(UGreaterThan, Ty::Bool, &[next, one]),
                    args[1],
                    module.constant(ty, 7),
                ];
                args[1] = module.op(Select, ty, &operands);
            }
            BitFieldUExtract | BitFieldSExtract | BitFieldInsert => {
                let (width, last) = (module.word(32), args.len() - 1);
                args[last - 1] = module.with_constant(BitwiseAnd, WORD, args[last - 1], 31);
                let counts = [
                    module.with_constant(BitwiseAnd, WORD, args[last], 63),
                    module.op(ISub, WORD, &[width, args[last - 1]]),
                ];
                args[last] = module.glsl(Glsl::UMin, WORD, &counts);
            }
            UDot | SDot | SUDot | UDotAccSat | SDotAccSat | SUDotAccSat => {
                args.push(spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as Word)
            }
            UMulExtended | SMulExtended | IAddCarry | ISubBorrow => {
                let member = module.ty(ty);
                let pair = module.declare(TypeStruct, None, &[member, member]);
                let pair = module.typed(op, pair, &args);
                return module.op(CompositeExtract, ty, &[pair, 1]);
            }
            GroupNonUniformBallot => {
                let ballot = self.ballot(args[0]);
                let [low, high] =
                    [0, 1].map(|word| self.module.op(CompositeExtract, ty, &[ballot, word]));
                return self.multiply_add(high, 3, low);
            }
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                // An empty ballot has no bit to find.
                let (ballot, none) = (self.ballot(args[0]), self.module.word(u32::MAX));
                let any = self.in_subgroup(GroupNonUniformAny, Ty::Bool, &args);
                let found = self.in_subgroup(op, ty, &[ballot]);
                return self.module.op(Select, ty, &[any, found, none]);
            }
            GroupNonUniformInverseBallot => {
                let word = self.in_subgroup(GroupNonUniformBroadcastFirst, WORD, &args);
                let (vector, other) = (
                    self.module.vector(WORD, 4),
                    self.module.op(Not, WORD, &[word]),
                );
                let mask =
                    self.module
                        .typed(CompositeConstruct, vector, &[word, other, word, word]);
                return self.in_subgroup(op, ty, &[mask]);
            }
            GroupNonUniformBroadcastFirst
            | GroupNonUniformElect
            | GroupNonUniformAny
            | GroupNonUniformAll
            | GroupNonUniformAllEqual => return self.in_subgroup(op, ty, &args),
            _ => {}
        }
        module.op(op, ty, &args)
    }

    fn component(&mut self, ty: Ty, args: &[Id]) -> Id {
        let module = &mut self.module;
        let [put, take] =
            [args[5], args[6]].map(|at| module.with_constant(Op::BitwiseAnd, WORD, at, 3));
        let vector_type = module.vector(ty, 4);
        let vector = module.typed(Op::CompositeConstruct, vector_type, &args[..4]);
        let vector = module.typed(
            Op::VectorInsertDynamic,
            vector_type,
            &[vector, args[4], put],
        );
        module.op(Op::VectorExtractDynamic, ty, &[vector, take])
    }

    fn packed(&mut self, op: Op, element: Ty, mut words: [Id; 2]) -> Id {
        // A word with 1 in each element.
        let ones = u64::from(u32::MAX / ((1 << element.bits()) - 1));
        let is_float = matches!(element, Ty::Float(_));
        if is_float {
            words = words.map(|word| self.moderate_bits(word, WORD, element, ones));
        } else if !matches!(op, Op::IAdd | Op::ISub | Op::IMul) {
            words[1] = self.module.with_constant(
                Op::BitwiseAnd,
                WORD,
                words[1],
                ones * u64::from(element.bits() - 1),
            );
        }
        let vector = self.module.vector(element, 32 / element.bits());
        let vectors = words.map(|word| self.module.typed(Op::Bitcast, vector, &[word]));
        let result = self.module.typed(op, vector, &vectors);
        let word = self.module.op(Op::Bitcast, WORD, &[result]);
        if !is_float {
            return word;
        }
        self.module.decorate(result, Decoration::NoContraction, &[]);
        // The signs are dropped, since Vulkan does not keep that of a zero.
        self.module
            .with_constant(Op::BitwiseAnd, WORD, word, ones * 0x7fff)
    }

    fn convert(&mut self, value: Value, to: Ty, signed: bool) -> Value {
        let from = value.ty;
        let id = match (from, to) {
            _ if from == to => return value,
            (Ty::Bool, _) => {
                let [one, zero] = [2, 0].map(|bits| {
                    self.expression(&Expr::constant(
                        to,
                        bits >> u32::from(!matches!(to, Ty::Float(_))),
                    ))
                    .id
                });
                self.module.op(Op::Select, to, &[value.id, one, zero])
            }
            (_, Ty::Bool) => {
                let zero = self.module.constant(from, 0);
                let less = if matches!(from, Ty::Int(_)) {
                    Op::SLessThan
                } else {
                    Op::FOrdLessThan
                };
                let (op, value) = match from {
                    Ty::Int(_) if !signed => (
                        Op::INotEqual,
                        self.module.with_constant(Op::BitwiseAnd, from, value.id, 1),
                    ),
                    _ => (less, value.id),
                };
                self.module.op(op, to, &[value, zero])
            }
            (Ty::Int(_), Ty::Int(_)) => self.module.op(
                if signed { Op::SConvert } else { Op::UConvert },
                to,
                &[value.id],
            ),
            _ => return self.convert_float(value, to, signed),
        };
        Value {
            id,
            ty: to,
            extent: Extent::of_variables(to),
        }
    }

    fn in_subgroup(&mut self, op: Op, ty: Ty, operands: &[Word]) -> Id {
        let scope = self.module.word(Scope::Subgroup as Word);
        self.module.op(op, ty, &[&[scope], operands].concat())
    }

    fn ballot(&mut self, condition: Id) -> Id {
        let (ty, scope) = (
            self.module.vector(WORD, 4),
            self.module.word(Scope::Subgroup as Word),
        );
        self.module
            .typed(Op::GroupNonUniformBallot, ty, &[scope, condition])
    }

    pub(super) fn combine(
        &mut self,
        op: Op,
        operation: GroupOperation,
        cluster: u32,
        ty: Ty,
        value: Id,
    ) -> Id {
        let value = if op == Op::GroupNonUniformBallotBitCount {
            self.ballot(value)
        } else {
            value
        };
        let mut operands = vec![operation as Word, value];
        if operation == GroupOperation::ClusteredReduce {
            operands.push(self.module.word(cluster.min(self.subgroup_size)));
        }
        self.in_subgroup(op, ty, &operands)
    }

    /// A lane whose source is inactive or missing keeps its own value.
    fn exchange(&mut self, op: Op, ty: Ty, value: Id, selector: Id) -> Id {
        use Op::*;
        let lane = self.built_in(BuiltIn::SubgroupLocalInvocationId, None);
        let lanes = u64::from(self.subgroup_size);
        let is_uniform = matches!(
            op,
            GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast | GroupNonUniformRotateKHR
        );
        let selector = if is_uniform {
            self.in_subgroup(GroupNonUniformBroadcastFirst, WORD, &[selector])
        } else {
            selector
        };
        let module = &mut self.module;
        let selector = match op {
            // The direction must be a constant, so it goes by the type.
            GroupNonUniformQuadSwap => module.word(ty.bits() / 16 % 3),
            GroupNonUniformQuadBroadcast => module.with_constant(BitwiseAnd, WORD, selector, 3),
            _ => module.with_constant(BitwiseAnd, WORD, selector, lanes - 1),
        };
        let source = match op {
            GroupNonUniformShuffleXor => module.op(BitwiseXor, WORD, &[lane, selector]),
            GroupNonUniformShuffleUp => module.op(ISub, WORD, &[lane, selector]),
            GroupNonUniformShuffleDown => module.op(IAdd, WORD, &[lane, selector]),
            GroupNonUniformRotateKHR => {
                let ahead = module.op(IAdd, WORD, &[lane, selector]);
                module.with_constant(BitwiseAnd, WORD, ahead, lanes - 1)
            }
            GroupNonUniformQuadSwap => {
                module.with_constant(BitwiseXor, WORD, lane, (ty.bits() / 16 % 3 + 1).into())
            }
            GroupNonUniformQuadBroadcast => {
                let quad = module.with_constant(BitwiseAnd, WORD, lane, !3);
                module.op(BitwiseOr, WORD, &[quad, selector])
            }
            _ => selector,
        };
        let (size, always) = (
            module.word(self.subgroup_size),
            module.constant(Ty::Bool, 1),
        );
        let exists = module.op(ULessThan, Ty::Bool, &[source, size]);
        let source = module.with_constant(BitwiseAnd, WORD, source, lanes - 1);
        let active = self.ballot(always);
        let is_active =
            self.in_subgroup(GroupNonUniformBallotBitExtract, Ty::Bool, &[active, source]);
        let is_defined = self.module.op(LogicalAnd, Ty::Bool, &[exists, is_active]);
        let read = self.in_subgroup(op, ty, &[value, selector]);
        self.module.op(Select, ty, &[is_defined, read, value])
    }
}
