//! Sampling, and queries of images. Each slot has a record of descriptors and sizes in the
//! argument block; what is computed from a constant slot's ends up in the preamble.

use ir_core::{Dim, Function, ImageAccess, ImageArgs, ImageFlags, Inst, Op, Traits, Value};
use machine_ir::Operand;
use smallvec::SmallVec;

use super::sum::Term;
use super::{Derived, Selector};
use crate::descriptors::record;
use crate::error::Unsupported;
use crate::isa::{self, Dimension, Kind, LodMode, Modifier, Opcode, Operation, Rounding, Size};
use crate::machine::{self, Source};

/// The texture states, and the sampler states, that a launch can bind.
const STATE_REGISTERS: usize = 16;
const TEXEL_CHANNELS: usize = 4;
/// The bits of a signed texel offset, on each axis.
const OFFSET_BITS: u32 = 4;
const OFFSET_MASK: u32 = (1 << OFFSET_BITS) - 1;
/// Added to an offset that the hardware can hold, this leaves the bits outside the mask clear.
const OFFSET_BIAS: u32 = 1 << (OFFSET_BITS - 1);

pub(super) type Sources = SmallVec<[Source; 8]>;

/// The descriptors that the launch binds to state registers, by their offsets in the argument block.
#[derive(Default)]
pub(crate) struct States {
    pub(crate) textures: Vec<u32>,
    /// From sampler state 1 on.
    pub(crate) samplers: Vec<u32>,
}

/// The place of `offset` in `bound`, where it is added if fewer than `room` are.
fn bind(bound: &mut Vec<u32>, offset: u32, room: usize) -> Option<u32> {
    let index = bound
        .iter()
        .position(|&other| other == offset)
        .unwrap_or(bound.len());
    if index == bound.len() && index < room {
        bound.push(offset);
    }
    (index < room).then_some(index as u32)
}

/// The value of [`Modifier::Gather`]: a bit that turns it on, and above that the channel.
fn gather_mode(op: Op, channel: u8) -> u8 {
    if op == Op::ImageGather {
        channel << 1 | 1
    } else {
        0
    }
}

pub(super) fn state(kind: Kind, index: u32) -> Source {
    isa::Operand::new(kind, index, Size::Half).into()
}

/// The operands of `smpf` or `smpi` after the texture.
pub(super) struct Lookup {
    pub(super) operation: Operation,
    pub(super) sampler: Source,
    pub(super) coordinates: Sources,
    pub(super) lod: Sources,
    pub(super) reference_and_offset: Sources,
}

impl Selector<'_> {
    pub(super) fn select_image(&mut self, value: Value, inst: &Inst) -> Result<(), Unsupported> {
        let (image, args) = self
            .ir
            .image_args(value)
            .ok_or(Unsupported::Op(inst.op.name()))?;
        match inst.op {
            Op::ImageSize => self.select_image_size(inst, image, &args),
            Op::ImageLevels | Op::ImageSamples => {
                let field = if inst.op == Op::ImageLevels {
                    record::LEVELS
                } else {
                    record::SAMPLES
                };
                let count = self.record_field(args.image, field, Size::Word);
                self.parts.push(count);
            }
            Op::ImageLoad => self.select_fetch(value, image, &args),
            Op::ImageStore => self.select_image_store(value, image, &args),
            Op::ImageAtomic => self.select_image_atomic(value, image, &args)?,
            _ => self.select_sample(value, image, &args)?,
        }
        Ok(())
    }

    /// Where a part of a slot's record is in the argument block, if the slot is constant.
    fn fixed_offset(&self, slot: Value, part: u32) -> Option<u32> {
        let slot = self
            .arguments
            .empty_slot()
            .min(self.ir.constant(slot)? as u32);
        Some(self.arguments.images + slot * record::BYTES + part)
    }

    /// The same, in units of `2^scale` bytes, for any slot.
    fn record_offset(&mut self, slot: Value, part: u32, scale: u32) -> Source {
        if let Some(offset) = self.fixed_offset(slot, part) {
            return Source::literal(offset >> scale, Size::Word);
        }
        let stride = Source::immediate(record::BYTES >> scale);
        let start = Term::constant((self.arguments.images + part) >> scale, Size::Word);
        let slot = self.bounded_slot(slot);
        self.add(Term::Product(slot, stride), start, false, Size::Word)
    }

    pub(super) fn record_field(&mut self, slot: Value, field: u32, size: Size) -> Source {
        let (word, whole) = (field & !3, size.max(Size::Word));
        let loaded = match self.fixed_offset(slot, word) {
            Some(offset) => self.argument(offset, whole),
            None => self.derive(slot, Derived::Field(word), |s| {
                let index = s.record_offset(slot, word, 2);
                s.load_argument(index, whole, !s.checked)
            }),
        };
        loaded.view((field % 4 / 2) as u8, size)
    }

    /// The two operands that name a descriptor: a state register, or the block and an offset.
    pub(super) fn descriptor(&mut self, slot: Value, part: u32) -> [Operand; 2] {
        let bound = self
            .fixed_offset(slot, part)
            .and_then(|offset| bind(&mut self.states.textures, offset, STATE_REGISTERS));
        match bound {
            Some(index) => [Source::NONE, state(Kind::TextureState, index)],
            None => [
                self.argument(self.arguments.own_address, Size::Double),
                self.record_offset(slot, part, 0).without_uniform(),
            ],
        }
        .map(Operand::from)
    }

    fn sampler(&mut self, slot: Value) -> Source {
        let offset = self.fixed_offset(slot, record::SAMPLER);
        match offset.and_then(|offset| bind(&mut self.states.samplers, offset, STATE_REGISTERS - 1))
        {
            Some(index) => state(Kind::SamplerState, index + 1),
            None => self
                .record_field(slot, record::SAMPLER_INDEX, Size::Half)
                .without_uniform(),
        }
    }

    fn select_image_size(&mut self, inst: &Inst, image: ImageAccess, args: &ImageArgs) {
        let level = args.lod.filter(|&lod| self.ir.constant(lod) != Some(0));
        let axes = inst.ty.count() as u32 - u32::from(image.flags.contains(ImageFlags::ARRAYED));
        for axis in 0..inst.ty.count() as u32 {
            let mut size = self.record_field(
                args.image,
                if axis < axes {
                    record::EXTENT + 4 * axis
                } else {
                    record::ELEMENTS
                },
                Size::Word,
            );
            if let Some(level) = level.filter(|_| axis < axes) {
                // An empty slot has size 0 at every level.
                let least = self.extreme(Op::UMin, size, Source::literal(1, Size::Word));
                size = self.shift_right(size, self.unsigned(level), false, Size::Word);
                size = self.extreme(Op::UMax, size, least);
            }
            self.parts.push(size);
        }
    }

    fn select_sample(
        &mut self,
        value: Value,
        image: ImageAccess,
        args: &ImageArgs,
    ) -> Result<(), Unsupported> {
        let (op, sampler) = (self.ir[value].op, args.sampler.unwrap_or(args.image));
        let arrayed = image.flags.contains(ImageFlags::ARRAYED);
        let coordinates = self.sample_coordinates(op, image, args)?;
        let dimension = match (image.dim, arrayed) {
            (Dim::D3, _) => Dimension::D3,
            (Dim::Cube, false) => Dimension::Cube,
            (Dim::Cube, true) => Dimension::CubeArray,
            (_, false) => Dimension::D2,
            (_, true) => Dimension::D2Array,
        };
        let (mode, lod) = match op {
            Op::ImageGather => (
                LodMode::Automatic,
                smallvec::smallvec![Source::immediate(0)],
            ),
            _ => self.level_of_detail(sampler, args),
        };
        let mut reference_and_offset: Sources = args
            .compare
            .map(|reference| self.part(reference, 0))
            .into_iter()
            .collect();
        reference_and_offset.extend(self.packed_offset(&args.offset));
        let operation = Opcode::Sample
            .with(Modifier::Dimension, dimension)
            .with(Modifier::LodMode, mode)
            .with(Modifier::Shadow, args.compare.is_some())
            .with(Modifier::TexelOffset, !args.offset.is_empty())
            .with(Modifier::QueryLod, op == Op::ImageLod)
            .with(Modifier::Gather, gather_mode(op, image.component));
        let sampler = self.sampler(sampler);
        let lookup = Lookup {
            operation,
            sampler,
            coordinates,
            lod,
            reference_and_offset,
        };
        self.emit_lookup(value, args.image, lookup);
        Ok(())
    }

    fn sample_coordinates(
        &mut self,
        op: Op,
        image: ImageAccess,
        args: &ImageArgs,
    ) -> Result<Sources, Unsupported> {
        let axes = image.dim.axes();
        let mut coordinates: Sources = args.coordinates[..axes]
            .iter()
            .map(|&axis| self.part(axis, 0))
            .collect();
        for (axis, &offset) in args.offset.iter().enumerate() {
            let fits = |bits: u64| (bits as u32).wrapping_add(OFFSET_BIAS) <= OFFSET_MASK;
            match (op, self.ir.constant(offset).map(fits)) {
                (_, Some(true)) => {}
                (Op::ImageGather, _) => {
                    coordinates[axis] =
                        self.moved_by_excess(args.image, axis as u32, coordinates[axis], offset);
                }
                (_, Some(false)) => return Err(Unsupported::TexelOffset),
                (_, None) => {}
            }
        }
        coordinates.extend((axes == 1).then_some(Source::literal(0.5f32.to_bits(), Size::Word)));
        if image.flags.contains(ImageFlags::ARRAYED) {
            let layer = args
                .coordinates
                .get(axes)
                .map(|&layer| self.clamped_layer(args.image, layer));
            coordinates.push(layer.unwrap_or(Source::literal(0, Size::Word)));
        }
        Ok(coordinates)
    }

    /// Adds to a gather's coordinate the part of its offset that the hardware cannot hold.
    fn moved_by_excess(
        &mut self,
        slot: Value,
        axis: u32,
        coordinate: Source,
        offset: Value,
    ) -> Source {
        let [bias, mask] = [OFFSET_BIAS, OFFSET_MASK].map(Source::immediate);
        let biased = self.emit(Opcode::Iadd, Size::Word, [self.part(offset, 0), bias]);
        let excess = self.emit(Opcode::AndNotSecond, Size::Word, [biased, mask]);
        let size = self.record_field(slot, record::EXTENT + 4 * axis, Size::Word);
        let to_float = Opcode::S32ToFloat.with(Modifier::Rounding, Rounding::NearestEven);
        let [excess, size] = [excess, size].map(|texels| self.emit(to_float, Size::Word, [texels]));
        let texel = self.emit(Opcode::Rcp, Size::Word, [size]);
        self.emit(Opcode::Ffma, Size::Word, [excess, texel, coordinate])
    }

    /// The hardware wants a whole layer that exists.
    fn clamped_layer(&mut self, slot: Value, layer: Value) -> Source {
        let nearest = match self.part(layer, 0) {
            constant if constant.constant().is_some() => {
                let layer = f32::from_bits(constant.constant().unwrap_or(0));
                Source::literal(layer.round_ties_even() as u32, Size::Word)
            }
            layer => self.emit(
                Opcode::FloatToU32.with(Modifier::Rounding, Rounding::NearestEven),
                Size::Word,
                [layer],
            ),
        };
        let layers = self.record_field(slot, record::ELEMENTS, Size::Word);
        let last = self.emit(
            Opcode::Isub.with(Modifier::Saturate, true),
            Size::Word,
            [layers, Source::immediate(1)],
        );
        self.extreme(Op::UMin, nearest, last)
    }

    /// Levels and biases are f16, and take in the sampler's bias, which the hardware lacks.
    fn level_of_detail(&mut self, sampler: Value, args: &ImageArgs) -> (LodMode, Sources) {
        let sampler_bias = self.record_field(sampler, record::LOD_BIAS, Size::Half);
        let least = args.min_lod.map(|least| {
            self.emit(
                Opcode::Fadd,
                Size::Half,
                [self.float(least, true), super::float::number(-0.0)],
            )
        });
        if !args.gradients.is_empty() {
            return self.biased_gradients(&args.gradients, sampler_bias, least);
        }
        let biased = match args
            .lod
            .or(args.bias)
            .filter(|&own| self.ir.constant(own) != Some(0))
        {
            Some(own) => self.emit(
                Opcode::Fadd,
                Size::Half,
                [self.float(own, true), sampler_bias],
            ),
            None => sampler_bias,
        };
        let (mode, lod) = match (args.lod, least) {
            (None, None) => (LodMode::Bias, biased.within_low_uniforms()),
            (None, Some(least)) => (
                LodMode::BiasAndMinimum,
                self.join(biased, least).without_uniform(),
            ),
            (Some(_), None) => (LodMode::Level, biased.within_low_uniforms()),
            (Some(_), Some(least)) => (
                LodMode::Level,
                self.float_extreme(Op::FMax, [biased, least], [biased, least])
                    .within_low_uniforms(),
            ),
        };
        (mode, smallvec::smallvec![lod])
    }

    /// A bias scales gradients. The hardware takes both of each axis together, for two axes at least.
    fn biased_gradients(
        &mut self,
        gradients: &[Value],
        bias: Source,
        least_level: Option<Source>,
    ) -> (LodMode, Sources) {
        let scale = self.emit(Opcode::Exp2, Size::Word, [bias]);
        let (along_x, along_y) = gradients.split_at(gradients.len() / 2);
        let mut lod = Sources::new();
        for &gradient in along_x.iter().zip(along_y).flat_map(|(x, y)| [x, y]) {
            lod.push(self.emit(
                Opcode::Fmul,
                Size::Word,
                [self.float(gradient, true), scale],
            ));
        }
        lod.resize(lod.len().max(4), Source::literal(0, Size::Word));
        let Some(least_level) = least_level else {
            return (LodMode::Gradients, lod);
        };
        lod.push(self.emit(Opcode::Mov, Size::Word, [least_level]));
        (LodMode::GradientsAndMinimum, lod)
    }

    /// The low bits of the offset on each axis.
    fn packed_offset(&mut self, offsets: &[Value]) -> Option<Source> {
        let fields = (0..).step_by(OFFSET_BITS as usize).zip(offsets);
        let constants = fields.clone().filter_map(|(at, &offset)| {
            Some((self.ir.constant(offset)? as u32 & OFFSET_MASK) << at)
        });
        let mut packed = Source::literal(constants.sum(), Size::Word);
        for (at, &offset) in fields {
            if self.ir.constant(offset).is_none() {
                let sources = [
                    packed.as_integer(),
                    self.unsigned(offset),
                    Source::immediate(at),
                ];
                packed = self.emit(
                    Opcode::Bfi.with(Modifier::FieldWidth, OFFSET_BITS),
                    Size::Word,
                    sources,
                );
            }
        }
        (!offsets.is_empty()).then_some(packed)
    }

    /// Emits a sample or fetch of only the channels that the shader reads.
    pub(super) fn emit_lookup(&mut self, value: Value, slot: Value, lookup: Lookup) {
        let inst = &self.ir[value];
        let all = (1 << inst.ty.count()) - 1;
        // A gather ignores its mask.
        let mask = if inst.op == Op::ImageGather {
            all
        } else {
            (self.read_elements(value) & all).max(1)
        };
        let mut operands: SmallVec<[Operand; 20]> =
            self.descriptor(slot, record::TEXTURE).into_iter().collect();
        operands.push(lookup.sampler.into());
        operands.extend(self.vector(&lookup.coordinates));
        match lookup.lod[..] {
            [single] => operands.push(single.into()),
            _ => operands.extend(self.vector(&lookup.lod)),
        }
        match lookup.reference_and_offset[..] {
            [] => operands.push(Source::NONE.into()),
            _ => operands.extend(self.vector(&lookup.reference_and_offset)),
        }
        let operation = lookup.operation.with(Modifier::Mask, mask);
        let op = if inst.op.is(Traits::QUADS) {
            machine::Op::InQuads(operation)
        } else {
            operation.into()
        };
        let registers = self.emit_vector(op, Size::Word, TEXEL_CHANNELS, &operands);
        let mut channels = self
            .first_channels(&registers, mask.count_ones() as usize)
            .into_iter();
        self.parts.extend((0..inst.ty.count()).map(|index| {
            let channel = (mask >> index & 1 == 1).then(|| channels.next());
            channel.flatten().unwrap_or(Source::literal(0, Size::Word))
        }));
    }

    /// The first `count` of a lookup's registers. It overwrites the others too, whatever its mask,
    /// so this keeps them from reuse while it runs: reuse would need a wait.
    fn first_channels(&mut self, registers: &[Source], count: usize) -> Sources {
        if count == registers.len() {
            return registers.into();
        }
        let channels: Sources = (0..count)
            .map(|_| self.out.value(machine::class(Size::Word)).into())
            .collect();
        let results: SmallVec<[Operand; TEXEL_CHANNELS]> = (0..count)
            .map(|index| Operand::from(channels[index]).tied(index))
            .collect();
        let operands: SmallVec<[Operand; TEXEL_CHANNELS]> =
            registers.iter().map(|&register| register.into()).collect();
        self.out.push(machine::Op::Rename, &results, &operands);
        channels
    }

    /// A bit for each element of a tuple that is read.
    fn read_elements(&mut self, value: Value) -> u8 {
        let ir: &Function = self.ir;
        let table = self.read_elements.get_or_insert_with(|| {
            let mut table = ir_core::EntityVec::filled(0, ir.value_count());
            for &user in ir.values() {
                let read = ir[user].elements_read();
                ir.args(user).iter().for_each(|&arg| table[arg] |= read);
            }
            table
        });
        table[value]
    }
}
