//! Copies images into the hardware's tiling and back, and fills in their records.

use backend_agx::descriptors::{
    FETCH_SAMPLER, Record, Surface, Tiling, record, sampler_descriptor,
};
use ir_core::dispatch::{Attachment, BoundImage, Image};
use ir_core::{BindingKind, Dim};

use super::Driver;
use crate::agx::Error;
use crate::agx::descriptors::{texels, untile};
use crate::agx::texture::TextureUnit;
use crate::device::Protection;

/// Descriptors hold 40 bits of an address.
const FIRST_ADDRESS: u64 = 1 << 39;
/// The simulator drops what is written to an empty slot, so nothing is mapped here.
const SINK_ADDRESS: u64 = FIRST_ADDRESS;
const SPACING: u64 = 1 << 24;

#[derive(Default)]
pub(super) struct Images {
    /// Each image, its copy, and the texels that it had at the start.
    copies: Vec<(BoundImage, Surface, Vec<u8>)>,
    sampler_heap: Vec<u64>,
}

impl Driver<'_> {
    pub(super) fn bind_images(&mut self) -> Result<(), Error> {
        let launch = self.launch();
        if launch.arguments.images == launch.arguments.bytes {
            return Ok(());
        }
        let slots = self.dispatch.image_slots(&launch.interface)?;
        for (slot, bound) in (0..).zip(slots.into_iter().chain([Default::default()])) {
            let mut record = Record::empty(SINK_ADDRESS)?;
            if let Some((image, binding)) = bound.image.zip(launch.interface.binding_at(slot)) {
                let is_sampled = binding.kind != BindingKind::StorageImage;
                record.set_image(&self.copy_of(image)?, is_sampled)?;
            }
            if let Some(sampler) = bound.sampler {
                record.set_sampler(&sampler, self.images.sampler_heap.len() as u16);
                self.images.sampler_heap.push(sampler_descriptor(&sampler));
            }
            self.put(launch.arguments.images + slot * record::BYTES, &record.0);
        }
        Ok(())
    }

    /// Lets an epilog write a target that does not fit the tile buffer.
    pub(super) fn bind_spilled_target(&mut self, target: &Attachment) -> Result<(), Error> {
        let (
            launch,
            Image {
                format,
                extent,
                samples,
                ..
            },
        ) = (self.launch(), target.target.image);
        let mut colors = launch.fragment.iter().flat_map(|layout| &layout.colors);
        if let Some(index) =
            colors.position(|color| (color.kind, color.location) == (target.kind, target.location))
        {
            let image = Image {
                arrayed: true,
                ..Image::plane(format, extent[0] * samples, extent[1])
            };
            let mut record = Record::default();
            record.set_image(
                &self.copy_of(BoundImage {
                    image,
                    ..target.target.clone()
                })?,
                false,
            )?;
            self.put(
                launch.arguments.colors + index as u32 * record::BYTES,
                &record.0,
            );
        }
        Ok(())
    }

    fn copy_of(&mut self, bound: BoundImage) -> Result<Surface, Error> {
        if let Some((_, surface, _)) = self.images.copies.iter().find(|copy| copy.0 == bound) {
            return Ok(*surface);
        }
        let image = bound.image;
        let fixed = self
            .dispatch
            .buffers
            .iter()
            .filter_map(|buffer| Some(buffer.address? + buffer.bytes.get().len() as u64));
        let copies = self
            .images
            .copies
            .iter()
            .map(|(_, surface, _)| surface.address + surface.bytes());
        let end = fixed
            .filter(|&end| end < 2 * FIRST_ADDRESS)
            .chain(copies)
            .fold(FIRST_ADDRESS, u64::max);
        let tiling = if image.dim == Dim::Buffer {
            Tiling::Linear
        } else {
            Tiling::Twiddled
        };
        let surface = Surface {
            image,
            tiling,
            address: (end + SPACING).next_multiple_of(SPACING),
        };

        let original = self
            .memory
            .read(self.resident.address(&bound.memory), image.bytes())?
            .to_vec();
        let mut tiled = vec![0; surface.bytes() as usize];
        for (offset, texel) in texels(image)
            .filter_map(|texel| surface.locate(texel))
            .zip(original.chunks(image.format.bytes()))
        {
            tiled[offset as usize..][..texel.len()].copy_from_slice(texel);
        }
        self.memory
            .map(surface.address, "an image", tiled, Protection::ReadWrite);
        self.images.copies.push((bound, surface, original));
        Ok(surface)
    }

    /// Copies back only the texels that changed, since other bindings may share their memory.
    pub(super) fn copy_images_back(&mut self) -> Result<(), Error> {
        for (bound, surface, original) in &self.images.copies {
            let (texel_bytes, now) = (bound.image.format.bytes(), untile(surface, self.memory)?);
            let addresses = (self.resident.address(&bound.memory)..).step_by(texel_bytes);
            for (address, (before, after)) in
                addresses.zip(original.chunks(texel_bytes).zip(now.chunks(texel_bytes)))
            {
                if before != after {
                    self.memory.write(address, after)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn texture_unit(&self) -> TextureUnit {
        let descriptor =
            |&offset: &u32| u128::from_le_bytes(self.block[offset as usize..].as_chunks().0[0]);
        let samplers = self
            .launch()
            .sampler_states
            .iter()
            .map(|offset| descriptor(offset) as u64);
        let mut unit = TextureUnit::default();
        unit.texture_states = self
            .launch()
            .texture_states
            .iter()
            .map(descriptor)
            .collect();
        unit.sampler_states = [sampler_descriptor(&FETCH_SAMPLER)]
            .into_iter()
            .chain(samplers)
            .collect();
        unit.sampler_heap.clone_from(&self.images.sampler_heap);
        unit
    }
}
