//! Samples and gathers.

use super::{Request, TEXEL};
use crate::binary::Instruction;
use crate::emit::Translator;
use crate::error::{Result, ensure, invalid};
use crate::types::Class;
use ir_core::{Dim, ImageArgs, Op as Ir, Type};
use spirv::{ImageOperands as Operands, Op};

impl Translator<'_> {
    /// A request on a sampled image, which is the first operand, with `extra` coordinates too.
    pub(super) fn sampled_request(
        &mut self,
        inst: Instruction<'_>,
        extra: usize,
    ) -> Result<Request> {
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

    pub(super) fn sample(
        &mut self,
        inst: Instruction<'_>,
        compares: bool,
        projects: bool,
    ) -> Result<()> {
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

    pub(super) fn gather(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut request = self.sampled_request(inst, 0)?;
        ensure!(
            matches!(request.access.dim, Dim::D2 | Dim::Cube),
            "only 2D and cube images gather"
        );
        if matches!(inst.op, Op::ImageDrefGather | Op::ImageSparseDrefGather) {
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
}
