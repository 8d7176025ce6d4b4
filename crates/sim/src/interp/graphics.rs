//! The inputs, outputs and helper lanes of vertex and fragment shaders.

use fixed_function::Invocations;
use ir_core::dispatch::Dispatch;
use ir_core::{Imm, Op, Port};

use super::program::Step;
use super::subgroup::{Lanes, Subgroup};

/// A draw, and the part of it that the one subgroup is running.
pub(super) struct Drawing {
    invocations: Invocations,
    /// The number of the invocation in lane 0.
    first: u64,
    /// What each lane has set.
    outputs: Vec<Vec<(Port, u32)>>,
}

impl Drawing {
    pub(super) fn new(invocations: Invocations) -> Self {
        Self {
            invocations,
            first: 0,
            outputs: Vec::new(),
        }
    }

    /// Gives the subgroup the invocations from `first` on.
    pub(super) fn begin(&mut self, first: u64, subgroup: &mut Subgroup) {
        let left = self.invocations.count() - first;
        let count = left.min(subgroup.registers.width as u64) as usize;
        self.first = first;
        self.outputs = vec![Vec::new(); count];
        subgroup.restart(Lanes::below(count));
        let is_helper = |lane| self.invocations.batch(first + lane as u64).helpers() == [true];
        subgroup.helpers = Lanes::below(count).such_that(is_helper);
    }

    pub(super) fn execute(&mut self, step: &Step, subgroup: &mut Subgroup, dispatch: &Dispatch) {
        let buffer = |index: usize| dispatch.buffers[index].bytes.get();
        for lane in subgroup.flow.active {
            let mut own = self.invocations.batch::<1>(self.first + lane as u64);
            let [a, b, _] = step
                .args
                .map(|row| subgroup.registers.get(row, lane) as u32);
            let mut set = |element, bits: u32| {
                let row = step.result.element(element);
                subgroup.registers.set(row, lane, bits.into());
            };
            match (step.inst.op, step.inst.imm) {
                (Op::Output, Imm::Port(port)) => self.outputs[lane].push((port, a)),
                (_, Imm::Port(port)) => set(0, own.input(port, buffer)[0]),
                (Op::InterpolateAt, Imm::Varying(varying)) => {
                    let [value] = own.interpolate_at(varying, [[a, b].map(f32::from_bits)]);
                    set(0, value.to_bits());
                }
                (_, Imm::Varying(varying)) => set(0, own.interpolate(varying)[0].to_bits()),
                (Op::SamplePosition, _) => {
                    let [x, y] = self.invocations.sample_position(a);
                    set(0, x.to_bits());
                    set(1, y.to_bits());
                }
                (Op::IsHelper, _) => set(0, subgroup.helpers.has(lane).into()),
                (Op::Demote, _) => subgroup.helpers.0 |= u64::from(a) << lane,
                (op, _) => unreachable!("{op:?} is not a graphics op"),
            }
        }
    }

    /// Writes the outputs of all lanes but the helpers.
    pub(super) fn end(&self, helpers: Lanes, dispatch: &mut Dispatch) {
        for lane in Lanes::below(self.outputs.len()).without(helpers) {
            let output = |wanted| {
                let mut set = self.outputs[lane].iter();
                set.find_map(|&(port, bits)| (port == wanted).then_some(bits))
            };
            let own = self.invocations.batch::<1>(self.first + lane as u64);
            own.write(0, output, |place, bytes| {
                if let Some(buffer) = dispatch.buffers[place.buffer].bytes.get_mut() {
                    buffer[place.offset..][..bytes.len()].copy_from_slice(bytes);
                }
            });
        }
    }
}
