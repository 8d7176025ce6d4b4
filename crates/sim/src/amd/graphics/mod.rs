//! Runs vertex and fragment shaders, in the place of the fixed stages around them.
//!
//! As a kernel starts from its descriptor alone, these start from the values of the hardware's
//! registers, whose fields are those of Mesa's register tables.

mod fragment;
mod instructions;
mod vertex;

use std::ops::Range;
use std::time::Instant;

use backend_aco::graphics::{
    ColorTarget, GraphicsLaunch, Linked, PipelineState, StageLaunch, UserData, VertexInput,
};
use backend_aco::isa::{BufferDescriptor, Generation, Isa, Operand, Wave as WaveSize};
use fixed_function::{Fetch, Place, Raster, sample_position};
use ir_core::dispatch::{BufferRange, Draw};
use ir_core::{PortKind, StageInterface};

use self::fragment::FragmentStage;
pub(super) use self::instructions::{Differences, Exported, export, interpolate};
pub use self::vertex::RING_BYTES;
use self::vertex::VertexStage;
use super::bits::{bit, field, split};
use super::code_object::{Code, check_padding};
use super::error::Error;
use super::launch::Scratch;
use super::machine::Machine;
use super::memory::Memory;
use super::program::Program;
use super::settings::Settings;
use super::wave::Wave;
use crate::device::{DeviceMemory, Protection, Report, Resident, StepLimit};

/// The hardware's registers, by name. One that is not set is 0.
#[derive(Clone, Copy)]
struct HardwareRegisters<'a>(&'a backend_aco::graphics::Registers);

impl HardwareRegisters<'_> {
    fn get(self, name: &str) -> u32 {
        self.0.get(name).copied().unwrap_or(0)
    }
}

/// Where the fixed stages put what a shader exports.
struct Store<'a> {
    memory: &'a mut DeviceMemory,
    resident: &'a Resident,
}

impl Store<'_> {
    fn write(&mut self, place: Place, bytes: &[u8]) {
        let range = BufferRange {
            buffer: place.buffer,
            range: place.offset..place.offset + bytes.len(),
        };
        let written = self.memory.write(self.resident.address(&range), bytes);
        debug_assert!(written.is_ok(), "the draw was checked");
    }
}

/// A hardware stage. Its items are vertices or fragments.
trait Stage {
    /// The end of the names of its `SPI_SHADER_PGM` registers.
    fn name(&self) -> &'static str;
    fn wave_size(&self) -> WaveSize;
    fn count(&self) -> u64;
    fn waves_in_group(&self) -> usize;
    /// What comes between the user SGPRs and the scratch offset.
    fn system_sgprs(&self) -> &[u32];
    /// What interpolation reads.
    fn parameters(&self) -> Vec<[Differences; 4]>;
    /// Gives items to the wave that is at `index` in its group.
    fn start(&self, wave: &mut Wave, items: Range<u64>, index: usize) -> Result<(), Error>;
    /// Takes the exports of a wave that has ended, or says which rule they break.
    fn finish(
        &self,
        wave: &Wave,
        items: Range<u64>,
        index: usize,
        store: &mut Store,
    ) -> Result<(), &'static str>;
}

/// A compiled shader and a draw whose memory is resident.
pub struct DrawCall<'a> {
    pub code_object: &'a [u8],
    pub launch: &'a GraphicsLaunch,
    pub ports: &'a StageInterface,
    pub draw: &'a Draw,
    pub resident: &'a Resident,
    /// The addresses of the argument block and of the attribute ring.
    pub arguments: u64,
    pub ring: u64,
    pub step_limit: StepLimit,
    pub deadline: Option<Instant>,
}

/// A shader's parts, one after another in memory. Offsets count from the shader's own entry.
struct Parts {
    code: Vec<u8>,
    address: u64,
    first: u32,
    second: u32,
}

impl Parts {
    fn load(main: &[u8], linked: &Linked, memory: &mut DeviceMemory) -> Result<Self, Error> {
        let Code { mut image, code } = Code::load_part(main)?;
        let mut other_entry = 0;
        if let Some(other) = linked
            .prolog
            .as_ref()
            .or(linked.epilog.as_ref().map(|epilog| &epilog.part))
        {
            check_padding(&other.elf)?;
            let other = Code::load_part(&other.elf)?;
            other_entry =
                (image.len().next_multiple_of(4096) + other.code.start - code.start) as u32;
            image.resize(image.len().next_multiple_of(4096), 0);
            image.extend(other.image);
        }
        let (first, second) = if linked.prolog.is_some() {
            (other_entry, 0)
        } else {
            (0, other_entry)
        };
        Ok(Self {
            code: image[code.start..].to_vec(),
            address: memory.allocate("the shader's code", image, Protection::ReadOnly)
                + code.start as u64,
            first,
            second,
        })
    }
}

impl DrawCall<'_> {
    fn pipeline_state(&self) -> PipelineState {
        let mut state = PipelineState::default();
        match self.draw {
            Draw::Vertices(vertices) => {
                state
                    .vertex_inputs
                    .extend(vertices.attributes.iter().map(|attribute| VertexInput {
                        location: attribute.location,
                        format: attribute.format,
                        per_instance: attribute.per_instance,
                    }))
            }
            Draw::Rectangle(rectangle) => {
                let colors = rectangle
                    .attachments
                    .iter()
                    .filter(|it| matches!(it.kind, PortKind::Location | PortKind::SecondSource));
                state
                    .color_targets
                    .extend(colors.map(|attachment| ColorTarget {
                        location: attachment.location,
                        format: attachment.target.image.format,
                        half_precision: false,
                    }));
                // Both sources of a blend go to one target.
                state.color_targets.sort_by_key(|target| target.location);
                state.color_targets.dedup_by_key(|target| target.location);
            }
        }
        state
    }

    /// Links the shader for the draw's formats, and runs it on every vertex or fragment.
    pub fn run(&self, memory: &mut DeviceMemory) -> Result<Report, Error> {
        let linked = self.launch.link(&self.pipeline_state())?;
        let (registers, generation) = (
            HardwareRegisters(&linked.registers),
            self.launch.target.generation(),
        );
        let stage: &dyn Stage = match (&self.launch.stage, self.draw) {
            (StageLaunch::Vertex(launch), Draw::Vertices(vertices)) => &VertexStage {
                launch,
                registers,
                generation,
                ports: self.ports,
                fetch: Fetch(vertices.clone()),
                ring: self.ring,
            },
            (StageLaunch::Fragment(launch), Draw::Rectangle(rectangle)) => {
                &FragmentStage::new(launch, registers, Raster::new(rectangle, self.ports))?
            }
            _ => return Err(Error::Launch("the draw is for another stage".to_owned())),
        };
        let isa = Isa::new(self.launch.target, stage.wave_size());
        let [rsrc1, rsrc2] = [1, 2]
            .map(|number| registers.get(&format!("SPI_SHADER_PGM_RSRC{number}_{}", stage.name())));
        let settings = Settings::of_graphics(isa, rsrc1, stage.name() == "VS");
        let parts = Parts::load(self.code_object, &linked, memory)?;
        let scratch = Scratch::allocate(
            memory,
            isa,
            self.launch.scratch_bytes,
            stage.waves_in_group() as u32,
        );
        let start = |index| {
            self.start_wave(
                Wave::new(isa, &settings),
                stage,
                rsrc2,
                &parts,
                &scratch,
                index,
            )
        };
        let blank_waves: Vec<Wave> = (0..stage.waves_in_group()).map(start).collect();

        let program = Program::new(isa, settings, &parts.code);
        let memory = Memory::new(memory, isa, &settings, 0);
        let mut machine = Machine::new(
            &program,
            memory,
            parts.address,
            self.step_limit,
            self.deadline,
        );
        machine.parameters = stage.parameters();
        let (lanes, count) = (u64::from(isa.wave.lanes()), stage.count());
        for (group, first) in (0..).zip((0..count).step_by(blank_waves.len() * lanes as usize)) {
            let items = |index: usize| {
                first + index as u64 * lanes..count.min(first + (index as u64 + 1) * lanes)
            };
            let mut waves = blank_waves[..(0..blank_waves.len())
                .filter(|&index| !items(index).is_empty())
                .count()]
                .to_vec();
            for (index, wave) in waves.iter_mut().enumerate() {
                stage.start(wave, items(index), index)?;
            }
            for (index, wave) in machine
                .run_workgroup([group, 0, 0], waves.into_iter())?
                .iter()
                .enumerate()
            {
                let mut store = Store {
                    memory: machine.memory.device,
                    resident: self.resident,
                };
                stage
                    .finish(wave, items(index), index, &mut store)
                    .map_err(Error::Exports)?;
            }
        }
        Ok(machine.report)
    }

    /// Sets what does not depend on a wave's items.
    fn start_wave(
        &self,
        mut wave: Wave,
        stage: &dyn Stage,
        rsrc2: u32,
        parts: &Parts,
        scratch: &Scratch,
        index: usize,
    ) -> Wave {
        let (vertices, samples) = match self.draw {
            Draw::Vertices(vertices) => (Some(vertices), 1),
            Draw::Rectangle(rectangle) => (None, rectangle.samples),
        };
        let sixteenths = |axis: usize| {
            (0..samples)
                .map(|sample| {
                    ((sample_position(samples, sample)[axis] * 16.0) as u32) << (4 * sample)
                })
                .sum()
        };
        let user_data = self.launch.user_data.iter().flat_map(|item| match item {
            UserData::ScratchDescriptor => {
                BufferDescriptor::scratch(wave.isa, scratch.base).0.to_vec()
            }
            UserData::Arguments => split(self.arguments).to_vec(),
            UserData::NextPart => split(parts.address + u64::from(parts.second)).to_vec(),
            UserData::SamplePositions => vec![sixteenths(0), sixteenths(1)],
            UserData::BaseVertex => vec![vertices.map_or(0, |vertices| vertices.first_vertex)],
            UserData::BaseInstance => vec![vertices.map_or(0, |vertices| vertices.first_instance)],
            UserData::DrawIndex | UserData::ViewIndex => vec![0],
        });
        let mut sgprs: Vec<u32> = user_data.collect();
        sgprs.resize(field(rsrc2, 1..=5) as usize, 0);
        sgprs.extend(stage.system_sgprs());
        if bit(rsrc2, 0) {
            let offset = scratch.assign(&mut wave, index);
            sgprs.extend((wave.isa.generation() < Generation::Gfx11).then_some(offset));
        }
        // The GS stage, which runs primitive shaders, has eight system SGPRs first.
        wave.set_scalars(
            Operand::sgpr(if stage.name() == "GS" { 8 } else { 0 }),
            &sgprs,
        );
        wave.pc = parts.first;
        wave
    }
}
