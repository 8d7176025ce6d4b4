//! Image instructions. An image is its descriptor's slot, and a sampled image is two slots.

mod sampling;
mod texels;

use ir_core::{
    AccessFlags, Dim, ImageAccess, ImageArgs, ImageFlags, ImageView, Op as Ir, Type, Value,
};
use spirv::{ImageOperands as Operands, Op};

use super::Translator;
use super::conversions::resize_number;
use super::values::{Components, Run};
use crate::binary::{Id, Instruction, too_few_operands};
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

impl Translator<'_> {
    /// Translates `inst` if it is of this family.
    pub(super) fn image(&mut self, inst: Instruction<'_>) -> Option<Result<()>> {
        use Op::*;
        Some(match inst.op {
            SampledImage | Image => self.regroup_handles(inst),
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSparseSampleImplicitLod
            | ImageSparseSampleExplicitLod => self.sample(inst, false, false),
            ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSparseSampleDrefImplicitLod
            | ImageSparseSampleDrefExplicitLod => self.sample(inst, true, false),
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => {
                self.sample(inst, false, true)
            }
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => {
                self.sample(inst, true, true)
            }
            ImageGather | ImageDrefGather | ImageSparseGather | ImageSparseDrefGather => {
                self.gather(inst)
            }
            ImageFetch | ImageRead | ImageSparseFetch | ImageSparseRead => self.read_texel(inst),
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
        let view = self.view(ty)?;
        let mut flags = ImageFlags::empty();
        flags.set(ImageFlags::ARRAYED, view.arrayed);
        flags.set(ImageFlags::MULTISAMPLED, view.multisampled);
        flags.set(ImageFlags::INTEGER, view.integer);
        let access = ImageAccess {
            dim: view.dim,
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

    pub(super) fn view(&self, ty: ImageType) -> Result<ImageView> {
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
        Ok(ImageView {
            dim,
            arrayed: ty.arrayed,
            multisampled: ty.multisampled,
            integer: texel.class == Class::Int,
        })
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
        let (mut ty, mut scalars) = (self.result_type(inst)?, Components::new());
        // A sparse access gives a residency code first. The one instruction that can interpret it
        // is refused, so any will do.
        if let Kind::Struct { .. } = self.types[ty].kind {
            ty = self.types.member(ty, 1)?.ty;
            scalars.push(self.b.u32(0));
        }
        let shape = self.types.shape(ty)?;
        let wanted = channels
            .get(..shape.count as usize)
            .filter(|_| shape.scalar != Scalar::BOOL);
        let wanted = wanted.ok_or_else(|| invalid!("the result cannot be of type {shape}"))?;
        let Scalar { class, .. } = shape.scalar;
        let resize = |&word| resize_number(&mut self.b, word, class, false, shape.scalar.ir());
        scalars.extend(wanted.iter().map(resize));
        self.define_components(inst, &scalars)
    }

    fn channels(&mut self, op: Ir, ty: Type, access: ImageAccess, args: ImageArgs) -> Components {
        let tuple = self.b.image(op, ty, access, args);
        (0..ty.count())
            .map(|channel| self.b.extract(tuple, channel))
            .collect()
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
