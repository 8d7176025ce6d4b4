//! What selection must know ahead of time: how each value is used, and which unit computes it.
//!
//! A uniform value belongs on the scalar unit if that unit has its op and its operands are there
//! too. Once a value is in a VGPR its users stay on the vector unit, which costs no
//! `v_readfirstlane`. Conversions to integers return to the scalar unit, because divisions, and so
//! address arithmetic, start with them.

use ir_core::{
    Block, Divergence, EntityVec, Function, Inst, Op, Space, Terminator, Traits, Type, Value,
};

use super::float::scalar_float_op;
use crate::isa::{self, Isa, Wave};

/// Where a value is computed. A boolean is `Vector` if its mask comes from vector comparisons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Scalar,
    Vector,
}

#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub(super) block: Block,
    pub(super) uses: u32,
    /// The uses by instructions that can absorb it. If that is all of them, it need not exist.
    pub(super) absorbing_uses: u32,
    /// A bit for each element that is read.
    pub(super) elements: u8,
    pub(super) unit: Unit,
}

pub(super) struct Survey<'a> {
    function: &'a Function,
    divergence: &'a Divergence,
    isa: Isa,
    values: EntityVec<Value, Usage>,
}

impl std::ops::Index<Value> for Survey<'_> {
    type Output = Usage;

    fn index(&self, value: Value) -> &Usage {
        &self.values[value]
    }
}

/// The ops that any number of users with this op can absorb.
fn absorbed_by(user: Op) -> Option<[Op; 2]> {
    match user {
        Op::IAdd => Some([Op::Shl, Op::IMul]),
        Op::FFma | Op::FMul | Op::FAdd | Op::FSub => Some([Op::FConvert; 2]),
        Op::SExt => Some([Op::Load; 2]),
        _ => None,
    }
}

impl<'a> Survey<'a> {
    pub(super) fn of(function: &'a Function, divergence: &'a Divergence, isa: Isa) -> Self {
        let unused = Usage {
            block: Block::NONE,
            uses: 0,
            absorbing_uses: 0,
            elements: 0,
            unit: Unit::Scalar,
        };
        let values = EntityVec::filled(unused, function.value_count());
        let mut survey = Self {
            function,
            divergence,
            isa,
            values,
        };
        survey.count_uses();
        // Any choice is correct, as operands are copied between files where they disagree. So one
        // more sweep is enough when a back edge brings a VGPR to a phi that was thought scalar.
        if survey.choose_units() {
            survey.choose_units();
        }
        survey
    }

    fn count_uses(&mut self) {
        let function = self.function;
        for block in function.blocks() {
            for &value in function.contents(block) {
                self.values[value].block = block;
                let inst = &function[value];
                let elements = inst.elements_read();
                let absorbed = absorbed_by(inst.op);
                for &arg in function.args(value) {
                    let usage = &mut self.values[arg];
                    usage.uses += 1;
                    usage.elements |= elements;
                    usage.absorbing_uses +=
                        u32::from(absorbed.is_some_and(|ops| ops.contains(&function[arg].op)));
                }
                if self.divergence.is_divergent(value) {
                    self.values[value].unit = Unit::Vector;
                }
            }
            if let Terminator::If { condition, .. } = function.terminator(block) {
                self.values[condition].uses += 1;
            }
        }
    }

    /// Returns whether a loop's phi has changed units.
    fn choose_units(&mut self) -> bool {
        let function = self.function;
        let mut changed = false;
        for block in function.blocks() {
            let values = match function.is_repeating_header(block) {
                true => function.body(block),
                false => function.contents(block),
            };
            for &value in values {
                if self.is_scalar(value) && !self.fits_scalar_unit(value) {
                    self.values[value].unit = Unit::Vector;
                }
            }
            if let Terminator::Continue(header) = function.terminator(block) {
                for (phi, input) in function.edge_values(block, header) {
                    if self.is_scalar(phi) && !self.is_scalar(input) {
                        self.values[phi].unit = Unit::Vector;
                        changed = true;
                    }
                }
            }
        }
        changed
    }

    pub(super) fn is_scalar(&self, value: Value) -> bool {
        self.values[value].unit == Unit::Scalar
    }

    fn fits_scalar_unit(&self, value: Value) -> bool {
        let (function, isa) = (self.function, self.isa);
        let inst = &function[value];
        let args = function.args(value);
        let from = args.first().map_or(inst.ty, |&arg| function.ty(arg));
        let has_op = match inst.op {
            Op::ReadFirst | Op::ReadLane | Op::Ballot | Op::Any | Op::BufferSize => return true,
            Op::FToS | Op::FToU | Op::LocalId => return true,
            // It drops the bits that differ between lanes.
            Op::UShr if self.divergence.is_divergent(args[0]) => return true,
            Op::UMulHigh | Op::SMulHigh => isa.has(isa::Op::s_mul_hi_u32),
            // The last step of a reduction over 64 lanes reads one lane.
            Op::Reduce => return isa.wave == Wave::W64,
            Op::Load => has_scalar_load(inst, isa) || is_argument(function, inst),
            Op::FNeg | Op::FAbs => true,
            Op::ULt | Op::ULe | Op::SLt | Op::SLe => from != Type::I64,
            Op::UDot4 | Op::SDot4 | Op::SUDot4 => false,
            Op::FAddPair
            | Op::FSubPair
            | Op::FMulPair
            | Op::FFmaPair
            | Op::FMinPair
            | Op::FMaxPair => false,
            Op::FEq | Op::FNe | Op::FLt | Op::FLe => {
                from != Type::I64 && isa.has(isa::Op::s_cmp_eq_f32)
            }
            op if op.is(Traits::FLOAT) || matches!(op, Op::SToF | Op::UToF) => {
                scalar_float_op(op, from, inst.ty).is_some_and(|op| isa.has(op))
            }
            Op::Phi | Op::Tuple | Op::Extract => true,
            Op::WorkgroupId | Op::WorkgroupCount => true,
            Op::Shuffle => return self.divergence.is_uniform(args[1]) || self.is_scalar(args[0]),
            Op::ShuffleXor | Op::ShuffleUp | Op::ShuffleDown | Op::QuadBroadcast => true,
            op => op.is(Traits::ALU),
        };
        has_op && args.iter().all(|&arg| self.is_scalar(arg))
    }
}

/// The scalar cache is not coherent with stores, and before gfx12 reads whole dwords only.
fn has_scalar_load(inst: &Inst, isa: Isa) -> bool {
    inst.access().is_some_and(|access| {
        let has_size = match inst.ty.is_narrow() {
            true => isa.has(isa::Op::s_load_u8),
            false => access.align >= 4,
        };
        access.is_read_only() && has_size && !matches!(access.space, Space::Shared | Space::Private)
    })
}

fn is_argument(function: &Function, inst: &Inst) -> bool {
    inst.access()
        .is_some_and(|access| access.space == Space::Push)
        && function.constant(inst.args[1]).is_some()
}
