//! Links a graphics shader for a draw, and stands in for the stages around it.

use backend_agx::isa::{LANES, Operand, Size};
use backend_agx::{
    ArgumentLayout, ColorTarget, FragmentLayout, LinkedFragment, OutputSlot, TilePlace,
    Unsupported, VertexAttribute,
};
use fixed_function::{Fetch, Fragment, Place, Raster, sample_position, texel};
use ir_core::dispatch::{BufferRange, Rectangle, Vertices};
use ir_core::{Interpolation, Port, PortKind};

use super::Driver;
use crate::agx::Error;
use crate::agx::stage::{self, Coefficient, Fragments, Pixel, Sample, Stage};
use crate::device::{DeviceMemory, Report, Resident};

/// Where the hardware puts a vertex's index, and its instance's counted from 0.
const VERTEX_REGISTERS: [Operand; 2] = [
    Operand::register(10, Size::Word),
    Operand::register(12, Size::Word),
];

/// The numbers of the invocations in each SIMD-group.
fn batches(count: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    (0..count)
        .step_by(LANES)
        .map(move |first| first..count.min(first + LANES as u64))
}

/// Stores what `write` produces in the dispatch's buffers.
fn store(
    memory: &mut DeviceMemory,
    resident: &Resident,
    write: impl FnOnce(&mut dyn FnMut(Place, &[u8])),
) -> Result<(), Error> {
    let mut result = Ok(());
    write(&mut |place, bytes| {
        let address = resident.address(&BufferRange {
            buffer: place.buffer,
            range: place.offset..place.offset,
        });
        result = std::mem::replace(&mut result, Ok(())).and_then(|()| memory.write(address, bytes));
    });
    Ok(result?)
}

impl Driver<'_> {
    /// Fills in the entry of each attribute that the shader reads and the draw has.
    fn bind_attributes(&mut self, draw: &Vertices) -> Result<Vec<VertexAttribute>, Error> {
        let (launch, mut attributes) = (self.launch(), Vec::new());
        for (index, wanted) in (0..).zip(launch.vertex.iter().flat_map(|layout| &layout.attributes))
        {
            let Some(source) = draw
                .attributes
                .iter()
                .find(|source| source.location == wanted.location)
            else {
                continue;
            };
            let spare = source.memory.range.len().checked_sub(source.format.bytes());
            let count = spare.map_or(0, |spare| {
                (spare as u32)
                    .checked_div(source.stride)
                    .map_or(u32::MAX, |more| more + 1)
            });
            let entry = launch.arguments.attributes + index * ArgumentLayout::ATTRIBUTE_BYTES;
            let address = self.resident.address(&source.memory);
            self.put(entry, &address.to_le_bytes());
            self.put(entry + 8, &count.to_le_bytes());
            let attribute = VertexAttribute {
                location: source.location,
                format: source.format,
                stride: source.stride,
                per_instance: source.per_instance,
            };
            if !address.is_multiple_of(attribute.alignment().into()) {
                return Err(Error::link(Unsupported::Misaligned.into()));
            }
            attributes.push(attribute);
        }
        Ok(attributes)
    }

    pub(super) fn draw_vertices(&mut self, draw: &Vertices) -> Result<Report, Error> {
        let (launch, resident) = (self.launch(), self.resident);
        let arguments = launch.arguments;
        self.put(arguments.base_vertex, &draw.first_vertex.to_le_bytes());
        self.put(arguments.base_instance, &draw.first_instance.to_le_bytes());
        let attributes = self.bind_attributes(draw)?;
        let linked = self
            .compiled
            .link_vertex(&attributes, None)
            .map_err(Error::link)?;
        let mut machine = self.start(&linked.code, linked.registers)?;

        let fetch = Fetch(draw.clone());
        for numbers in batches(fetch.count()) {
            let vertices: Vec<_> = numbers.map(|number| fetch.vertex(number)).collect();
            let mut group = machine.simd_group(vertices.len() as u32);
            let outputs = Box::new(std::array::from_fn(|_| vec![None; linked.outputs.len()]));
            group.stage = Stage::Vertex(stage::Vertices {
                outputs,
                is_complete: false,
            });
            for (lane, vertex) in vertices.iter().enumerate() {
                for (register, id) in VERTEX_REGISTERS.into_iter().zip([
                    vertex.index,
                    vertex.instance.wrapping_sub(draw.first_instance),
                ]) {
                    group.registers.write(register, &[id; LANES], 1 << lane);
                }
            }
            let Stage::Vertex(done) = machine.run_alone(group)? else {
                continue;
            };
            for (vertex, words) in vertices.into_iter().zip(done.outputs.iter()) {
                let output = |port| vertex_output(&linked.outputs, words, port);
                store(machine.workgroup.memory, resident, |store| {
                    fetch.write(vertex, output, store)
                })?;
            }
        }
        Ok(machine.report)
    }

    /// Links the shader for a rectangle's colour targets, and binds those that do not fit the tile buffer.
    fn bind_targets(
        &mut self,
        rectangle: &Rectangle,
    ) -> Result<(Vec<ColorTarget>, LinkedFragment), Error> {
        let colors = rectangle
            .attachments
            .iter()
            .filter(|color| matches!(color.kind, PortKind::Location | PortKind::SecondSource));
        let targets: Vec<_> = colors
            .clone()
            .map(|color| ColorTarget {
                kind: color.kind,
                location: color.location,
                format: color.target.image.format,
            })
            .collect();
        let linked = self
            .compiled
            .link_fragment(&targets, rectangle.samples)
            .map_err(Error::link)?;
        for (color, _) in colors
            .zip(&linked.tile)
            .filter(|(_, place)| place.is_none())
        {
            self.bind_spilled_target(color)?;
        }
        Ok((targets, linked))
    }

    pub(super) fn draw_rectangle(&mut self, rectangle: &Rectangle) -> Result<Report, Error> {
        let (launch, resident) = (self.launch(), self.resident);
        let (targets, linked) = self.bind_targets(rectangle)?;
        let raster = Raster {
            rectangle: rectangle.clone(),
            per_sample: false,
        };
        let flat = |kind| {
            raster.corners(Port {
                kind,
                location: 0,
                component: 0,
            })[0]
        };
        let positions = [0, 1, 2, 3]
            .map(|sample| sample_position(rectangle.samples, sample).map(|at| (16.0 * at) as u8));
        self.put(
            launch.arguments.sample_positions,
            &positions.map(|[x, y]| x | y << 4),
        );
        self.put(
            launch.arguments.view_index,
            &flat(PortKind::ViewIndex).to_le_bytes(),
        );
        let mut machine = self.start(&linked.code, linked.registers)?;

        let coefficients: Vec<_> = launch
            .fragment
            .iter()
            .flat_map(|layout| coefficients(layout, &raster))
            .collect();
        let pixel = |fragment: Fragment| Pixel {
            position: fragment.pixel,
            covered: fragment.coverage,
            live: fragment.coverage,
            samples: vec![Sample::default(); rectangle.samples as usize],
        };
        for numbers in batches(raster.count()) {
            let mut group = machine.simd_group((numbers.end - numbers.start) as u32);
            group.stage = Stage::Fragment(Fragments {
                pixels: numbers
                    .map(|number| pixel(raster.fragment(number)))
                    .collect(),
                coefficients: coefficients.clone(),
                is_back_facing: !rectangle.front_facing,
                layer: flat(PortKind::Layer),
                runs_tests: linked.runs_tests,
                waited: 0,
            });
            let Stage::Fragment(done) = machine.run_alone(group)? else {
                continue;
            };
            for pixel in &done.pixels {
                for (number, sample) in (0..).zip(&pixel.samples) {
                    let fragment = Fragment {
                        pixel: pixel.position,
                        sample: number,
                        coverage: pixel.live & 1 << number,
                    };
                    let output = |port| fragment_output(&targets, &linked.tile, sample, port);
                    store(machine.workgroup.memory, resident, |store| {
                        raster.write(fragment, output, store)
                    })?;
                }
            }
        }
        Ok(machine.report)
    }
}

fn vertex_output(slots: &[OutputSlot], words: &[Option<u32>], port: Port) -> Option<u32> {
    let word = |wanted| words[slots.iter().position(|&slot| slot == wanted)?];
    match port.kind {
        PortKind::Layer | PortKind::ViewportIndex if port.component > 0 => None,
        PortKind::Layer => Some(word(OutputSlot::LayerAndViewport)? & 0xffff),
        PortKind::ViewportIndex => Some(word(OutputSlot::LayerAndViewport)? >> 16),
        PortKind::Location | PortKind::CullDistance => word(OutputSlot::Varying(port)),
        _ => word(OutputSlot::Fixed(port)),
    }
}

fn fragment_output(
    targets: &[ColorTarget],
    tile: &[Option<TilePlace>],
    sample: &Sample,
    port: Port,
) -> Option<u32> {
    match (port.kind, port.component) {
        (PortKind::FragDepth, 0) => return sample.depth,
        (PortKind::StencilRef, 0) => return sample.stencil,
        _ => {}
    }
    let place = tile[targets
        .iter()
        .position(|target| (target.kind, target.location) == (port.kind, port.location))?]?;
    let bytes: Option<Vec<u8>> = sample
        .tile
        .get(place.offset as usize..)?
        .get(..place.format.bytes())?
        .iter()
        .copied()
        .collect();
    Some(texel::decode(place.format, &bytes?)[usize::from(port.component)])
}

/// The contents of the coefficient registers, in order.
fn coefficients(layout: &FragmentLayout, raster: &Raster) -> Vec<Coefficient> {
    let mut registers = Vec::new();
    for binding in &layout.coefficients {
        registers.resize(binding.first_register as usize, Coefficient::Flat(0));
        registers.extend((0..binding.count).map(|index| {
            let port = Port {
                component: binding.first_port.component + index,
                ..binding.first_port
            };
            let corners = raster.corners(port);
            Coefficient::Plane(match (port, binding.interpolation) {
                (FragmentLayout::INVERSE_W, _) => raster.plane_over_w([1.0; 3]),
                (FragmentLayout::Z, _) => raster.plane(raster.rectangle.depth),
                (_, Some(Interpolation::Linear)) => raster.plane(corners.map(f32::from_bits)),
                (_, Some(Interpolation::Perspective)) => {
                    raster.plane_over_w(corners.map(f32::from_bits))
                }
                (_, None) => return Coefficient::Flat(corners[0]),
            })
        }));
    }
    registers
}
