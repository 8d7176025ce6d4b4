//! Buffer loads and stores that convert by the descriptor's format.

use backend_aco::isa::{BufferDescriptor, Generation, Inst, Kind};
use fixed_function::{Texel, texel};
use ir_core::dispatch::{Encoding, Format, Layout};

use super::address::Place;
use super::{Access, Memory, data_operand};
use crate::amd::bits::ones;
use crate::amd::error::Fault;
use crate::amd::wave::Wave;

impl Memory<'_> {
    pub(super) fn transfer_texels(
        &mut self,
        inst: &Inst,
        wave: &mut Wave,
        access: &mut Access,
        channels: u8,
    ) -> Result<(), Fault> {
        let (generation, descriptor) = (
            wave.isa.generation(),
            BufferDescriptor(wave.scalars(inst.src[0])),
        );
        let format = descriptor.format(generation);
        if format.is_none() && descriptor.0[2] != 0 {
            return Err(Fault::Invalid(format!(
                "{:08x?} has no format that the simulator knows",
                descriptor.0
            )));
        }
        let is_load = matches!(inst.op.kind(), Kind::Load(_));
        let first = if is_load {
            inst.dst[0]
        } else {
            inst.src[data_operand(inst)]
        };
        let registers = || (0..channels).map(|channel| first.offset(channel.into()));
        for lane in ones(wave.exec()) {
            let size = format.map_or(4, Format::bytes);
            let address = match access.place(wave, access.addressing.of_lane(wave, lane), 0, size) {
                Place::Device(address) => Some(address),
                _ => None,
            };
            let in_lane = |fault| Fault::VectorMemory { lane, fault };
            if is_load {
                let mut bytes: &[u8] = &[];
                if let Some(address) = address {
                    self.history.load(wave, address, size, access.path)?;
                    bytes = self.device.read(address, size).map_err(in_lane)?;
                }
                let texel = format.map_or([0; 4], |format| decode(format, bytes, generation));
                registers()
                    .zip(texel)
                    .for_each(|(vgpr, channel)| wave.vgpr_mut(vgpr)[lane] = channel);
            } else if let Some((address, format)) = address.zip(format) {
                let mut texel = [0; 4];
                registers()
                    .zip(&mut texel)
                    .for_each(|(vgpr, channel)| *channel = wave.vgpr(vgpr)[lane]);
                self.device
                    .write(address, &texel::encode(format, texel))
                    .map_err(in_lane)?;
                self.history.store(address, size, access.write);
            }
        }
        Ok(())
    }
}

/// gfx8 reads a two-bit alpha as unsigned, whatever the format says.
fn decode(format: Format, bytes: &[u8], generation: Generation) -> Texel {
    let mut texel = texel::decode(format, bytes);
    if generation == Generation::Gfx8 && format.layout == Layout::A2B10G10R10 {
        let unsigned = if matches!(format.encoding, Encoding::Sint | Encoding::Uint) {
            Encoding::Uint
        } else {
            Encoding::Unorm
        };
        texel[3] = texel::decode(Format::new(format.layout, unsigned), bytes)[3];
    }
    texel
}
