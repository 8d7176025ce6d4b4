//! Loads, stores and atomics on single texels.
//!
//! The hardware checks coordinates against an image's size, but not levels, layers or the end of a
//! texel buffer. Where one of those is out of range, a coordinate is made so too.

use ir_core::{AccessFlags, Dim, ImageAccess, ImageArgs, ImageFlags, Op, Value};
use machine_ir::Operand;
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::address::Address;
use super::condition::Condition;
use super::image::{Lookup, Sources, state};
use super::memory::coherency;
use crate::descriptors::{BUFFER_WIDTH, record};
use crate::error::Unsupported;
use crate::isa::{COHERENT, Dimension, IntCondition, Kind, LodMode, Modifier, Opcode, Size};
use crate::machine::Source;

/// Beyond every image, in 16 bits as in 32.
const OUTSIDE: Source = Source::literal(0xfff0, Size::Word);
const ZERO: Source = Source::literal(0, Size::Word);

/// The fences that let a texture read see earlier image writes.
pub(super) const IMAGE_FENCES: [Opcode; 4] = [
    Opcode::ImageBarrier1,
    Opcode::ImageBarrier2,
    Opcode::ImageBarrier3,
    Opcode::ImageBarrier4,
];

/// A texel's place, with a row seen as a plane and a cube as layers.
struct Texel {
    x: Source,
    y: Source,
    /// The slice or the layer.
    plane: Option<Source>,
    sample: Option<Source>,
}

/// A value, and the field of the record that it must be below.
type Bounds = SmallVec<[(Source, u32); 4]>;

fn present_bounds<const N: usize>(bounds: [(Option<Source>, u32); N]) -> Bounds {
    (bounds.into_iter())
        .filter_map(|(value, field)| Some((value?, field)))
        .collect()
}

impl Texel {
    fn dimension(&self, dim: Dim) -> Dimension {
        match (self.plane, self.sample) {
            _ if dim == Dim::D3 => Dimension::D3,
            (None, None) => Dimension::D2,
            (Some(_), None) => Dimension::D2Array,
            (None, Some(_)) => Dimension::D2Multisampled,
            (Some(_), Some(_)) => Dimension::D2MultisampledArray,
        }
    }

    fn all_bounds(&self, dim: Dim) -> Bounds {
        let planes = if dim == Dim::D3 {
            record::EXTENT + 8
        } else {
            record::LAYERS
        };
        present_bounds([
            (Some(self.x), record::EXTENT),
            (Some(self.y), record::EXTENT + 4),
            (self.plane, planes),
            (self.sample, record::SAMPLES),
        ])
    }
}

impl Selector<'_> {
    fn texel(&self, image: ImageAccess, args: &ImageArgs) -> Texel {
        let mut coordinates = args
            .coordinates
            .iter()
            .map(|&coordinate| self.part(coordinate, 0));
        let x = coordinates.next().unwrap_or(ZERO);
        let y = (image.dim.axes() > 1).then(|| coordinates.next()).flatten();
        Texel {
            x,
            y: y.unwrap_or(ZERO),
            plane: coordinates.next(),
            sample: image
                .flags
                .contains(ImageFlags::MULTISAMPLED)
                .then(|| args.sample.map_or(ZERO, |sample| self.part(sample, 0))),
        }
    }

    /// `inside` if every value is within its bound, and otherwise `outside`. Column 0 is checked
    /// too, since an empty slot has no columns.
    fn if_within(
        &mut self,
        slot: Value,
        bounds: &[(Source, u32)],
        inside: Source,
        outside: Source,
    ) -> Source {
        let unknown = bounds
            .iter()
            .filter(|&&(value, field)| value.constant() != Some(0) || field == record::EXTENT);
        unknown.fold(inside, |inside, &(value, field)| {
            let bound = self.record_field(slot, field, Size::Word);
            self.choose(
                Condition::int(IntCondition::UnsignedLess, value.as_integer(), bound),
                inside,
                outside,
            )
        })
    }

    /// The place of element `index` in a plane that is [`BUFFER_WIDTH`] wide.
    fn wrapped_into_rows(&mut self, slot: Value, index: Source, bounds: &[(Source, u32)]) -> Texel {
        let x = self.emit(
            Opcode::And,
            Size::Word,
            [index, Source::literal(BUFFER_WIDTH - 1, Size::Half)],
        );
        let y = self.shift_right(
            index,
            Source::immediate(BUFFER_WIDTH.ilog2()),
            false,
            Size::Word,
        );
        Texel {
            x,
            y: self.if_within(slot, bounds, y, OUTSIDE),
            plane: None,
            sample: None,
        }
    }

    /// The number of a sample in the image's memory: tiles are in rows, and their texels in
    /// Morton order.
    fn sample_number(&mut self, slot: Value, texel: &Texel) -> Source {
        let masks = self.record_field(slot, record::TILE_MASKS, Size::Word);
        let [x_mask, y_mask] = [0, 1].map(|half| masks.view(half, Size::Half));
        let mut split = |value: Source, mask| {
            [Opcode::And, Opcode::AndNotSecond]
                .map(|opcode| self.emit(opcode, Size::Half, [value.as_integer(), mask]))
        };
        let ([inner_x, tile_x], [inner_y, tile_y]) =
            (split(texel.x, x_mask), split(texel.y, y_mask));
        let tile_height = self.emit(Opcode::Iadd, Size::Half, [y_mask, Source::immediate(1)]);
        let row = self.record_field(slot, record::ROW_TEXELS, Size::Word);
        let mut number = self.emit(Opcode::Interleave, Size::Word, [inner_x, inner_y]);
        number = self.emit(Opcode::Imadd, Size::Word, [tile_x, tile_height, number]);
        number = self.emit(Opcode::Imadd, Size::Word, [tile_y, row, number]);
        if let Some(plane) = texel.plane {
            let stride = self.record_field(slot, record::LAYER_TEXELS, Size::Word);
            number = self.emit(
                Opcode::Imadd,
                Size::Word,
                [plane.as_integer(), stride, number],
            );
        }
        texel.sample.map_or(number, |sample| {
            let samples = self.record_field(slot, record::SAMPLES, Size::Word);
            self.emit(Opcode::Imadd, Size::Word, [number, samples, sample])
        })
    }

    fn coordinates(&mut self, texel: &Texel) -> Sources {
        let last = match (texel.sample, texel.plane) {
            (Some(sample), Some(layer)) => Some(self.insert_high_half(sample, layer)),
            (sample, plane) => sample.or(plane),
        };
        [texel.x, texel.y].into_iter().chain(last).collect()
    }

    pub(super) fn select_fetch(&mut self, value: Value, image: ImageAccess, args: &ImageArgs) {
        let mut texel = self.texel(image, args);
        let level = args
            .lod
            .map(|lod| self.part(lod, 0))
            .filter(|level| level.constant() != Some(0));
        if image.dim == Dim::Buffer {
            texel = self.wrapped_into_rows(args.image, texel.x, &[(texel.x, record::EXTENT)]);
        } else {
            let layer = texel.plane.filter(|_| image.dim != Dim::D3);
            let bounds = present_bounds([
                (level, record::LEVELS),
                (layer, record::LAYERS),
                (texel.sample, record::SAMPLES),
            ]);
            texel.x = self.if_within(args.image, &bounds, texel.x, OUTSIDE);
        }
        let operation = Opcode::Fetch
            .with(Modifier::Dimension, texel.dimension(image.dim))
            .with(
                Modifier::LodMode,
                if level.is_some() {
                    LodMode::Level
                } else {
                    LodMode::Automatic
                },
            )
            .with(Modifier::ReadWrite, image.access != AccessFlags::READ_ONLY)
            .with(Modifier::CoherentImage, coherency(image.access) == COHERENT);
        let lookup = Lookup {
            operation,
            sampler: state(Kind::SamplerState, 0),
            coordinates: self.coordinates(&texel),
            lod: smallvec![level.map_or(Source::immediate(0), |level| {
                level.view(0, Size::Half).within_low_uniforms()
            })],
            reference_and_offset: Sources::new(),
        };
        self.emit_lookup(value, args.image, lookup);
    }

    pub(super) fn select_image_store(
        &mut self,
        value: Value,
        image: ImageAccess,
        args: &ImageArgs,
    ) {
        let mut texel = self.texel(image, args);
        if image.dim == Dim::Buffer {
            texel = self.wrapped_into_rows(args.image, texel.x, &[(texel.x, record::EXTENT)]);
        } else if texel.sample.is_some() {
            // The hardware cannot write one sample, so the descriptor shows them all as a plane.
            let number = self.sample_number(args.image, &texel);
            texel = self.wrapped_into_rows(args.image, number, &texel.all_bounds(image.dim));
        }
        let channel = |index| {
            args.data
                .filter(|&data| index < self.ir.ty(data).count())
                .map_or(ZERO, |data| self.part(data, index))
        };
        let mut operands: SmallVec<[Operand; 12]> = self
            .vector(&[0, 1, 2, 3].map(channel))
            .into_iter()
            .collect();
        operands.extend(self.descriptor(args.image, record::WRITER));
        let coordinates = self.coordinates(&texel);
        operands.extend(self.vector(&coordinates));
        let level = args
            .lod
            .map_or(ZERO, |lod| self.part(lod, 0))
            .view(0, Size::Half);
        operands.push(level.or_immediate().without_uniform().into());
        let write = Opcode::ImageWrite
            .with(Modifier::Dimension, texel.dimension(image.dim))
            .with(Modifier::Coherency, coherency(image.access));
        self.out.push(write.into(), &[], &operands);
        if self.may_precede_image_read(value) {
            self.fence(&IMAGE_FENCES);
        }
    }

    /// The hardware has no image atomics, so this works on the texel's address.
    pub(super) fn select_image_atomic(
        &mut self,
        value: Value,
        image: ImageAccess,
        args: &ImageArgs,
    ) -> Result<(), Unsupported> {
        let (op, data) = image
            .atomic
            .zip(args.data)
            .ok_or(Unsupported::Op(Op::ImageAtomic.name()))?;
        let texel = self.texel(image, args);
        let number = if image.dim == Dim::Buffer {
            texel.x
        } else {
            self.sample_number(args.image, &texel)
        };
        let nowhere = Source::literal(u32::MAX, Size::Word);
        let address = Address {
            base: self.record_field(args.image, record::ADDRESS, Size::Double),
            index: self.if_within(args.image, &texel.all_bounds(image.dim), number, nowhere),
            shift: 0,
            limit: Some(nowhere),
        };
        self.device_atomic(value, op, data, address)?;
        if self.may_precede_image_read(value) {
            self.fence(&[Opcode::MemoryBarrier, Opcode::MemoryBarrier2]);
            self.fence(&IMAGE_FENCES);
            self.fence(&[Opcode::FlushToTexture]);
        }
        Ok(())
    }

    /// Whether a load from a writable image may run after `write`, and so need to see it.
    fn may_precede_image_read(&self, write: Value) -> bool {
        self.survey.last_image_read.is_some_and(|read| {
            self.scope.is_in_loop()
                || self.stage.per_sample
                || (self.blocks[read], read) > (self.block, write)
        })
    }
}
