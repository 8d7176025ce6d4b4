//! Ops across lanes. Idle lanes compute like the others, so they only need neutral values.

use iced_x86::Code::*;
use ir_core::{Imm, Op, Reduction, Type, Value, identity};
use machine_ir::Operand;

use super::Selector;
use super::operands::{anywhere, register};
use crate::x86::inst::SCALAR;
use crate::{LANE_IDS, LANES};

impl Selector<'_> {
    pub(super) fn lane_bits(&mut self, mask: Operand) -> Operand {
        self.plain(VEX_Vmovmskps_r32_ymm, SCALAR, &[register(mask)])
    }

    fn read_first(&mut self, vector: Operand) -> Operand {
        let Some(active) = self.active else {
            return self.permute(vector, [0; LANES]);
        };
        let bits = self.lane_bits(active);
        let first = self.plain(Tzcnt_r32_rm32, SCALAR, &[anywhere(bits)]);
        let first = self.broadcast(first);
        self.shuffle(vector, first)
    }

    /// Moves lanes up, and fills the lowest with `fill`.
    fn shift_lanes(&mut self, vector: Operand, distance: u32, fill: Operand) -> Operand {
        let moved = self.permute(vector, LANE_IDS.map(|lane| lane.saturating_sub(distance)));
        self.blend_lanes((1 << distance) - 1, fill, moved)
    }

    fn reduce_or_scan(
        &mut self,
        kind: Op,
        Reduction { op, cluster }: Reduction,
        x: Value,
    ) -> Option<Operand> {
        let (mut total, neutral) = (self.vector(x), self.splat(identity(op, Type::I32)? as u32));
        if let Some(active) = self.active {
            total = self.blend(active, total, neutral);
        }
        if kind == Op::ExclusiveScan {
            total = self.shift_lanes(total, 1, neutral);
        }
        for distance in (0..cluster.ilog2()).map(|step| 1 << step) {
            let other = match kind {
                Op::Reduce => self.permute(total, LANE_IDS.map(|lane| lane ^ distance)),
                _ => self.shift_lanes(total, distance, neutral),
            };
            total = self.combine(op, total, other)?;
        }
        Some(total)
    }

    pub(super) fn across_lanes(&mut self, value: Value) -> Option<Operand> {
        let inst = self.function[value];
        let [x, y, _] = inst.args;
        Some(match (inst.op, inst.imm) {
            (Op::Ballot, _) => {
                let lanes = self.lanes_where(self.active, x, true);
                self.lane_bits(lanes)
            }
            (Op::ReadFirst, _) => {
                let vector = self.vector(x);
                self.read_first(vector)
            }
            (Op::Shuffle | Op::ReadLane, _) => {
                let (vector, lanes) = (self.vector(x), self.vector(y));
                let shuffled = self.shuffle(vector, lanes);
                let idle_lanes_differ = inst.op == Op::ReadLane && !self.shapes[y].is_uniform();
                if idle_lanes_differ {
                    self.read_first(shuffled)
                } else {
                    shuffled
                }
            }
            (kind, Imm::Reduction(reduction)) => self.reduce_or_scan(kind, reduction, x)?,
            _ => return None,
        })
    }
}
