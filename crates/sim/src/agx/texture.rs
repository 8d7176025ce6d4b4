//! The texture unit and the pixel back end, which read and write texels.

use std::rc::Rc;

use backend_agx::descriptors::{Surface, surface};
use backend_agx::isa::{Dimension, Kind, LANES, LodMode, Modifier, Opcode, Operand, Size};
use fixed_function::{Lod, Lookup, Texel, Texture, texel};
use ir_core::Dim;
use ir_core::dispatch::{AddressMode, Border, Sampler, TexelAddress};
use rustc_hash::FxHashMap;

use super::descriptors::{decode_sampler, decode_surface, is_null, untile};
use super::registers::{Lanes, lanes_in};
use super::simd_group::Step;
use super::{Fault, float};
use crate::device::garbage;

/// The descriptors that a launch binds.
#[derive(Default)]
pub(super) struct TextureUnit {
    pub(super) texture_states: Vec<u128>,
    pub(super) sampler_states: Vec<u64>,
    pub(super) sampler_heap: Vec<u64>,
    /// The texels behind each descriptor that has been sampled, in the order that filtering wants.
    untiled: FxHashMap<u128, Rc<[u8]>>,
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

    /// A lane's descriptor, and the surface that it describes, unless it is null.
    fn surface(
        &self,
        [heap, index]: [Operand; 2],
        lane: usize,
    ) -> Result<Option<(u128, Surface)>, Fault> {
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
        let is_writer = self.instruction.opcode() == Opcode::ImageWrite;
        if is_null(descriptor, is_writer) {
            return Ok(None);
        }
        let is_expected =
            surface::DIMENSION.get(descriptor) == self.get(Modifier::Dimension).into();
        let surface = decode_surface(descriptor, is_writer).filter(|_| is_expected);
        Ok(Some((descriptor, surface.ok_or(Fault::BadDescriptor)?)))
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

    /// Writes the channels that the mask picks, and garbage to the rest of the four registers.
    fn write_texels(&mut self, texels: &Lanes<Texel>) -> Result<(), Fault> {
        let (dest, mask) = (self.instruction.dest, self.get(Modifier::Mask));
        if dest.size != Size::Word
            || self.get(Modifier::Sparse) == 1
            || self.get(Modifier::Gather) != 0 && mask != 15
        {
            return Err(Fault::Unestablished);
        }
        let mut channels = (0..4).filter(|channel| mask >> channel & 1 == 1);
        for index in 0..4 {
            let values = match channels.next() {
                Some(channel) => texels.map(|texel| texel[channel]),
                None => [garbage(index); LANES],
            };
            self.write_to(dest.element(index), &values);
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
            let Some((_, surface)) = self.surface([heap, index], lane)? else {
                continue;
            };
            let sampler = self.sampler(lane)?;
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
                let address = surface.address + offset;
                if self.get(Modifier::ReadWrite) == 1 {
                    self.workgroup
                        .visibility
                        .check_fetch(address, self.thread(lane))?;
                }
                let bytes = self.workgroup.memory.read(address, image.format.bytes())?;
                texels[lane] = texel::decode(image.format, bytes);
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
            let texel = texel_address(dimension, &coordinates, lane, levels[lane]);
            if let Some((_, surface)) = self.surface([heap, index], lane)?
                && let Some(offset) = surface.locate(texel)
            {
                let (address, thread) = (surface.address + offset, self.thread(lane));
                let bytes =
                    texel::encode(surface.image.format, channels.map(|channel| channel[lane]));
                self.workgroup.memory.write(address, &bytes)?;
                self.workgroup.visibility.write_texel(address, thread);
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
            let Some((descriptor, surface)) = self.surface([heap, index], lane)? else {
                continue;
            };
            let sampler = self.sampler(lane)?;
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
