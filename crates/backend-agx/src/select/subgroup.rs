//! Ballots, shuffles, reductions and scans.
//!
//! A shuffle is not a free choice of lane. Each quad first picks one of its own lanes by the union
//! of the two low index bits of all four, active or not; then each lane picks a quad. So the low
//! bits must agree across the group, and where lanes may be inactive the index goes through a
//! register that those lanes hold at zero.

use ir_core::{Imm, Inst, Op, Reduction, Type, Value, identity};

use super::condition::Condition;
use super::float::number;
use super::{Derived, Selector, part_count, part_size};
use crate::error::Unsupported;
use crate::isa::{
    IntCondition, LANES, Modifier, Opcode, Operation, ReduceOp, ShuffleOp, Size, SpecialRegister,
};
use crate::machine::{self, Source};

const QUAD: u32 = 4;

fn shuffle(op: ShuffleOp) -> Operation {
    Opcode::Shuffle
        .with(Modifier::WholeGroup, true)
        .with(Modifier::ShuffleOp, op)
}

fn reduce_op(op: Op) -> Option<ReduceOp> {
    Some(match op {
        Op::And => ReduceOp::And,
        Op::Or => ReduceOp::Or,
        Op::Xor => ReduceOp::Xor,
        Op::IAdd => ReduceOp::Add,
        Op::FAdd => ReduceOp::FloatAdd,
        Op::FMul => ReduceOp::FloatMul,
        Op::SMin => ReduceOp::SignedMin,
        Op::SMax => ReduceOp::SignedMax,
        Op::UMin => ReduceOp::UnsignedMin,
        Op::UMax => ReduceOp::UnsignedMax,
        _ => return None,
    })
}

/// The lanes that a shuffle reads.
#[derive(Clone, Copy)]
enum Pattern {
    /// One instruction does it, since the index has the same low bits in every lane.
    Direct(Operation, Source),
    /// Any lane: the index, the IR value that it is if it is one, and its two low bits.
    Any(Source, Option<Value>, Source),
}

impl Selector<'_> {
    pub(super) fn is_uniform(&self, value: Value) -> bool {
        self.divergence
            .as_ref()
            .is_some_and(|divergence| divergence.is_uniform(value))
    }

    pub(super) fn select_subgroup(&mut self, value: Value, inst: &Inst) -> Result<(), Unsupported> {
        let x = inst.args[0];
        match (inst.op, inst.imm) {
            (_, Imm::Reduction(reduction)) => {
                let reduced = self.select_reduction(inst, reduction)?;
                self.parts.push(reduced);
            }
            (Op::Ballot, _) => {
                let votes = self.select_ballot(x);
                self.parts.push(votes);
            }
            (Op::Elect, _) => {
                // The second part lets a condition test the rank itself.
                let rank = self.special(SpecialRegister::ActiveIndex, Size::Half);
                let elected = self.truth(
                    Condition::int(IntCondition::Equal, rank, Source::immediate(0)),
                    Size::Half,
                );
                self.parts.extend([elected, rank]);
            }
            _ => {
                let pattern = self.pattern(inst)?;
                for index in 0..part_count(self.ir.ty(value)) {
                    let moved = self.permute(self.part(x, index), pattern);
                    self.parts.push(moved);
                }
            }
        }
        Ok(())
    }

    fn select_ballot(&mut self, value: Value) -> Source {
        if self.ir.constant(value) == Some(1) {
            return self.emit(Opcode::ActiveLanes, Size::Word, []);
        }
        match self.condition(value) {
            // The references disagree on where a float ballot keeps its sources' high bits.
            condition if condition.is_float => self.ballot(Condition::nonzero(self.part(value, 0))),
            condition => self.ballot(condition),
        }
    }

    fn ballot(&mut self, condition: Condition) -> Source {
        let ballot = Opcode::IntBallot
            .with(Modifier::WholeGroup, true)
            .with(Modifier::IntCondition, condition.code);
        self.emit(
            ballot,
            Size::Word,
            condition.sources.map(Source::without_uniform),
        )
    }

    fn pattern(&mut self, inst: &Inst) -> Result<Pattern, Unsupported> {
        let by_index = shuffle(ShuffleOp::Index);
        let (operation, combine) = match inst.op {
            Op::ReadFirst => return Ok(Pattern::Direct(by_index, self.first_active_lane())),
            Op::ReadLane | Op::Shuffle => (by_index, None),
            Op::ShuffleXor => (shuffle(ShuffleOp::Xor), Some(Opcode::Xor)),
            Op::ShuffleUp => (shuffle(ShuffleOp::Up), Some(Opcode::Isub)),
            Op::ShuffleDown => (shuffle(ShuffleOp::Down), Some(Opcode::Iadd)),
            Op::QuadBroadcast => (
                by_index.with(Modifier::WholeGroup, false),
                Some(Opcode::Bfeil),
            ),
            op => return Err(Unsupported::Op(op.name())),
        };
        let operand = inst.args[1];
        let index = self.part(operand, 0).view(0, Size::Half).or_immediate();
        if inst.op == Op::ReadLane
            || self.is_uniform(operand)
            || self.ir.facts(operand).trailing_zeros() >= 2
        {
            return Ok(Pattern::Direct(operation, index));
        }
        let Some(combine) = combine else {
            return Ok(Pattern::Any(
                index,
                Some(operand),
                self.masked(operand, QUAD - 1),
            ));
        };
        let lane = self.special(SpecialRegister::Lane, Size::Half);
        let index = match combine {
            Opcode::Bfeil => self.with_low_bits(lane, index),
            _ => self.emit(combine, Size::Half, [lane, index]),
        };
        Ok(Pattern::Any(
            index,
            None,
            self.emit(
                Opcode::And,
                Size::Half,
                [index, Source::immediate(QUAD - 1)],
            ),
        ))
    }

    fn first_active_lane(&mut self) -> Source {
        if self.scope.converged {
            return Source::immediate(0);
        }
        let rank = self.special(SpecialRegister::ActiveIndex, Size::Half);
        let first = self.ballot(Condition::int(
            IntCondition::Equal,
            rank,
            Source::immediate(0),
        ));
        self.emit(Opcode::FindMsb, Size::Half, [first])
    }

    fn with_low_bits(&mut self, index: Source, low_bits: Source) -> Source {
        let replace = Opcode::Bfeil.with(Modifier::FieldWidth, QUAD.ilog2());
        self.emit(replace, Size::Half, [index, low_bits, Source::immediate(0)])
    }

    fn permute(&mut self, data: Source, pattern: Pattern) -> Source {
        let (index, value, low_bits) = match pattern {
            Pattern::Direct(shuffle, index)
                if self.scope.converged || index.constant().is_some() =>
            {
                return self.emit(shuffle, data.size, [data, index]);
            }
            Pattern::Direct(shuffle, index) => {
                return self.emit(
                    machine::Op::MaskedShuffle {
                        shuffle,
                        low_bits: None,
                    },
                    data.size,
                    [data, index],
                );
            }
            Pattern::Any(index, value, low_bits) => (index, value, low_bits),
        };
        let shuffle = shuffle(ShuffleOp::Index);
        let mut result = data;
        for member in 0..QUAD {
            let bits = Source::immediate(member);
            let moved = match value.filter(|_| self.scope.converged) {
                Some(value) => {
                    let index = self.derive(value, Derived::LowBits(member), |s| {
                        s.with_low_bits(index, bits)
                    });
                    self.emit(shuffle, data.size, [data, index])
                }
                None => self.emit(
                    machine::Op::MaskedShuffle {
                        shuffle,
                        low_bits: Some(member as u8),
                    },
                    data.size,
                    [data, index],
                ),
            };
            result = match member {
                0 => moved,
                _ => self.choose(
                    Condition::int(IntCondition::Equal, low_bits, bits),
                    moved,
                    result,
                ),
            };
        }
        result
    }

    /// The hardware reduces quads and whole groups. Other clusters take turns, the rest of the
    /// lanes giving the identity.
    fn select_reduction(
        &mut self,
        inst: &Inst,
        Reduction { op, cluster }: Reduction,
    ) -> Result<Source, Unsupported> {
        if inst.ty == Type::I64 {
            return Err(Unsupported::F64);
        }
        let (x, size, cluster) = (
            self.part(inst.args[0], 0),
            part_size(inst.ty),
            u32::from(cluster),
        );
        let (opcode, width) = if cluster <= QUAD {
            (Opcode::QuadReduce, QUAD)
        } else {
            (Opcode::SimdReduce, LANES as u32)
        };
        let reduce = opcode
            .with(
                Modifier::ReduceOp,
                reduce_op(op).ok_or(Unsupported::Op(inst.op.name()))?,
            )
            .with(Modifier::Prefix, inst.op == Op::ExclusiveScan);
        if cluster == width {
            let reduced = self.emit(reduce, size, [x]);
            // Which zero the hardware gives the first lane is not established. SPIR-V wants +0.
            return Ok(match (inst.op, op) {
                (Op::ExclusiveScan, Op::FAdd) => {
                    self.emit(Opcode::Fadd, size, [reduced, number(0.0)])
                }
                _ => reduced,
            });
        }
        let neutral = Source::literal(identity(op, inst.ty).unwrap_or(0) as u32, size);
        let lane = self.special(SpecialRegister::Lane, Size::Half);
        let first_lane = self.emit(
            Opcode::And,
            Size::Half,
            [lane, Source::immediate(width - cluster)],
        );
        let mut result = x;
        for start in (0..width).step_by(cluster as usize) {
            let inside = Condition::int(IntCondition::Equal, first_lane, Source::immediate(start));
            let own = self.choose(inside, x, neutral);
            let total = self.emit(reduce, size, [own]);
            result = if start == 0 {
                total
            } else {
                self.choose(inside, total, result)
            };
        }
        Ok(result)
    }
}
