//! A dispatch's buffers, images and draw, checked against the shader.

use std::borrow::Cow;
use std::sync::Mutex;

use fixed_function::Invocations;
use ir_core::dispatch::{BindError, BufferRange, Bytes, Dispatch, Draw, ImageSlot};
use ir_core::{BindingKind, Interface};

use super::memory::{Element, Extent};

pub(super) struct Resources<'a> {
    pub(super) buffers: Vec<Extent<'a>>,
    pub(super) slots: Vec<Extent<'a>>,
    /// The buffers that have device addresses.
    addressed: Vec<(u64, Extent<'a>)>,
    /// The buffers that textures and attributes are read from as slices. No thread may write under
    /// a slice, so a buffer that was lent for writing is copied.
    pub(super) sources: Vec<Cow<'a, [u8]>>,
    pub(super) images: Vec<ImageSlot>,
    /// The same slots for sampling, less the images that are not in a source.
    pub(super) textures: Vec<ImageSlot>,
    pub(super) invocations: Option<Invocations>,
    /// Orders atomics that are not aligned.
    pub(super) lock: Mutex<()>,
}

fn find_sources(dispatch: &Dispatch, interface: &Interface, images: &[ImageSlot]) -> Vec<bool> {
    let mut is_source = vec![false; dispatch.buffers.len()];
    for binding in &interface.bindings {
        if matches!(
            binding.kind,
            BindingKind::SampledImage | BindingKind::CombinedImageSampler
        ) {
            let slots = &images[binding.first_slot as usize..][..binding.count as usize];
            for bound in slots.iter().filter_map(|slot| slot.image.as_ref()) {
                is_source[bound.memory.buffer] = true;
            }
        }
    }
    if let Some(Draw::Vertices(vertices)) = &dispatch.draw {
        for attribute in &vertices.attributes {
            is_source[attribute.memory.buffer] = true;
        }
    }
    is_source
}

impl<'a> Resources<'a> {
    pub(super) fn new(
        dispatch: &'a mut Dispatch,
        interface: &Interface,
    ) -> Result<Self, BindError> {
        let ranges = dispatch.slots(interface)?;
        let has_images = interface
            .bindings
            .iter()
            .any(|binding| !binding.kind.is_buffer());
        let images = if has_images {
            dispatch.image_slots(interface)?
        } else {
            Vec::new()
        };
        let draw = dispatch.checked_draw(interface)?;
        let invocations = draw.map(|draw| Invocations::new(draw, &interface.ports));
        let is_source = find_sources(dispatch, interface, &images);
        let mut textures = images.clone();
        for slot in &mut textures {
            slot.image.take_if(|bound| !is_source[bound.memory.buffer]);
        }
        let (mut buffers, mut sources, mut addressed) = (Vec::new(), Vec::new(), Vec::new());
        for (buffer, is_source) in dispatch.buffers.iter_mut().zip(is_source) {
            let (source, extent) = match &mut buffer.bytes {
                Bytes::ReadOnly(bytes) => (Cow::Borrowed(*bytes), Extent::readable(bytes)),
                Bytes::Writable(bytes) => {
                    let copy = if is_source {
                        bytes.to_vec()
                    } else {
                        Vec::new()
                    };
                    (copy.into(), Extent::writable(bytes))
                }
            };
            buffers.push(extent);
            sources.push(source);
            addressed.extend(buffer.address.map(|address| (address, extent)));
        }
        let part =
            |BufferRange { buffer, range }| buffers[buffer].part(range.start as u64, range.len());
        Ok(Self {
            slots: ranges
                .into_iter()
                .map(|bound| bound.and_then(part).unwrap_or_default())
                .collect(),
            buffers,
            addressed,
            sources,
            images,
            textures,
            invocations,
            lock: Mutex::default(),
        })
    }

    #[inline]
    pub(super) fn slot(&self, slot: u32) -> Extent<'a> {
        self.slots.get(slot as usize).copied().unwrap_or_default()
    }

    /// The rest of the buffer that holds a device address.
    pub(super) fn after_address(&self, address: u64) -> Option<Extent<'a>> {
        self.addressed.iter().find_map(|(start, extent)| {
            let offset = address
                .checked_sub(*start)
                .filter(|&offset| offset < extent.len as u64)?;
            extent.part(offset, extent.len - offset as usize)
        })
    }

    #[inline]
    pub(super) fn at_address(&self, address: u64, bytes: u32, writes: bool) -> Option<Element<'a>> {
        let mut buffers = self.addressed.iter();
        buffers
            .find_map(|(start, extent)| extent.element(address.checked_sub(*start)?, bytes, writes))
    }
}
