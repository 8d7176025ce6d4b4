//! The inputs, outputs and helper lanes of vertex and fragment shaders.

use fixed_function::Invocations;
use ir_core::dispatch::Dispatch;
use ir_core::{Imm, Op, Port};

use super::program::Step;
use super::subgroup::{Lanes, Subgroup};

/// A draw, and the part of it that the one subgroup is running.
pub(super) struct Batch {
    pub(super) invocations: Invocations,
    /// The number of the invocation in lane 0.
    first: u64,
    /// What each lane has set.
    outputs: Vec<Vec<(Port, u32)>>,
}

impl Batch {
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
        let is_helper = |lane| self.invocations.is_helper(first + lane as u64);
        subgroup.helpers = Lanes::below(count).such_that(is_helper);
    }

    pub(super) fn execute(&mut self, step: &Step, subgroup: &mut Subgroup, dispatch: &Dispatch) {
        let buffer = |index: usize| dispatch.buffers[index].bytes.get();
        for lane in subgroup.flow.active {
            let number = self.first + lane as u64;
            let [a, b, _] = step
                .args
                .map(|row| subgroup.registers.get(row, lane) as u32);
            let mut set = |element, bits: u32| {
                let row = step.result.element(element);
                subgroup.registers.set(row, lane, bits.into());
            };
            match (step.inst.op, step.inst.imm) {
                (Op::Output, Imm::Port(port)) => self.outputs[lane].push((port, a)),
                (_, Imm::Port(port)) => set(0, self.invocations.input(number, port, buffer)),
                (op, Imm::Varying(varying)) => {
                    let offset = (op == Op::InterpolateAt).then(|| [a, b].map(f32::from_bits));
                    set(
                        0,
                        self.invocations
                            .interpolate(number, varying, offset)
                            .to_bits(),
                    );
                }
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
            let number = self.first + lane as u64;
            (self.invocations).write(number, output, |place, bytes| {
                if let Some(buffer) = dispatch.buffers[place.buffer].bytes.get_mut() {
                    buffer[place.offset..][..bytes.len()].copy_from_slice(bytes);
                }
            });
        }
    }
}
