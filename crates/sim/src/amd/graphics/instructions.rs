//! The instructions that only graphics stages have: interpolation and exports.

use backend_aco::isa::{Counter, Export, Format, Op, Operand, Span};

use crate::amd::bits::{bit, ones};
use crate::amd::coherence::Progress;
use crate::amd::counters::{Event, Queue};
use crate::amd::error::Fault;
use crate::amd::memory::{LDS_LATENCY, event};
use crate::amd::program::Step;
use crate::amd::registers::Registers;
use crate::amd::wave::{Vgpr, Wave};

/// What M0 must hold for interpolation. The simulator gives every wave one primitive, and puts its
/// parameters at this offset in LDS.
pub(super) const PRIMITIVE_MASK: u32 = 0x0480;

/// A channel of a parameter: its value at the first vertex, and how much more at the other two.
pub(in crate::amd) type Differences = [u32; 3];

/// An export, as the fixed stages receive it.
#[derive(Clone)]
pub(in crate::amd) struct Exported {
    pub export: Export,
    pub lanes: u64,
    pub values: [Option<Vgpr>; 4],
    /// How far the wave's stores had got.
    pub stores: Progress,
}

pub(in crate::amd) fn export(step: &Step, wave: &mut Wave) {
    let export = step.inst.mods.export();
    let queue = match export.target {
        Export::PARAMETER.. => Queue::Parameters,
        Export::DUAL_SOURCE.. => Queue::DualSources,
        Export::PRIMITIVE => Queue::Primitives,
        Export::POSITION.. => Queue::Positions,
        _ => Queue::Colors,
    };
    let is_enabled = |at: usize| {
        if export.compressed {
            at < 2 && export.channels >> (2 * at) & 3 != 0
        } else {
            bit(export.channels, at)
        }
    };
    let value = |at: usize| {
        (is_enabled(at) && step.inst.src[at].is_vgpr()).then(|| *wave.vgpr(step.inst.src[at]))
    };
    let exported = Exported {
        export,
        lanes: wave.exec(),
        values: [0, 1, 2, 3].map(value),
        stores: Progress::of(wave),
    };
    wave.exports.push(exported);
    // It reads its operands, and EXEC, only when it is granted.
    let registers = step
        .reads
        .union(&Registers::of(Span::new(Operand::EXEC, 2)));
    let event = Event {
        registers,
        only_reads: true,
        ..event(step, wave, queue, LDS_LATENCY, None)
    };
    wave.counters.issue(Counter::Export, event);
}

pub(in crate::amd) fn interpolate(
    step: &Step,
    wave: &mut Wave,
    parameters: &[[Differences; 4]],
) -> Result<(), Fault> {
    let (inst, attribute) = (&step.inst, step.inst.mods.attribute());
    let mut parameter = [0; 3];
    if step.format != Format::InterpInRegister {
        let Some(channels) = parameters.get(usize::from(attribute.index)) else {
            return Err(Fault::invalid("the shader was given no such parameter"));
        };
        if wave.scalar(Operand::M0) != PRIMITIVE_MASK {
            return Err(Fault::invalid("M0 does not hold the primitive mask"));
        }
        parameter = channels[usize::from(attribute.channel)];
    }
    let [base, along_i, along_j] = parameter.map(f32::from_bits);
    let (mut result, modifiers, exec) = (*wave.vgpr(inst.dst[0]), inst.mods.valu(), wave.exec());
    let operand = |index: usize, lane: usize| {
        f32::from_bits(
            wave.lane(inst.src[index], lane) ^ u32::from(bit(modifiers.neg, index)) << 31,
        )
    };
    for lane in ones(exec) {
        let quad = lane & !3;
        let value = match inst.op {
            Op::lds_param_load => {
                // It fills every quad that has an active lane.
                result[quad..quad + 3].copy_from_slice(&parameter);
                result[quad + 3] = 0;
                continue;
            }
            Op::v_interp_mov_f32 => [along_i, along_j, base][usize::from(attribute.vertex % 3)],
            Op::v_interp_p1_f32 => along_i.mul_add(operand(0, lane), base),
            Op::v_interp_p2_f32 => along_j.mul_add(operand(0, lane), operand(1, lane)),
            Op::v_interp_p10_f32 => {
                operand(0, quad + 1).mul_add(operand(1, lane), operand(2, quad))
            }
            _ => operand(0, quad + 2).mul_add(operand(1, lane), operand(2, lane)),
        };
        let clamped = if value > 0.0 { value.min(1.0) } else { 0.0 };
        result[lane] = if modifiers.clamp { clamped } else { value }.to_bits();
    }
    *wave.vgpr_mut(inst.dst[0]) = result;
    if inst.op == Op::lds_param_load {
        let event = event(step, wave, Queue::ParameterLoads, LDS_LATENCY, None);
        wave.counters.issue(Counter::Export, event);
    }
    Ok(())
}
