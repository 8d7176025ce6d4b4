//! Sampling: turns coordinates, gradients and offsets into the address that the hardware takes.

use ir_core::{AccessFlags, Dim as Shape, ImageAccess, ImageArgs, ImageFlags, Op as Ir, Value};

use super::emit::Operands;
use super::image::{Addresses, ImageOp};
use super::source::{Inactive, Mask, Source, Word};
use super::{Selector, Words};
use crate::isa::{Flags, Generation, Kind, Op};

/// An axis's offset has six bits, and starts a byte.
const OFFSET_MASK: u32 = 0x3f;

pub(super) fn float(value: f32) -> Source {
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
        let (mut position, gradients) = self.position(image, args);
        let needs_repair = op == Ir::ImageGather
            && image.flags.contains(ImageFlags::INTEGER)
            && self.isa.generation() == Generation::Gfx8;
        let as_floats = match needs_repair {
            true => self.prepare_integer_gather(image, args, &mut position),
            false => None,
        };
        let (flags, addresses) = self.sample_address(op, args, &position, &gradients);
        let (machine_op, channels) = match (op, args.compare) {
            (Ir::ImageLod, _) => (Op::image_get_lod, wanted & 0b11),
            (Ir::ImageGather, None) => (Op::sampling(Kind::Gather, flags)?, 1 << image.component),
            (Ir::ImageGather, Some(_)) => (Op::sampling(Kind::Gather, flags)?, 1),
            (_, None) => (Op::sampling(Kind::Sample, flags)?, wanted),
            (_, Some(_)) => (Op::sampling(Kind::Sample, flags)?, 1),
        };
        let second = match op {
            Ir::ImageGather => self.gather_sampler(args.sampler?),
            _ => self.sampler(args.sampler?),
        };
        let (descriptor, are_floats) = match as_floats {
            Some(as_floats) => (as_floats.descriptor, Some(as_floats.is_changed)),
            None => (self.image_descriptor(args.image), None),
        };
        let instruction = ImageOp {
            op: machine_op,
            dim: self.image_dim(image, false),
            channels,
            access: AccessFlags::READ_ONLY,
            descriptor,
            second,
        };
        let mut result = self.emit_image(instruction, &addresses, true);
        if let Some(are_floats) = are_floats {
            self.restore_integers(are_floats, &mut result);
        }
        if op == Ir::ImageLod && result[1] != Word::Undefined {
            result[1] = self.unclamped_level(result[1], &args.coordinates[..image.dim.axes()]);
        }
        Some(result)
    }

    /// All of an address in the hardware's order, and the flags of the opcode that takes it.
    fn sample_address(
        &mut self,
        op: Ir,
        args: &ImageArgs,
        position: &[Word],
        gradients: &[Word],
    ) -> (Flags, Addresses) {
        let is_zero = |lod: Value| self.constant(lod).is_some_and(|bits| bits << 1 == 0);
        let level = args.lod.filter(|&lod| !is_zero(lod));
        let has_level_zero = level.is_none() && (args.lod.is_some() || op == Ir::ImageGather);
        let [bias, reference, level, min_level] = [args.bias, args.compare, level, args.min_lod]
            .map(|value| value.map(|value| self.source(value).word));
        let offset = self.packed_offset(&args.offset);
        let parts = [
            (Flags::OFFSET, offset.as_slice()),
            (Flags::BIAS, bias.as_slice()),
            (Flags::REFERENCE, reference.as_slice()),
            (Flags::GRADIENTS, gradients),
            (Flags::empty(), position),
            (Flags::LEVEL, level.as_slice()),
            (Flags::MIN_LEVEL, min_level.as_slice()),
        ];
        let (mut flags, mut addresses) = (Flags::empty(), Addresses::new());
        for (flag, words) in parts {
            flags.set(flag, !words.is_empty());
            addresses.extend_from_slice(words);
        }
        flags.set(Flags::LEVEL_ZERO, has_level_zero);
        (flags, addresses)
    }

    fn sampler(&mut self, slot: Value) -> Operands {
        let descriptor = self.descriptor_dwords(&self.layout.samplers, slot, 0, 4);
        Operands::from_elem(self.operand(descriptor), 1)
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

    pub(super) fn multiply_add(&mut self, a: Source, b: Source, c: Source) -> Source {
        self.valu(
            if self.isa.generation() == Generation::Gfx8 {
                Op::v_mad_f32
            } else {
                Op::v_fma_f32
            },
            &[a, b, c],
        )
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
