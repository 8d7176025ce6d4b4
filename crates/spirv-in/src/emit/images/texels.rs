//! Reads, writes and atomics on single texels.

use super::{Request, TEXEL};
use crate::binary::{Id, Instruction};
use crate::decorations::Qualifiers;
use crate::emit::Translator;
use crate::emit::conversions::resize_number;
use crate::emit::sync::Action;
use crate::emit::values::Components;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::types::TEXEL_POINTER_WORDS;
use crate::types::{Class, Kind, Scalar};
use ir_core::{AccessFlags, Dim, ImageAccess, ImageArgs, ImageFlags, Op as Ir, Type, Value};
use spirv::{BuiltIn, ImageOperands as Operands, Op};

/// The number of coordinates that pick a texel without a sampler.
fn texel_axes(access: ImageAccess) -> usize {
    let has_layer = access.flags.contains(ImageFlags::ARRAYED) && access.dim != Dim::Cube;
    access.dim.axes() + usize::from(has_layer)
}

impl Translator<'_> {
    /// Sets the coordinates of an access without a sampler, and what the image lets it assume.
    fn address_texel(
        &mut self,
        request: &mut Request,
        coordinates: Id,
        writes: bool,
    ) -> Result<()> {
        request.args.coordinates =
            self.words(coordinates, Class::Int, texel_axes(request.access))?;
        if request.ty.dim == spirv::Dim::DimSubpassData {
            ensure!(!writes, "an input attachment is written");
            for (axis, coordinate) in (0..2).zip(&mut request.args.coordinates) {
                let centre = self.builtin_input(BuiltIn::FragCoord, axis)?;
                let pixel = self.b.f_to_s(centre, Type::I32);
                *coordinate = self.b.iadd(pixel, *coordinate);
            }
        } else {
            ensure!(request.ty.storage || !writes, "a sampled image is written");
            // Of what is only ever read, just a texel buffer can share memory with a buffer.
            if request.ty.storage || request.access.dim == Dim::Buffer {
                let mut qualifiers = self.image_qualifiers(request.args.image, writes);
                if writes {
                    qualifiers.remove(Qualifiers::NON_WRITABLE);
                }
                request.access.access = qualifiers.into();
            }
        }
        Ok(())
    }

    fn texel_request(
        &mut self,
        inst: Instruction<'_>,
        first: usize,
        operands: usize,
    ) -> Result<Request> {
        let mut request = self.request(inst.id(first)?)?;
        self.address_texel(&mut request, inst.id(first + 1)?, inst.op == Op::ImageWrite)?;
        let allowed = Operands::LOD | Operands::SAMPLE | Operands::CONST_OFFSET | Operands::OFFSET;
        self.image_operands(&mut request, inst.rest(operands), allowed)?;
        let args = &mut request.args;
        ensure!(
            args.sample.is_some() == request.ty.multisampled,
            "only a multisampled image takes a sample, and it needs one"
        );
        if request.ty.multisampled || request.access.dim == Dim::Buffer {
            args.lod = None;
        }
        for (coordinate, offset) in args.coordinates.iter_mut().zip(args.offset.drain(..)) {
            *coordinate = self.b.iadd(*coordinate, offset);
        }
        Ok(request)
    }

    pub(super) fn read_texel(&mut self, inst: Instruction<'_>) -> Result<()> {
        let Request { access, args, .. } = self.texel_request(inst, 2, 4)?;
        let channels = self.channels(Ir::ImageLoad, TEXEL, access, args);
        self.define_channels(inst, &channels)
    }

    pub(super) fn write_texel(&mut self, inst: Instruction<'_>) -> Result<()> {
        let request = self.texel_request(inst, 0, 3)?;
        let (shape, run) = self.shaped(inst.id(2)?)?;
        ensure!(
            shape.count <= 4 && shape.scalar != Scalar::BOOL,
            "a texel cannot be of type {shape}"
        );
        let operands = Operands::from_bits_retain(inst.word(3).unwrap_or(0));
        let signed = operands.contains(Operands::SIGN_EXTEND)
            || self.types[request.ty.texel].signed && !operands.contains(Operands::ZERO_EXTEND);
        let widen =
            |&value| resize_number(&mut self.b, value, shape.scalar.class, signed, Type::I32);
        let channels = self.values[run].iter().map(widen).collect();
        self.store_texel(request.access, request.args, channels);
        Ok(())
    }

    fn store_texel(&mut self, access: ImageAccess, args: ImageArgs, mut channels: Components) {
        channels.resize(4, self.b.u32(0));
        let data = Some(self.b.tuple(&channels));
        self.b.image(
            Ir::ImageStore,
            Type::VOID,
            access,
            ImageArgs { data, ..args },
        );
    }

    /// A texel pointer is a few words: which access it stands for, the slot, the sample, and the
    /// coordinates padded with zeros.
    pub(super) fn texel_pointer(&mut self, inst: Instruction<'_>) -> Result<()> {
        let image = self.pointer(inst.id(2)?)?;
        ensure!(
            matches!(self.types[image.pointee].kind, Kind::Image(_)),
            "the operand points to no image"
        );
        let slots = self.load(image)?;
        let mut request = self.request_for(image.pointee, slots)?;
        self.address_texel(&mut request, inst.id(3)?, true)?;
        let which = self.b.u32(self.resources.texel_pointers.len() as u32);
        self.resources.texel_pointers.push(request.access);
        let mut words = vec![which, request.args.image, self.word(inst.id(4)?)?];
        words.extend(request.args.coordinates);
        words.resize(TEXEL_POINTER_WORDS, self.b.u32(0));
        self.define_components(inst, &words)
    }

    /// Returns the old contents, unless the action is a store.
    pub(in crate::emit) fn texel_atomic(
        &mut self,
        pointer: Id,
        scalar: Scalar,
        action: Action,
    ) -> Result<Value> {
        if scalar.bits != 32 {
            return Err(unsupported!("{}-bit image atomics", scalar.bits));
        }
        let (_, run) = self.value(pointer)?;
        let words = &self.values[run];
        let access = self
            .b
            .as_constant(words[0])
            .and_then(|which| self.resources.texel_pointers.get(which as usize));
        let mut access = *access.ok_or_else(|| invalid!("{pointer} is not one texel pointer"))?;
        let mut args = ImageArgs {
            image: words[1],
            sample: access
                .flags
                .contains(ImageFlags::MULTISAMPLED)
                .then_some(words[2]),
            coordinates: words[3..][..texel_axes(access)].into(),
            ..ImageArgs::default()
        };
        access.access = AccessFlags::COHERENT | AccessFlags::VOLATILE;
        Ok(match action {
            Action::Load => self.channels(Ir::ImageLoad, TEXEL, access, args)[0],
            Action::Store(data) => {
                self.store_texel(access, args, Components::from_slice(&[data]));
                data
            }
            Action::Modify(op, data) => {
                (access.access, access.atomic, args.data) =
                    (AccessFlags::empty(), Some(op), Some(data));
                self.b.image(Ir::ImageAtomic, Type::I32, access, args)
            }
        })
    }
}
