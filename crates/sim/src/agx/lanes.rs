//! Instructions that move values between lanes.

use backend_agx::isa::{LANES, Modifier, Opcode, ReduceOp, ShuffleOp, Size};

use super::registers::lanes_in;
use super::simd_group::Step;
use super::{Fault, float};

const QUAD: usize = 4;

impl Step<'_, '_> {
    pub(super) fn ballot(&mut self) {
        let votes = self.condition() & self.group.active;
        match self.get(Modifier::WholeGroup) {
            1 => self.write(&[votes; LANES]),
            _ => self.write_each(|lane| votes >> (lane / QUAD * QUAD) & 15),
        }
    }

    /// Each quad first permutes its own values, by the union of the low index bits of all its
    /// lanes, active or not. Each lane then picks a quad to read from.
    pub(super) fn shuffle(&mut self) -> Result<(), Fault> {
        let op = ShuffleOp::from_bits(self.get(Modifier::ShuffleOp));
        let op = op
            .filter(|_| self.get(Modifier::Rotate) == 0)
            .ok_or(Fault::Unestablished)?;
        let source_lane = |lane: usize, index: usize| match op {
            ShuffleOp::Index => index,
            ShuffleOp::Xor => lane ^ index,
            ShuffleOp::Up => lane.wrapping_sub(index),
            ShuffleOp::Down => lane + index,
        };
        let (values, indices) = (self.source(0), self.source(1).map(|index| index & 0xffff));
        let mut quad_indices = [0; LANES / QUAD];
        for lane in lanes_in(self.group.launched) {
            quad_indices[lane / QUAD] |= indices[lane] as usize % QUAD;
        }
        let whole_group = self.get(Modifier::WholeGroup) == 1;
        self.write_each(|lane| {
            let index = indices[lane] as usize;
            let quad = match whole_group {
                true => Some(source_lane(lane, index) / QUAD).filter(|&quad| quad < LANES / QUAD),
                false => (source_lane(lane % QUAD, index) < QUAD).then_some(lane / QUAD),
            };
            let permuted = |quad: usize| quad * QUAD + source_lane(lane, quad_indices[quad]) % QUAD;
            values[quad.map_or(lane, permuted)]
        });
        Ok(())
    }

    /// Reductions and exclusive scans over the active lanes, in lane order.
    pub(super) fn reduce(&mut self) -> Result<(), Fault> {
        let op = ReduceOp::from_bits(self.get(Modifier::ReduceOp)).ok_or(Fault::Unestablished)?;
        let size = self.instruction.dest.size;
        if size != self.instruction.sources[0].size {
            return Err(Fault::Unestablished);
        }
        let sign = 1 << (size.bits() - 1);
        let identity = match op {
            ReduceOp::Or | ReduceOp::Xor | ReduceOp::Add | ReduceOp::UnsignedMax => 0,
            ReduceOp::And | ReduceOp::UnsignedMin => u32::MAX,
            ReduceOp::SignedMin => sign - 1,
            ReduceOp::SignedMax | ReduceOp::FloatAdd => sign,
            ReduceOp::FloatMul => float::encode(size, 1.0),
            ReduceOp::FloatMin => float::encode(size, f64::INFINITY),
            ReduceOp::FloatMax => float::encode(size, f64::NEG_INFINITY),
        };
        let width = if self.instruction.opcode() == Opcode::QuadReduce {
            QUAD
        } else {
            LANES
        };
        let values = self.source(0);
        let (mut totals, mut prefixes) = ([identity; LANES], [identity; LANES]);
        for lane in lanes_in(self.group.active) {
            prefixes[lane] = totals[lane / width];
            totals[lane / width] = combine(op, size, prefixes[lane], values[lane]);
        }
        match self.get(Modifier::Prefix) {
            1 => self.write(&prefixes),
            _ => self.write_each(|lane| totals[lane / width]),
        }
        Ok(())
    }
}

fn combine(op: ReduceOp, size: Size, a: u32, b: u32) -> u32 {
    let signed = |bits: &u32| (bits << (32 - size.bits())) as i32;
    let (x, y) = (
        f64::from(float::decode(size, a)),
        f64::from(float::decode(size, b)),
    );
    match op {
        ReduceOp::And => a & b,
        ReduceOp::Or => a | b,
        ReduceOp::Xor => a ^ b,
        ReduceOp::Add => a.wrapping_add(b),
        ReduceOp::UnsignedMin => a.min(b),
        ReduceOp::UnsignedMax => a.max(b),
        ReduceOp::SignedMin => std::cmp::min_by_key(a, b, signed),
        ReduceOp::SignedMax => std::cmp::max_by_key(a, b, signed),
        ReduceOp::FloatAdd => float::encode(size, x + y),
        ReduceOp::FloatMul => float::encode(size, x * y),
        ReduceOp::FloatMin => float::encode(size, x.min(y)),
        ReduceOp::FloatMax => float::encode(size, x.max(y)),
    }
}
