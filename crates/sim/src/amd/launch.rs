//! Launches a kernel as the command processor does: "Initial Kernel Execution State" in LLVM's
//! `AMDGPUUsage.rst`. What the descriptor does not ask for stays garbage.

use std::ops::Range;
use std::time::Instant;

use backend_aco::isa::{Generation, Isa, Operand};

use super::bits::{low_bits, split};
use super::code_object::Kernel;
use super::descriptor::{Descriptor, UserData};
use super::error::Error;
use super::machine::Machine;
use super::memory::Memory;
use super::program::Program;
use super::wave::{PRIVATE_APERTURE, SHARED_APERTURE, Wave};
use crate::device::{DeviceMemory, Protection, Report, StepLimit, unwritten};

/// What a dispatch packet says.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Workgroups on each axis.
    pub groups: [u32; 3],
    /// Invocations on each axis of a workgroup.
    pub workgroup_size: [u32; 3],
    /// The kernel's argument block.
    pub arguments: &'a [u8],
    pub step_limit: StepLimit,
    /// When to give up, whatever the step limit.
    pub deadline: Option<Instant>,
}

const MAX_INVOCATIONS: u32 = 1024;
/// Scalar loads may be widened up to the alignment of the argument block.
const ARGUMENT_ALIGNMENT: usize = 16;

/// The addresses of what the runtime provides besides the shader's own buffers.
struct Runtime {
    image: u64,
    arguments: u64,
    packet: u64,
    queue: u64,
    scratch: Scratch,
}

/// Scratch memory for each wave of a workgroup.
pub(super) struct Scratch {
    /// What the waves' offsets count from. Nothing is there, to catch code that forgets to add one.
    pub base: u64,
    pub waves: Vec<Range<u64>>,
}

impl Scratch {
    pub(super) fn allocate(
        memory: &mut DeviceMemory,
        isa: Isa,
        lane_bytes: u32,
        waves: u32,
    ) -> Self {
        let base = memory.allocate("nothing", Vec::new(), Protection::ReadOnly);
        let bytes = unwritten((lane_bytes.next_multiple_of(4) * isa.wave.lanes()) as usize);
        let allocate = |_| {
            let start = memory.allocate("a wave's scratch", bytes.clone(), Protection::ReadWrite);
            start..start + bytes.len() as u64
        };
        Self {
            base,
            waves: (0..waves).map(allocate).collect(),
        }
    }

    pub(super) fn release(&self, memory: &mut DeviceMemory) {
        for start in self.waves.iter().map(|wave| wave.start).chain([self.base]) {
            memory.release(start);
        }
    }

    /// Gives a wave its scratch, and returns the wave's offset.
    pub(super) fn assign(&self, wave: &mut Wave, index: usize) -> u32 {
        wave.scratch = self.waves[index].clone();
        if wave.isa.generation() >= Generation::Gfx11 {
            wave.flat_scratch = wave.scratch.start;
        }
        (wave.scratch.start - self.base) as u32
    }

    /// A buffer descriptor that interleaves the dwords of a wave's lanes, before gfx11.
    fn descriptor(&self, isa: Isa) -> [u32; 4] {
        const SWIZZLE: u32 = 1 << 31;
        const ADD_LANE: u32 = 1 << 23;
        let index_stride = (isa.wave.lanes().ilog2() - 3) << 21;
        let by_generation = match isa.generation() {
            // Elements of four bytes.
            Generation::Gfx8 => 1 << 19,
            Generation::Gfx9 => 0,
            // One 32-bit float, the resource level, and no range check.
            _ => 22 << 12 | 1 << 24 | 2 << 28,
        };
        let [low, high] = split(self.base);
        [
            low,
            high | SWIZZLE,
            u32::MAX,
            ADD_LANE | index_stride | by_generation,
        ]
    }
}

impl Kernel {
    /// Runs the workgroups one after another, with x varying fastest.
    pub fn run(&self, launch: &Launch, memory: &mut DeviceMemory) -> Result<Report, Error> {
        let invocations = self.check(launch)?;
        let waves = invocations.div_ceil(self.isa().wave.lanes());
        let runtime = self.provide(launch, waves, memory);
        let report = self.run_workgroups(launch, &runtime, memory);
        runtime.scratch.release(memory);
        for address in [
            runtime.image,
            runtime.arguments,
            runtime.packet,
            runtime.queue,
        ] {
            memory.release(address);
        }
        report
    }

    /// Returns the invocations in a workgroup.
    fn check(&self, launch: &Launch) -> Result<u32, Error> {
        let invocations = launch
            .workgroup_size
            .into_iter()
            .fold(1, u32::saturating_mul);
        let fits_grid = |axis: usize| {
            launch.groups[axis]
                .checked_mul(launch.workgroup_size[axis])
                .is_some()
        };
        let packs_ids = self.isa().generation() == Generation::Gfx12;
        let reason = if !(1..=MAX_INVOCATIONS).contains(&invocations) {
            "a workgroup has 1 to 1,024 invocations"
        } else if !(0..3).all(fits_grid) {
            "a grid has fewer than 2^32 invocations on each axis"
        } else if packs_ids && launch.groups[1].max(launch.groups[2]) > 1 << 16 {
            "gfx12 has at most 65,536 workgroups in y and z"
        } else if launch.arguments.len() < self.descriptor.kernarg_bytes as usize {
            "the argument block is shorter than the descriptor says"
        } else {
            return Ok(invocations);
        };
        Err(Error::Launch(reason.to_owned()))
    }

    fn provide(&self, launch: &Launch, waves: u32, memory: &mut DeviceMemory) -> Runtime {
        let descriptor = &self.descriptor;
        let mut arguments = unwritten(launch.arguments.len().next_multiple_of(ARGUMENT_ALIGNMENT));
        arguments[..launch.arguments.len()].copy_from_slice(launch.arguments);
        let mut constant = |name, bytes| memory.allocate(name, bytes, Protection::ReadOnly);
        let image = constant("the code object", self.image.clone());
        let arguments = constant("the kernel's arguments", arguments);

        // `hsa_kernel_dispatch_packet_t`, and `amd_queue_t` up to its apertures.
        let [x, y, z] = launch.workgroup_size;
        let mut packet = vec![3 << 16 | 2, x | y << 16, z];
        packet.extend((0..3).map(|axis| launch.groups[axis] * launch.workgroup_size[axis]));
        packet.extend([descriptor.scratch_bytes, descriptor.lds_bytes, 0, 0]);
        packet.extend(split(arguments));
        packet.resize(16, 0);
        let mut queue = vec![0; 16];
        queue.extend([SHARED_APERTURE, PRIVATE_APERTURE]);
        let bytes = |words: Vec<u32>| words.into_iter().flat_map(u32::to_le_bytes).collect();
        Runtime {
            image,
            arguments,
            packet: constant("the dispatch packet", bytes(packet)),
            queue: constant("the queue", bytes(queue)),
            scratch: Scratch::allocate(memory, descriptor.isa, descriptor.scratch_bytes, waves),
        }
    }

    fn run_workgroups(
        &self,
        launch: &Launch,
        runtime: &Runtime,
        memory: &mut DeviceMemory,
    ) -> Result<Report, Error> {
        let descriptor = &self.descriptor;
        let program = Program::new(
            descriptor.isa,
            descriptor.settings,
            &self.image[self.code.clone()],
        );
        let mut memory = Memory::new(
            memory,
            descriptor.isa,
            &descriptor.settings,
            descriptor.lds_bytes,
        );
        memory.hidden_scratch_base = runtime.scratch.base;
        let code_address = runtime.image + self.code.start as u64;
        let mut machine = Machine::new(
            &program,
            memory,
            code_address,
            launch.step_limit,
            launch.deadline,
        );
        let start = |index| start_wave(descriptor, launch, runtime, index);
        let waves: Vec<Wave> = (0..runtime.scratch.waves.len()).map(start).collect();
        let [width, height, depth] = launch.groups;
        for z in 0..depth {
            for y in 0..height {
                for x in 0..width {
                    let place = |wave: &Wave| in_workgroup(wave.clone(), descriptor, [x, y, z]);
                    machine.run_workgroup([x, y, z], waves.iter().map(place))?;
                }
            }
        }
        Ok(machine.report)
    }
}

/// The start state of a workgroup's wave, but for the workgroup's id.
fn start_wave(descriptor: &Descriptor, launch: &Launch, runtime: &Runtime, index: usize) -> Wave {
    let (isa, generation) = (descriptor.isa, descriptor.isa.generation());
    let mut wave = Wave::new(isa, &descriptor.settings);
    let lane_scratch = descriptor.scratch_bytes.next_multiple_of(4);
    let user_data = descriptor.user_data.iter().flat_map(|data| match data {
        UserData::PrivateSegmentBuffer => runtime.scratch.descriptor(isa).to_vec(),
        UserData::DispatchPointer => split(runtime.packet).to_vec(),
        UserData::QueuePointer => split(runtime.queue).to_vec(),
        UserData::KernargPointer => split(runtime.arguments).to_vec(),
        UserData::DispatchId => vec![0, 0],
        UserData::FlatScratchInit if generation == Generation::Gfx8 => vec![0, lane_scratch],
        UserData::FlatScratchInit => split(runtime.scratch.base).to_vec(),
        UserData::PrivateSegmentSize => vec![lane_scratch],
    });
    wave.set_scalars(Operand::sgpr(0), &user_data.collect::<Vec<_>>());

    let mut system = Vec::new();
    if descriptor.has_workgroup_info && generation < Generation::Gfx12 {
        // The ordered-append term is no wave id unless a driver arranges it, so it stays 0.
        let id = if generation >= Generation::Gfx10_3 {
            index as u32
        } else {
            0
        };
        system.push(u32::from(index == 0) << 31 | id << 20 | runtime.scratch.waves.len() as u32);
    }
    if descriptor.has_scratch {
        let offset = runtime.scratch.assign(&mut wave, index);
        system.extend((generation < Generation::Gfx11).then_some(offset));
    }
    let id_sgprs = descriptor
        .has_workgroup_id
        .iter()
        .filter(|&&has| has)
        .count() as u32;
    wave.set_scalars(
        Operand::sgpr((descriptor.user_sgprs + id_sgprs) as u16),
        &system,
    );
    if generation == Generation::Gfx12 {
        const WAVE_ID: u32 = 31 << 25;
        let others = wave.scalar(Operand::ttmp(8)) & !WAVE_ID;
        wave.set_scalar(
            Operand::ttmp(8),
            others | (index as u32) << WAVE_ID.trailing_zeros(),
        );
    }
    set_work_item_ids(&mut wave, descriptor, launch.workgroup_size, index as u32);
    wave
}

fn set_work_item_ids(
    wave: &mut Wave,
    descriptor: &Descriptor,
    [width, height, depth]: [u32; 3],
    index: u32,
) {
    let first = index * wave.isa.wave.lanes();
    let count = (width * height * depth - first).min(wave.isa.wave.lanes());
    wave.set_mask(Operand::EXEC, low_bits(count));
    for (lane, item) in (first..first + count).enumerate() {
        let id = [item % width, item / width % height, item / width / height];
        let id = &id[..descriptor.id_dimensions];
        if wave.isa.generation() >= Generation::Gfx11 {
            wave.vgpr_mut(Operand::vgpr(0))[lane] =
                id.iter().rev().fold(0, |packed, axis| packed << 10 | axis);
        } else {
            for (vgpr, &axis) in (0..).zip(id) {
                wave.vgpr_mut(Operand::vgpr(vgpr))[lane] = axis;
            }
        }
    }
}

fn in_workgroup(mut wave: Wave, descriptor: &Descriptor, id: [u32; 3]) -> Wave {
    let has_id = descriptor.has_workgroup_id;
    if wave.isa.generation() == Generation::Gfx12 {
        let [x, yz] = [9, 7].map(Operand::ttmp);
        if has_id[0] {
            wave.set_scalar(x, id[0]);
        }
        if has_id[1] || has_id[2] {
            let y = if has_id[1] {
                id[1]
            } else {
                wave.scalar(yz) & 0xffff
            };
            let z = if has_id[2] { id[2] } else { 0 };
            wave.set_scalar(yz, y | z << 16);
        }
    } else {
        for (sgpr, axis) in
            (descriptor.user_sgprs as u16..).zip((0..3).filter(|&axis| has_id[axis]))
        {
            wave.set_scalar(Operand::sgpr(sgpr), id[axis]);
        }
    }
    wave
}
