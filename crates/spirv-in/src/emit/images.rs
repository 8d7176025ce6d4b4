//! Image instructions. An image is its descriptor's slot, and a sampled image is two slots.

use ir_core::{AccessFlags, Dim, ImageAccess, ImageArgs, ImageFlags, Op as Ir, Type, Value};
use spirv::{BuiltIn, ImageOperands as Operands, Op};

use super::Translator;
use super::conversions::resize_number;
use super::sync::Action;
use super::values::{Components, Run};
use crate::binary::{Id, Instruction, too_few_operands};
use crate::decorations::Qualifiers;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::types::{Class, ImageType, Kind, Scalar, TypeId};

const TEXEL: Type = Type::I32.tuple(4);

/// An image instruction as it is put together.
struct Request {
    ty: ImageType,
    access: ImageAccess,
    args: ImageArgs,
    /// The offsets of the four texels of a gather, if each has its own.
    offsets: Option<Components>,
}

impl Request {
    /// The number of coordinates that pick a texel without a sampler.
    fn texel_axes(&self) -> usize {
        self.access.dim.axes() + usize::from(self.ty.arrayed && self.access.dim != Dim::Cube)
    }
}

impl Translator<'_> {
    /// Translates `inst` if it is of this family.
    pub(super) fn image(&mut self, inst: Instruction<'_>) -> Option<Result<()>> {
        use Op::*;
        Some(match inst.op {
            SampledImage | Image => self.regroup_handles(inst),
            ImageSampleImplicitLod | ImageSampleExplicitLod => self.sample(inst, false, false),
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod => {
                self.sample(inst, true, false)
            }
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => {
                self.sample(inst, false, true)
            }
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => {
                self.sample(inst, true, true)
            }
            ImageGather | ImageDrefGather => self.gather(inst),
            ImageFetch | ImageRead => self.read_texel(inst),
            ImageWrite => self.write_texel(inst),
            ImageTexelPointer => self.texel_pointer(inst),
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples
            | ImageQueryLod => self.query(inst),
            _ => return None,
        })
    }

    fn regroup_handles(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut slots = Components::from_slice(&[self.request(inst.id(2)?)?.args.image]);
        if inst.op == Op::SampledImage {
            let (ty, sampler) = self.value(inst.id(3)?)?;
            ensure!(
                self.types[ty].kind == Kind::Sampler,
                "the second operand is not a sampler"
            );
            slots.push(self.values[sampler][0]);
        }
        self.define_components(inst, &slots)
    }

    fn request(&mut self, id: Id) -> Result<Request> {
        let (ty, run) = self.value(id)?;
        self.request_for(ty, run)
    }

    fn request_for(&mut self, ty: TypeId, slots: Run) -> Result<Request> {
        let (Kind::Image(ty) | Kind::SampledImage(ty)) = self.types[ty].kind else {
            return Err(invalid!("{} is not an image type", self.types[ty].id));
        };
        let dim = match ty.dim {
            spirv::Dim::Dim1D => Dim::D1,
            spirv::Dim::Dim2D | spirv::Dim::DimSubpassData => Dim::D2,
            spirv::Dim::Dim3D => Dim::D3,
            spirv::Dim::DimCube => Dim::Cube,
            spirv::Dim::DimBuffer => Dim::Buffer,
            dim => return Err(unsupported!("images of {dim:?}")),
        };
        ensure!(
            !ty.arrayed || !matches!(dim, Dim::D3 | Dim::Buffer),
            "a {dim} image has no layers"
        );
        ensure!(
            !ty.multisampled || dim == Dim::D2,
            "a {dim} image has one sample"
        );
        let texel = self.types.shape(ty.texel)?.scalar;
        if texel.bits == 64 {
            return Err(unsupported!("images of 64-bit texels"));
        }
        let mut flags = ImageFlags::empty();
        flags.set(ImageFlags::ARRAYED, ty.arrayed);
        flags.set(ImageFlags::MULTISAMPLED, ty.multisampled);
        flags.set(ImageFlags::INTEGER, texel.class == Class::Int);
        let access = ImageAccess {
            dim,
            flags,
            access: AccessFlags::READ_ONLY,
            component: 0,
            atomic: None,
        };
        let args = ImageArgs {
            image: self.values[slots][0],
            ..ImageArgs::default()
        };
        Ok(Request {
            ty,
            access,
            args,
            offsets: None,
        })
    }

    /// A request on a sampled image, which is the first operand, with `extra` coordinates too.
    fn sampled_request(&mut self, inst: Instruction<'_>, extra: usize) -> Result<Request> {
        let (ty, slots) = self.value(inst.id(2)?)?;
        let mut request = self.request_for(ty, slots)?;
        request.args.sampler = self.values[slots].get(1).copied();
        let can_filter = request.access.dim != Dim::Buffer && !request.ty.multisampled;
        ensure!(
            request.args.sampler.is_some() && can_filter,
            "the image cannot be sampled"
        );
        let layers = usize::from(request.ty.arrayed && inst.op != Op::ImageQueryLod);
        request.args.coordinates = self.words(
            inst.id(3)?,
            Class::Float,
            request.access.dim.axes() + layers + extra,
        )?;
        Ok(request)
    }

    /// The first `count` components of an operand, each made 32 bits wide.
    fn words(&mut self, id: Id, class: Class, count: usize) -> Result<Components> {
        let (_, values) = self.components(id, class)?;
        let values = values
            .get(..count)
            .ok_or_else(|| invalid!("{id} needs {count} components"))?;
        Ok(values
            .iter()
            .map(|&value| resize_number(&mut self.b, value, class, true, Type::I32))
            .collect())
    }

    fn float_word(&mut self, id: Id) -> Result<Value> {
        Ok(self.words(id, Class::Float, 1)?[0])
    }

    /// Adds the optional operands, whose mask is the first of `words`.
    fn image_operands(
        &mut self,
        request: &mut Request,
        words: &[u32],
        allowed: Operands,
    ) -> Result<()> {
        let Some((&mask, ids)) = words.split_first() else {
            return Ok(());
        };
        let mut ids = ids.iter();
        let mut next = || ids.next().map(|&id| Id(id)).ok_or_else(too_few_operands);
        let (args, axes) = (&mut request.args, request.access.dim.axes());
        for operand in Operands::from_bits_retain(mask) {
            match operand {
                Operands::SIGN_EXTEND | Operands::ZERO_EXTEND | Operands::NONTEMPORAL => {}
                Operands::NON_PRIVATE_TEXEL
                | Operands::VOLATILE_TEXEL
                | Operands::MAKE_TEXEL_AVAILABLE
                | Operands::MAKE_TEXEL_VISIBLE => {
                    if request.ty.storage {
                        request.access.access.remove(AccessFlags::READ_ONLY);
                        request.access.access |= AccessFlags::COHERENT;
                        if operand == Operands::VOLATILE_TEXEL {
                            request.access.access |= AccessFlags::VOLATILE;
                        }
                    }
                }
                _ if !allowed.contains(operand) => {
                    return Err(unsupported!("the image operand {operand:?} here"));
                }
                Operands::BIAS => args.bias = Some(self.float_word(next()?)?),
                Operands::MIN_LOD => args.min_lod = Some(self.float_word(next()?)?),
                Operands::LOD if args.sampler.is_some() => {
                    args.lod = Some(self.float_word(next()?)?)
                }
                Operands::LOD => args.lod = Some(self.word(next()?)?),
                Operands::SAMPLE => args.sample = Some(self.word(next()?)?),
                Operands::GRAD => {
                    for _ in 0..2 {
                        args.gradients
                            .extend(self.words(next()?, Class::Float, axes)?);
                    }
                }
                Operands::CONST_OFFSET | Operands::OFFSET => {
                    ensure!(request.access.dim != Dim::Cube, "a cube takes no offset");
                    args.offset = self.words(next()?, Class::Int, axes)?.into_iter().collect();
                }
                _ => {
                    let (_, run) = self.value(next()?)?;
                    let offsets = &self.values[run];
                    let fits = offsets.len() == 8
                        && offsets.iter().all(|&offset| self.b.ty(offset) == Type::I32);
                    ensure!(
                        fits && axes == 2,
                        "a gather takes four offsets of two words"
                    );
                    request.offsets = Some(Components::from_slice(offsets));
                }
            }
        }
        Ok(())
    }

    /// Defines the result from the first channels of a tuple of words.
    fn define_channels(&mut self, inst: Instruction<'_>, channels: &[Value]) -> Result<()> {
        let shape = self.types.shape(self.result_type(inst)?)?;
        let wanted = channels
            .get(..shape.count as usize)
            .filter(|_| shape.scalar != Scalar::BOOL);
        let wanted = wanted.ok_or_else(|| invalid!("the result cannot be of type {shape}"))?;
        let Scalar { class, .. } = shape.scalar;
        let resize = |&word| resize_number(&mut self.b, word, class, false, shape.scalar.ir());
        let channels: Components = wanted.iter().map(resize).collect();
        self.define_components(inst, &channels)
    }

    fn channels(&mut self, op: Ir, ty: Type, access: ImageAccess, args: ImageArgs) -> Components {
        let tuple = self.b.image(op, ty, access, args);
        (0..ty.count())
            .map(|channel| self.b.extract(tuple, channel))
            .collect()
    }

    fn sample(&mut self, inst: Instruction<'_>, compares: bool, projects: bool) -> Result<()> {
        let mut request = self.sampled_request(inst, projects.into())?;
        if compares {
            request.args.compare = Some(self.float_word(inst.id(4)?)?);
        }
        let allowed = Operands::BIAS
            | Operands::LOD
            | Operands::GRAD
            | Operands::MIN_LOD
            | Operands::CONST_OFFSET
            | Operands::OFFSET;
        self.image_operands(&mut request, inst.rest(4 + usize::from(compares)), allowed)?;
        let mut args = request.args;
        if projects && let Some(divisor) = args.coordinates.pop() {
            let scale = self.b.frcp(divisor);
            for value in args.coordinates.iter_mut().chain(&mut args.compare) {
                *value = self.b.fmul(*value, scale);
            }
        }
        let levels = [
            args.bias.is_some(),
            args.lod.is_some(),
            !args.gradients.is_empty(),
        ];
        let op = match levels {
            [_, false, false] => self.require_quads(inst.op).map(|()| Ir::ImageSample)?,
            [false, true, false] if args.min_lod.is_none() => Ir::ImageSampleLod,
            [false, false, true] => Ir::ImageSampleLod,
            _ => return Err(invalid!("the level of detail is given twice")),
        };
        let channels = self.channels(
            op,
            if compares { Type::I32 } else { TEXEL },
            request.access,
            args,
        );
        self.define_channels(inst, &channels)
    }

    fn gather(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut request = self.sampled_request(inst, 0)?;
        ensure!(
            matches!(request.access.dim, Dim::D2 | Dim::Cube),
            "only 2D and cube images gather"
        );
        if inst.op == Op::ImageDrefGather {
            request.args.compare = Some(self.float_word(inst.id(4)?)?);
        } else {
            let component = self.constant(inst.id(4)?)?;
            ensure!(component < 4, "there is no channel {component}");
            request.access.component = component as u8;
        }
        let allowed =
            Operands::CONST_OFFSET | Operands::OFFSET | Operands::CONST_OFFSETS | Operands::OFFSETS;
        self.image_operands(&mut request, inst.rest(5), allowed)?;
        let Request {
            access,
            args,
            offsets,
            ..
        } = request;
        let channels = match offsets {
            None => self.channels(Ir::ImageGather, TEXEL, access, args),
            // The last channel of a gather is the texel at its own offset.
            Some(offsets) => (offsets.chunks(2))
                .map(|offset| {
                    self.channels(
                        Ir::ImageGather,
                        TEXEL,
                        access,
                        ImageArgs {
                            offset: offset.into(),
                            ..args.clone()
                        },
                    )[3]
                })
                .collect(),
        };
        self.define_channels(inst, &channels)
    }

    /// Sets the coordinates of an access without a sampler, and what the image lets it assume.
    fn address_texel(
        &mut self,
        request: &mut Request,
        coordinates: Id,
        writes: bool,
    ) -> Result<()> {
        request.args.coordinates = self.words(coordinates, Class::Int, request.texel_axes())?;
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

    fn read_texel(&mut self, inst: Instruction<'_>) -> Result<()> {
        let Request { access, args, .. } = self.texel_request(inst, 2, 4)?;
        let channels = self.channels(Ir::ImageLoad, TEXEL, access, args);
        self.define_channels(inst, &channels)
    }

    fn write_texel(&mut self, inst: Instruction<'_>) -> Result<()> {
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

    /// A texel pointer is six words: which access it stands for, the slot, the sample, and the
    /// coordinates padded with zeros.
    fn texel_pointer(&mut self, inst: Instruction<'_>) -> Result<()> {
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
        words.resize(6, self.b.u32(0));
        self.define_components(inst, &words)
    }

    /// Returns the old contents, unless the action is a store.
    pub(super) fn texel_atomic(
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
        let layers =
            usize::from(access.flags.contains(ImageFlags::ARRAYED) && access.dim != Dim::Cube);
        let mut args = ImageArgs {
            image: words[1],
            sample: access
                .flags
                .contains(ImageFlags::MULTISAMPLED)
                .then_some(words[2]),
            coordinates: words[3..][..access.dim.axes() + layers].into(),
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

    fn query(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut request = match inst.op {
            Op::ImageQueryLod => {
                self.require_quads(inst.op)?;
                self.sampled_request(inst, 0)?
            }
            _ => self.request(inst.id(2)?)?,
        };
        if inst.op == Op::ImageQuerySizeLod {
            request.args.lod = Some(self.word(inst.id(3)?)?);
        }
        let dim = request.access.dim;
        let (op, count) = match inst.op {
            Op::ImageQueryLod => (Ir::ImageLod, 2),
            Op::ImageQueryLevels => (Ir::ImageLevels, 1),
            Op::ImageQuerySamples => (Ir::ImageSamples, 1),
            _ => (
                Ir::ImageSize,
                dim.axes() - usize::from(dim == Dim::Cube) + usize::from(request.ty.arrayed),
            ),
        };
        let channels = self.channels(op, Type::I32.tuple(count), request.access, request.args);
        self.define_channels(inst, &channels)
    }
}
