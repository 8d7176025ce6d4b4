//! What vertex and fragment programs have beyond compute: outputs, planes, tests and the tile buffer.

use backend_agx::isa::{
    self, Interpolation, Kind, LANES, Modifier, Opcode, PIXEL_TESTS, PIXEL_WRITES, Size,
    SpecialRegister, TILE_SIZE,
};
use fixed_function::{Plane, sample_position, texel};
use ir_core::dispatch::{Encoding, Format, Layout};

use super::Fault;
use super::registers::{Lanes, lanes_in};
use super::simd_group::Step;

/// The bytes of tile buffer that a sample can have.
fn sample_bytes(samples: usize) -> usize {
    const TILE_BYTES: usize = (32 << 10) - 1;
    const LEAST_TILE_PIXELS: usize = 16 * 16;
    (TILE_BYTES / LEAST_TILE_PIXELS / samples / 8 * 8).min(64)
}

#[derive(Default)]
pub(super) enum Stage {
    #[default]
    Compute,
    Vertex(Vertices),
    Fragment(Fragments),
}

#[derive(Default)]
pub(super) struct Vertices {
    /// The words of each lane's output slots.
    pub(super) outputs: Box<Lanes<Vec<Option<u32>>>>,
    /// Whether the output marked as the last has been stored.
    pub(super) is_complete: bool,
}

/// The contents of a coefficient register.
#[derive(Clone, Copy)]
pub(super) enum Coefficient {
    Flat(u32),
    Plane(Plane),
}

#[derive(Clone, Default)]
pub(super) struct Sample {
    pub(super) is_tested: bool,
    pub(super) depth: Option<u32>,
    pub(super) stencil: Option<u32>,
    /// Its part of the tile buffer, where it has been written.
    pub(super) tile: Vec<Option<u8>>,
}

pub(super) struct Pixel {
    pub(super) position: [u32; 2],
    /// A bit for each sample that the primitive covers.
    pub(super) covered: u32,
    /// Those of them that have not been discarded.
    pub(super) live: u32,
    pub(super) samples: Vec<Sample>,
}

pub(super) struct Fragments {
    pub(super) pixels: Vec<Pixel>,
    pub(super) coefficients: Vec<Coefficient>,
    pub(super) is_back_facing: bool,
    pub(super) layer: u32,
    /// Whether the launch leaves the tests to the program.
    pub(super) runs_tests: bool,
    /// The pixel fences that have been waited for.
    pub(super) waited: u32,
}

impl Fragments {
    pub(super) fn special_register(&self, register: SpecialRegister, lane: usize) -> Option<u32> {
        let pixel = self.pixels.get(lane)?;
        Some(match register {
            SpecialRegister::GlobalX => pixel.position[0],
            SpecialRegister::GlobalY => pixel.position[1],
            SpecialRegister::WorkgroupZ => self.layer,
            SpecialRegister::BackFacing => self.is_back_facing.into(),
            SpecialRegister::Coverage => pixel.live,
            SpecialRegister::InputSampleMask => pixel.covered,
            SpecialRegister::IsCovered => (pixel.live != 0).into(),
            _ => return None,
        })
    }

    /// The live samples of a lane that `mask` names.
    fn samples(&mut self, lane: usize, mask: u32) -> impl Iterator<Item = &mut Sample> {
        let pixel = &mut self.pixels[lane];
        let chosen = pixel.live & mask;
        (0..)
            .zip(&mut pixel.samples)
            .filter(move |(index, _)| chosen >> index & 1 == 1)
            .map(|(_, sample)| sample)
    }

    fn check_waited(&self, fences: u32) -> Result<(), Fault> {
        if self.waited & fences == fences {
            Ok(())
        } else {
            Err(Fault::MissingPixelWait)
        }
    }
}

/// The conversion that a store to the tile buffer does, as a format, and the bytes of each channel.
fn tile_conversion(format: isa::Format) -> Option<(Format, usize)> {
    use isa::Format::*;
    let (layout, encoding) = match format {
        I8 | I16 | I32 => (Layout::R32G32B32A32, Encoding::Uint),
        Unorm8 => (Layout::R8G8B8A8, Encoding::Unorm),
        Snorm8 => (Layout::R8G8B8A8, Encoding::Snorm),
        Srgba8 => (Layout::R8G8B8A8, Encoding::Srgb),
        F16 => (Layout::R16G16B16A16, Encoding::Sfloat),
        Unorm16 => (Layout::R16G16B16A16, Encoding::Unorm),
        Snorm16 => (Layout::R16G16B16A16, Encoding::Snorm),
        Rgb10a2 => (Layout::A2B10G10R10, Encoding::Unorm),
        Rg11b10f => (Layout::B10G11R11, Encoding::Ufloat),
        _ => return None,
    };
    let kept = match format {
        I8 => 1,
        I16 => 2,
        _ => layout.widths()[0] as usize / 8,
    };
    Some((Format::new(layout, encoding), kept))
}

impl Step<'_, '_> {
    fn fragments(&mut self) -> Result<&mut Fragments, Fault> {
        match &mut self.group.stage {
            Stage::Fragment(fragments) => Ok(fragments),
            _ => Err(Fault::Misplaced),
        }
    }

    pub(super) fn store_varying(&mut self) -> Result<(), Fault> {
        let (values, slots, opcode) = (self.source(0), self.source(1), self.instruction.opcode());
        let is_last = opcode == Opcode::NoVaryings || self.get(Modifier::Last) == 1;
        let Stage::Vertex(
            vertices @ Vertices {
                is_complete: false, ..
            },
        ) = &mut self.group.stage
        else {
            return Err(Fault::Misplaced);
        };
        for lane in lanes_in(self.group.active).filter(|_| opcode == Opcode::StoreVarying) {
            let (outputs, offset) = (&mut vertices.outputs[lane], 4 * u64::from(slots[lane]));
            let fault = Fault::OutOfRange {
                space: "a vertex's outputs",
                offset,
                size: 4 * outputs.len(),
            };
            *outputs.get_mut(slots[lane] as usize).ok_or(fault)? = Some(values[lane]);
        }
        vertices.is_complete = is_last;
        Ok(())
    }

    fn coefficient(&mut self, source: usize, component: u32) -> Result<Coefficient, Fault> {
        let operand = self.instruction.sources[source];
        let register = self
            .fragments()?
            .coefficients
            .get((operand.value + component) as usize);
        register
            .copied()
            .filter(|_| operand.kind == Kind::Coefficient)
            .ok_or(Fault::Unestablished)
    }

    pub(super) fn iterate(&mut self) -> Result<(), Fault> {
        let (dest, sources) = (self.instruction.dest, self.instruction.used_sources());
        let at_sample = matches!(
            Interpolation::from_bits(self.get(Modifier::Interpolation)),
            Some(Interpolation::SampleImmediate | Interpolation::SampleRegister)
        );
        let samples = self.source(sources.len() - 1);
        let mut points = [[0.0; 2]; LANES];
        for ((point, pixel), sample) in points
            .iter_mut()
            .zip(&self.fragments()?.pixels)
            .zip(samples)
        {
            // Every pixel is fully covered, so its centroid is its centre.
            let within = if at_sample {
                sample_position(pixel.samples.len() as u32, sample)
            } else {
                [0.5; 2]
            };
            *point = [0, 1].map(|axis| pixel.position[axis] as f32 + within[axis]);
        }
        let mut evaluate = |source, component| match self.coefficient(source, component)? {
            Coefficient::Plane(plane) => Ok(points.map(|point| plane.at(point))),
            Coefficient::Flat(_) => Err(Fault::Unestablished),
        };
        let divisors = if sources.len() == 3 {
            evaluate(1, 0)?
        } else {
            [1.0; LANES]
        };
        let components: Result<Vec<_>, _> = (0..dest.count.into())
            .map(|component| evaluate(0, component))
            .collect();
        for (index, values) in (0..).zip(components?) {
            self.write_to(
                dest.element(index),
                &std::array::from_fn(|lane| {
                    super::float::encode(dest.size, (values[lane] / divisors[lane]).into())
                }),
            );
        }
        Ok(())
    }

    pub(super) fn load_coefficients(&mut self) -> Result<(), Fault> {
        let coefficient = self.coefficient(0, 0)?;
        let mut terms = [[0; LANES]; 3];
        for (lane, pixel) in self.fragments()?.pixels.iter().enumerate() {
            let corner = pixel
                .position
                .map(|coordinate| (coordinate / TILE_SIZE * TILE_SIZE) as f32);
            [terms[0][lane], terms[1][lane], terms[2][lane]] = match coefficient {
                Coefficient::Flat(bits) => [1, crate::device::garbage(lane as u32), bits],
                Coefficient::Plane(plane) => {
                    [plane.slopes[0], plane.slopes[1], plane.at(corner)].map(f32::to_bits)
                }
            };
        }
        for (index, term) in (0..).zip(&terms) {
            self.write_to(self.instruction.dest.element(index), term);
        }
        Ok(())
    }

    pub(super) fn wait_for_pixels(&mut self) -> Result<(), Fault> {
        self.fragments()?.waited |= self.get(Modifier::PixelFences);
        Ok(())
    }

    /// `sample_mask` and `zs_emit`, which discard or test each sample that they name, once.
    pub(super) fn run_tests(&mut self) -> Result<(), Fault> {
        let (targets, second, written) = (
            self.source(0),
            self.instruction.sources[1],
            self.get(Modifier::DepthStencil),
        );
        let kept = if self.instruction.opcode() == Opcode::SampleMask {
            self.read(second)
        } else {
            [u32::MAX; LANES]
        };
        let part = |offset, size| self.read(isa::Operand::register(second.value + offset, size));
        let depths = (written & 1 == 1).then(|| part(0, Size::Word));
        let stencils = (written & 2 == 2).then(|| part(2 * (written & 1), Size::Half));
        let (active, fragments) = (self.group.active, self.fragments()?);
        for lane in lanes_in(active) {
            if !fragments.runs_tests
                || fragments
                    .samples(lane, targets[lane])
                    .any(|sample| sample.is_tested)
            {
                return Err(Fault::TestedTwice);
            }
            fragments.pixels[lane].live &= kept[lane] | !targets[lane];
            if fragments.pixels[lane].live & targets[lane] != 0 {
                fragments.check_waited(PIXEL_TESTS)?;
            }
            for sample in fragments.samples(lane, targets[lane]) {
                sample.is_tested = true;
                (sample.depth, sample.stencil) = (
                    depths.map(|depths| depths[lane]),
                    stencils.map(|stencils| stencils[lane]),
                );
            }
        }
        Ok(())
    }

    pub(super) fn store_tile(&mut self) -> Result<(), Fault> {
        let (data, masks, offset) = (
            self.instruction.sources[0],
            self.source(2),
            self.get(Modifier::TileOffset) as usize,
        );
        let conversion =
            isa::Format::from_bits(self.get(Modifier::Format)).and_then(tile_conversion);
        let is_plain = (self.get(Modifier::Mask) + 1).is_power_of_two()
            && self.get(Modifier::ExplicitPosition) == 0;
        let (format, kept) = conversion
            .filter(|_| is_plain)
            .ok_or(Fault::Unestablished)?;
        let channels = [0, 1, 2, 3].map(|index| {
            if index < data.count {
                self.read(data.element(index.into()))
            } else {
                [0; LANES]
            }
        });
        let (active, fragments) = (self.group.active, self.fragments()?);
        fragments.check_waited(PIXEL_WRITES)?;
        let runs_tests = fragments.runs_tests;
        for lane in lanes_in(active) {
            let encoded = texel::encode(format, channels.map(|channel| channel[lane]));
            let bytes: Vec<u8> = match format.bytes() / format.channels() * 8
                == format.layout.widths()[0] as usize
            {
                true => encoded
                    .chunks(format.bytes() / 4)
                    .take(data.count.into())
                    .flat_map(|channel| &channel[..kept])
                    .copied()
                    .collect(),
                false => encoded.to_vec(),
            };
            let size = sample_bytes(fragments.pixels[lane].samples.len());
            for sample in fragments.samples(lane, masks[lane]) {
                if runs_tests && !sample.is_tested {
                    return Err(Fault::Untested);
                }
                sample.tile.resize(size, None);
                let fault = Fault::OutOfRange {
                    space: "a sample's tile buffer",
                    offset: offset as u64,
                    size,
                };
                let place = sample
                    .tile
                    .get_mut(offset..offset + bytes.len())
                    .ok_or(fault)?;
                place
                    .iter_mut()
                    .zip(&bytes)
                    .for_each(|(place, &byte)| *place = Some(byte));
            }
        }
        Ok(())
    }

    /// The rules that hold at `stop`.
    pub(super) fn check_stage_is_complete(&self) -> Result<(), Fault> {
        let is_untested = |pixel: &Pixel| {
            (0..)
                .zip(&pixel.samples)
                .any(|(index, sample)| pixel.live >> index & 1 == 1 && !sample.is_tested)
        };
        match &self.group.stage {
            Stage::Vertex(vertices) if !vertices.is_complete => Err(Fault::UnfinishedVertex),
            Stage::Fragment(fragments)
                if fragments.runs_tests && fragments.pixels.iter().any(is_untested) =>
            {
                Err(Fault::Untested)
            }
            _ => Ok(()),
        }
    }
}
