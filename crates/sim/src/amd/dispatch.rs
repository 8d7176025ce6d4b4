//! Runs a compiled shader as a driver would: uploads its memory and fills its argument block.

use backend_aco::graphics::{GraphicsLaunch, StageLaunch};
use backend_aco::isa::{BufferDescriptor, ImageDescriptor, ImageView, SamplerDescriptor};
use backend_aco::{Compiled, DeviceRange};
use ir_core::dispatch::{BoundImage, BufferRange, Dispatch, Draw, Format};
use ir_core::{BindingKind, Dim};

use super::code_object::check_padding;
use super::{DrawCall, Error, Kernel, Launch, RING_BYTES};
use crate::device::{DeviceMemory, Protection, Report, Resident, StepLimit, unwritten};

/// Runs one dispatch or draw.
pub fn run(
    compiled: &Compiled,
    dispatch: &mut Dispatch,
    step_limit: StepLimit,
) -> Result<Report, Error> {
    let draw = dispatch.checked_draw(&compiled.interface)?;
    check_padding(&compiled.code_object)?;
    let mut memory = DeviceMemory::new();
    let resident = Resident::upload(dispatch, &mut memory)?;
    let mut arguments = Arguments::new(compiled, dispatch, &resident)?;
    let deadline = dispatch.deadline;
    let report = match compiled.launch.graphics.as_ref().zip(draw) {
        Some((launch, draw)) => {
            let ring = memory.allocate(
                "the attribute ring",
                unwritten(RING_BYTES as usize),
                Protection::ReadWrite,
            );
            arguments.add_vertex_state(launch, draw, ring)?;
            let call = DrawCall {
                code_object: &compiled.code_object,
                launch,
                ports: &compiled.interface.ports,
                draw,
                resident: &resident,
                arguments: memory.allocate(
                    "the shader's arguments",
                    arguments.block,
                    Protection::ReadOnly,
                ),
                ring,
                step_limit,
                deadline,
            };
            call.run(&mut memory)?
        }
        None => {
            let launch = Launch {
                groups: dispatch.groups,
                workgroup_size: compiled.launch.workgroup_size,
                arguments: &arguments.block,
                step_limit,
                deadline,
            };
            let mut kernel = Kernel::load(&compiled.code_object, None)?;
            kernel.descriptor.settings.has_mesa_hazards = true;
            kernel.run(&launch, &mut memory)?
        }
    };
    resident.download(dispatch, &mut memory);
    Ok(report)
}

/// An argument block being filled.
struct Arguments<'a> {
    compiled: &'a Compiled,
    resident: &'a Resident,
    block: Vec<u8>,
}

impl<'a> Arguments<'a> {
    /// With the push constants, and a descriptor for each slot that has something bound.
    fn new(
        compiled: &'a Compiled,
        dispatch: &Dispatch,
        resident: &'a Resident,
    ) -> Result<Self, Error> {
        let (layout, generation) = (
            &compiled.launch.arguments,
            compiled.launch.target.generation(),
        );
        let buffers = dispatch.slots(&compiled.interface)?;
        let buffer = |slot: u32| {
            let bound = buffers[slot as usize].as_ref()?;
            Some(DeviceRange {
                address: resident.address(bound),
                bytes: bound.range.len() as u32,
            })
        };
        let block = layout.fill(dispatch.groups, dispatch.push_constants, buffer);
        let mut arguments = Self {
            compiled,
            resident,
            block,
        };
        for (slot, bound) in (0..).zip(dispatch.image_slots(&compiled.interface)?) {
            if let Some(image) = &bound.image {
                arguments.add_image(slot, image)?;
            }
            if let Some(sampler) = &bound.sampler {
                layout.set_sampler(
                    &mut arguments.block,
                    slot,
                    SamplerDescriptor::new(generation, sampler),
                );
            }
        }
        Ok(arguments)
    }

    fn typed_buffer(
        &self,
        memory: &BufferRange,
        stride: u32,
        format: Format,
    ) -> Result<BufferDescriptor, Error> {
        let (generation, address) = (
            self.compiled.launch.target.generation(),
            self.resident.address(memory),
        );
        BufferDescriptor::typed(
            generation,
            address,
            memory.range.len() as u32,
            stride,
            format,
        )
        .ok_or_else(|| {
            Error::Launch(format!(
                "no buffer descriptor has {format} with a stride of {stride}"
            ))
        })
    }

    fn add_image(
        &mut self,
        slot: u32,
        BoundImage { image, memory }: &BoundImage,
    ) -> Result<(), Error> {
        let layout = &self.compiled.launch.arguments;
        if image.dim == Dim::Buffer {
            let texels = BufferRange {
                range: memory.range.start..memory.range.start + image.bytes(),
                ..*memory
            };
            let descriptor =
                self.typed_buffer(&texels, image.format.bytes() as u32, image.format)?;
            layout.set_texel_buffer(&mut self.block, slot, descriptor, image.extent[0]);
            return Ok(());
        }
        let view = ImageView {
            address: self.resident.address(memory),
            image: *image,
            tiling: 0,
        };
        let is_storage = self
            .compiled
            .interface
            .binding_at(slot)
            .is_some_and(|it| it.kind == BindingKind::StorageImage);
        let descriptor =
            ImageDescriptor::new(self.compiled.launch.target.generation(), view, is_storage)
                .filter(|_| view.address.is_multiple_of(256))
                .ok_or_else(|| {
                    Error::Launch("an image must start at a multiple of 256 bytes".to_owned())
                })?;
        layout.set_image(&mut self.block, slot, descriptor);
        Ok(())
    }

    fn add_vertex_state(
        &mut self,
        launch: &GraphicsLaunch,
        draw: &Draw,
        ring: u64,
    ) -> Result<(), Error> {
        let (StageLaunch::Vertex(vertex), Draw::Vertices(draw)) = (&launch.stage, draw) else {
            return Ok(());
        };
        let layout = &self.compiled.launch.arguments;
        for (index, wanted) in (0..).zip(&vertex.attributes) {
            if let Some(given) = draw
                .attributes
                .iter()
                .find(|given| given.location == wanted.location)
            {
                let descriptor = self.typed_buffer(&given.memory, given.stride, given.format)?;
                layout.set_attribute(&mut self.block, index, descriptor);
            }
        }
        if vertex.is_primitive_shader {
            let descriptor = BufferDescriptor::attribute_ring(
                launch.target.generation(),
                ring,
                RING_BYTES,
                vertex.parameters.len() as u32,
            );
            layout.set_attribute_ring(&mut self.block, descriptor);
        }
        Ok(())
    }
}
