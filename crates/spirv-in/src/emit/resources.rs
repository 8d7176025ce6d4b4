//! Descriptors and push constants. A binding gets its slots when live code first uses it.

use ir_core::{Binding, BindingKind, Space, Type, Value};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Dim, StorageClass};

use super::Translator;
use super::pointers::{Pointer, Root};
use super::values::Run;
use super::variables::Global;
use crate::decorations::Qualifiers;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::Layout;
use crate::limits::Limit;
use crate::types::{Kind, TypeId};

/// A set and a binding.
type Address = (u32, u32);

/// What the variables that share a binding have in common.
#[derive(Default)]
struct Views {
    writable: u32,
    /// The most descriptors that any of them has.
    count: u32,
}

#[derive(Default)]
pub(super) struct Resources {
    views: FxHashMap<Address, Views>,
    /// Indices into the interface's bindings.
    placed: FxHashMap<(Address, u8), u32>,
    /// Where each slot that was loaded as an image came from.
    origins: FxHashMap<Value, (u32, Qualifiers)>,
    /// The fixed parts of the image accesses that texel pointers stand for.
    pub texel_pointers: Vec<ir_core::ImageAccess>,
    has_unknown_write: bool,
    /// Whether anything writes through a device address, or a binding that overlaps others.
    pub writes_overlap: bool,
    /// What a pointer or an image that was chosen at run time must assume, since it may be any.
    pub strictest: Qualifiers,
}

/// Whether a shader can write through this kind of descriptor.
fn is_storage(kind: BindingKind) -> bool {
    use BindingKind::{StorageBuffer, StorageImage, StorageTexelBuffer};
    matches!(kind, StorageBuffer | StorageImage | StorageTexelBuffer)
}

impl Translator<'_> {
    pub(super) fn push_constants(&mut self, global: Global) -> Result<Pointer> {
        let bytes = self.types.size(global.pointee, Layout::Explicit(None))?;
        Limit::PushConstantBytes.check(bytes)?;
        let size = &mut self.interface.push_constant_bytes;
        *size = bytes.next_multiple_of(4).max(*size);
        Ok(self.baseless_pointer(Root::Memory(Space::Push), global.pointee))
    }

    fn address(&self, global: &Global) -> Option<Address> {
        let value = |decoration| self.module.decorations.value(global.id, decoration);
        Some((
            value(Decoration::DescriptorSet).unwrap_or(0),
            value(Decoration::Binding)?,
        ))
    }

    /// The type of one descriptor of `ty`, and how many it has.
    fn descriptors(&self, mut ty: TypeId) -> (TypeId, u32) {
        let mut count: u32 = 1;
        while let Kind::Array {
            element, length, ..
        } = self.types[ty].kind
        {
            count = count.saturating_mul(length.unwrap_or(self.options.unsized_descriptors));
            ty = element;
        }
        (ty, count)
    }

    fn binding_kind(&self, global: &Global) -> Result<BindingKind> {
        let ty = &self.types[self.descriptors(global.pointee).0];
        Ok(match (global.class, ty.kind) {
            (StorageClass::StorageBuffer, Kind::Struct { .. }) => BindingKind::StorageBuffer,
            (StorageClass::Uniform, Kind::Struct { .. }) => {
                match self.module.decorations.has(ty.id, Decoration::BufferBlock) {
                    true => BindingKind::StorageBuffer,
                    false => BindingKind::UniformBuffer,
                }
            }
            (StorageClass::UniformConstant, Kind::Sampler) => BindingKind::Sampler,
            (StorageClass::UniformConstant, Kind::Image(image) | Kind::SampledImage(image)) => {
                match (image.dim, image.storage) {
                    (Dim::DimSubpassData, _) => BindingKind::InputAttachment,
                    (Dim::DimBuffer, true) => BindingKind::StorageTexelBuffer,
                    (Dim::DimBuffer, false) => BindingKind::UniformTexelBuffer,
                    (_, true) => BindingKind::StorageImage,
                    _ if ty.kind == Kind::Image(image) => BindingKind::SampledImage,
                    _ => BindingKind::CombinedImageSampler,
                }
            }
            (class, _) => return Err(unsupported!("a {class:?} variable of type {}", ty.id)),
        })
    }

    fn resource_qualifiers(&self, global: &Global, kind: BindingKind) -> Qualifiers {
        let mut qualifiers = self.module.decorations.qualifiers(global.id);
        qualifiers |= self.types[global.pointee].qualifiers & Qualifiers::NON_WRITABLE;
        if !is_storage(kind) {
            qualifiers |= Qualifiers::NON_WRITABLE;
        }
        qualifiers
    }

    /// Finds out which variables may write what others only read. Besides the overlaps that the
    /// options name, shaders declare one binding several times to see it as several types.
    pub(super) fn find_aliased_bindings(&mut self) {
        self.resources.writes_overlap = self.survey.writes_by_address;
        for global in &self.variables.globals {
            if self.survey.is_mentioned(global.id)
                && let (Some(address), Ok(kind)) = (self.address(global), self.binding_kind(global))
            {
                let qualifiers = self.resource_qualifiers(global, kind);
                let is_writable = !qualifiers.contains(Qualifiers::NON_WRITABLE);
                let (_, count) = self.descriptors(global.pointee);
                let resources = &mut self.resources;
                let views = resources.views.entry(address).or_default();
                views.writable += u32::from(is_writable);
                views.count = views.count.max(count);
                resources.writes_overlap |=
                    is_writable && self.options.overlapping_bindings.contains(&address);
                resources.strictest |=
                    (qualifiers | self.types[global.pointee].qualifiers) & Qualifiers::UNCACHED;
            }
        }
    }

    pub(super) fn descriptor_variable(&mut self, global: Global) -> Result<Pointer> {
        let kind = self.binding_kind(&global)?;
        let address = self
            .address(&global)
            .ok_or_else(|| invalid!("{} has no Binding", global.id))?;
        let (descriptor, own_count) = self.descriptors(global.pointee);
        ensure!(own_count > 0, "{} is an array of no descriptors", global.id);
        let mut qualifiers = self.resource_qualifiers(&global, kind);
        let views = self.resources.views.entry(address).or_default();
        if views.writable > u32::from(!qualifiers.contains(Qualifiers::NON_WRITABLE))
            || self.resources.writes_overlap && self.options.overlapping_bindings.contains(&address)
        {
            qualifiers |= Qualifiers::ALIASED;
        }
        let count = views.count.max(own_count);
        let view = match self.types[descriptor].kind {
            Kind::Image(image) | Kind::SampledImage(image) => self.view(image).ok(),
            _ => None,
        };
        let next = self.interface.bindings.len() as u32;
        let index = *self
            .resources
            .placed
            .entry((address, kind as u8))
            .or_insert(next);
        if index == next {
            let first_slot = self.interface.slot_count();
            Limit::Descriptors.check(u64::from(first_slot) + u64::from(count))?;
            let name = self
                .module
                .name(global.id)
                .or_else(|| self.module.name(self.types[descriptor].id));
            self.interface.bindings.push(Binding {
                set: address.0,
                binding: address.1,
                kind,
                first_slot,
                count,
                written: false,
                name: name.unwrap_or_default(),
                view,
            });
        }
        let binding = &mut self.interface.bindings[index as usize];
        binding.view.take_if(|&mut first| Some(first) != view);
        let slot = self.b.u32(binding.first_slot);
        let pointer = self.new_pointer(Root::Descriptors, slot, global.pointee);
        Ok(Pointer {
            qualifiers,
            binding: Some(index),
            ..pointer
        })
    }

    /// Moves a pointer to an element of a descriptor array. An index past the end picks the last
    /// element, and never another binding.
    pub(super) fn index_descriptors(
        &mut self,
        pointer: &mut Pointer,
        index: Value,
        length: Option<u32>,
    ) {
        let last = length.unwrap_or(self.options.unsized_descriptors) - 1;
        let index = self.b.resize(index, Type::I32, false);
        let index = self.b.umin(index, last);
        let slots = self.b.imul(index, self.descriptors(pointer.pointee).1);
        pointer.address[0] = self.b.iadd(pointer.address[0], slots);
    }

    pub(super) fn note_write(&mut self, pointer: &Pointer) {
        if let Some(index) = pointer.binding {
            self.interface.bindings[index as usize].written = true;
        }
    }

    /// The qualifiers of the image in `slot`, which is about to be accessed.
    pub(super) fn image_qualifiers(&mut self, slot: Value, writes: bool) -> Qualifiers {
        if let Some(&(binding, qualifiers)) = self.resources.origins.get(&slot) {
            self.interface.bindings[binding as usize].written |= writes;
            return qualifiers;
        }
        // It came through a phi or a select, so it may be any of them.
        self.resources.has_unknown_write |= writes;
        self.resources.strictest
    }

    pub(super) fn finish_bindings(&mut self) {
        for binding in &mut self.interface.bindings {
            let is_image = is_storage(binding.kind) && binding.kind != BindingKind::StorageBuffer;
            binding.written |= is_image && self.resources.has_unknown_write;
        }
    }

    /// An image or a sampler is its slot. A combined one has the same slot twice.
    pub(super) fn load_descriptors(&mut self, pointer: &Pointer) -> Result<Run> {
        let (descriptor, count) = self.descriptors(pointer.pointee);
        ensure!(
            !matches!(self.types[descriptor].kind, Kind::Struct { .. }),
            "buffers are loaded as data"
        );
        Limit::ValueScalars.check(self.types[pointer.pointee].scalars)?;
        let mark = self.values.mark();
        for index in 0..count {
            let slot = self.b.iadd(pointer.address[0], index);
            if let Some(binding) = pointer.binding {
                self.resources
                    .origins
                    .entry(slot)
                    .or_insert((binding, Qualifiers::empty()))
                    .1 |= pointer.qualifiers;
            }
            self.values.scalars.extend(std::iter::repeat_n(
                slot,
                self.types[descriptor].scalars as usize,
            ));
        }
        Ok(self.values.since(mark))
    }
}
