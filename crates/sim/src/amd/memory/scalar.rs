//! Scalar loads.

use backend_aco::isa::{Counter, Kind};

use super::buffer::BufferDescriptor;
use super::transfer::Transfer;
use super::{Memory, SCALAR_LATENCY, event, from_bytes};
use crate::amd::coherence::Path;
use crate::amd::counters::Queue;
use crate::amd::error::Fault;
use crate::amd::program::Step;
use crate::amd::wave::Wave;

impl Memory<'_> {
    pub(in crate::amd) fn scalar_load(
        &mut self,
        step: &Step,
        wave: &mut Wave,
    ) -> Result<(), Fault> {
        let (inst, generation) = (&step.inst, wave.isa.generation());
        let Kind::Load(element) = inst.op.kind() else {
            return Err(Fault::Unsupported("this instruction"));
        };
        let (transfer, modifiers) = (Transfer::of(element), inst.mods.memory());
        let path = Path::of(inst, generation);
        let is_buffer = inst.src_span(0, wave.isa.wave).dwords == 4;
        let buffer =
            is_buffer.then(|| BufferDescriptor::for_scalars(wave.scalars(inst.src[0]), generation));
        if is_buffer && modifiers.offset < 0 {
            return Err(Fault::invalid(
                "a scalar buffer load takes no negative offset",
            ));
        }
        // The hardware drops the low bits of each part of an address, before it adds them.
        let aligned = |part: u64| part & !(transfer.bytes as u64 - 1);
        let parts = [wave.scalar(inst.src[1]).into(), modifiers.offset as u64];
        let offset = aligned(parts[0]).wrapping_add(aligned(parts[1]));
        let mut values = [0; 16];
        let values = &mut values[..inst.dst_span(0, wave.isa.wave).dwords.into()];
        for (value, skip) in values.iter_mut().zip((0..).step_by(4)) {
            let address = match buffer {
                Some(buffer) => buffer.address(0, 0, offset + skip, 0, transfer.bytes),
                None => Some(
                    wave.scalar64(inst.src[0])
                        .wrapping_add(offset)
                        .wrapping_add(skip),
                ),
            };
            if let Some(address) = address.map(aligned) {
                *value = transfer
                    .into_register(0, from_bytes(self.device.read(address, transfer.bytes)?));
                self.history.load(wave, address, transfer.bytes, path)?;
            }
        }
        wave.set_scalars(inst.dst[0], values);
        let event = event(step, wave, Queue::Unordered, SCALAR_LATENCY, None);
        wave.counters.issue(Counter::Scalar, event);
        Ok(())
    }
}
