//! A dispatch's buffers, images and draw, checked against the shader.

use std::borrow::Cow;
use std::sync::Mutex;

use fixed_function::Invocations;
use ir_core::dispatch::{BindError, Buffer, BufferRange, Bytes, Dispatch, Draw, ImageSlot};
use ir_core::{BindingKind, Interface};

use super::memory::{Element, Extent};

/// In a larger range, few loads come close to the end.
const MAX_TABLE_BYTES: usize = 1024;

pub(super) struct Resources<'a> {
    pub(super) buffers: Vec<Extent<'a>>,
    pub(super) slots: Vec<Extent<'a>>,
    /// The buffers that have device addresses.
    addressed: Vec<(u64, Extent<'a>)>,
    /// The buffers that textures, attributes and tables are read from as slices. No thread may write under
    /// a slice, so a buffer that the shader also writes is copied.
    pub(super) sources: Vec<Cow<'a, [u8]>>,
    /// The slots with a small range that nothing writes. Each is in a source.
    pub(super) tables: Vec<(usize, BufferRange)>,
    pub(super) images: Vec<ImageSlot>,
    /// The same slots for sampling, less the images that are not in a source.
    pub(super) textures: Vec<ImageSlot>,
    pub(super) invocations: Option<Invocations>,
    /// Orders atomics that are not aligned.
    pub(super) lock: Mutex<()>,
}

/// What a dispatch does with one of its buffers.
#[derive(Clone, Copy, Default)]
struct Use {
    /// Textures, attributes or tables are read from it.
    is_source: bool,
    is_written: bool,
}

fn find_uses(
    dispatch: &Dispatch,
    interface: &Interface,
    ranges: &[Option<BufferRange>],
    images: &[ImageSlot],
) -> Vec<Use> {
    let by_address = |buffer: &Buffer| Use {
        is_source: false,
        is_written: buffer.address.is_some(),
    };
    let mut uses: Vec<_> = dispatch.buffers.iter().map(by_address).collect();
    for binding in &interface.bindings {
        let is_sampled = matches!(
            binding.kind,
            BindingKind::SampledImage | BindingKind::CombinedImageSampler
        );
        for slot in (binding.first_slot as usize..).take(binding.count as usize) {
            let image = || Some(&images.get(slot)?.image.as_ref()?.memory);
            if let Some(memory) = ranges[slot].as_ref().or_else(image) {
                uses[memory.buffer].is_source |= is_sampled;
                uses[memory.buffer].is_written |= binding.written;
            }
        }
    }
    match &dispatch.draw {
        Some(Draw::Vertices(vertices)) => {
            for attribute in &vertices.attributes {
                uses[attribute.memory.buffer].is_source = true;
            }
            for capture in &vertices.captures {
                uses[capture.memory.buffer].is_written = true;
            }
        }
        Some(Draw::Rectangle(rectangle)) => {
            for attachment in &rectangle.attachments {
                uses[attachment.target.memory.buffer].is_written = true;
            }
        }
        None => {}
    }
    uses
}

/// A buffer as a source, and as memory that threads share.
fn lend<'a>(bytes: &'a mut Bytes, how: Use) -> (Cow<'a, [u8]>, Extent<'a>) {
    match (bytes, how.is_source, how.is_written) {
        (Bytes::Writable(bytes), false, _) => (Cow::default(), Extent::writable(bytes)),
        (Bytes::Writable(bytes), true, true) => (bytes.to_vec().into(), Extent::writable(bytes)),
        (bytes, ..) => (bytes.get().into(), Extent::readable(bytes.get())),
    }
}

fn part<'a>(buffers: &[Extent<'a>], memory: Option<&BufferRange>) -> Extent<'a> {
    let part = |BufferRange { buffer, range }: &BufferRange| {
        buffers[*buffer].part(range.start as u64, range.len())
    };
    memory.and_then(part).unwrap_or_default()
}

impl<'a> Resources<'a> {
    pub(super) fn new(
        dispatch: &'a mut Dispatch,
        interface: &Interface,
    ) -> Result<Self, BindError> {
        let ranges = dispatch.slots(interface)?;
        let images = match interface
            .bindings
            .iter()
            .all(|binding| binding.kind.is_buffer())
        {
            true => Vec::new(),
            false => dispatch.image_slots(interface)?,
        };
        let draw = dispatch.checked_draw(interface)?;
        let invocations = draw.map(|draw| Invocations::new(draw, &interface.ports));
        let mut uses = find_uses(dispatch, interface, &ranges, &images);
        let is_table = |memory: &BufferRange| {
            memory.range.len() <= MAX_TABLE_BYTES && !uses[memory.buffer].is_written
        };
        let tables: Vec<_> = (ranges.iter().enumerate())
            .filter_map(|(slot, memory)| Some((slot, memory.clone().filter(is_table)?)))
            .collect();
        for (_, memory) in &tables {
            uses[memory.buffer].is_source = true;
        }
        let mut textures = images.clone();
        for slot in &mut textures {
            slot.image
                .take_if(|bound| !uses[bound.memory.buffer].is_source);
        }
        let (mut buffers, mut sources, mut addressed) = (Vec::new(), Vec::new(), Vec::new());
        for (buffer, how) in dispatch.buffers.iter_mut().zip(uses) {
            let (source, extent) = lend(&mut buffer.bytes, how);
            buffers.push(extent);
            sources.push(source);
            addressed.extend(buffer.address.map(|address| (address, extent)));
        }
        Ok(Self {
            slots: ranges
                .iter()
                .map(|range| part(&buffers, range.as_ref()))
                .collect(),
            buffers,
            addressed,
            sources,
            tables,
            images,
            textures,
            invocations,
            lock: Mutex::default(),
        })
    }

    /// Lets code reach the images in these slots as buffers.
    pub(super) fn lend_images(&mut self, slots: &[usize]) {
        for &slot in slots {
            if let Some(ImageSlot {
                image: Some(bound), ..
            }) = self.images.get(slot)
            {
                self.slots[slot] = part(&self.buffers, Some(&bound.memory));
            }
        }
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

    /// The part of a buffer whose addresses have the high word of this one, and the first of them.
    pub(super) fn around_address(&self, address: u64) -> Option<(u64, Extent<'a>)> {
        let holds =
            |(start, extent): &&(u64, Extent)| address.wrapping_sub(*start) < extent.len as u64;
        let &(start, extent) = self.addressed.iter().find(holds)?;
        let first = start.max(address >> 32 << 32);
        let (skipped, most) = (first - start, (1 << 32) - u64::from(first as u32));
        let len = most.min((extent.len as u64).checked_sub(skipped)?);
        Some((first, extent.part(skipped, len as usize)?))
    }

    #[inline]
    pub(super) fn at_address(&self, address: u64, bytes: u32, writes: bool) -> Option<Element<'a>> {
        let mut buffers = self.addressed.iter();
        buffers
            .find_map(|(start, extent)| extent.element(address.checked_sub(*start)?, bytes, writes))
    }
}
