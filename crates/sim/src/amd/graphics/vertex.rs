//! Starts vertex waves, on the VS stage or as primitive shaders, and captures what they export.

use std::ops::Range;

use backend_aco::graphics::VertexLaunch;
use backend_aco::isa::{Export, Generation, Operand, Wave as WaveSize};
use fixed_function::Fetch;
use ir_core::{Port, PortKind, StageInterface};

use super::fragment::find;
use super::{Differences, HardwareRegisters, Stage, Store};
use crate::amd::bits::{bit, field, low_bits};
use crate::amd::error::Error;
use crate::amd::wave::Wave;

pub(super) struct VertexStage<'a> {
    pub launch: &'a VertexLaunch,
    pub registers: HardwareRegisters<'a>,
    pub generation: Generation,
    pub ports: &'a StageInterface,
    pub fetch: Fetch,
    /// The address of the attribute ring.
    pub ring: u64,
}

/// Where in the attribute ring each group's parameters go, in units of [`RING_UNIT`] bytes.
const RING_OFFSET: u32 = 3;
const RING_UNIT: u32 = 512;
/// The ring keeps a parameter of this many vertices together.
const RING_ROW: u64 = 32;
const PARAMETER_BYTES: u64 = 16;
/// The size of the attribute ring: room for 128 vertices with 32 parameters.
pub const RING_BYTES: u32 = RING_OFFSET * RING_UNIT + 128 * 32 * PARAMETER_BYTES as u32;

/// The primitives that a primitive shader's wave is given: fewer than its vertices.
fn primitives(vertices: usize) -> u32 {
    vertices as u32 / 3
}

/// Stands for a primitive's three packed vertex indices, which a shader only passes on.
fn primitive(lane: usize) -> u32 {
    0x0010_0401 * lane as u32
}

/// The id of the primitive that the vertex in `lane` belongs to. A wave's vertices make triangles,
/// which are numbered on from its first vertex.
fn primitive_id(first_vertex: u64, lane: usize) -> u32 {
    first_vertex as u32 + primitives(lane)
}

impl VertexStage<'_> {
    /// Gives a wave its primitives' ids, if the registers ask for them.
    fn set_primitive_ids(&self, wave: &mut Wave, items: Range<u64>) -> Result<(), Error> {
        let vertices = (items.end - items.start) as usize;
        let vgpr = if self.generation == Generation::Gfx12 {
            1
        } else {
            2
        };
        // On the VS stage each vertex gets one, and in a primitive shader each primitive.
        let (last_vgpr, count, vertices_each) = if self.is_primitive_shader() {
            let last_vgpr = field(self.registers.get("SPI_SHADER_PGM_RSRC1_GS"), 29..=30);
            (last_vgpr, primitives(vertices) as usize, 3)
        } else if bit(self.registers.get("VGT_PRIMITIVEID_EN"), 0) {
            let last_vgpr = field(self.registers.get("SPI_SHADER_PGM_RSRC1_VS"), 24..=25);
            (last_vgpr, vertices, 1)
        } else {
            return Ok(());
        };
        if vgpr > last_vgpr as usize {
            return Ok(());
        }
        (0..count).try_for_each(|lane| {
            wave.set_input(vgpr, lane, primitive_id(items.start, lane * vertices_each))
        })
    }

    fn parameter(
        &self,
        wave: &Wave,
        wave_in_group: usize,
        lane: usize,
        port: Port,
        store: &Store,
    ) -> Option<u32> {
        let parameters = &self.launch.parameters;
        let index = parameters.iter().position(|parameter| {
            (parameter.kind, parameter.location) == (port.kind, port.location)
        })?;
        if !self.is_primitive_shader() {
            return exported(
                wave,
                Export::PARAMETER + index as u8,
                port.component.into(),
                lane,
            );
        }
        // The id is stored by the lane of the vertex's primitive.
        let storing_lane = match port.kind {
            PortKind::PrimitiveId => primitives(lane) as usize,
            _ => lane,
        };
        let in_group = (wave_in_group * wave.lanes() + storing_lane) as u64;
        let row = in_group / RING_ROW * parameters.len() as u64 + index as u64;
        let offset = (row * RING_ROW + in_group % RING_ROW) * PARAMETER_BYTES
            + 4 * u64::from(port.component);
        let bytes = store
            .memory
            .read(self.ring + u64::from(RING_OFFSET * RING_UNIT) + offset, 4)
            .ok()?;
        bytes.try_into().ok().map(u32::from_le_bytes)
    }

    /// From gfx11, the GS stage is the only one before the rasterizer.
    fn is_primitive_shader(&self) -> bool {
        self.generation >= Generation::Gfx11
    }

    /// An output that a position export carries, if `control`, which is `PA_CL_VS_OUT_CNTL`, enables it.
    fn position(&self, wave: &Wave, lane: usize, port: Port, control: u32) -> Option<u32> {
        const MISC_VECTOR: usize = 21;
        let misc = |enable: usize, channel: usize| {
            exported(wave, Export::POSITION + 1, channel, lane)
                .filter(|_| bit(control, MISC_VECTOR) && bit(control, enable))
        };
        match port.kind {
            PortKind::Position => exported(wave, Export::POSITION, port.component.into(), lane),
            PortKind::PointSize => misc(16, 0),
            PortKind::Layer if self.generation == Generation::Gfx8 => misc(18, 2),
            PortKind::ViewportIndex if self.generation == Generation::Gfx8 => misc(19, 3),
            PortKind::Layer => misc(18, 2).map(|word| field(word, 0..=15)),
            PortKind::ViewportIndex => misc(19, 2).map(|word| field(word, 16..=19)),
            kind => {
                let index = self
                    .launch
                    .distances
                    .iter()
                    .position(|&distance| distance == port)?;
                let target =
                    Export::POSITION + 1 + u8::from(bit(control, MISC_VECTOR)) + index as u8 / 4;
                let is_enabled = bit(
                    control,
                    index + if kind == PortKind::CullDistance { 8 } else { 0 },
                );
                exported(wave, target, index % 4, lane)
                    .filter(|_| is_enabled && bit(control, 22 + index / 4))
            }
        }
    }

    fn check_exports(&self, wave: &Wave, vertices: usize) -> Result<(), &'static str> {
        let is_position = |target: u8| (Export::POSITION..Export::POSITION + 4).contains(&target);
        let positions: Vec<_> = wave
            .exports
            .iter()
            .filter(|exported| is_position(exported.export.target))
            .collect();
        let declared = self.registers.get("SPI_SHADER_POS_FORMAT").count_ones();
        let expected = (Export::POSITION..).take(declared as usize);
        if !positions
            .iter()
            .map(|exported| exported.export.target)
            .eq(expected)
        {
            return Err("a vertex wave must export each of its positions once, in order");
        }
        let Some((last, earlier)) = positions.split_last() else {
            return Ok(());
        };
        if !last.export.done || earlier.iter().any(|exported| exported.export.done) {
            return Err("a vertex wave's last position, and no other, must have `done`");
        }
        if !self.is_primitive_shader() {
            return Ok(());
        }
        let passed = find(wave, Export::PRIMITIVE).filter(|exported| exported.export.done);
        let count = primitives(vertices);
        let is_passed =
            |lane: usize| exported(wave, Export::PRIMITIVE, 0, lane) == Some(primitive(lane));
        if passed.map_or(0, |exported| exported.lanes) != low_bits(count)
            || !(0..count as usize).all(is_passed)
        {
            return Err(
                "a primitive shader must export the primitives that it is given, with `done`",
            );
        }
        if last.lanes != low_bits(vertices as u32) {
            return Err(
                "a primitive shader must export the position of each vertex, and of no other lane",
            );
        }
        if wave.isa.generation() == Generation::Gfx11
            && !last.stores.has_completed(wave.last_ring_store)
        {
            return Err(
                "on gfx11, stores to the attribute ring must finish before the last position is exported",
            );
        }
        Ok(())
    }
}

fn exported(wave: &Wave, target: u8, channel: usize, lane: usize) -> Option<u32> {
    let exported = find(wave, target).filter(|exported| bit(exported.lanes, lane))?;
    Some(exported.values[channel].as_ref()?[lane])
}

impl Stage for VertexStage<'_> {
    fn name(&self) -> &'static str {
        if self.is_primitive_shader() {
            "GS"
        } else {
            "VS"
        }
    }

    fn wave_size(&self) -> WaveSize {
        let enable = if self.is_primitive_shader() { 22 } else { 23 };
        if bit(self.registers.get("VGT_SHADER_STAGES_EN"), enable) {
            WaveSize::W32
        } else {
            WaveSize::W64
        }
    }

    fn parameters(&self) -> Vec<[Differences; 4]> {
        Vec::new()
    }

    fn count(&self) -> u64 {
        self.fetch.count()
    }

    fn waves_in_group(&self) -> usize {
        if self.is_primitive_shader() { 2 } else { 1 }
    }

    fn system_sgprs(&self) -> &[u32] {
        &[]
    }

    fn start(&self, wave: &mut Wave, items: Range<u64>, index: usize) -> Result<(), Error> {
        let vertices = (items.end - items.start) as usize;
        self.set_primitive_ids(wave, items.clone())?;
        let (vertex_id, instance_id) = match self.generation {
            Generation::Gfx8 | Generation::Gfx9 => (0, 1),
            Generation::Gfx10 | Generation::Gfx10_3 => (0, 3),
            Generation::Gfx11 => (5, 8),
            Generation::Gfx12 => (3, 4),
        };
        let further_ids = match self.is_primitive_shader() {
            true => field(self.registers.get("SPI_SHADER_PGM_RSRC2_GS"), 16..=17),
            false => field(self.registers.get("SPI_SHADER_PGM_RSRC1_VS"), 24..=25),
        };
        for (lane, vertex) in items.map(|number| self.fetch.vertex(number)).enumerate() {
            wave.set_input(
                vertex_id,
                lane,
                vertex.index.wrapping_sub(self.fetch.0.first_vertex),
            )?;
            if instance_id <= vertex_id + further_ids as usize {
                wave.set_input(
                    instance_id,
                    lane,
                    vertex.instance.wrapping_sub(self.fetch.0.first_instance),
                )?;
            }
        }
        if !self.is_primitive_shader() {
            wave.set_mask(Operand::EXEC, low_bits(vertices as u32));
            return Ok(());
        }
        // EXEC stays garbage: the shader makes its own from these counts.
        let waves = self.waves_in_group() as u32;
        wave.set_scalar(
            Operand::sgpr(3),
            vertices as u32 | primitives(vertices) << 8 | (index as u32) << 24 | waves << 28,
        );
        wave.set_scalar(
            Operand::sgpr(5),
            wave.scalar(Operand::sgpr(5)) & !0x7fff | RING_OFFSET,
        );
        (0..primitives(vertices) as usize)
            .try_for_each(|lane| wave.set_input(0, lane, primitive(lane)))
    }

    fn finish(
        &self,
        wave: &Wave,
        items: Range<u64>,
        index: usize,
        store: &mut Store,
    ) -> Result<(), &'static str> {
        self.check_exports(wave, (items.end - items.start) as usize)?;
        let control = self.registers.get("PA_CL_VS_OUT_CNTL");
        for (lane, number) in items.enumerate() {
            // A parameter has four words, whether or not the shader sets them all.
            let is_set = |port: Port| {
                let mut outputs = self.ports.outputs.iter();
                outputs.any(|group| {
                    (group.kind, group.location) == (port.kind, port.location)
                        && bit(group.components, port.component.into())
                })
            };
            let output = |port| {
                self.position(wave, lane, port, control)
                    .or_else(|| self.parameter(wave, index, lane, port, store))
                    .filter(|_| {
                        is_set(port) || port.kind == PortKind::PrimitiveId && port.component == 0
                    })
            };
            let mut words = Vec::new();
            self.fetch
                .write(self.fetch.vertex(number), output, |place, bytes| {
                    words.push((place, bytes.to_vec()))
                });
            words
                .into_iter()
                .for_each(|(place, bytes)| store.write(place, &bytes));
        }
        Ok(())
    }
}
