//! Image instructions: from registers and descriptors to the shared filtering code.
//!
//! Texels lie in memory as [`Image::locate`] says, whatever tiling the descriptor names.

use backend_aco::isa::{
    Atomic, Counter, Dim, Flags, Generation, ImageDescriptor, ImageView, Inst, Kind, Op, Operand,
    SAMPLER_TRUNCATE, SamplerDescriptor, Span,
};
use fixed_function::{Lod, Lookup, Texel, Texture, cube, texel};
use ir_core::Numeric;
use ir_core::dispatch::{Image, Sampler, TexelAddress};
use smallvec::SmallVec;

use super::{Memory, VECTOR_LATENCY, atomic, event, from_bytes};
use crate::amd::bits::{bit, ones, sign_extend};
use crate::amd::coherence::{Path, Write};
use crate::amd::counters::{Queue, Space};
use crate::amd::error::Fault;
use crate::amd::program::Step;
use crate::amd::registers::Registers;
use crate::amd::wave::Wave;

/// A cube array's third coordinate is the face plus this many times the cube.
const CUBE_STRIDE: f32 = 8.0;

/// The registers of an instruction's addresses, in order.
type AddressRegisters = SmallVec<[Operand; 16]>;

/// One lane's addresses, by their meaning.
#[derive(Clone, Copy, Default)]
struct Addresses {
    offsets: u32,
    bias: f32,
    reference: Option<f32>,
    gradients: [[f32; 3]; 2],
    position: [u32; 3],
    layer: u32,
    sample: u32,
    /// The level, or with [`Flags::MIN_LEVEL`] the least one.
    level: u32,
}

impl Addresses {
    fn read(op: Op, dim: Dim, mut words: impl Iterator<Item = u32>) -> Self {
        let mut next = |is_present: bool| is_present.then(|| words.next()).flatten();
        let mut addresses = Self {
            offsets: next(op.has(Flags::OFFSET)).unwrap_or(0),
            bias: next(op.has(Flags::BIAS)).map_or(0.0, f32::from_bits),
            reference: next(op.has(Flags::REFERENCE)).map(f32::from_bits),
            ..Self::default()
        };
        let on_axis = |axis: u8| axis < dim.axes();
        for gradient in &mut addresses.gradients {
            *gradient = [0, 1, 2].map(|axis| {
                next(op.has(Flags::GRADIENTS) && on_axis(axis)).map_or(0.0, f32::from_bits)
            });
        }
        addresses.position = [0, 1, 2].map(|axis| next(on_axis(axis)).unwrap_or(0));
        addresses.layer = next(dim.has_layers()).unwrap_or(0);
        addresses.sample = next(matches!(dim, Dim::D2Msaa | Dim::D2MsaaArray)).unwrap_or(0);
        addresses.level = next(op.has(Flags::LEVEL | Flags::MIN_LEVEL)).unwrap_or(0);
        addresses
    }

    fn texel(self) -> TexelAddress {
        TexelAddress {
            position: self.position,
            layer: self.layer,
            level: self.level,
            sample: self.sample,
        }
    }
}

/// An instruction with its descriptor decoded.
struct ImageAccess<'a> {
    inst: &'a Inst,
    generation: Generation,
    dim: Dim,
    view: ImageView,
    /// Whether the descriptor asks for its integers as floats.
    is_scaled: bool,
    registers: AddressRegisters,
}

impl<'a> ImageAccess<'a> {
    /// `None` if the descriptor is null, so that reads give zeros and writes are dropped.
    fn new(inst: &'a Inst, wave: &Wave) -> Result<Option<Self>, Fault> {
        let (generation, modifiers) = (wave.isa.generation(), inst.mods.image());
        let descriptor = ImageDescriptor(wave.scalars(inst.src[0]));
        if descriptor.0[3] == 0 {
            return Ok(None);
        }
        let unscaled = descriptor.unscaled(generation);
        let view = unscaled
            .unwrap_or(descriptor)
            .view(generation)
            .filter(|view| view.image.check().is_ok());
        let (Some(view), Some(shape)) = (view, descriptor.dim(generation)) else {
            return Err(Fault::Invalid(format!(
                "{:08x?} is no image descriptor that the simulator knows",
                descriptor.0
            )));
        };
        // GCN takes the shape from the descriptor, and only the presence of a layer from the instruction.
        let dim = match (shape, modifiers.dim.has_layers()) {
            _ if generation >= Generation::Gfx10 => modifiers.dim,
            (Dim::D3 | Dim::Cube, _) => shape,
            (Dim::D1 | Dim::D1Array, false) => Dim::D1,
            (Dim::D1 | Dim::D1Array, true) => Dim::D1Array,
            (Dim::D2 | Dim::D2Array, false) => Dim::D2,
            (Dim::D2 | Dim::D2Array, true) => Dim::D2Array,
            (_, false) => Dim::D2Msaa,
            (_, true) => Dim::D2MsaaArray,
        };
        let shaped = inst.with(backend_aco::isa::Image { dim, ..modifiers });
        let (mut registers, mut set) = (AddressRegisters::new(), Registers::default());
        for span in (2..inst.src.len())
            .filter(|&at| inst.src[at].is_some())
            .map(|at| shaped.src_span(at, wave.isa.wave))
        {
            registers.extend((0..span.dwords).map(|dword| span.first.offset(dword.into())));
            set.insert(span);
        }
        wave.check_late_operands(&set)?;
        if unscaled.is_some() && inst.op.kind() != Kind::Gather {
            return Err(Fault::Unsupported("scaled formats, except in a gather"));
        }
        Ok(Some(Self {
            inst,
            generation,
            dim,
            view,
            is_scaled: unscaled.is_some(),
            registers,
        }))
    }

    fn addresses(&self, wave: &Wave, lane: usize) -> Addresses {
        Addresses::read(
            self.inst.op,
            self.dim,
            self.registers.iter().map(|&vgpr| wave.vgpr(vgpr)[lane]),
        )
    }

    /// What `image_get_resinfo` gives: the extent, with the layers after the last axis, and the levels.
    fn size(&self, level: u32) -> Texel {
        let image = &self.view.image;
        let [width, height, depth] = image.extent_at(level);
        match image.dim {
            _ if level >= image.levels => [0, 0, 0, image.levels],
            ir_core::Dim::D1 => [width, image.layers, 1, image.levels],
            _ => [width, height, depth * image.layers, image.levels],
        }
    }

    fn lookup(&self, addresses: &Addresses) -> Lookup {
        let mut position = addresses.position.map(f32::from_bits);
        // The hardware truncates a layer, where Vulkan rounds it.
        let mut layer = f32::from_bits(addresses.layer).floor();
        if self.dim == Dim::Cube {
            if self.generation == Generation::Gfx8 {
                // gfx8 clamps the cube and the face as one number.
                let cubes = self.view.image.layers / 6;
                layer = layer.clamp(0.0, CUBE_STRIDE * (cubes - 1) as f32 + 5.0);
            }
            // Coordinates on a face run from 1 to 2.
            position = cube::direction(
                layer.rem_euclid(CUBE_STRIDE) as u32,
                [position[0] - 1.0, position[1] - 1.0],
            );
            layer = (layer / CUBE_STRIDE).floor();
        }
        let offset =
            [0, 8, 16].map(|first| sign_extend((addresses.offsets >> first).into(), 6) as i32);
        Lookup {
            position,
            layer,
            offset,
            reference: addresses.reference,
        }
    }

    /// The level of detail before the sampler's bias and limits. Derivatives come from whatever the
    /// quad's registers hold, so they are right only in whole-quad mode.
    fn lod(&self, texture: Texture, wave: &Wave, lane: usize, addresses: &Addresses) -> Lod {
        let (op, position) = (self.inst.op, self.lookup(addresses).position);
        let gradients = match op {
            _ if op.has(Flags::LEVEL_ZERO) => return 0.0.into(),
            _ if op.has(Flags::LEVEL) => return f32::from_bits(addresses.level).into(),
            _ if op.has(Flags::GRADIENTS) && self.dim == Dim::Cube => addresses
                .gradients
                .map(|[s, t, _]| cube::direction_gradient(cube::face(position), [s, t])),
            _ if op.has(Flags::GRADIENTS) => addresses.gradients,
            _ => {
                let [origin, right, below] = [0, 1, 2].map(|corner| {
                    self.lookup(&self.addresses(wave, lane & !3 | corner))
                        .position
                });
                [right, below].map(|next| [0, 1, 2].map(|axis| next[axis] - origin[axis]))
            }
        };
        let least = if op.has(Flags::MIN_LEVEL) {
            f32::from_bits(addresses.level)
        } else {
            f32::NEG_INFINITY
        };
        Lod {
            value: texture.lod(position, gradients) + addresses.bias,
            least,
        }
    }

    /// gfx8 gathers integers from the nearest texel on, and not from the linear filter's first.
    fn gathers_from_nearest(&self) -> bool {
        self.generation == Generation::Gfx8
            && self.inst.op.kind() == Kind::Gather
            && self.view.image.format.numeric() != Numeric::Float
            && !self.is_scaled
    }

    fn filter(&self, texture: Texture, sampler: &Sampler, wave: &Wave, lane: usize) -> Texel {
        let addresses = self.addresses(wave, lane);
        let (mut lookup, lod) = (
            self.lookup(&addresses),
            self.lod(texture, wave, lane, &addresses),
        );
        match self.inst.op.kind() {
            Kind::Sample => texture.sample(sampler, &lookup, lod),
            Kind::Gather => {
                let level = (texture.level(sampler, lod) + 0.5) as u32;
                if self.gathers_from_nearest() {
                    lookup =
                        self.lookup(&half_a_texel_on(addresses, texture.image, sampler, level));
                }
                let channel = self.inst.mods.image().channels.trailing_zeros() as usize;
                let texels = texture.gather(sampler, &lookup, level, channel);
                match self.is_scaled {
                    true => texels.map(|integer| (integer as i32 as f32).to_bits()),
                    false => texels,
                }
            }
            _ => [
                texture.level(sampler, lod),
                lod.value + sampler.lod_bias,
                0.0,
                0.0,
            ]
            .map(f32::to_bits),
        }
    }
}

fn half_a_texel_on(
    mut addresses: Addresses,
    image: &Image,
    sampler: &Sampler,
    level: u32,
) -> Addresses {
    for (coordinate, size) in addresses.position[..2]
        .iter_mut()
        .zip(image.extent_at(level))
    {
        let half = if sampler.unnormalized {
            0.5
        } else {
            0.5 / size as f32
        };
        *coordinate = (f32::from_bits(*coordinate) + half).to_bits();
    }
    addresses
}

/// The registers of a span.
fn registers(span: Span) -> impl Iterator<Item = Operand> {
    (0..span.dwords).map(move |dword| span.first.offset(dword.into()))
}

impl Memory<'_> {
    pub(in crate::amd) fn image_access(
        &mut self,
        step: &Step,
        wave: &mut Wave,
    ) -> Result<(), Fault> {
        let (inst, kind, modifiers) = (&step.inst, step.inst.op.kind(), step.inst.mods.image());
        let writes = matches!(kind, Kind::Store(_) | Kind::Atomic(_));
        if modifiers.d16 {
            return Err(Fault::Unsupported("16-bit image data"));
        }
        if writes && !modifiers.unnormalized && wave.isa.generation() < Generation::Gfx12 {
            return Err(Fault::invalid("an image store or atomic needs unorm"));
        }
        let mut texels = [[0; 4]; 64];
        if let Some(access) = ImageAccess::new(inst, wave)? {
            if inst.op.has(Flags::SAMPLER) {
                self.filter(&access, wave, &mut texels)?;
            } else {
                let write = Write::next(wave, matches!(kind, Kind::Atomic(_)));
                for lane in ones(wave.exec()) {
                    texels[lane] = self.access_texel(&access, wave, lane, write)?;
                }
            }
        }
        if inst.dst[0].is_some() {
            let channels = if kind == Kind::Gather {
                0xf
            } else {
                modifiers.channels
            };
            let (exec, results) = (wave.exec(), registers(inst.dst_span(0, wave.isa.wave)));
            for (vgpr, channel) in results.zip(ones(channels.into())) {
                ones(exec).for_each(|lane| wave.vgpr_mut(vgpr)[lane] = texels[lane][channel]);
            }
        }
        wave.knowledge.stores += u32::from(writes);
        let counter = match inst.dst[0].is_some() {
            true if inst.op.has(Flags::SAMPLER) => Counter::Sample,
            true => Counter::Load,
            false => Counter::Store,
        };
        let store = writes.then_some((Space::Device, wave.knowledge.stores));
        let event = event(
            step,
            wave,
            step.queue.unwrap_or(Queue::Memory),
            VECTOR_LATENCY,
            store,
        );
        wave.counters.issue(counter, event);
        Ok(())
    }

    fn filter(
        &self,
        access: &ImageAccess,
        wave: &Wave,
        texels: &mut [Texel; 64],
    ) -> Result<(), Fault> {
        let descriptor = SamplerDescriptor(wave.scalars(access.inst.src[1]));
        // A null descriptor has no mip filter, and otherwise means the default.
        let null = (descriptor.0 == [0; 4]).then(|| Sampler {
            max_lod: 0.0,
            ..Sampler::default()
        });
        let Some(mut sampler) = descriptor.sampler(access.generation).or(null) else {
            return Err(Fault::Invalid(format!(
                "{:08x?} is no sampler descriptor that the simulator knows",
                descriptor.0
            )));
        };
        if access.inst.op.kind() == Kind::Gather && SAMPLER_TRUNCATE.is_set(&descriptor.0) {
            return Err(Fault::invalid(
                "a gather picks other texels if its sampler truncates coordinates",
            ));
        }
        let has_bytes = access.view.image.format.layout.widths() == [8; 4];
        if access.gathers_from_nearest() && access.dim == Dim::Cube && has_bytes {
            return Err(Fault::invalid(
                "gfx8 gathers wrongly at the seams of a cube of four 8-bit integers",
            ));
        }
        sampler.unnormalized |= access.inst.mods.image().unnormalized;
        let ImageView { address, image, .. } = &access.view;
        let texture = Texture {
            image,
            bytes: self.device.read(*address, image.bytes())?,
        };
        ones(wave.exec())
            .for_each(|lane| texels[lane] = access.filter(texture, &sampler, wave, lane));
        Ok(())
    }

    /// A load, store, atomic or size query in one lane.
    fn access_texel(
        &mut self,
        access: &ImageAccess,
        wave: &mut Wave,
        lane: usize,
        write: Write,
    ) -> Result<Texel, Fault> {
        let (inst, image) = (access.inst, &access.view.image);
        if inst.op == Op::image_get_resinfo {
            return Ok(access.size(wave.vgpr(access.registers[0])[lane]));
        }
        let Some(offset) = image.locate(access.addresses(wave, lane).texel()) else {
            return Ok([0; 4]);
        };
        let (address, size, channels) = (
            access.view.address + offset as u64,
            image.format.bytes(),
            inst.mods.image().channels,
        );
        let in_lane = |fault| Fault::VectorMemory { lane, fault };
        let data: SmallVec<[u32; 4]> = match inst.src[1].is_vgpr() {
            true => registers(inst.src_span(1, wave.isa.wave))
                .map(|vgpr| wave.vgpr(vgpr)[lane])
                .collect(),
            false => SmallVec::new(),
        };
        let (stored, old) = match inst.op.kind() {
            Kind::Store(_) => {
                let missing = if access.generation == Generation::Gfx12 {
                    data[0]
                } else {
                    0
                };
                let mut given = data.iter().copied();
                let texel = [0, 1, 2, 3].map(|channel| {
                    bit(channels, channel)
                        .then(|| given.next())
                        .flatten()
                        .unwrap_or(missing)
                });
                (
                    SmallVec::<[u8; 16]>::from_slice(&texel::encode(image.format, texel)),
                    0,
                )
            }
            Kind::Atomic(op)
                if size == 4 && data.len() == 1 + usize::from(op == Atomic::CompareSwap) =>
            {
                self.history
                    .load(wave, address, size, Path::of(inst, access.generation))?;
                let old = from_bytes(self.device.read(address, size).map_err(in_lane)?);
                let new =
                    atomic::update(op, size, old, data[0].into(), data[data.len() - 1].into());
                (
                    SmallVec::from_slice(&(new as u32).to_le_bytes()),
                    old as u32,
                )
            }
            Kind::Atomic(_) => {
                return Err(Fault::Unsupported(
                    "image atomics on other than 32-bit texels",
                ));
            }
            _ => {
                self.history
                    .load(wave, address, size, Path::of(inst, access.generation))?;
                return Ok(texel::decode(
                    image.format,
                    self.device.read(address, size).map_err(in_lane)?,
                ));
            }
        };
        self.device.write(address, &stored).map_err(in_lane)?;
        self.history.store(address, size, write);
        Ok([old, 0, 0, 0])
    }
}
