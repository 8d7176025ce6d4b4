//! What the IR's image ops do in one lane.

use ir_core::dispatch::{BoundImage, Format, Image, ImageSlot, Sampler, TexelAddress};
use ir_core::{AtomicOp, Dim, Function, ImageAccess, ImageFlags, Op, Value};

use crate::texel::{self, Encoded};
use crate::{Lod, Lookup, Place, Texel, Texture, cube};

/// What an image op comes to. Memory that shaders may write is left for the caller to access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The result. An op with fewer than four elements takes the first.
    Result(Texel),
    /// The result is [`texel::decode`] of the bytes here.
    Load(Place, Format),
    /// These bytes are written.
    Store(Place, Encoded),
    /// The word here is changed with this data, and its old contents are the result. The second
    /// word of data is what a compare-exchange expects.
    Atomic(Place, AtomicOp, [u32; 2]),
    /// The texel is out of bounds, or nothing is bound. The result is zero.
    Missed,
}

/// An image op, with its operands sorted out once for all the times that it runs.
#[derive(Clone, Debug)]
pub struct ImageInstruction {
    op: Op,
    access: ImageAccess,
    scalars: Vec<(Value, usize)>,
    // The rest are indices into `scalars`. The image's slot is at 0.
    sampler: Option<usize>,
    compare: Option<usize>,
    bias: Option<usize>,
    lod: Option<usize>,
    min_lod: Option<usize>,
    sample: Option<usize>,
    data: Vec<usize>,
    gradients: Vec<usize>,
    offset: Vec<usize>,
    coordinates: Vec<usize>,
}

/// The first `N` of some operands, padded with zeros.
#[inline]
fn padded<const N: usize>(indices: &[usize], operand: impl Fn(usize) -> u32) -> [u32; N] {
    std::array::from_fn(|i| indices.get(i).map_or(0, |&index| operand(index)))
}

impl ImageInstruction {
    /// Prepares an instruction, if it is an image op.
    pub fn new(function: &Function, value: Value) -> Option<Self> {
        let (access, args) = function.image_args(value)?;
        let mut scalars = vec![(args.image, 0)];
        let mut add = |values: &[Value]| {
            let start = scalars.len();
            for &value in values {
                scalars.extend((0..function.ty(value).count()).map(|element| (value, element)));
            }
            Vec::from_iter(start..scalars.len())
        };
        Some(Self {
            op: function[value].op,
            access,
            sampler: add(args.sampler.as_slice()).pop(),
            compare: add(args.compare.as_slice()).pop(),
            bias: add(args.bias.as_slice()).pop(),
            lod: add(args.lod.as_slice()).pop(),
            min_lod: add(args.min_lod.as_slice()).pop(),
            sample: add(args.sample.as_slice()).pop(),
            data: add(args.data.as_slice()),
            gradients: add(&args.gradients),
            offset: add(&args.offset),
            coordinates: add(&args.coordinates),
            scalars,
        })
    }

    /// Its 32-bit operands: each is a value, and an element of it if that is a tuple.
    pub fn scalars(&self) -> &[(Value, usize)] {
        &self.scalars
    }

    /// Runs it in one lane. `operand(i, lane)` gives one of [`Self::scalars`], and is also asked
    /// about the rest of the lane's quad. `buffer(i)` gives a buffer that holds a sampled image.
    pub fn execute<'a>(
        &self,
        slots: &[ImageSlot],
        buffer: impl Fn(usize) -> &'a [u8],
        operand: impl Fn(usize, usize) -> u32,
        lane: usize,
    ) -> Effect {
        let own = |index| operand(index, lane);
        let slot = |index| slots.get(own(index) as usize);
        let Some(bound) = slot(0).and_then(|slot| slot.image.as_ref()) else {
            return Effect::Missed;
        };
        let image = &bound.image;
        match self.op {
            Op::ImageSize => Effect::Result(self.size(image, self.lod.map_or(0, own))),
            Op::ImageLevels => Effect::Result([image.levels; 4]),
            Op::ImageSamples => Effect::Result([image.samples; 4]),
            Op::ImageLoad | Op::ImageStore | Op::ImageAtomic => self.access(bound, own),
            _ => match self
                .sampler
                .and_then(slot)
                .and_then(|slot| slot.sampler.as_ref())
            {
                Some(sampler) => {
                    let bytes = &buffer(bound.memory.buffer)[bound.memory.range.clone()];
                    Effect::Result(self.filter(Texture { image, bytes }, sampler, &operand, lane))
                }
                None => Effect::Missed,
            },
        }
    }

    fn size(&self, image: &Image, level: u32) -> Texel {
        let [width, height, depth] = image.extent_at(level);
        match self.access.dim {
            Dim::D1 | Dim::Buffer => [width, image.layers, 0, 0],
            Dim::D2 => [width, height, image.layers, 0],
            Dim::Cube => [width, height, image.layers / cube::FACES, 0],
            Dim::D3 => [width, height, depth, 0],
        }
    }

    fn access(&self, bound: &BoundImage, operand: impl Fn(usize) -> u32) -> Effect {
        let [x, y, z] = padded(&self.coordinates, &operand);
        let (position, layer) = match self.access.dim {
            Dim::D1 | Dim::Buffer => ([x, 0, 0], y),
            Dim::D2 | Dim::Cube => ([x, y, 0], z),
            Dim::D3 => ([x, y, z], 0),
        };
        let Some(offset) = bound.image.locate(TexelAddress {
            position,
            layer,
            level: self.lod.map_or(0, &operand),
            sample: self.sample.map_or(0, &operand),
        }) else {
            return Effect::Missed;
        };
        let (place, format) = (Place::within(&bound.memory, offset), bound.image.format);
        let data = padded(&self.data, &operand);
        match (self.op, self.access.atomic) {
            (Op::ImageLoad, _) => Effect::Load(place, format),
            (Op::ImageStore, _) => Effect::Store(place, texel::encode(format, data)),
            (_, Some(op)) if format.bytes() == 4 => Effect::Atomic(place, op, [data[0], data[1]]),
            _ => Effect::Missed,
        }
    }

    fn filter(
        &self,
        texture: Texture,
        sampler: &Sampler,
        operand: impl Fn(usize, usize) -> u32,
        lane: usize,
    ) -> Texel {
        let axes = self.access.dim.axes();
        let vector = |indices: &[usize], lane| {
            let indices = &indices[..axes.min(indices.len())];
            padded::<3>(indices, |index| operand(index, lane))
        };
        let floats = |indices: &[usize], lane| vector(indices, lane).map(f32::from_bits);
        let float = |index: Option<usize>| Some(f32::from_bits(operand(index?, lane)));
        let arrayed = self.access.flags.contains(ImageFlags::ARRAYED);
        let layer = self.coordinates.get(axes).copied().filter(|_| arrayed);
        let lookup = Lookup {
            position: floats(&self.coordinates, lane),
            layer: float(layer).unwrap_or(0.0),
            offset: vector(&self.offset, lane).map(|offset| offset as i32),
            reference: float(self.compare),
        };
        let gradients = || match self.gradients.split_at_checked(axes) {
            Some((along_x, along_y)) => [floats(along_x, lane), floats(along_y, lane)],
            None => {
                let [origin, right, below] =
                    [0, 1, 2].map(|i| floats(&self.coordinates, lane & !3 | i));
                [right, below].map(|to| [0, 1, 2].map(|i| to[i] - origin[i]))
            }
        };
        if self.op == Op::ImageGather {
            return texture.gather(sampler, &lookup, 0, self.access.component.into());
        }
        let base = float(self.lod).unwrap_or_else(|| texture.lod(lookup.position, gradients()));
        let lod = Lod {
            value: base + float(self.bias).unwrap_or(0.0),
            least: float(self.min_lod).unwrap_or(f32::NEG_INFINITY),
        };
        match self.op {
            Op::ImageLod => {
                let (level, unclamped) = (texture.level(sampler, lod), base + sampler.lod_bias);
                [level.to_bits(), unclamped.to_bits(), 0, 0]
            }
            _ => texture.sample(sampler, &lookup, lod),
        }
    }
}
