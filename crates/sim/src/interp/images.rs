//! Image ops: the texture unit says what each comes to, and this touches the memory.

use std::hash::BuildHasher;

use fixed_function::{Effect, Texel, texel};
use ir_core::Space;
use rustc_hash::FxBuildHasher;

use super::check::{Checker, Reach, memory_name};
use super::memory::{Memory, Region, atomic_result};
use super::program::Step;
use super::subgroup::Subgroup;

impl Memory<'_, '_> {
    pub(super) fn execute_image(&mut self, step: &Step, subgroup: &mut Subgroup) {
        let program = subgroup.program;
        let instruction = &program.image_instructions[&step.value];
        for lane in subgroup.flow.active {
            let operand = |index: usize, lane| {
                let (value, element) = instruction.scalars()[index];
                let row = program.rows[value].element(element);
                subgroup.registers.get(row, lane) as u32
            };
            let buffer = |index: usize| self.dispatch.buffers[index].bytes.get();
            let effect = instruction.execute(&self.image_slots, buffer, operand, lane);
            if let Some(checker) = &mut self.checker {
                let slot = operand(0, lane).into();
                check(checker, step, effect, subgroup, lane, slot);
            }
            let result = self.apply(step, effect, subgroup, lane);
            for (element, &bits) in result.iter().take(step.inst.ty.count()).enumerate() {
                let row = step.result.element(element);
                subgroup.registers.set(row, lane, bits.into());
            }
        }
    }

    fn apply(&mut self, step: &Step, effect: Effect, subgroup: &Subgroup, lane: usize) -> Texel {
        let buffers = &mut self.dispatch.buffers;
        match effect {
            Effect::Result(texel) => return texel,
            Effect::Load(place, format) => {
                return texel::decode(format, &buffers[place.buffer].bytes.get()[place.offset..]);
            }
            Effect::Missed => {}
            _ if subgroup.helpers.has(lane) => {}
            Effect::Store(place, texel) => {
                if let Some(bytes) = buffers[place.buffer].bytes.get_mut() {
                    bytes[place.offset..][..texel.len()].copy_from_slice(&texel);
                }
            }
            Effect::Atomic(place, op, data) => {
                let bytes = buffers[place.buffer].bytes.get_mut();
                if let Some(word) = bytes.and_then(|bytes| bytes[place.offset..].first_chunk_mut())
                {
                    let old = u32::from_le_bytes(*word);
                    let data = |element: usize| data[element].into();
                    let new = atomic_result(op, step, subgroup.program, old.into(), data);
                    *word = (new as u32).to_le_bytes();
                    return [old; 4];
                }
            }
        }
        [0; 4]
    }
}

/// A texel is checked as its first byte, which holds a digest of what is stored.
fn check(
    checker: &mut Checker,
    step: &Step,
    effect: Effect,
    subgroup: &Subgroup,
    lane: usize,
    slot: u64,
) {
    let (place, bits) = match effect {
        Effect::Result(_) => return,
        Effect::Missed => (None, 0),
        Effect::Load(place, _) | Effect::Atomic(place, ..) => (Some(place), 0),
        Effect::Store(place, texel) => (Some(place), FxBuildHasher.hash_one(&*texel)),
    };
    let place = place.map(|place| (Region::Buffer(place.buffer), place.offset));
    let reach = Reach {
        lane,
        place,
        size: 1,
        bits,
    };
    checker.access(step, subgroup, reach, || {
        let name = memory_name(subgroup.program, Space::Buffer, slot);
        format!(
            "a texel {} {name}",
            if place.is_some() { "of" } else { "outside" }
        )
    });
}
