//! Sampling: turns coordinates, gradients and offsets into the address that the hardware takes.

use ir_core::{AccessFlags, Dim as Shape, ImageAccess, ImageArgs, ImageFlags, Op as Ir, Value};
use machine_ir::Effects;
use smallvec::SmallVec;

use super::emit::Operands;
use super::image::{Addresses, ImageOp};
use super::source::{Inactive, Mask, Source, Word};
use super::{Selector, Words};
use crate::isa::{Flags, Generation, Kind, Op, SAMPLER_TRUNCATE, SAMPLER_UNNORMALIZED};
use crate::machine::SGPR;

/// An axis's offset has six bits, and starts a byte.
const OFFSET_MASK: u32 = 0x3f;

type Sources = SmallVec<[Source; 6]>;

fn float(value: f32) -> Source {
    value.to_bits().into()
}

impl Selector<'_> {
    pub(super) fn sample(
        &mut self,
        op: Ir,
        mut image: ImageAccess,
        args: &ImageArgs,
        wanted: u8,
    ) -> Option<Words> {
        if op == Ir::ImageLod {
            image.flags -= ImageFlags::ARRAYED;
        }
        let is_zero = |lod: Value| self.constant(lod).is_some_and(|bits| bits << 1 == 0);
        let level = args.lod.filter(|&lod| !is_zero(lod));
        let has_level_zero = level.is_none() && (args.lod.is_some() || op == Ir::ImageGather);
        let (mut position, gradients) = self.position(image, args);
        if op == Ir::ImageGather
            && image.flags.contains(ImageFlags::INTEGER)
            && self.isa.generation() == Generation::Gfx8
        {
            self.centre_gather(image, args, &mut position);
        }

        let word = |value: Option<Value>| value.map(|value| self.source(value).word);
        let (bias, reference, level, min_level) = (
            word(args.bias),
            word(args.compare),
            word(level),
            word(args.min_lod),
        );
        let offset = self.packed_offset(&args.offset);
        let parts = [
            (Flags::OFFSET, offset.as_slice()),
            (Flags::BIAS, bias.as_slice()),
            (Flags::REFERENCE, reference.as_slice()),
            (Flags::GRADIENTS, &gradients),
            (Flags::empty(), &position),
            (Flags::LEVEL, level.as_slice()),
            (Flags::MIN_LEVEL, min_level.as_slice()),
        ];
        let mut flags: Flags = parts
            .iter()
            .filter(|part| !part.1.is_empty())
            .map(|part| part.0)
            .collect();
        flags.set(Flags::LEVEL_ZERO, has_level_zero);
        let addresses: Addresses = parts.iter().flat_map(|part| part.1).copied().collect();
        let (machine_op, channels) = match (op, reference) {
            (Ir::ImageLod, _) => (Op::image_get_lod, wanted & 0b11),
            (Ir::ImageGather, None) => (Op::sampling(Kind::Gather, flags)?, 1 << image.component),
            (Ir::ImageGather, Some(_)) => (Op::sampling(Kind::Gather, flags)?, 1),
            (_, None) => (Op::sampling(Kind::Sample, flags)?, wanted),
            (_, Some(_)) => (Op::sampling(Kind::Sample, flags)?, 1),
        };
        let second = self.sampler(args.sampler?, op);
        let instruction = ImageOp {
            op: machine_op,
            dim: self.image_dim(image, false),
            channels,
            access: AccessFlags::READ_ONLY,
            image: args.image,
            second,
        };
        let mut result = self.emit_image(instruction, &addresses, true);
        if op == Ir::ImageLod && result[1] != Word::Undefined {
            result[1] = self.unclamped_level(result[1], &args.coordinates[..image.dim.axes()]);
        }
        Some(result)
    }

    /// A gather picks its texels as a linear filter would, so the sampler must not truncate for it.
    fn sampler(&mut self, slot: Value, op: Ir) -> Operands {
        let table = &self.layout.samplers;
        if op != Ir::ImageGather {
            let whole = self.descriptor_dwords(table, slot, 0, 4);
            return Operands::from_elem(self.operand(whole), 1);
        }
        let offset = self.descriptor_offset(table, slot, self.layout.empty_image);
        let mut results = Operands::new();
        let mut words = self.push_new_run(&mut results, SGPR, 4);
        self.load_argument_into(&results, offset, 4, Effects::SEES_LANES);
        let state = &mut words[SAMPLER_TRUNCATE.dword()];
        *state = self
            .binary(
                true,
                Ir::And,
                (*state).into(),
                (!(1 << SAMPLER_TRUNCATE.shift())).into(),
            )
            .word;
        let mut operands = Operands::new();
        self.push_run(&mut operands, SGPR, &words);
        operands
    }

    /// Where no coordinate changes across a quad, the level of detail is the logarithm of zero. The
    /// hardware does not give that.
    fn unclamped_level(&mut self, given: Word, coordinates: &[Value]) -> Word {
        let mut width = float(0.0);
        for &coordinate in coordinates {
            for op in [Ir::DdxCoarse, Ir::DdyCoarse] {
                let slope = self.derivative(op, self.source(coordinate).word);
                width = self.valu(Op::v_add_f32, &[Source { abs: true, ..slope }, width]);
            }
        }
        let is_still = self.valu(Op::v_cmp_eq_f32, &[float(0.0), width]).word;
        let is_still = Mask::new(is_still, Inactive::Garbage);
        self.choose_by_mask(is_still, float(f32::NEG_INFINITY), given.into())
            .word
    }

    /// The coordinates with the layer, and the gradients.
    fn position(&mut self, image: ImageAccess, args: &ImageArgs) -> (Addresses, Addresses) {
        let axes = image.dim.axes();
        let layer = args
            .coordinates
            .get(axes)
            .filter(|_| image.flags.contains(ImageFlags::ARRAYED))
            .map(|&layer| self.rounded(layer));
        if image.dim == Shape::Cube {
            return self.on_cube_face(args, layer);
        }
        let words = |values: &[Value]| {
            values
                .iter()
                .map(|&value| self.source(value).word)
                .collect::<Addresses>()
        };
        let (mut position, mut gradients) =
            (words(&args.coordinates[..axes]), words(&args.gradients));
        if self.has_one_row(image) {
            position.push(float(0.5).word);
            gradients = gradients
                .into_iter()
                .flat_map(|along| [along, Word::ZERO])
                .collect();
        }
        position.extend(layer.map(|layer| layer.word));
        (position, gradients)
    }

    /// The hardware rounds a layer down, and Vulkan to the nearest.
    fn rounded(&mut self, layer: Value) -> Source {
        match (self.ir[layer].op, self.constant(layer)) {
            (_, Some(bits)) => float(f32::from_bits(bits).round_ties_even()),
            (Ir::SToF | Ir::UToF, _) => self.source(layer),
            _ => self.valu(Op::v_rndne_f32, &[self.float(layer)]),
        }
    }

    fn multiply_add(&mut self, a: Source, b: Source, c: Source) -> Source {
        self.valu(
            if self.isa.generation() == Generation::Gfx8 {
                Op::v_mad_f32
            } else {
                Op::v_fma_f32
            },
            &[a, b, c],
        )
    }

    /// The hardware takes a point from 1 to 2 on a face, and eight times the layer plus the face.
    fn on_cube_face(&mut self, args: &ImageArgs, layer: Option<Source>) -> (Addresses, Addresses) {
        let direction = [0, 1, 2].map(|axis| self.float(args.coordinates[axis]));
        let [s, t, twice_major, face] = [
            Op::v_cubesc_f32,
            Op::v_cubetc_f32,
            Op::v_cubema_f32,
            Op::v_cubeid_f32,
        ]
        .map(|op| self.valu(op, &direction));
        let scale = self.valu(
            Op::v_rcp_f32,
            &[Source {
                abs: true,
                ..twice_major
            }],
        );
        let slice = layer.map_or(face, |mut layer| {
            // gfx8 clamps the sum, which would change the face.
            if self.isa.generation() == Generation::Gfx8 {
                layer = self.valu(Op::v_max_f32, &[layer, 0.into()]);
            }
            self.multiply_add(layer, float(8.0), face)
        });
        let point = [s, t].map(|along| self.multiply_add(along, scale, float(1.5)));
        let position = [point[0].word, point[1].word, slice.word]
            .into_iter()
            .collect();
        if args.gradients.is_empty() {
            return (position, Addresses::new());
        }

        // The point is `along / |twice_major|`, so the quotient rule gives its gradients.
        let signed_scale = self.valu(Op::v_rcp_f32, &[twice_major]);
        let [is_y_or_z, is_z] = [2.0, 4.0].map(|first| {
            Mask::new(
                self.valu(Op::v_cmp_le_f32, &[float(first), face]).word,
                Inactive::Garbage,
            )
        });
        let ratios = [s, t].map(|along| self.valu(Op::v_mul_f32, &[along, scale]));
        let mut gradients = Addresses::new();
        for gradient in args.gradients.chunks(3) {
            let gradient: Sources = gradient.iter().map(|&it| self.float(it)).collect();
            let mut scaled = |source: Source, by| self.valu(Op::v_mul_f32, &[source, by]);
            let [x, y, z] = [0, 1, 2].map(|axis| scaled(gradient[axis], signed_scale));
            let (across, down, back) = (
                scaled(gradient[0], scale),
                scaled(gradient[1].negated(), scale),
                scaled(gradient[2].negated(), signed_scale),
            );
            let [along_s, along_t, outward] =
                [[back, across, x], [down, z, down], [x, y, z]].map(|[on_x, on_y, on_z]| {
                    let on_others = self.choose_by_mask(is_z, on_z, on_y);
                    self.choose_by_mask(is_y_or_z, on_others, on_x)
                });
            let shrinking = self.valu(Op::v_mul_f32, &[float(-2.0), outward]);
            gradients.extend(
                [(along_s, ratios[0]), (along_t, ratios[1])]
                    .map(|(along, ratio)| self.multiply_add(ratio, shrinking, along).word),
            );
        }
        (position, gradients)
    }

    /// gfx8 gathers integers as if the filter were nearest, which is half a texel off.
    fn centre_gather(&mut self, image: ImageAccess, args: &ImageArgs, position: &mut [Word]) {
        let Some(sampler) = args.sampler else { return };
        let sizes = self.query(image, args.image, Word::ZERO, 0b11);
        let state = self.descriptor_dwords(
            &self.layout.samplers,
            sampler,
            SAMPLER_UNNORMALIZED.dword() as u32,
            1,
        );
        let counts_texels =
            self.bit_field(true, state.into(), SAMPLER_UNNORMALIZED.shift(), 1, false);
        // Where coordinates count texels, this shifts the size out and leaves 1.
        let shift = self.binary(true, Ir::Shl, counts_texels, 4.into());
        for (coordinate, size) in position.iter_mut().zip(sizes).take(2) {
            let size = self.binary(false, Ir::UShr, size.into(), shift);
            let size = self.binary(false, Ir::UMax, size, 1.into());
            let size = self.valu(Op::v_cvt_f32_u32, &[size]);
            let texel = self.valu(Op::v_rcp_f32, &[size]);
            *coordinate = self
                .multiply_add(texel, float(-0.5), (*coordinate).into())
                .word;
        }
    }

    /// Nothing if the offset is zero.
    fn packed_offset(&mut self, offset: &[Value]) -> Option<Word> {
        let (mut constant, mut packed) = (0, None);
        for (&axis, shift) in offset.iter().zip([0, 8, 16]) {
            if let Some(bits) = self.constant(axis) {
                constant |= (bits & OFFSET_MASK) << shift;
                continue;
            }
            let bits = self.binary(false, Ir::And, self.source(axis), OFFSET_MASK.into());
            let bits = if shift == 0 {
                bits
            } else {
                self.binary(false, Ir::Shl, bits, shift.into())
            };
            packed = Some(packed.map_or(bits, |others| self.binary(false, Ir::Or, others, bits)));
        }
        match packed {
            Some(packed) => Some(self.plus(packed.word, constant)),
            None => (constant != 0).then_some(Word::Const(constant)),
        }
    }
}
