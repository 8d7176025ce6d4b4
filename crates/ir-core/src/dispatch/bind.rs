//! Checks a dispatch against a shader's interface, and finds what each of its slots holds.

use super::{
    BoundImage, BufferRange, Bytes, Descriptor, Dispatch, Draw, Format, Image, ImageSlot,
    Rectangle, Vertices,
};
use crate::{Binding, BindingKind, Dim, ImageView, Interface, Numeric, PortGroup, Stage};

/// Why a dispatch does not fit its shader.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BindError {
    /// The shader uses a descriptor that has nothing bound.
    #[error("the shader uses {0}, but nothing is bound there")]
    Unbound(Descriptor),
    /// The shader uses a descriptor that lacks its image or its sampler.
    #[error("the shader uses {0}, but no {1} is bound there")]
    Lacks(Descriptor, &'static str),
    /// A range reaches past its buffer, or names none.
    #[error("the range bound to {0} is not inside a buffer")]
    OutsideBuffer(Descriptor),
    /// A range has more bytes than a 32-bit offset reaches.
    #[error("the range bound to {0} is 4 GiB or more")]
    TooLarge(Descriptor),
    /// The shader writes a buffer that was lent for reading.
    #[error("the shader writes {0}, but its buffer is read-only")]
    ReadOnly(Descriptor),
    /// An image breaks a rule, or is not of its descriptor's kind.
    #[error("the image bound to {0} is unfit: {1}")]
    Image(Descriptor, &'static str),
    /// An image cannot be seen as the shader declares it.
    #[error("the shader takes {descriptor} as {wanted}, but {bound} is bound there")]
    View {
        /// Where it is bound.
        descriptor: Descriptor,
        /// What the shader declares.
        wanted: ImageView,
        /// What the image is.
        bound: ImageView,
    },
    /// The draw is for another stage, or does not fit the shader's inputs and outputs.
    #[error("{0}")]
    Draw(String),
}

/// Gives each element of `wanted` that is in `bound` to `place`, with its slot. Says if any was.
fn elements<T>(
    wanted: &Binding,
    bound: &[(Descriptor, T)],
    mut place: impl FnMut(usize, Descriptor, &T) -> Result<(), BindError>,
) -> Result<bool, BindError> {
    let mut any = false;
    for (descriptor, item) in bound {
        let same = (descriptor.set, descriptor.binding) == (wanted.set, wanted.binding);
        if same && descriptor.index < wanted.count {
            place(
                (wanted.first_slot + descriptor.index) as usize,
                *descriptor,
                item,
            )?;
            any = true;
        }
    }
    Ok(any)
}

fn first_element(binding: &Binding) -> Descriptor {
    Descriptor {
        set: binding.set,
        binding: binding.binding,
        index: 0,
    }
}

impl Dispatch<'_> {
    /// Checks everything that [`Self::slots`], [`Self::image_slots`] and [`Self::checked_draw`] do.
    pub fn check(&self, interface: &Interface) -> Result<(), BindError> {
        self.checked_draw(interface)?;
        self.slots(interface)?;
        self.image_slots(interface).map(drop)
    }

    /// The checked range behind each of the shader's slots.
    ///
    /// A slot has none if it holds no buffer, or is an element that a partly bound array lacks.
    pub fn slots(&self, interface: &Interface) -> Result<Vec<Option<BufferRange>>, BindError> {
        let mut slots = vec![None; interface.slot_count() as usize];
        for wanted in interface.bindings.iter().filter(|b| b.kind.is_buffer()) {
            let any = elements(wanted, &self.bindings, |slot, descriptor, range| {
                let checked = self.check_range(range, wanted.written);
                checked.map_err(|error| error(descriptor))?;
                slots[slot] = Some(range.clone());
                Ok(())
            })?;
            if !any {
                return Err(BindError::Unbound(first_element(wanted)));
            }
        }
        Ok(slots)
    }

    /// The checked image and the sampler behind each of the shader's slots.
    pub fn image_slots(&self, interface: &Interface) -> Result<Vec<ImageSlot>, BindError> {
        use BindingKind::{CombinedImageSampler, Sampler};
        let mut slots = vec![ImageSlot::default(); interface.slot_count() as usize];
        for wanted in interface.bindings.iter().filter(|b| !b.kind.is_buffer()) {
            let has_image = elements(wanted, &self.images, |slot, descriptor, bound| {
                slots[slot].image = Some(self.fit_image(wanted, descriptor, bound)?);
                Ok(())
            })?;
            let has_sampler = elements(wanted, &self.samplers, |slot, _, sampler| {
                slots[slot].sampler = Some(*sampler);
                Ok(())
            })?;
            if !has_image && wanted.kind != Sampler {
                return Err(BindError::Lacks(first_element(wanted), "image"));
            }
            if !has_sampler && matches!(wanted.kind, Sampler | CombinedImageSampler) {
                return Err(BindError::Lacks(first_element(wanted), "sampler"));
            }
        }
        Ok(slots)
    }

    /// The draw, once it is known to fit the shader. A compute shader has none.
    pub fn checked_draw(&self, interface: &Interface) -> Result<Option<&Draw>, BindError> {
        let checked = match (interface.stage, &self.draw) {
            (Stage::Compute, None) => Ok(()),
            (Stage::Vertex, Some(Draw::Vertices(draw))) => self.check_vertices(draw, interface),
            (Stage::Fragment, Some(Draw::Rectangle(draw))) => self.check_rectangle(draw, interface),
            (Stage::Compute, _) => Err("a compute shader runs over `groups`".into()),
            (Stage::Vertex, _) => Err("a vertex shader runs over `vertices`".into()),
            (Stage::Fragment, _) => Err("a fragment shader runs over a `rectangle`".into()),
        };
        checked.map_err(BindError::Draw)?;
        Ok(self.draw.as_ref())
    }

    /// An image as the shader sees it through one of a binding's descriptors.
    fn fit_image(
        &self,
        binding: &Binding,
        descriptor: Descriptor,
        bound: &BoundImage,
    ) -> Result<BoundImage, BindError> {
        use BindingKind::{StorageTexelBuffer, UniformTexelBuffer};
        let unfit = |why| BindError::Image(descriptor, why);
        self.check_image(bound, binding.written).map_err(unfit)?;
        let wants_buffer = matches!(binding.kind, UniformTexelBuffer | StorageTexelBuffer);
        if wants_buffer != (bound.image.dim == Dim::Buffer) {
            return Err(unfit(
                "a texel buffer and an image cannot stand in for each other",
            ));
        }
        let wanted = binding.view.unwrap_or(bound.image.view());
        let image = bound.image.seen_as(wanted).ok_or(BindError::View {
            descriptor,
            wanted,
            bound: bound.image.view(),
        })?;
        Ok(BoundImage {
            image,
            ..bound.clone()
        })
    }

    fn check_range(
        &self,
        bound: &BufferRange,
        written: bool,
    ) -> Result<(), fn(Descriptor) -> BindError> {
        let bytes = self.buffers.get(bound.buffer).map(|buffer| &buffer.bytes);
        match bytes.filter(|bytes| bytes.get().get(bound.range.clone()).is_some()) {
            None => Err(BindError::OutsideBuffer),
            Some(_) if u32::try_from(bound.range.len()).is_err() => Err(BindError::TooLarge),
            Some(Bytes::ReadOnly(_)) if written => Err(BindError::ReadOnly),
            Some(_) => Ok(()),
        }
    }

    fn check_memory(&self, memory: &BufferRange, written: bool) -> Result<(), &'static str> {
        self.check_range(memory, written)
            .map_err(|_| match written {
                true => "its memory is not a range of a writable buffer",
                false => "its memory is not a range of a buffer",
            })
    }

    fn check_image(&self, bound: &BoundImage, written: bool) -> Result<(), &'static str> {
        bound.image.check()?;
        if bound.memory.range.len() < bound.image.bytes() {
            return Err("its memory is too small");
        }
        self.check_memory(&bound.memory, written)
    }

    fn check_vertices(&self, draw: &Vertices, interface: &Interface) -> Result<(), String> {
        for attribute in &draw.attributes {
            let fault = |why| format!("attribute {}: {why}", attribute.location);
            self.check_memory(&attribute.memory, false).map_err(fault)?;
        }
        for input in PortGroup::numbered(&interface.ports.inputs) {
            let found = draw
                .attributes
                .iter()
                .find(|a| a.location == input.location);
            check_type(input, found.ok_or_else(|| missing(input))?.format)?;
        }
        for capture in &draw.captures {
            let fault = |why| format!("output {} {}: {why}", capture.kind, capture.location);
            if !(1..=4).contains(&capture.components) {
                return Err(fault("it must have 1 to 4 components"));
            }
            self.check_memory(&capture.memory, true).map_err(fault)?;
        }
        Ok(())
    }

    fn check_rectangle(&self, draw: &Rectangle, interface: &Interface) -> Result<(), String> {
        if draw
            .size
            .iter()
            .any(|&size| !(1..=Image::MAX_EXTENT).contains(&size))
        {
            return Err(format!(
                "a rectangle's sides have 1 to {} pixels",
                Image::MAX_EXTENT
            ));
        }
        if !matches!(draw.samples, 1 | 2 | 4 | 8) {
            return Err("a rectangle has 1, 2, 4 or 8 samples".into());
        }
        for input in PortGroup::numbered(&interface.ports.inputs) {
            let mut given = draw.inputs.iter().map(|given| (given.kind, given.location));
            if !given.any(|port| port == (input.kind, input.location)) {
                return Err(missing(input));
            }
        }
        for attachment in &draw.attachments {
            let (kind, location) = (attachment.kind, attachment.location);
            let fault = |why| format!("output {kind} {location}: {why}");
            self.check_image(&attachment.target, true).map_err(fault)?;
            let image = attachment.target.image;
            if image.samples != draw.samples {
                return Err(fault("its image must have the rectangle's samples"));
            }
            if image.extent[0] < draw.size[0] || image.extent[1] < draw.size[1] {
                return Err(fault("its image is smaller than the rectangle"));
            }
            let mut outputs = PortGroup::numbered(&interface.ports.outputs);
            if let Some(output) = outputs.find(|o| (o.kind, o.location) == (kind, location)) {
                check_type(output, image.format)?;
            }
        }
        Ok(())
    }
}

fn missing(input: &PortGroup) -> String {
    format!(
        "the shader reads location {}, but no input is given there",
        input.location
    )
}

fn check_type(port: &PortGroup, format: Format) -> Result<(), String> {
    let (location, numeric) = (port.location, port.numeric);
    match (numeric == Numeric::Float) == (format.numeric() == Numeric::Float) {
        true => Ok(()),
        false => Err(format!(
            "location {location} is {numeric} in the shader, but its format is {format}"
        )),
    }
}
