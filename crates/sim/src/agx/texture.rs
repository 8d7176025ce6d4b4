//! The texture unit and the pixel back end: decodes descriptors, and reads and writes texels.

use std::rc::Rc;

use backend_agx::descriptors::{self, Surface, Tiling, sampler, surface, texture, writer};
use backend_agx::isa::{Dimension, Kind, LANES, LodMode, Modifier, Opcode, Operand, Size};
use fixed_function::{Lod, Lookup, Texel, Texture, texel};
use ir_core::Dim;
use ir_core::dispatch::{
    AddressMode, Border, Encoding, Filter, Format, Image, Sampler, TexelAddress,
};
use rustc_hash::FxHashMap;

use super::registers::{Lanes, lanes_in};
use super::simd_group::Step;
use super::{Fault, float};
use crate::device::{DeviceMemory, MemoryFault};

/// The descriptors that a launch binds.
#[derive(Default)]
pub(super) struct TextureUnit {
    pub(super) texture_states: Vec<u128>,
    pub(super) sampler_states: Vec<u64>,
    pub(super) sampler_heap: Vec<u64>,
    /// The texels behind each descriptor that has been sampled, in the order that filtering wants.
    untiled: FxHashMap<u128, Rc<[u8]>>,
}

/// Every sample of an image, in the order of its untiled memory.
pub(super) fn texels(image: Image) -> impl Iterator<Item = TexelAddress> {
    (0..image.levels).flat_map(move |level| {
        let [width, height, depth] = image.extent_at(level).map(u64::from);
        let samples = u64::from(image.samples);
        (0..width * height * depth * u64::from(image.layers) * samples).map(move |mut index| {
            let [sample, x, y, z] = [samples, width, height, depth].map(|base| {
                let digit = index % base;
                index /= base;
                digit as u32
            });
            TexelAddress {
                position: [x, y, z],
                layer: index as u32,
                level,
                sample,
            }
        })
    })
}

/// A surface's texels, untiled.
pub(super) fn untile(surface: &Surface, memory: &DeviceMemory) -> Result<Vec<u8>, MemoryFault> {
    let mut bytes = Vec::with_capacity(surface.image.bytes());
    for offset in texels(surface.image).filter_map(|texel| surface.locate(texel)) {
        bytes.extend(memory.read(surface.address + offset, surface.image.format.bytes())?);
    }
    Ok(bytes)
}

fn decode_surface(descriptor: u128, is_writer: bool) -> Option<Surface> {
    let get = |read: descriptors::Field, write: descriptors::Field| {
        if is_writer { write } else { read }.get(descriptor)
    };
    let first_channel = get(texture::SWIZZLE, writer::SWIZZLE) & 3;
    let is_srgb = get(texture::SRGB, writer::SRGB) == 1;
    let layouts = descriptors::CHANNELS
        .into_iter()
        .filter(|&(layout, number)| {
            number == surface::CHANNELS.get(descriptor)
                && descriptors::channel_order(layout)[0] == first_channel
        });
    let encodings = descriptors::TYPES
        .into_iter()
        .filter(|&(encoding, number)| {
            number == surface::TYPE.get(descriptor) && (encoding == Encoding::Srgb) == is_srgb
        });
    let mut formats = layouts.flat_map(|(layout, _)| {
        encodings
            .clone()
            .map(move |(encoding, _)| Format::new(layout, encoding))
    });
    let [width, height, depth, levels] = [
        get(texture::WIDTH, writer::WIDTH),
        get(texture::HEIGHT, writer::HEIGHT),
        get(texture::DEPTH, writer::DEPTH),
        get(texture::LAST_LEVEL, writer::LAST_LEVEL),
    ]
    .map(|less_one| less_one as u32 + 1);
    let plane = Image::plane(formats.find(|format| format.is_valid())?, width, height);
    let address = 16 * get(texture::ADDRESS, writer::ADDRESS);
    if surface::TILING.get(descriptor) == Tiling::Linear as u64 {
        let row_bytes = if is_writer {
            writer::ROW.get(descriptor) + 4
        } else {
            16 * (texture::ROW.get(descriptor) + 1)
        };
        let is_unpadded = row_bytes == u64::from(width) * plane.format.bytes() as u64;
        return is_unpadded.then_some(Surface {
            image: plane,
            tiling: Tiling::Linear,
            address,
        });
    }
    let (plane, samples) = (
        Image { levels, ..plane },
        2 << texture::FOUR_SAMPLES.get(descriptor),
    );
    let layers = Image {
        arrayed: true,
        layers: depth,
        ..plane
    };
    let image = match Dimension::from_bits(surface::DIMENSION.get(descriptor) as u32)? {
        Dimension::D2 => plane,
        Dimension::D2Array => layers,
        Dimension::D3 => Image {
            dim: Dim::D3,
            extent: [width, height, depth],
            ..plane
        },
        Dimension::Cube => Image {
            dim: Dim::Cube,
            layers: 6,
            ..plane
        },
        Dimension::CubeArray => Image {
            dim: Dim::Cube,
            layers: 6 * depth,
            ..layers
        },
        Dimension::D2Multisampled if !is_writer => Image { samples, ..plane },
        Dimension::D2MultisampledArray if !is_writer => Image { samples, ..layers },
        _ => return None,
    };
    (surface::TILING.get(descriptor) == Tiling::Twiddled as u64).then_some(Surface {
        image,
        tiling: Tiling::Twiddled,
        address,
    })
}

fn decode_sampler(descriptor: u64) -> Option<Sampler> {
    let get = |field: descriptors::Field| field.get(descriptor.into());
    let filter = |is_linear| {
        if is_linear {
            Filter::Linear
        } else {
            Filter::Nearest
        }
    };
    let wrap = |axis: u64| {
        descriptors::WRAPS
            .iter()
            .find(|wrap| wrap.1 == get(sampler::WRAP) >> (3 * axis) & 7)
            .map(|wrap| wrap.0)
    };
    Some(Sampler {
        mag_filter: filter(get(sampler::MAGNIFY_LINEAR) == 1),
        min_filter: filter(get(sampler::MINIFY_LINEAR) == 1),
        mip_filter: filter(get(sampler::MIP_FILTER) == 2),
        address: [wrap(0)?, wrap(1)?, wrap(2)?],
        border: *descriptors::BORDERS.get(get(sampler::BORDER) as usize)?,
        compare: descriptors::COMPARISONS[get(sampler::COMPARISON) as usize],
        lod_bias: 0.0,
        min_lod: get(sampler::MIN_LOD) as f32 / 64.0,
        max_lod: get(sampler::MAX_LOD) as f32 / 64.0,
        unnormalized: get(sampler::UNNORMALIZED) == 1,
    })
}

/// The coordinates on axes, and whether a word with the layer or the sample follows.
fn shape(dimension: Dimension) -> (usize, bool) {
    use Dimension::*;
    let axes = if matches!(dimension, D3 | Cube | CubeArray) {
        3
    } else {
        2
    };
    (axes, !matches!(dimension, D2 | D3 | Cube))
}

fn texel_address(
    dimension: Dimension,
    coordinates: &[Lanes<u32>],
    lane: usize,
    level: u32,
) -> TexelAddress {
    let [x, y, last] = [0, 1, 2].map(|index| coordinates.get(index).map_or(0, |words| words[lane]));
    let (z, layer, sample) = match dimension {
        Dimension::D3 => (last, 0, 0),
        Dimension::D2Multisampled | Dimension::D2MultisampledArray => {
            (0, last >> 16, last & 0xffff)
        }
        _ => (0, last, 0),
    };
    TexelAddress {
        position: [x, y, z],
        layer,
        level,
        sample,
    }
}

impl Step<'_, '_> {
    /// Consecutive registers or uniforms, of which the encoding names only the first.
    fn elements_from(
        &mut self,
        first: Operand,
        size: Size,
        count: usize,
    ) -> Result<Vec<Lanes<u32>>, Fault> {
        let first = Operand { size, ..first };
        // The instruction's own destination was checked when it issued, and is now pending.
        for half in first
            .repeated(count as u8)
            .halves()
            .filter(|half| !self.instruction.dest.halves().contains(half))
        {
            self.group.registers.acquire(
                Operand::register(half as u32, Size::Half),
                self.group.active,
            )?;
        }
        Ok((0..count as u32)
            .map(|index| self.read(first.element(index)))
            .collect())
    }

    fn dimension(&self) -> Result<Dimension, Fault> {
        let dimension = Dimension::from_bits(self.get(Modifier::Dimension));
        dimension
            .filter(|dimension| !matches!(dimension, Dimension::D1 | Dimension::D1Array))
            .ok_or(Fault::Unestablished)
    }

    fn coordinates(&mut self, first: Operand) -> Result<Vec<Lanes<u32>>, Fault> {
        let (axes, has_more) = shape(self.dimension()?);
        self.elements_from(first, Size::Word, axes + usize::from(has_more))
    }

    /// A lane's descriptor, and the surface that it describes.
    fn surface(&self, [heap, index]: [Operand; 2], lane: usize) -> Result<(u128, Surface), Fault> {
        let descriptor = match (heap.kind, index.kind) {
            (Kind::None, Kind::TextureState) => *self
                .workgroup
                .textures
                .texture_states
                .get(index.value as usize)
                .ok_or(Fault::BadDescriptor)?,
            (Kind::Uniform, Kind::Register) => {
                let address =
                    self.read_wide(heap, false)[lane] as u64 + u64::from(self.read(index)[lane]);
                u128::from_le_bytes(self.workgroup.memory.read(address, 16)?.as_chunks().0[0])
            }
            _ => return Err(Fault::Unestablished),
        };
        let surface = decode_surface(descriptor, self.instruction.opcode() == Opcode::ImageWrite);
        let is_expected =
            surface::DIMENSION.get(descriptor) == self.get(Modifier::Dimension).into();
        Ok((
            descriptor,
            surface
                .filter(|_| is_expected)
                .ok_or(Fault::BadDescriptor)?,
        ))
    }

    fn sampler(&self, lane: usize) -> Result<Sampler, Fault> {
        let (operand, unit) = (self.instruction.sources[2], &self.workgroup.textures);
        let table = if operand.kind == Kind::SamplerState {
            &unit.sampler_states
        } else {
            &unit.sampler_heap
        };
        table
            .get(self.read(operand)[lane] as usize)
            .copied()
            .and_then(decode_sampler)
            .ok_or(Fault::BadDescriptor)
    }

    /// Writes the channels that the mask picks, or all four of a gather.
    fn write_texels(&mut self, texels: &Lanes<Texel>) -> Result<(), Fault> {
        let (dest, mask) = (self.instruction.dest, self.get(Modifier::Mask));
        if dest.size != Size::Word
            || self.get(Modifier::Sparse) == 1
            || self.get(Modifier::Gather) != 0 && mask != 15
        {
            return Err(Fault::Unestablished);
        }
        for (index, channel) in (0..).zip((0..4).filter(|channel| mask >> channel & 1 == 1)) {
            self.write_to(dest.element(index), &texels.map(|texel| texel[channel]));
        }
        Ok(())
    }

    /// Coordinates out of bounds give the sampler's border. A level or a layer is clamped instead.
    pub(super) fn fetch(&mut self) -> Result<(), Fault> {
        let [heap, index, _, first, lod, _] = self.instruction.sources;
        let (coordinates, levels, dimension) =
            (self.coordinates(first)?, self.read(lod), self.dimension()?);
        let mut texels = [[0; 4]; LANES];
        for lane in lanes_in(self.group.active) {
            let ((_, surface), sampler) = (self.surface([heap, index], lane)?, self.sampler(lane)?);
            if (sampler.address, sampler.border)
                != ([AddressMode::ClampToBorder; 3], Border::TransparentBlack)
            {
                return Err(Fault::Unestablished);
            }
            let image = surface.image;
            let address = texel_address(
                dimension,
                &coordinates,
                lane,
                levels[lane].min(image.levels - 1),
            );
            if let Some(offset) = surface.locate(TexelAddress {
                layer: address.layer.min(image.layers - 1),
                ..address
            }) {
                texels[lane] = texel::decode(
                    image.format,
                    self.workgroup
                        .memory
                        .read(surface.address + offset, image.format.bytes())?,
                );
            }
        }
        self.write_texels(&texels)
    }

    pub(super) fn write_image(&mut self) -> Result<(), Fault> {
        let [data, heap, index, first, lod, _] = self.instruction.sources;
        let (coordinates, levels, dimension) =
            (self.coordinates(first)?, self.read(lod), self.dimension()?);
        let channels = [0, 1, 2, 3].map(|channel| self.read(data.element(channel)));
        for lane in lanes_in(self.group.active) {
            let (_, surface) = self.surface([heap, index], lane)?;
            if let Some(offset) =
                surface.locate(texel_address(dimension, &coordinates, lane, levels[lane]))
            {
                let bytes =
                    texel::encode(surface.image.format, channels.map(|channel| channel[lane]));
                self.workgroup
                    .memory
                    .write(surface.address + offset, &bytes)?;
            }
        }
        Ok(())
    }

    pub(super) fn sample(&mut self) -> Result<(), Fault> {
        let [heap, index, _, first, _, extra] = self.instruction.sources;
        let (coordinates, (axes, is_arrayed)) =
            (self.coordinates(first)?, shape(self.dimension()?));
        let (compares, has_offset) = (
            self.get(Modifier::Shadow) as usize,
            self.get(Modifier::TexelOffset) as usize,
        );
        let extra = self.elements_from(extra, Size::Word, compares + has_offset)?;
        let position = |lane: usize| {
            [0, 1, 2].map(|axis| {
                if axis < axes {
                    f32::from_bits(coordinates[axis][lane])
                } else {
                    0.0
                }
            })
        };
        let detail = self.detail(axes, position)?;
        let mut texels = [[0; 4]; LANES];
        for lane in lanes_in(self.group.active) {
            let ((descriptor, surface), sampler) =
                (self.surface([heap, index], lane)?, self.sampler(lane)?);
            let layer = if is_arrayed {
                coordinates[axes][lane]
            } else {
                0
            };
            if layer * if surface.image.dim == Dim::Cube { 6 } else { 1 } >= surface.image.layers {
                return Err(Fault::Unestablished);
            }
            let bytes = self.untiled(descriptor, &surface)?;
            let texture = Texture {
                image: &surface.image,
                bytes: &bytes,
            };
            let offsets = extra.get(compares).map_or(0, |offsets| offsets[lane]);
            let lookup = Lookup {
                position: position(lane),
                layer: layer as f32,
                offset: [28, 24, 20].map(|above| (offsets << above) as i32 >> 28),
                reference: (compares == 1).then(|| f32::from_bits(extra[0][lane])),
            };
            let (gradients, mut lod) = detail[lane];
            lod.value += gradients.map_or(0.0, |gradients| texture.lod(lookup.position, gradients));
            texels[lane] = match (self.get(Modifier::Gather), self.get(Modifier::QueryLod)) {
                (0, 0) => texture.sample(&sampler, &lookup, lod),
                (0, _) => [texture.level(&sampler, lod), lod.value, 0.0, 0.0].map(f32::to_bits),
                (gather, _) => texture.gather(&sampler, &lookup, 0, gather as usize / 2),
            };
        }
        self.write_texels(&texels)
    }

    fn untiled(&mut self, descriptor: u128, surface: &Surface) -> Result<Rc<[u8]>, Fault> {
        let cache = &mut self.workgroup.textures.untiled;
        if let Some(bytes) = cache.get(&descriptor) {
            return Ok(Rc::clone(bytes));
        }
        let bytes = untile(surface, self.workgroup.memory)?;
        Ok(Rc::clone(cache.entry(descriptor).or_insert(bytes.into())))
    }

    /// For each lane, any gradients that give a level of detail, and what is added to that.
    fn detail(
        &mut self,
        axes: usize,
        position: impl Fn(usize) -> [f32; 3],
    ) -> Result<Lanes<(Option<Gradients>, Lod)>, Fault> {
        use LodMode::*;
        let (source, mode) = (
            self.instruction.sources[4],
            LodMode::from_bits(self.get(Modifier::LodMode)).ok_or(Fault::Unestablished)?,
        );
        let given = matches!(mode, Gradients | GradientsAndMinimum);
        if given && matches!(self.dimension()?, Dimension::Cube | Dimension::CubeArray) {
            return Err(Fault::Unestablished);
        }
        let words = self.elements_from(source, Size::Word, if given { 2 * axes } else { 0 })?;
        let has_minimum = matches!(
            mode,
            GradientsAndMinimum | BiasAndMinimum | UniformBiasAndMinimum
        );
        let has_value = !given && mode != Automatic;
        let after_words = Operand {
            value: source.value + 2 * words.len() as u32,
            ..source
        };
        let halves = self.elements_from(
            after_words,
            Size::Half,
            usize::from(has_value) + usize::from(has_minimum),
        )?;
        Ok(std::array::from_fn(|lane| {
            let half = |index: usize| float::decode(Size::Half, halves[index][lane]);
            let gradient = |direction: usize, axis: usize| match given {
                true => words
                    .get(2 * axis + direction)
                    .map_or(0.0, |words| f32::from_bits(words[lane])),
                false => {
                    position(lane | 1 << direction)[axis] - position(lane & !(1 << direction))[axis]
                }
            };
            let gradients = [0, 1].map(|direction| [0, 1, 2].map(|axis| gradient(direction, axis)));
            let least = if has_minimum {
                half(halves.len() - 1)
            } else {
                f32::NEG_INFINITY
            };
            let lod = Lod {
                value: if has_value { half(0) } else { 0.0 },
                least,
            };
            (
                (!matches!(mode, Level | UniformLevel)).then_some(gradients),
                lod,
            )
        }))
    }
}

/// The derivatives of a position along x and along y.
type Gradients = [[f32; 3]; 2];
