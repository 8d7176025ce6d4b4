//! Subgroup operations. A ballot is one IR mask inside, and four words where the shader sees it.

use ir_core::{Builder, Op as Ir, Type, Value};
use spirv::{BuiltIn, GroupOperation, Op};

use super::Translator;
use super::arithmetic::{flushed, strictly};
use super::values::Components;
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::opcodes::is_subgroup_op;
use crate::types::{Class, Scalar};

/// The lanes that a reduction combines for each lane.
#[derive(Clone, Copy)]
enum Span {
    Cluster(u32),
    Inclusive,
    Exclusive,
}

impl Span {
    const ALL: Self = Self::Cluster(u32::MAX);
    const QUAD: Self = Self::Cluster(4);
}

fn reduction(op: Op) -> Option<(Class, Ir)> {
    Some(match op {
        Op::GroupNonUniformIAdd => (Class::Int, Ir::IAdd),
        Op::GroupNonUniformIMul => (Class::Int, Ir::IMul),
        Op::GroupNonUniformSMin => (Class::Int, Ir::SMin),
        Op::GroupNonUniformUMin => (Class::Int, Ir::UMin),
        Op::GroupNonUniformSMax => (Class::Int, Ir::SMax),
        Op::GroupNonUniformUMax => (Class::Int, Ir::UMax),
        Op::GroupNonUniformBitwiseAnd => (Class::Int, Ir::And),
        Op::GroupNonUniformBitwiseOr => (Class::Int, Ir::Or),
        Op::GroupNonUniformBitwiseXor => (Class::Int, Ir::Xor),
        Op::GroupNonUniformFAdd => (Class::Float, Ir::FAdd),
        Op::GroupNonUniformFMul => (Class::Float, Ir::FMul),
        Op::GroupNonUniformFMin => (Class::Float, Ir::FMin),
        Op::GroupNonUniformFMax => (Class::Float, Ir::FMax),
        Op::GroupNonUniformLogicalAnd => (Class::Bool, Ir::And),
        Op::GroupNonUniformLogicalOr => (Class::Bool, Ir::Or),
        Op::GroupNonUniformLogicalXor => (Class::Bool, Ir::Xor),
        _ => return None,
    })
}

/// Builds an op that takes a value from another lane. A boolean travels as a word.
fn exchange(b: &mut Builder, op: Ir, value: Value, lane: Option<Value>) -> Value {
    let is_bool = b.ty(value) == Type::BOOL;
    let word = if is_bool {
        b.zext(value, Type::I32)
    } else {
        value
    };
    let operands: Components = [word].into_iter().chain(lane).collect();
    let moved = b.op(op, b.ty(word), &operands);
    if is_bool { b.ine(moved, 0) } else { moved }
}

impl Translator<'_> {
    /// Translates `inst` if it is of this family.
    pub(super) fn subgroup(&mut self, inst: Instruction<'_>) -> Option<Result<()>> {
        let first = match inst.op {
            op if !is_subgroup_op(op) => return None,
            op if op <= Op::GroupNonUniformQuadSwap || op == Op::GroupNonUniformRotateKHR => 3,
            // The others have no scope operand.
            _ => 2,
        };
        let result = self.subgroup_result(inst, first);
        Some(result.and_then(|result| self.define_components(inst, &result)))
    }

    fn subgroup_result(&mut self, inst: Instruction<'_>, first: usize) -> Result<Components> {
        if first == 3 {
            let scope = self.constant(inst.id(2)?)?;
            ensure!(
                scope == spirv::Scope::Subgroup as u64,
                "the scope is not the subgroup"
            );
        }
        let operand = |index| inst.id(first + index);
        if let Some((class, op)) = reduction(inst.op) {
            let (span, (_, values)) = (self.span_of(inst)?, self.components(operand(1)?, class)?);
            return Ok(values
                .into_iter()
                .map(|value| {
                    let total = self.reduce(op, span, value);
                    match op {
                        Ir::FMin | Ir::FMax => flushed(&mut self.b, |_| total),
                        _ => total,
                    }
                })
                .collect());
        }
        let scalar = match inst.op {
            Op::GroupNonUniformElect => self.b.elect(),
            Op::GroupNonUniformAll | Op::SubgroupAllKHR => {
                self.vote(operand(0)?, Ir::And, Span::ALL)?
            }
            Op::GroupNonUniformAny | Op::SubgroupAnyKHR => {
                self.vote(operand(0)?, Ir::Or, Span::ALL)?
            }
            Op::GroupNonUniformQuadAllKHR => self.vote(operand(0)?, Ir::And, Span::QUAD)?,
            Op::GroupNonUniformQuadAnyKHR => self.vote(operand(0)?, Ir::Or, Span::QUAD)?,
            Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR => self.all_equal(operand(0)?)?,
            Op::GroupNonUniformBallot | Op::SubgroupBallotKHR => {
                let condition = self.scalar_of(operand(0)?, Scalar::BOOL)?;
                let mask = self.b.ballot(condition);
                return Ok(self.mask_words(mask).into());
            }
            op if (Op::GroupNonUniformInverseBallot..=Op::GroupNonUniformBallotFindMSB)
                .contains(&op) =>
            {
                self.read_ballot(inst, first)?
            }
            _ => {
                let (op, lane) = self.source_lane(inst, first + 1)?;
                let (_, run) = self.shaped(operand(0)?)?;
                return Ok(self.values[run]
                    .iter()
                    .map(|&value| exchange(&mut self.b, op, value, lane))
                    .collect());
            }
        };
        Ok(Components::from_slice(&[scalar]))
    }

    /// An instruction that tests, counts or finds the bits of a ballot.
    fn read_ballot(&mut self, inst: Instruction<'_>, first: usize) -> Result<Value> {
        let operand = |index| inst.id(first + index);
        Ok(match inst.op {
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                let lane = match inst.op {
                    Op::GroupNonUniformInverseBallot => self.b.lane_id(),
                    _ => self.word(operand(1)?)?,
                };
                let mask = self.mask(operand(0)?)?;
                let shifted = self.b.ushr(mask, lane);
                let low = self.b.resize(shifted, Type::I32, false);
                let bit = self.b.and(low, 1);
                self.b.ine(bit, 0)
            }
            Op::GroupNonUniformBallotBitCount => {
                let (span, mask) = (self.span_of(inst)?, self.mask(operand(1)?)?);
                let lanes = self.lanes_of(span);
                let counted = self.b.and(mask, lanes);
                let count = self.b.bit_count(counted);
                self.as_result_integer(inst, count)?
            }
            _ => {
                let (mask, lanes) = (self.mask(operand(0)?)?, self.lanes_of(Span::ALL));
                let mask = self.b.and(mask, lanes);
                let lowest = inst.op == Op::GroupNonUniformBallotFindLSB;
                let lane = if lowest {
                    self.b.find_lsb(mask)
                } else {
                    self.b.find_msb(mask)
                };
                self.as_result_integer(inst, lane)?
            }
        })
    }

    fn as_result_integer(&mut self, inst: Instruction<'_>, value: Value) -> Result<Value> {
        let ty = self.result_shape(inst, Class::Int)?.scalar.ir();
        Ok(self.b.resize(value, ty, true))
    }

    /// The op that reads another lane, and its second operand.
    fn source_lane(&mut self, inst: Instruction<'_>, word: usize) -> Result<(Ir, Option<Value>)> {
        if matches!(
            inst.op,
            Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR
        ) {
            return Ok((Ir::ReadFirst, None));
        }
        let mut lane = self.word(inst.id(word)?)?;
        let op = match inst.op {
            Op::GroupNonUniformBroadcast | Op::SubgroupReadInvocationKHR => Ir::ReadLane,
            Op::GroupNonUniformShuffleXor => Ir::ShuffleXor,
            Op::GroupNonUniformShuffleUp => Ir::ShuffleUp,
            Op::GroupNonUniformShuffleDown => Ir::ShuffleDown,
            Op::GroupNonUniformQuadBroadcast => Ir::QuadBroadcast,
            Op::GroupNonUniformQuadSwap => {
                // Horizontal, vertical and diagonal are 0, 1 and 2.
                lane = self.b.iadd(lane, 1);
                Ir::ShuffleXor
            }
            Op::GroupNonUniformRotateKHR => {
                let cluster = inst
                    .id(word + 1)
                    .map_or(Ok(u32::MAX), |id| self.cluster_size(id))?;
                let own = self.b.lane_id();
                let ahead = self.b.iadd(own, lane);
                lane = self
                    .b
                    .bit_select(cluster.min(self.options.subgroup_size) - 1, ahead, own);
                Ir::Shuffle
            }
            _ => Ir::Shuffle,
        };
        Ok((op, Some(lane)))
    }

    fn cluster_size(&mut self, id: Id) -> Result<u32> {
        let size = u32::try_from(self.constant(id)?)
            .ok()
            .filter(|size| size.is_power_of_two());
        size.ok_or_else(|| invalid!("the cluster size is not a power of two"))
    }

    fn span_of(&mut self, inst: Instruction<'_>) -> Result<Span> {
        Ok(match inst.enumerant(3, GroupOperation::from_u32)? {
            GroupOperation::Reduce => Span::ALL,
            GroupOperation::ClusteredReduce => Span::Cluster(self.cluster_size(inst.id(5)?)?),
            GroupOperation::InclusiveScan => Span::Inclusive,
            GroupOperation::ExclusiveScan => Span::Exclusive,
            operation => return Err(unsupported!("the group operation {operation:?}")),
        })
    }

    fn vote(&mut self, id: Id, op: Ir, span: Span) -> Result<Value> {
        let condition = self.scalar_of(id, Scalar::BOOL)?;
        Ok(self.reduce(op, span, condition))
    }

    fn reduce(&mut self, op: Ir, span: Span, value: Value) -> Value {
        match span {
            _ if self.b.ty(value) == Type::BOOL => self.reduce_bool(op, span, value),
            Span::Cluster(1) => value,
            Span::Cluster(size) => self.b.reduce(op, size, value),
            Span::Inclusive => self.b.inclusive_scan(op, value),
            Span::Exclusive => self.b.exclusive_scan(op, value),
        }
    }

    fn reduce_bool(&mut self, op: Ir, span: Span, value: Value) -> Value {
        let is_whole = matches!(span, Span::Cluster(size) if size >= self.options.subgroup_size);
        match op {
            Ir::And => {
                let fails = self.b.not(value);
                let any_fails = self.reduce_bool(Ir::Or, span, fails);
                return self.b.not(any_fails);
            }
            Ir::Or if is_whole => return self.b.any(value),
            _ => {}
        }
        let (ballot, lanes) = (self.b.ballot(value), self.lanes_of(span));
        let mut found = self.b.and(ballot, lanes);
        if op == Ir::Xor {
            let count = self.b.bit_count(found);
            found = self.b.and(count, 1);
        }
        self.b.ine(found, 0)
    }

    fn all_equal(&mut self, id: Id) -> Result<Value> {
        let (shape, run) = self.shaped(id)?;
        let b = strictly(&mut self.b);
        let mut differs = b.bool(false);
        for &value in &self.values[run] {
            let first = exchange(b, Ir::ReadFirst, value, None);
            let here = match shape.scalar.class {
                Class::Bool => b.xor(value, first),
                Class::Int => b.ine(value, first),
                Class::Float => b.fne(value, first),
            };
            differs = b.or(differs, here);
        }
        let any_differs = b.any(differs);
        Ok(b.not(any_differs))
    }

    /// The mask of the lanes in `span`, whether or not they are active.
    fn lanes_of(&mut self, span: Span) -> Value {
        let size = match span {
            Span::Inclusive => return self.lane_mask(BuiltIn::SubgroupLeMask),
            Span::Exclusive => return self.lane_mask(BuiltIn::SubgroupLtMask),
            Span::Cluster(size) => size.min(self.options.subgroup_size),
        };
        let b = &mut self.b;
        let first_cluster = b.constant(b.env().mask_type(), u64::MAX >> (64 - size));
        if size == self.options.subgroup_size {
            return first_cluster;
        }
        let lane = b.lane_id();
        let start = b.and(lane, !(size - 1));
        b.shl(first_cluster, start)
    }

    /// One of the five built-in masks that compare lane numbers.
    pub(super) fn lane_mask(&mut self, builtin: BuiltIn) -> Value {
        let all = self.lanes_of(Span::ALL);
        let b = &mut self.b;
        let pattern = match builtin {
            BuiltIn::SubgroupEqMask => 1,
            BuiltIn::SubgroupGeMask | BuiltIn::SubgroupLtMask => !0,
            _ => !1,
        };
        let (pattern, lane) = (b.constant(b.env().mask_type(), pattern), b.lane_id());
        let upward = b.shl(pattern, lane);
        match builtin {
            BuiltIn::SubgroupEqMask => upward,
            BuiltIn::SubgroupLtMask | BuiltIn::SubgroupLeMask => b.not(upward),
            _ => b.and(upward, all),
        }
    }

    pub(super) fn mask_words(&mut self, mask: Value) -> [Value; 4] {
        let zero = self.b.u32(0);
        let [low, high] = if self.b.ty(mask) == Type::I64 {
            self.b.halves(mask)
        } else {
            [mask, zero]
        };
        [low, high, zero, zero]
    }

    fn mask(&mut self, id: Id) -> Result<Value> {
        let words = self.components_of(id, Scalar::I32.times(4))?;
        let is_wide = self.b.env().mask_type() == Type::I64;
        Ok(if is_wide {
            self.b.pack(words[0], words[1])
        } else {
            words[0]
        })
    }
}
